"""Find the linear layer that explains a module's output, and hold it to that output."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

# What a module may do to its logits, after any temperature.
_LINKS: dict[str, Callable[[Tensor], Tensor]] = {
    "logits": lambda logits: logits,
    "log-probabilities": lambda logits: logits.log_softmax(-1),
    "probabilities": lambda logits: logits.softmax(-1),
    "logits less their largest": lambda logits: logits - logits.amax(-1, keepdim=True),
}


class Heard(NamedTuple):
    """One run of a linear layer."""

    layer: Any
    received: Tensor
    sent: Tensor


class Run(NamedTuple):
    """One batch: the runs of the layers that were listened to, and the module's outputs."""

    heard: list[Heard]
    outputs: dict[Any, Tensor]
    """Those that are tables, with a row for each input."""
    returned: list[Any]
    """The keys of all the outputs, tables or not, but for single numbers such as a loss."""


def is_linear(layer: Any) -> bool:
    """Whether this is a linear layer, in floating point or as `quantize_dynamic` leaves it."""
    return isinstance(layer, torch.nn.Linear | torch.ao.nn.quantized.dynamic.Linear)


def parameters(layer: Any) -> tuple[Tensor, Tensor | None]:
    """A linear layer's weight and bias."""
    if isinstance(layer, torch.nn.Linear):
        weight, bias = layer.weight, layer.bias
    else:
        weight, bias = layer.weight().dequantize(), layer.bias()
    return weight.detach().cpu(), None if bias is None else bias.detach().cpu()


def as_multiplied(layer: Any, received: Tensor) -> Tensor:
    """A layer's input as its weight meets it. An int8 layer first rounds each batch to 7 bits."""
    if isinstance(layer, torch.nn.Linear) or not layer.weight().is_quantized:
        return received
    return torch.quantize_per_tensor_dynamic(received, torch.quint8, True).dequantize()


def with_zero(table: Tensor, dim: int) -> Tensor:
    """Turn one logit z into the two logits (0, z), or its weight or bias likewise."""
    return torch.cat([torch.zeros_like(table), table], dim) if table.shape[dim] == 1 else table


