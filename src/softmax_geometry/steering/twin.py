"""A private copy of the caller's model, which steering may hook into as it likes."""

import copy
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel


@contextmanager
def differentiable() -> Iterator[None]:
    """Record gradients whatever the caller's mode, with the attention that has second ones."""
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda" if torch.cuda.is_available() else "cpu", enabled=False),
        sdpa_kernel(SDPBackend.MATH),
    ):
        yield


def _uncompiled(given: Any) -> Any:
    """The module or the method that ``torch.compile`` was given."""
    for link in ("_orig_mod", "_torchdynamo_orig_callable"):
        if callable(given) and link in dir(given):
            return _uncompiled(getattr(given, link))
    return given


def twin(model: Any, tokenizer: Any) -> Any:
    """A frozen copy in evaluation mode, without hooks or compilation.

    It shares weights of full precision.
    """
    model = _uncompiled(model)
    for name, given, kind, loader in (
        ("model", model, transformers.PreTrainedModel, "AutoModelForCausalLM"),
        ("tokenizer", tokenizer, transformers.PreTrainedTokenizerBase, "AutoTokenizer"),
    ):
        if not isinstance(given, kind):
            raise TypeError(
                f"{name} must be a loaded Hugging Face {name}, but is a {type(given).__name__}: "
                f"use {loader}.from_pretrained"
            )
    headless = model.get_output_embeddings() is None or not model.can_generate()
    if headless or getattr(model.config, "is_encoder_decoder", False):
        raise ValueError(f"{type(model).__name__} is not a causal language model with a head")

    copies: dict[int, Any] = {}
    with differentiable():
        for name, value in chain(*(vars(module).items() for module in model.modules())):
            if name.startswith(("_forward_", "_backward_")) and isinstance(value, OrderedDict):
                copies[id(value)] = OrderedDict()
            elif isinstance(value, Tensor):
                copies[id(value)] = value.detach()
        for tensor in chain(model.parameters(), model.buffers()):
            plain = tensor.detach()
            plain = plain.clone() if plain.is_inference() else plain
            if plain.is_floating_point():
                plain = plain.to(torch.promote_types(plain.dtype, torch.float32))
            weight = isinstance(tensor, torch.nn.Parameter)
            copies[id(tensor)] = torch.nn.Parameter(plain, requires_grad=False) if weight else plain
        copied = copy.deepcopy(model, copies)
        # A compiled method is copied by reference, so it would still run the caller's model.
        for module in list(copied.modules()):
            for slots in (module._modules, vars(module)):
                for name, value in list(slots.items()):
                    if (original := _uncompiled(value)) is not value:
                        is_copy = isinstance(value, torch.nn.Module)
                        slots[name] = original if is_copy else copy.deepcopy(original, copies)
        return copied.eval()


def width_of(module: Any) -> int:
    """The width of the residual stream, also where the model has a vision tower beside it."""
    return module.config.get_text_config(decoder=True).hidden_size


def require_stream(module: Any, stream: Any) -> None:
    """Raise unless what a block gave is one vector for each token of each text."""
    shape = tuple(getattr(stream, "shape", ()))
    if len(shape) != 3 or shape[-1] != width_of(module):
        raise ValueError(
            f"the blocks of {type(module).__name__} give shape {shape}, and not one residual "
            "stream, so it cannot be steered"
        )


def unreached(module: Any) -> ValueError:
    """The error for a step that the model's output does not see as it should."""
    return ValueError(
        f"a step does not reach the output of {type(module).__name__} at the prompt's last token. "
        "If you replaced one of its methods, such as forward, pass the model as it was loaded"
    )
