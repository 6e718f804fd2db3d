"""Write text with a step applied."""

import math
from typing import Any

import torch
from torch import Tensor

from ..released.layers import as_layer, editing
from .steps import Step
from .twin import prompt_tokens, twin

# These feed the network its tokens in other pieces, or ask for more than one text.
_UNSUPPORTED = (
    "prefill_chunk_size",
    "assistant_model",
    "prompt_lookup_num_tokens",
    "num_return_sequences",
)


def generate(
    model: Any,
    tokenizer: Any,
    prompt: str,
    step: Step,
    *,
    scale: float = 1.0,
    every_token: bool = False,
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
    options
        For ``model.generate``. The default is 20 tokens, chosen greedily.
    """
    if not isinstance(step, Step):
        raise TypeError(
            f"step must be a Step, but is a {type(step).__name__}: pass .natural or .euclidean"
        )
    module = twin(model, tokenizer)
    if len(step.vector) != module.config.hidden_size:
        raise ValueError(
            f"the step has width {len(step.vector)} and the model {module.config.hidden_size}: "
            "a step belongs to the model that it was found for"
        )
    if not math.isfinite(scale):
        raise ValueError(f"scale must be finite, but is {scale}")
    if refused := [name for name in _UNSUPPORTED if name in options]:
        raise ValueError(f"generate writes one text a token at a time, and takes no {refused[0]}")
    defaults = {"do_sample": False, "pad_token_id": tokenizer.eos_token_id}
    options = defaults | ({} if "max_length" in options else {"max_new_tokens": 20}) | options
    tokens = prompt_tokens(module, tokenizer, prompt, options.get("max_new_tokens") or 0)
    ids, length = torch.tensor([tokens], device=module.device), len(tokens)
    vector, passes = torch.tensor(scale * step.vector), 0

    def add(stream: Tensor) -> Tensor:
        nonlocal passes
        passes, stream = passes + 1, stream.clone()
        if passes == 1 or stream.shape[1] > length:  # without a cache, each pass has all the text
            stream[:, length - 1 : None if every_token else length] += vector.to(stream)
        elif every_token:
            stream += vector.to(stream)
        return stream

    with editing(module, as_layer(module, step.layer), add):
        written = module.generate(ids, attention_mask=torch.ones_like(ids), **options)
    return tokenizer.decode(getattr(written, "sequences", written)[0, length:])