@dataclass(frozen=True)
class Head:
    """How one of a module's outputs comes from one run of a linear layer."""

    layer: Any
    turn: int
    """Which of the layer's runs it is, within a batch."""
    output: Any
    pooling: str
    """For a layer that sees every position: "mean", or "one" if a single position counts."""
    link: str
    scale: float = 1.0
    offset: Tensor | None = None
    """A constant that is added to the layer's output, such as the logarithm of a prior."""

    def embeddings(self, run: Run) -> Tensor | None:
        """What the layer received, or None if the tables do not rebuild this batch's output."""
        if (pooled := self._pooled(run)) is None:
            return None
        received, sent = pooled
        own = run.outputs[self.output]
        rounding = max(torch.finfo(table.dtype).eps for table in (sent, own))
        if _is_affine(self.layer, received, sent) and self._explains(sent, own, rounding):
            return received
        return None

    def with_fitted_scale(self, run: Run) -> "Head":
        """The same head, with the factor that best matches the log-odds of each top two labels."""
        if (pooled := self._pooled(run)) is None:
            return self
        logits, top = with_zero(pooled[1].double(), 1), self.own_logits(run).topk(2)
        target = top.values.diff()
        odds = logits.gather(1, top.indices).diff()
        trust = target.exp() if self.link != "logits" else torch.ones_like(target)
        scale = float((trust * target * odds).nansum() / (trust * odds * odds).nansum())
        return replace(self, scale=scale) if math.isfinite(scale) and scale else self

    def with_fitted_offset(self, run: Run) -> "Head":
        """The same head, with the constant that best matches. A single row would match any."""
        if (pooled := self._pooled(run)) is None or len(sent := pooled[1]) < 2:
            return self
        offset = (self.own_logits(run) - with_zero(sent.double(), 1)).mean(0)
        offset = offset.diff() if sent.shape[1] == 1 else offset
        return replace(self, offset=offset) if offset.isfinite().all() else self

    def own_logits(self, run: Run) -> Tensor:
        """The module's own output as logits, of two labels at least."""
        own = run.outputs[self.output].double()
        if self.link in ("log-probabilities", "probabilities"):
            own = own if self.link == "probabilities" else own.exp()
            own = (torch.cat([1 - own, own], 1) if own.shape[1] == 1 else own).log()
        return with_zero(own, 1)

    def tables(self) -> tuple[Tensor, Tensor | None]:
        """The weight and bias, with any temperature or offset in them, for two labels at least."""
        weight, bias = parameters(self.layer)
        dtype = torch.promote_types(weight.dtype, torch.float32)
        if self.offset is not None:
            bias = (self.offset if bias is None else bias + self.offset).to(dtype)

        def folded(table: Tensor) -> Tensor:
            scaled = table if self.scale == 1 else (self.scale * table.double()).to(dtype)
            return with_zero(scaled, 0).clone()

        return folded(weight), None if bias is None else folded(bias)

    def _pooled(self, run: Run) -> tuple[Tensor, Tensor] | None:
        """The layer's input and output, with one row for each row of the module's output."""
        turns = [heard for heard in run.heard if heard.layer is self.layer]
        own = run.outputs.get(self.output)
        if own is None or self.turn >= len(turns):
            return None
        _, received, sent = turns[self.turn]
        n, k = own.shape
        if sent.ndim < 2 or len(sent) != n or (sent.shape[-1], k) not in ((k, k), (1, 2)):
            return None
        received, sent = received.flatten(0, -2), sent.flatten(0, -2)
        received, sent = received.unflatten(0, (n, -1)), sent.unflatten(0, (n, -1))
        if self.pooling == "mean":
            return received.mean(1), sent.mean(1)
        misses = (self._linked(sent)[..., -k:] - own[:, None]).abs().amax(-1)
        chosen = torch.arange(n), misses.argmin(1)
        return received[chosen], sent[chosen]

    def _linked(self, sent: Tensor) -> Tensor:
        logits = sent.double() if self.offset is None else sent + self.offset
        return _LINKS[self.link](self.scale * with_zero(logits, -1))

    def _explains(self, sent: Tensor, own: Tensor, rounding: float) -> bool:
        rebuilt = self._linked(sent)[:, -own.shape[1] :]
        size = abs(self.scale) * sent.double().nan_to_num(neginf=0).abs().max()
        size = size if self.offset is None else size + self.offset.abs().max()
        if self.link == "probabilities":
            size = (1 + size) * rebuilt + torch.finfo(own.dtype).tiny / rounding
            size = size + (sent.shape[1] == 1)  # 1 − p is no more precise than p
        elif self.link == "log-probabilities":
            size = size + math.log(1 + sent.shape[1])
            underflow = own.isneginf() & (rebuilt < math.log(torch.finfo(own.dtype).tiny))
            rebuilt = rebuilt.masked_fill(underflow, -math.inf)
        allowed = (4 if rounding > 1e-4 else 32) * rounding * size
        return bool((((rebuilt - own).abs() <= allowed) | (rebuilt == own)).all())


def _is_affine(layer: Any, received: Tensor, sent: Tensor) -> bool:
    """Whether the layer did what its weight and bias say. A subclass or a hook may do more."""
    weight, bias = parameters(layer)
    offset = torch.zeros(1) if bias is None else bias.double()
    rebuilt = received.double() @ weight.double().T + offset
    terms = received.double().abs() @ weight.double().abs().T + offset.nan_to_num(neginf=0).abs()
    # A GPU may multiply float32 with the 10 bits of half precision.
    rounding = max(torch.finfo(sent.dtype).eps, 1e-3 if _is_on_gpu(layer) else 1e-5)
    return bool((((rebuilt - sent).abs() <= 2 * rounding * terms) | (rebuilt == sent)).all())


def _is_on_gpu(layer: Any) -> bool:
    """Whether a linear layer runs anywhere but on the CPU."""
    return any(weight.device.type != "cpu" for weight in layer.parameters())


def explanations(run: Run) -> list[Head]:
    """For each output that a layer explains, the last such layer to run."""
    found = []
    for output in run.outputs:
        plain = list(_possible(run, output))
        scaled = (head.with_fitted_scale(run) for head in plain)
        shifted = (head.with_fitted_offset(run) for head in plain)
        for heads in (plain, scaled, shifted):
            if head := next((head for head in heads if head.embeddings(run) is not None), None):
                found.append(head)
                break
    return found


def _possible(run: Run, output: Any) -> Iterator[Head]:
    for position, (layer, _, sent) in reversed(list(enumerate(run.heard))):
        turn = sum(earlier.layer is layer for earlier in run.heard[:position])
        for pooling in ("mean", "one") if sent.ndim > 2 else ("mean",):
            yield from (Head(layer, turn, output, pooling, link) for link in _LINKS)
