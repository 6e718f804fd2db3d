"""Write text with a step applied."""

import math
from typing import Any

import torch
import transformers
from torch import Tensor

from ..released.layers import as_layer, editing
from ..released.passes import agree
from ..released.sequences import first_position
from .prompts import Conversation, Prompt
from .steps import Step
from .twin import require_stream, twin, unreached, width_of

# These feed the network other tokens or other pieces, or ask for more than one text.
_UNSUPPORTED = (
    "prefill_chunk_size",
    "assistant_model",
    "assistant_early_exit",
    "prompt_lookup_num_tokens",
    "use_mtp",
    "guidance_scale",
    "token_healing",
    "past_key_values",
    "inputs_embeds",
    "custom_generate",
    "num_return_sequences",
)
_SPECIAL_TOKENS = ("bos_token_id", "eos_token_id")
_SAMPLING = ("temperature", "top_k", "top_p", "min_p")


def _settings(module: Any, tokenizer: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The caller's options, over our defaults and the few that a model may bring with it."""
    given = options.pop("generation_config", None)
    if given is not None:
        options = {k: getattr(given, k) for k in given.to_diff_dict()} | options
        for note in ("transformers_version", "_from_model_config"):
            options.pop(note, None)
    if refused := [name for name in _UNSUPPORTED if options.get(name) is not None]:
        raise ValueError(f"generate writes one text a token at a time, and takes no {refused[0]}")
    inherited = _SPECIAL_TOKENS + (_SAMPLING if options.get("do_sample") else ())
    defaults = {name: getattr(module.generation_config, name, None) for name in inherited}
    defaults = {name: value for name, value in defaults.items() if value is not None}
    defaults |= {"do_sample": False, "pad_token_id": tokenizer.eos_token_id}
    if options.get("stop_strings"):
        defaults["tokenizer"] = tokenizer
    if options.get("max_length") is None and options.get("max_new_tokens") is None:
        options["max_new_tokens"] = 20
    return defaults | options


def _new_text(tokenizer: Any, prompt: Prompt, new: list[int]) -> str:
    """Decode after the prompt, since some decoders drop a space at the start of a text."""
    options = {"clean_up_tokenization_spaces": False, "skip_special_tokens": prompt.chat}
    before = tokenizer.decode(prompt.tokens, **options)
    after = tokenizer.decode(prompt.tokens + new, **options)
    return after[len(before) :] if after.startswith(before) else tokenizer.decode(new, **options)


def _without_positions(_module: Any, positional: Any, named: dict[str, Any]) -> Any:
    return positional, {key: value for key, value in named.items() if key != "position_ids"}


@torch.no_grad()
def _plain_stream(module: Any, layer: int, ids: Tensor) -> Tensor:
    """The stream at the prompt's last token, in a plain run such as the step was found in."""
    seen: list[Tensor] = []

    def listen(stream: Tensor) -> Tensor:
        require_stream(module, stream)
        seen.append(stream[0, -1].clone())
        return stream

    with editing(module, layer, listen):
        module(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False)
    if not seen:
        raise unreached(module)
    return seen[0]


def generate(
    model: Any,
    tokenizer: Any,
    prompt: str | Conversation,
    step: Step,
    *,
    scale: float = 1.0,
    every_token: bool = False,
    chat: bool | None = None,
    **options: Any,
) -> str:
    """Continue a prompt, with a step added at its last token. Returns the new text.

    Parameters
    ----------
    model, tokenizer
        Those that the step was found for. The model is run as :class:`Layer` describes.
    prompt
        The step's own prompt, or another.
    step
        From :func:`steer`.
    scale
        A factor on the step. Zero gives the model's own text.
    every_token
        Also add the step at each new token. The step's measured costs do not cover that.
    chat
        As in :func:`steer`. The default is the way that the step was found. A chat's reply comes
        without special tokens.
    options
        For ``model.generate``. The default is 20 tokens, chosen greedily. Of the model's own
        settings only its end tokens apply, and with ``do_sample=True`` its way of sampling.
    """
    if not isinstance(step, Step):
        raise TypeError(
            f"step must be a Step, but is a {type(step).__name__}: pass .natural or .euclidean"
        )
    module = twin(model, tokenizer)
    if len(step.vector) != width_of(module):
        raise ValueError(
            f"the step has width {len(step.vector)} and the model {width_of(module)}: "
            "a step belongs to the model that it was found for"
        )
    if not math.isfinite(scale):
        raise ValueError(f"scale must be finite, but is {scale}")
    options = _settings(module, tokenizer, options)
    module.generation_config = transformers.GenerationConfig()  # no inherited beams or penalties
    start = Prompt(module, tokenizer, prompt, step.chat if chat is None else chat)
    ids, length = torch.tensor([start.tokens], device=module.device), len(start.tokens)
    limit = options.get("max_new_tokens")
    start.require_room(options["max_length"] - length if limit is None else limit)
    vector, passes = torch.tensor(scale * step.vector), 0
    layer = as_layer(module, step.layer)
    plain = _plain_stream(module, layer, ids)
    if first_position(module):  # transformers would number the tokens from 0
        module.register_forward_pre_hook(_without_positions, with_kwargs=True)
        options["use_cache"] = False

    def add(stream: Tensor) -> Tensor:
        nonlocal passes
        require_stream(module, stream)
        if passes == 0 and stream.shape[1] == length and not agree(stream[0, -1], plain):
            raise ValueError(
                f"{type(module).__name__} reads the prompt differently when it generates than in "
                "a plain run, so the step does not apply"
            )
        stream = stream.clone()
        if stream.shape[1] == length + passes:  # the first pass, or any pass without a cache
            stream[:, length - 1 : None if every_token else length] += vector.to(stream)
        elif passes == 0 or stream.shape[1] != 1:
            raise unreached(module)
        elif every_token:
            stream += vector.to(stream)
        passes += 1
        return stream

    with editing(module, layer, add):
        written = module.generate(ids, attention_mask=torch.ones_like(ids), **options)
    new = getattr(written, "sequences", written)[0, length:].tolist()
    if passes < len(new):
        raise unreached(module)
    return _new_text(tokenizer, start, new)
