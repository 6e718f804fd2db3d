"""Turn what a loader yields into the arguments of a module's `forward`."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import data

_LABELS = {"label", "labels", "label_ids", "target", "targets", "y"}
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
        return _from_dict(batch, parameters)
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


def _from_dict(batch: Mapping[str, Any], parameters: list[inspect.Parameter]) -> Call:
    required = _required(parameters)
    inputs = {key: batch[key] for key in batch if key in required or key not in _LABELS}
    tensors = {key: value for key, value in inputs.items() if isinstance(value, torch.Tensor)}
    named = {p.name: inputs[p.name] for p in parameters if p.name in inputs}
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        named = tensors | named
    if named and set(required) <= set(named):
        return Call((), named)
    # The keys are not the arguments' names: the module takes one entry, or the dict itself.
    tables = [value for key, value in tensors.items() if value.ndim > 1 and key not in named]
    if len(tables) == 1 and required != ["batch"]:
        return Call((tables[0],), named)
    return Call((batch,), {})


def _from_tuple(batch: tuple[Any, ...] | list[Any], parameters: list[inspect.Parameter]) -> Call:
    count = max(1, len(_required(parameters)))
    inputs, rest = tuple(batch[:count]), batch[count:]
    if len(inputs) == 1 and isinstance(inputs[0], Mapping):
        return _from_dict(inputs[0], parameters)
    optional = [p.name for p in parameters[count:] if p.default is None and p.name not in _LABELS]
    only_labels = len(rest) == 1 and getattr(rest[0], "ndim", 1) <= 1
    if not rest or not optional or only_labels:
        return Call(inputs, {})
    masks = [name for name in optional if "mask" in name]
    same_shape = np.shape(rest[0]) == np.shape(inputs[0])[:2]
    if masks and same_shape and len(rest) <= 2:
        return Call(inputs, {masks[0]: rest[0]})
    raise ValueError(
        f"a batch has {len(batch)} items, and item {count} may be a label or the module's optional "
        f"argument {optional[0]!r}: give dicts whose keys are the arguments' names"
    )
