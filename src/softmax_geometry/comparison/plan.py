"""Which measures a pair of models allows, and the reason for each that it does not."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import predictions, representations
from .report import Comparison
from .sources import Side
from .wording import sentence


class Step(NamedTuple):
    """One computation, the lines of the report that it fills, and what it needs."""

    doing: str
    fill: Callable[[Any, Any, Comparison, np.random.Generator], None]
    keys: str
    tables: str = ""
    """The models, of "ab", whose two tables it reads. With none, it is given the two sides."""
    labels: bool = False
    """Whether the models must have the same labels."""
    repeats: bool = False
    """Whether a repeated input counts each time. In a null or a held-out set it would mislead."""


STEPS = (
    Step("effective complexity of A", representations.complexity_a, "effective_complexity_a", "a"),
    Step("effective complexity of B", representations.complexity_b, "effective_complexity_b", "b"),
    Step("equivalence", representations.equivalence, "equivalent", "ab", True),
    Step(
        "KL and logit distance",
        predictions.divergences,
        "kl logit_distance kl_from_distance distance_from_kl distance_from_l1",
        labels=True,
        repeats=True,
    ),
    Step("canonical correlations", representations.correlations, "mean_cca", "ab"),
    Step("CKA", representations.cka, "cka", "ab"),
    Step(
        "certificate",
        representations.certificates,
        "certified_weighted certified_mean cca_from_distance",
        "ab",
        True,
    ),
    Step("alignment", representations.alignment, "alignment", "ab", True),
    Step("Theorem 3.9", representations.rep, "rep_from_distance", "ab", True),
    Step("Theorem 4.7", representations.llv, "fg_from_llv", "ab", True),
    Step("output geometry", predictions.output_geometry, "fisher_rao_agreement"),
    Step("order of distances", predictions.order, "kendall", labels=True),
)
_MASKS = "only one model masks some label, so the logit distance is infinite"
_DEFINED_WITH_MASKS = {"equivalent", "kl", "kendall"}


def _obstacle(step: Step, a: Side, b: Side) -> str | None:
    if step.labels and len(a.support) != len(b.support):
        return (
            f"A has {len(a.support):,} labels and B has {len(b.support):,}: with different "
            "tokenizers or classes they do not predict the same thing. If one has only added "
            "labels, compare arrays that are cut to the common ones"
        )
    if step.labels and a.labels and b.labels and a.labels != b.labels:
        y = next(y for y, label in enumerate(a.labels) if label != b.labels[y])
        return (
            f"label {y} is {a.labels[y]!r} in A and {b.labels[y]!r} in B: with different "
            "tokenizers or classes they do not predict the same thing. If only the names differ, "
            "compare arrays without labels"
        )
    for letter, side in (("a", a), ("b", b)):
        if letter in step.tables and side.model is None:
            return f"{letter.upper()} has soft-capped logits, which puts it outside the theorems"
    if step.labels and not _DEFINED_WITH_MASKS & set(step.keys.split()):
        return None if np.array_equal(a.support, b.support) else _MASKS
    return None


def carry_out(
    a: Side, b: Side, report: Comparison, rng: np.random.Generator, say: Callable[[str], None]
) -> None:
    """Fill every line of the report, with a number or with the reason that it has none."""
    marks = enumerate(zip(a.marks, b.marks, strict=True))
    rows = sorted({mark: row for row, mark in marks}.values())
    if len(rows) < a.inputs:
        report.notes.append(
            f"Only {len(rows):,} of the {a.inputs:,} inputs are distinct. KL, the logit distance "
            "and the bounds between them count every repeat. The other lines count each input once."
        )
    whole, distinct = (a, b), (a.on(rows), b.on(rows))
    for number, step in enumerate(STEPS, start=1):
        a, b = whole if step.repeats else distinct
        say(f"[{number}/{len(STEPS)}] {step.doing}")
        if (reason := _obstacle(step, a, b)) is None:
            try:
                first, second = (a.model, b.model) if step.tables else (a, b)
                step.fill(first, second, report, rng)
            except ValueError as error:  # a hypothesis that these two models do not meet
                reason = str(error)
        for key in step.keys.split():
            if key not in report.measures and key not in report.bounds:
                report.left_out[key] = sentence(reason or _MASKS)
    ranks = {report.measures.get(f"effective_complexity_{x}", {}).get("value") for x in "ab"}
    if len(ranks) > 1 and report.measures.get("equivalent", {}).get("value"):
        report.notes.append(
            "The effective complexities differ because one model is stored less precisely, and its "
            "weakest directions could be rounding."
        )
