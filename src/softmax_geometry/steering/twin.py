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


def twin(model: Any, tokenizer: Any) -> Any:
    """A frozen copy in evaluation mode, without hooks. It shares weights of full precision."""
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
        return copy.deepcopy(model, copies).eval()


def prompt_tokens(module: Any, tokenizer: Any, prompt: str, more: int = 0) -> list[int]:
    """Tokenise a prompt that leaves room for `more` tokens."""
    if not isinstance(prompt, str):
        raise TypeError(f"a prompt must be a string, but is a {type(prompt).__name__}")
    tokens = tokenizer(prompt, verbose=False)["input_ids"]
    own = tokenizer(prompt, add_special_tokens=False, verbose=False)["input_ids"]
    if not own:
        raise ValueError("a prompt is empty, so it has no last token to steer at")
    if tokens[-1] != own[-1]:
        raise ValueError("the tokenizer ends each text with a special token: turn that off")
    window = getattr(module.config, "max_position_embeddings", None)
    if window and len(tokens) + more > window:
        raise ValueError(
            f"a prompt has {len(tokens)} tokens{f' and {more} are to follow' if more else ''}, "
            f"but the context window is {window}: keep only its end"
        )
    return tokens
