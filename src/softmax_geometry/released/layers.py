"""Read and edit the residual stream of a causal language model, through hooks on its own blocks."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

BATCH = 32


def blocks(module: Any) -> Any:
    """The model's list of transformer blocks."""
    depth = getattr(module.config.get_text_config(decoder=True), "num_hidden_layers", None)
    for part in (*module.get_decoder().modules(), *module.base_model.modules()):
        if isinstance(part, torch.nn.ModuleList) and len(part) == depth:
            return part
    raise ValueError(f"{type(module).__name__} has no single list of blocks to hook into")


def as_layer(module: Any, layer: int | None) -> int:
    """Validate the number of a block, from 0. The default is round(0.45 × depth)."""
    depth = len(blocks(module))
    if layer is None:
        return round(0.45 * depth)
    if isinstance(layer, bool) or not hasattr(layer, "__index__"):
        raise TypeError(f"layer must be a whole number, but is {layer!r}")
    if not 0 <= layer < depth:
        raise ValueError(f"layer is {layer}, but this model's blocks are 0 to {depth - 1}")
    return operator.index(layer)


def editing(module: Any, layer: int, edit: Callable[[Tensor], Tensor]) -> Any:
    """A context in which what block `layer` gives, of shape (batch, tokens, width), is edited."""

    def hook(_block: Any, _inputs: Any, output: Any) -> Any:
        return (edit(output[0]), *output[1:]) if isinstance(output, tuple | list) else edit(output)

    return blocks(module)[layer].register_forward_hook(hook)


@torch.no_grad()
def states(
    module: Any, sequences: Sequence[Sequence[int]], layer: int
) -> tuple[list[Tensor], list[Tensor]]:
    """For each sequence and at every token: what block `layer` gives, and the embedding."""
    seen: list[Tensor] = []

    def listen(stream: Tensor) -> Tensor:
        seen.append(stream)
        return stream

    middle, last = [torch.empty(0)] * len(sequences), [torch.empty(0)] * len(sequences)
    order = sorted(range(len(sequences)), key=lambda row: len(sequences[row]))
    with editing(module, layer, listen):
        for start in range(0, len(order), BATCH):
            rows = order[start : start + BATCH]
            # Padding comes after each text, where a causal model cannot see it.
            ids = pad_sequence([torch.tensor(sequences[row]) for row in rows], batch_first=True)
            ids = ids.to(module.device)
            out = module.base_model(ids, attention_mask=torch.ones_like(ids), use_cache=False)
            for row, inner, outer in zip(rows, seen.pop(), out.last_hidden_state, strict=True):
                middle[row], last[row] = (t[: len(sequences[row])].cpu() for t in (inner, outer))
    return middle, last
