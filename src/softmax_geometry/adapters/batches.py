"""Turn what a loader yields into the arguments of a module's `forward`."""

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import data

_LABELS = {"label", "labels", "label_ids", "target", "targets", "y"}
_SWITCH = re.compile(r"^(output|return|use|interpolate)_")
# Arguments that one number for each input cannot fill.
_FOR_EACH_TOKEN = re.compile(
    r"mask|_embeds$|^(decoder_)?(token_type|position|input)_ids$|^past_|cache"
    r"|^(hidden|hx|h0|encoder_outputs)$|hidden_states?$"
)
_SHUFFLERS = (data.RandomSampler, data.SubsetRandomSampler, data.WeightedRandomSampler)


class Call(NamedTuple):
    """The arguments for one batch."""

    positional: tuple[Any, ...]
    named: dict[str, Any]


def as_batches(batches: Any) -> Iterable[Any]:
    """Validate the batches. One tensor or dict is a single batch."""
    if isinstance(batches, torch.Tensor | np.ndarray | Mapping):
        return [batches]
    by_index = isinstance(batches, data.Dataset) and not isinstance(batches, data.IterableDataset)
    if by_index or isinstance(batches, str) or not isinstance(batches, Iterable):
        raise TypeError(
            "batches must be a DataLoader, or an iterable of tensors, tuples or dicts, but is a "
            f"{type(batches).__name__}; put a data set in a DataLoader"
        )
    sampler = getattr(batches, "sampler", None)
    inner = getattr(getattr(batches, "batch_sampler", None) or sampler, "sampler", None)
    if isinstance(sampler, _SHUFFLERS) or isinstance(inner, _SHUFFLERS):
        raise ValueError(
            "the loader shuffles, so its rows would not line up between two models: make it with "
            "shuffle=False, or give both models the same list(loader)"
        )
    return batches


def call_for(module: torch.nn.Module, batch: Any) -> Call:
    """The part of a batch that the module takes, on its device and in its type."""
    parameters = list(inspect.signature(module.forward).parameters.values())
    weights = (weight for weight in module.parameters() if weight.is_floating_point())
    batch = _moved(batch, next(weights, torch.empty(0)))
    if isinstance(batch, Mapping):
        return _from_dict(batch, parameters, {})
    if isinstance(batch, tuple | list) and not all(isinstance(item, str) for item in batch):
        return _from_tuple(batch, parameters)
    return Call((batch,), {})


def _moved(item: Any, like: torch.Tensor) -> Any:
    if isinstance(item, np.ndarray) and item.dtype.kind in "fiub":
        item = torch.from_numpy(item.copy())
    if isinstance(item, torch.Tensor):  # a copy, since a module may work in place
        return item.to(like.device, like.dtype if item.is_floating_point() else None, copy=True)
    if isinstance(item, Mapping):
        return {key: _moved(value, like) for key, value in item.items()}
    if type(item) in (tuple, list):
        return type(item)(_moved(value, like) for value in item)
    if isinstance(item, tuple) and hasattr(item, "_make"):
        return item._make(_moved(value, like) for value in item)
    return item


def _required(parameters: list[inspect.Parameter]) -> list[str]:
    single = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return [p.name for p in single if p.default is p.empty]


def _from_dict(
    batch: Mapping[str, Any], parameters: list[inspect.Parameter], beside: dict[str, Any]
) -> Call:
    required = _required(parameters)
    inputs = {key: batch[key] for key in batch if key in required or key not in _LABELS}
    tensors = {key: value for key, value in inputs.items() if isinstance(value, torch.Tensor)}
    named = {p.name: inputs[p.name] for p in parameters if p.name in inputs}
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        named = tensors | named
    left = {repr(key): value for key, value in inputs.items() if key not in named}
    if named and set(required) <= set(named):
        return _checked(Call((), named), left | beside, parameters)
    # The keys are not the arguments' names: the module takes one entry, or the dict itself.
    tables = [key for key, value in tensors.items() if value.ndim > 1 and key not in named]
    if len(tables) == 1 and required != ["batch"]:
        del left[repr(tables[0])]
        return _checked(Call((tensors[tables[0]],), named), left | beside, parameters)
    return _checked(Call((batch,), {}), beside, parameters)


def _from_tuple(batch: tuple[Any, ...] | list[Any], parameters: list[inspect.Parameter]) -> Call:
    count = max(1, len(_required(parameters)))
    call = Call(tuple(batch[:count]), {})
    left = {f"item {i}": batch[i] for i in range(count, len(batch))}
    if count == 1 and isinstance(batch[0], Mapping):
        return _from_dict(batch[0], parameters, left)
    masks = [name for name in _unfilled(call, parameters) if "mask" in name]
    masks = ["attention_mask"] if "attention_mask" in masks else masks
    if left and len(masks) == 1 and _marks_padding(batch[count], batch[0]):
        call.named[masks[0]] = left.pop(f"item {count}")
    return _checked(call, left, parameters)


def _marks_padding(mask: Any, tokens: Any) -> bool:
    """Whether this is 1 at some of each input's tokens, and 0 only where they are all the same."""
    if not isinstance(mask, torch.Tensor) or not isinstance(tokens, torch.Tensor):
        return False
    if mask.ndim != 2 or mask.shape != tokens.shape[:2]:
        return False
    padding = tokens[mask != 1]
    is_binary = ((mask == 0) | (mask == 1)).all()
    return bool(is_binary and mask.any(dim=1).all() and (padding == padding[:1]).all())


def _unfilled(call: Call, parameters: list[inspect.Parameter]) -> list[str]:
    """The optional arguments that could still take data, as a switch or a number could not."""
    optional = [
        p.name
        for p in parameters[len(call.positional) :]
        if p.default is not p.empty and not isinstance(p.default, int | float | str)
    ]
    taken = _LABELS | set(call.named)
    variadic = [f"*{p.name}" for p in parameters if p.kind is p.VAR_POSITIONAL]
    return [name for name in optional if name not in taken and not _SWITCH.match(name)] + variadic


def _checked(call: Call, left: dict[str, Any], parameters: list[inspect.Parameter]) -> Call:
    """The call, unless a part of the batch that it leaves out might be one of the inputs."""
    unfilled = _unfilled(call, parameters)
    for what, item in left.items():
        entries = item if isinstance(item, tuple | list) else [item]
        if all(isinstance(entry, str | None) for entry in entries):
            continue
        is_flat = getattr(item, "ndim", 2) <= 1 or all(np.isscalar(entry) for entry in entries)
        if fits := [name for name in unfilled if not (is_flat and _FOR_EACH_TOKEN.search(name))]:
            raise ValueError(
                f"{what} of a batch may be a label or the module's optional argument {fits[0]!r}: "
                "leave it out if it is no input, or else give dicts whose keys are the names of "
                "forward's arguments"
                + (", in a wrapper whose forward names them" if fits[0][0] == "*" else "")
            )
    return call
