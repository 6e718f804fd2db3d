"""Read f and g off a network by listening at its head, and check that they rebuild its output."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..core.arrays import Array, row_blocks
from . import passes
from .hub import Network
from .rows import Row, Rows, prepare

TOLERANCE = 1e-4  # of the largest logit; float32 arithmetic accounts for about 1e-6
CHECKED_ROWS = 4  # evenly spaced, beside the shortest


class CappedLogitsError(ValueError):
    """The logits are a non-linear function of the head's output."""


@torch.no_grad()
def softmax_form(
    network: Network, inputs: Rows | list[str], *, progress: bool = False
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The embeddings of the inputs, and the weight and bias that turn them into logits."""
    rows = inputs if isinstance(inputs, Rows) else prepare(network, inputs)
    short = rows.each[_shortest(rows)]
    head = _find_head(network, rows, short)
    weight, bias = _affine_form(network, rows, short, head)

    def rebuild(state: Tensor) -> Tensor:
        return torch.nn.functional.linear(state, weight, bias)

    embeddings = _embeddings(network, rows, head, rebuild, progress)
    if len(weight) == 1:
        return embeddings, _with_zero(weight), None if bias is None else _with_zero(bias)
    return embeddings, weight, bias


@torch.no_grad()
def logits_on_demand(
    network: Network, inputs: Rows | list[str], *, progress: bool = False
) -> Callable[[Any], Tensor]:
    """For a network that caps its logits: a function from some of the rows to their logits.

    Only the head's inputs are kept. They are fed to it again, inside a run on one short input.
    """
    rows = inputs if isinstance(inputs, Rows) else prepare(network, inputs)
    short = rows.each[_shortest(rows)]
    head = _find_head(network, rows, short)

    def rebuild(state: Tensor) -> Tensor:
        return _given(network, rows, short, head, state)

    states = _embeddings(network, rows, head, rebuild, progress)

    @torch.no_grad()
    def logits(chosen: Any) -> Tensor:
        if not network.writes_tokens:
            return torch.stack([_with_zero(rebuild(state)) for state in states[chosen]])
        fed = states[chosen][None].to(network.module.device)
        with head.register_forward_pre_hook(lambda *_: (fed,)):
            return passes.forward(network, rows, [passes.own_feed(rows, short)])[0].cpu()

    return logits


def mass_beyond(count: int, embeddings: Tensor, weight: Tensor, bias: Tensor | None) -> Array:
    """For each input, the probability of the labels after the first `count`."""
    mass = torch.zeros(len(embeddings), dtype=torch.float64)
    for block in row_blocks(len(embeddings) if count < len(weight) else 0, len(weight)):
        logits = torch.nn.functional.linear(embeddings[block], weight, bias)
        mass[block] = logits.log_softmax(-1)[:, count:].double().exp().sum(dim=1)
    return mass.numpy()


def _embeddings(
    network: Network, rows: Rows, head: Any, rebuild: Callable[[Tensor], Tensor], progress: bool
) -> Tensor:
    """The head's inputs. If batches or shared passes change them, each row is run alone."""
    spaced = torch.linspace(0, len(rows) - 1, CHECKED_ROWS).round().long().tolist()
    checked = sorted({_shortest(rows), *spaced})
    expected = torch.stack([_verified(network, rows, index, head, rebuild) for index in checked])
    states = passes.head_inputs(network, rows, head, shortcuts=True, progress=progress)
    if not passes.agree(states[checked], expected):
        states = passes.head_inputs(network, rows, head, shortcuts=False, progress=progress)
    if not passes.agree(states[checked], expected):
        raise ValueError(f"{network.name} is random: one input gave two different predictions")
    if not (finite := states.isfinite().all(dim=1)).all():
        raise _not_a_number(network, rows, int(finite.int().argmin()))
    return states


def _verified(
    network: Network, rows: Rows, index: int, head: Any, rebuild: Callable[[Tensor], Tensor]
) -> Tensor:
    """The head's input for a row run alone. Raises unless it rebuilds the network's prediction."""
    row, seen = rows.each[index], []

    def listen(states: Tensor) -> Tensor:
        seen.append(states[0].cpu())
        return states

    own = _with_zero(passes.alone(network, rows, row, head, listen))
    if own.isnan().any():
        raise _not_a_number(network, rows, index)
    state = passes.at(seen[-1], -1 if network.causal else row.position)
    error, possible = torch.tensor(torch.inf), ~_masked(own)
    if state.ndim == 1:
        error = (_with_zero(rebuild(state)).log_softmax(-1) - own.log_softmax(-1))[possible]
    if not error.abs().max() <= TOLERANCE * own[possible].abs().max().clamp(min=1):
        raise ValueError(
            f"{network.name} is not a softmax model of its head's input: for input {index} the "
            f"rebuilt log-probabilities are off by {error.abs().max():.2g}. It may alter its "
            "logits after the head, or pool its tokens in an unusual way"
        )
    return state


def _not_a_number(network: Network, rows: Rows, index: int) -> ValueError:
    where = f"input {index}, {rows.each[index].name[-60:]!r}"
    return ValueError(f"{network.name} predicts NaN for {where}: check its weights")


def _shortest(rows: Rows) -> int:
    if rows.kind == "image":
        return 0
    return min(range(len(rows)), key=lambda i: len(passes.own_feed(rows, rows.each[i])))


def _with_zero(values: Tensor) -> Tensor:
    """One logit z under a sigmoid is the two logits (0, z) under a softmax."""
    return torch.cat([torch.zeros_like(values), values]) if len(values) == 1 else values


def _masked(logits: Tensor) -> Tensor:
    """Networks rule a label out with −inf, or with the lowest number that there is."""
    return logits <= torch.finfo(logits.dtype).min


def _find_head(network: Network, rows: Rows, row: Row) -> Any:
    """The last linear layer to run."""
    called: list[Any] = []
    layers = [layer for layer in network.module.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_hook(lambda ran, *_: called.append(ran)) for layer in layers]
    try:
        logits = passes.forward(network, rows, [passes.own_feed(rows, row)], last_only=True)
    finally:
        for hook in hooks:
            hook.remove()
    if not called or called[-1].out_features != logits.shape[-1] or logits.ndim > 3:
        raise ValueError(
            f"{network.name} does not end in one linear layer, so it has no unembeddings"
        )
    return called[-1]


def _given(network: Network, rows: Rows, row: Row, head: Any, state: Tensor) -> Tensor:
    """The logits when the head receives `state`."""
    return passes.alone(network, rows, row, head, lambda seen: state.to(seen).expand_as(seen))


def _affine_form(network: Network, rows: Rows, row: Row, head: Any) -> tuple[Tensor, Tensor | None]:
    """The head's weight and bias, with any factor, offset or mask that follows it folded in.

    The probe is far larger than any real input, so a cap shows even if these inputs stay under it.
    """
    probe = 1e4 * torch.linspace(-1, 2, head.in_features)
    offset = _given(network, rows, row, head, torch.zeros_like(probe))
    offset = offset.masked_fill(_masked(offset), -torch.inf)
    weight = head.weight.detach().cpu()
    moved, raw = _given(network, rows, row, head, probe) - offset, weight @ probe
    if not (finite := raw.isfinite() & moved.isfinite()).any():
        raise ValueError(f"{network.name} predicts NaN: check its weights")
    moved, raw = moved[finite].double(), raw[finite].double()
    scale = float(moved @ raw / raw.square().sum().clamp(min=1e-300))
    if (moved - scale * raw).abs().max() > TOLERANCE * moved.abs().max():
        raise CappedLogitsError(
            f"{network.name} passes its logits through a non-linear function, such as a soft cap, "
            "so they are not f(x)ᵀg(y) and the model is outside the theorems"
        )
    has_bias = head.bias is not None or bool(offset.any())
    return weight if abs(scale - 1) < 1e-5 else scale * weight, offset if has_bias else None
