"""The natural and the Euclidean step, matched to one change and measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.cautions import SoftmaxGeometryWarning, warn
from .metric import Metric
from .objective import Objective, kl
from .prompts import Conversation, is_conversation
from .site import Layer, Site

_FACTOR = 2.5  # a prediction that is off by more than this no longer holds
_NEGLIGIBLE = 1e-8  # a cost below this may be the network's rounding


@dataclass(frozen=True)
class Step:
    """A vector to add at one layer, with what it did when the network was run."""

    vector: Array = field(repr=False)
    """Shape (width,)."""
    layer: int
    """The block after which it is added, from 0."""
    change: float
    """The change of the log-odds."""
    total_kl: float
    """The KL from the old next-token prediction to the new one, with the change asked for."""
    off_target_kl: float
    """The same among the tokens that begin neither reply, renormalised."""
    reference_kl: float | None = None
    """The mean total KL on the reference prompts, if there are any."""
    predicted_kl: float | None = None
    """What the metric predicts for `total_kl`, or for `reference_kl` if there is one."""
    chat: bool = False
    """Whether the step was found in a chat template."""


def _ratio(euclidean: float, natural: float) -> float:
    return euclidean / natural if natural > 0 else np.inf if euclidean > 0 else 1.0


@dataclass(frozen=True)
class Steering:
    """What :func:`steer` returns. Each ratio is Euclidean over natural."""

    natural: Step
    """The step along the damped natural gradient."""
    euclidean: Step
    """The step along the plain gradient."""
    predicted_ratio: float
    """The limit of `total_ratio` for a small change, or of `reference_ratio` if there is one."""

    @property
    def total_ratio(self) -> float:
        """The measured ratio of total KL."""
        return _ratio(self.euclidean.total_kl, self.natural.total_kl)

    @property
    def off_target_ratio(self) -> float:
        """The measured ratio of off-target KL. The predicted ratio is not about this one."""
        return _ratio(self.euclidean.off_target_kl, self.natural.off_target_kl)

    @property
    def reference_ratio(self) -> float | None:
        """The measured ratio of KL on the reference prompts, if there are any."""
        costs = self.euclidean.reference_kl, self.natural.reference_kl
        return None if costs[0] is None or costs[1] is None else _ratio(costs[0], costs[1])


def matched_steps(
    objective: Objective,
    metric: Metric,
    changes: Sequence[float],
    reference: Sequence[Site] = (),
    **solver: Any,
) -> list[Steering]:
    """Both steps for each of some changes, from one solve. `solver` is for :meth:`Metric.solve`.

    Unlike :func:`steer`, it does not warn of large steps.
    """
    gradient = objective.gradient()
    directions = metric.solve(gradient, **solver), gradient

    def step(direction: Array, change: float) -> Step:
        vector = objective.match(direction, change, slope=float(gradient @ direction))
        elsewhere = [kl(site.log_probs(), site.log_probs(vector)) for site in reference]
        return Step(
            vector,
            objective.layer.index,
            objective.change(vector),
            *objective.costs(vector),
            reference_kl=float(np.mean(elsewhere)) if reference else None,
            predicted_kl=metric.cost(vector),
            chat=objective.sites[0]._prompt.chat,
        )

    pairs = [[step(direction, change) for direction in directions] for change in changes]
    natural, euclidean = (metric.cost(d / (gradient @ d)) for d in directions)
    return [Steering(first, second, _ratio(euclidean, natural)) for first, second in pairs]


def _warn_if_large(found: Steering) -> None:
    """Warn if a cost, or the ratio of the two, is far from what the metric predicts."""
    steps = found.natural, found.euclidean
    measured = [s.total_kl if s.reference_kl is None else s.reference_kl for s in steps]
    predicted = [s.predicted_kl or 0.0 for s in steps]
    if max(*measured, *predicted) < _NEGLIGIBLE:
        return
    measured.append(_ratio(measured[1], measured[0]))
    predicted.append(found.predicted_ratio)
    if any(max(pair) > _FACTOR * min(pair) for pair in zip(measured, predicted, strict=True)):
        warn(
            "the step is too large for the local prediction of its cost. Measured KL: "
            f"{measured[0]:.3g} for the natural step (predicted {predicted[0]:.3g}) and "
            f"{measured[1]:.3g} for the Euclidean one (predicted {predicted[1]:.3g}), a ratio of "
            f"{measured[2]:.3g} (predicted {predicted[2]:.3g}). Rely on the measured costs, or "
            "ask for a smaller change",
            SoftmaxGeometryWarning,
        )


def _listed(texts: Any, name: str, count: int = 1) -> list[Any]:
    if not isinstance(texts, Sequence):
        raise TypeError(f"{name} must be a string or a list of them, but is {texts!r}")
    found = [texts] * count if isinstance(texts, str) or is_conversation(texts) else list(texts)
    if not found:
        raise ValueError(f"{name} is an empty list")
    return found


def steer(
    model: Any,
    tokenizer: Any,
    prompt: str | Conversation | Sequence[str | Conversation],
    *,
    prefer: str | Sequence[str],
    over: str | Sequence[str],
    change: float = 1.0,
    layer: int | None = None,
    reference: str | Conversation | Sequence[str | Conversation] | None = None,
    chat: bool = False,
    damping: float = 0.01,
    method: str = "auto",
    rtol: float = 1e-6,
    max_iterations: int | None = None,
) -> Steering:
    r"""Raise the log-odds of one reply over another, by adding a vector at the prompt's end.

    The natural step lies along :math:`(\mathcal I_z + \alpha I)^{-1} \nabla\phi`
    (:ref:`picozzi-theorem-26`), and the Euclidean one along :math:`\nabla\phi`. Each is scaled
    until the network, run again, shows the change. The model is left as it was.

    Parameters
    ----------
    model, tokenizer
        A Hugging Face causal language model, and its tokenizer. It is run as :class:`Layer`
        describes: in at least float32, in evaluation mode, and without any hooks of yours.
    prompt
        One prompt, or several that share the step. Changes and costs are then means. A prompt is
        a text, or a list of messages with a ``role`` and a ``content``, for the chat template.
    prefer, over
        Replies, such as ``" Rome"`` or ``" New York"`` with the leading space. Log-probabilities
        are summed over a reply's tokens. With several prompts, give one reply for all or one for
        each.
    change
        The change of log-odds to reach, in nats. It may be negative.
    layer
        The block after which to add the vector, from 0. The default is round(0.45 × depth).
    reference
        Prompts to protect. The metric is then their mean, in place of the prompt's own.
    chat
        Take each text, in `reference` too, as a user's message in the tokenizer's chat template.
    damping, method, rtol, max_iterations
        As in :meth:`Metric.solve`.

    Raises
    ------
    ValueError
        For a layer that does not exist, a model that cannot be steered, a solve that does not
        converge, or a change that cannot be reached.

    Warns
    -----
    SoftmaxGeometryWarning
        If a measured cost, or the ratio of the two, is off its prediction by a factor above 2.5.
    """
    if not isinstance(change, Real) or not 0 < abs(float(change)) < np.inf:
        raise ValueError(f"change must be a finite number other than 0, but is {change!r}")
    prompts = _listed(prompt, "prompt")
    replies = _listed(prefer, "prefer", len(prompts)), _listed(over, "over", len(prompts))
    if any(len(listed) != len(prompts) for listed in replies):
        raise ValueError(
            f"there are {len(prompts)} prompts, but {len(replies[0])} replies to prefer and "
            f"{len(replies[1])} rivals"
        )
    for reply in (*replies[0], *replies[1]):
        if not isinstance(reply, str):
            raise TypeError(f"a reply must be a string, but is a {type(reply).__name__}")
    protected = [] if reference is None else _listed(reference, "reference")
    stream = Layer(model, tokenizer, layer)
    sites = [stream.at(text, chat=chat) for text in prompts]
    objective = Objective(sites, list(zip(*replies, strict=True)))
    kept = [stream.at(text, chat=chat) for text in protected]
    solver = {"damping": damping, "method": method, "rtol": rtol, "max_iterations": max_iterations}
    (found,) = matched_steps(objective, Metric(kept or sites), [float(change)], kept, **solver)
    _warn_if_large(found)
    return found
