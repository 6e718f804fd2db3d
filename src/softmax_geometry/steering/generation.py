"""Write text with a step applied."""

from typing import Any

import torch
from torch import Tensor

from ..released.layers import as_layer, editing
from .steps import Step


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
        Those that the step was found for. The hook is removed afterwards, even on an error.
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
    if len(step.vector) != model.config.hidden_size:
        raise ValueError(
            f"the step has width {len(step.vector)} and the model {model.config.hidden_size}: "
            "a step belongs to the model that it was found for"
        )
    ids = tokenizer(prompt, return_tensors="pt")["input_ids"].to(model.device)
    if not prompt or not (length := ids.shape[1]):
        raise ValueError("the prompt is empty, so it has no last token to steer at")
    vector, passes = torch.tensor(scale * step.vector), 0

    def add(stream: Tensor) -> Tensor:
        nonlocal passes
        passes, stream = passes + 1, stream.clone()
        if passes == 1 or stream.shape[1] > length:  # without a cache, each pass has all the text
            stream[:, length - 1 : None if every_token else length] += vector.to(stream)
        elif every_token:
            stream += vector.to(stream)
        return stream

    defaults = {"max_new_tokens": 20, "do_sample": False, "pad_token_id": tokenizer.eos_token_id}
    with editing(model, as_layer(model, step.layer), add):
        written = model.generate(ids, attention_mask=torch.ones_like(ids), **defaults | options)
    return tokenizer.decode(getattr(written, "sequences", written)[0, length:])
