"""Run a network on its rows, in as few passes as give what each row gives alone."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from .hub import Network, one_line
from .images import read_image
from .rows import Row, Rows
from .sequences import Tokens

BATCH_TOKENS = 1024
BATCH_IMAGES = 8
AGREEMENT = 5e-4  # of a vector's length; rounding reaches 1e-4 in Pythia, and 1e-6 in GPT-2


class _Reached(Exception):
    """Ends a pass at the head, whose own work is not needed."""


def forward(network: Network, rows: Rows, feeds: list[Any], *, last_only: bool = False) -> Tensor:
    """The network's logits for some images, or some sequences of one length."""
    module = network.module
    images = [_pixels(network, file) for file in feeds] if network.kind == "image" else []
    accepted = inspect.signature(module.forward).parameters
    options: dict[str, Any] = {}
    if network.causal or "use_cache" in accepted:
        options["use_cache"] = False
    if last_only and network.causal and "logits_to_keep" in accepted:
        options["logits_to_keep"] = 1
    try:
        tensors = _stacked(images) if images else _token_arguments(rows, feeds)
        arguments = {key: tensor.to(module.device) for key, tensor in tensors.items()}
        return module(**arguments, **options).logits
    except (_Reached, MemoryError):
        raise
    except Exception as error:  # each architecture fails in its own way
        raise ValueError(f"{network.name} fails on its input: {one_line(error)}") from error


def alone(
    network: Network, rows: Rows, row: Row, head: Any, replace: Callable[[Tensor], Tensor]
) -> Tensor:
    """One row's logits from a pass of its own, with `replace` applied to the head's input."""
    with head.register_forward_pre_hook(lambda _, inputs: (replace(inputs[0]),)):
        logits = forward(network, rows, [own_feed(rows, row)], last_only=True)[0]
    return at(logits, -1 if network.causal else row.position).cpu()


def own_feed(rows: Rows, row: Row) -> Any:
    """What a row is when run alone. A causal network is not shown the rest of its text."""
    return row.feed[: row.position + 1] if rows.kind == "causal" else row.feed


def at(values: Tensor, position: int) -> Tensor:
    """One input's vector. A network that has not pooled its tokens has one for each."""
    return values if values.ndim == 1 else values[position]


def agree(first: Tensor, second: Tensor) -> bool:
    """Whether two passes gave the same vectors, but for rounding."""
    gaps = (first - second).norm(dim=-1)
    return bool((gaps <= AGREEMENT * second.norm(dim=-1)).all())


def head_inputs(
    network: Network, rows: Rows, head: Any, *, shortcuts: bool, progress: bool
) -> Tensor:
    """What the head receives for each row. Without shortcuts, each has a pass of its own."""
    served = _hosts(rows) if shortcuts and network.causal else None
    if served is None or not _may_share(network, rows, head, served):
        served = {}
        for index, row in enumerate(rows.each):
            served.setdefault(own_feed(rows, row), []).append(index)

    result = torch.empty(len(rows), head.in_features)
    with tqdm(total=len(rows), unit="input", disable=not progress) as bar:
        for batch in _batches(rows, list(served)) if shortcuts else ([feed] for feed in served):
            for feed, states in zip(batch, _states(network, rows, head, batch), strict=True):
                positions = [rows.each[index].position for index in served[feed]]
                result[served[feed]] = states if states.ndim == 1 else states[positions]
                bar.update(len(positions))
    return result


def _hosts(rows: Rows) -> dict[Tokens, list[int]]:
    """The sequences that begin no other, each with the rows that it computes on the way."""
    served: dict[Tokens, list[int]] = {}
    host: Tokens = ()
    feeds = [row.feed for row in rows.each]
    # Sorting puts a sequence just before one that it begins.
    for index in sorted(range(len(feeds)), key=feeds.__getitem__, reverse=True):
        if feeds[index] != host[: len(feeds[index])]:
            host = feeds[index]
        served.setdefault(host, []).append(index)
    return served


def _may_share(network: Network, rows: Rows, head: Any, served: dict[Tokens, list[int]]) -> bool:
    """Whether the longest sequence gives for its beginnings what they give alone.

    It does not if the network attends to later tokens, or if its positions depend on the length.
    """
    lengths = ((rows.each[i].position + 1, len(host)) for host in served for i in served[host])
    if not (longest_shared := max((own for own, whole in lengths if own < whole), default=0)):
        return True
    host = max(served, key=len)
    (whole,) = _states(network, rows, head, [host])
    ladder = {min(length, longest_shared) for length in (3, 24, 200)}
    return all(agree(whole[:n], _states(network, rows, head, [host[:n]])[0]) for n in ladder)


def _states(network: Network, rows: Rows, head: Any, batch: list[Any]) -> list[Tensor]:
    """What the head receives for each of a batch."""
    seen: list[Tensor] = []

    def listen(_head: Any, inputs: Any) -> None:
        seen.extend(inputs[0].cpu())
        raise _Reached

    try:
        with head.register_forward_pre_hook(listen), suppress(_Reached):
            forward(network, rows, batch)
    except ValueError:
        if len(batch) == 1:
            raise
        # Some networks refuse a batch, such as of images that keep their own sizes.
        return [_states(network, rows, head, [feed])[0] for feed in batch]
    return seen


def _batches(rows: Rows, feeds: list[Any]) -> Iterator[list[Any]]:
    """Batches of one length each, so that nothing is padded."""
    if rows.kind == "image":
        yield from (feeds[i : i + BATCH_IMAGES] for i in range(0, len(feeds), BATCH_IMAGES))
        return
    for length, group in groupby(sorted(feeds, key=len), key=len):
        alike, size = list(group), max(1, BATCH_TOKENS // (length + len(rows.decoder)))
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


def _token_arguments(rows: Rows, feeds: list[Tokens]) -> dict[str, Tensor]:
    ids = torch.tensor(feeds)
    arguments = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    if rows.decoder:
        arguments["decoder_input_ids"] = torch.tensor([rows.decoder] * len(feeds))
    elif rows.frame.types:
        types = rows.frame.types_for(ids.shape[1])
        arguments["token_type_ids"] = torch.tensor([types] * len(feeds))
    return arguments


def _pixels(network: Network, file: Any) -> Any:
    image = read_image(file, getattr(network.module.config, "num_channels", 3))
    try:
        return network.tokenizer(images=image, return_tensors="pt")
    except Exception as error:
        raise ValueError(f"{network.name} cannot take {file}: {one_line(error)}") from error


def _stacked(images: list[Any]) -> dict[str, Tensor]:
    return {key: torch.cat([image[key] for image in images]) for key in images[0]}
