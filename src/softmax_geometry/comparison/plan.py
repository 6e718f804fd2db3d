"""Which measures a pair of models allows, and the reason for each that it does not."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core.cautions import UnmetHypothesis
from . import changes, predictions, representations
from .lines import Lines, Subject
from .report import Comparison
from .sources import Side
from .wording import sentence


@dataclass(frozen=True, kw_only=True)
class Step:
    """One computation, and the lines of the report that it gives."""

    doing: str
    compute: Callable[[Subject], Lines]
    """It raises `UnmetHypothesis` if none of its lines applies."""
    keys: tuple[str, ...]
    same_labels: bool = False
    """Whether the models must have the same labels."""
    counts_repeats: bool = False
    """Whether a repeated input counts each time. In a null or a held-out set it would mislead."""


STEPS = (
    Step(
        doing="effective complexity of A",
        compute=representations.complexity_a,
        keys=("effective_complexity_a",),
    ),
    Step(
        doing="effective complexity of B",
        compute=representations.complexity_b,
        keys=("effective_complexity_b",),
    ),
    Step(
        doing="equivalence",
        compute=representations.equivalence,
        keys=("equivalent",),
        same_labels=True,
    ),
    Step(
        doing="KL and logit distance",
        compute=predictions.divergences,
        keys=("kl", "logit_distance", *predictions.DIVERGENCE_BOUNDS),
        same_labels=True,
        counts_repeats=True,
    ),
    Step(
        doing="top predictions",
        compute=changes.top_predictions,
        keys=("top1_agreement",),
        same_labels=True,
        counts_repeats=True,
    ),
    Step(doing="canonical correlations", compute=representations.correlations, keys=("mean_cca",)),
    Step(doing="CKA", compute=representations.cka, keys=("cka",)),
    Step(
        doing="certificate",
        compute=representations.certificates,
        keys=(
            "certified_share",
            "certified_weighted",
            "certified_mean",
            "relative_mean",
            "cca_from_distance",
        ),
        same_labels=True,
    ),
    Step(
        doing="alignment", compute=representations.alignment, keys=("alignment",), same_labels=True
    ),
    Step(
        doing="Theorem 3.9",
        compute=representations.rep,
        keys=("rep_from_distance",),
        same_labels=True,
    ),
    Step(doing="Theorem 4.7", compute=representations.llv, keys=("fg_from_llv",), same_labels=True),
    Step(
        doing="output geometry", compute=predictions.output_geometry, keys=("fisher_rao_agreement",)
    ),
    Step(
        doing="order of distances", compute=predictions.order, keys=("kendall",), same_labels=True
    ),
    Step(
        doing="head and body",
        compute=changes.head_and_body,
        keys=("head_and_body",),
        same_labels=True,
        counts_repeats=True,
    ),
)


def _require_same_labels(a: Side, b: Side) -> None:
    if len(a.support) != len(b.support):
        raise UnmetHypothesis(
            f"A has {len(a.support):,} labels and B has {len(b.support):,}: with different "
            "tokenizers or classes they do not predict the same thing. If one has only added "
            "labels, compare arrays that are cut to the common ones"
        )
    if a.labels and b.labels and a.labels != b.labels:
        y = next(y for y, label in enumerate(a.labels) if label != b.labels[y])
        advice = "If only the names differ, and not the order, compare arrays without labels"
        if sorted(a.labels) == sorted(b.labels):
            advice = "These are the same names in another order: compare arrays in one order"
        raise UnmetHypothesis(
            f"label {y} is {a.labels[y]!r} in A and {b.labels[y]!r} in B: with different "
            f"tokenizers or classes they do not predict the same thing. {advice}"
        )


def _take(step: Step, subject: Subject) -> Lines:
    try:
        if step.same_labels:
            _require_same_labels(subject.a, subject.b)
        return step.compute(subject)
    except UnmetHypothesis as error:
        return Lines(left_out=dict.fromkeys(step.keys, error.without_rtol))


def _distinct_rows(a: Side, b: Side) -> list[int]:
    """One row for each input that either model can tell from the others."""
    last_row = {marks: row for row, marks in enumerate(zip(a.marks, b.marks, strict=True))}
    return sorted(last_row.values())


def _precision_notes(lines: Lines) -> list[str]:
    values = {key: measure["value"] for key, measure in lines.measures.items()}
    if not values.get("equivalent"):
        return []
    if values["effective_complexity_a"] == values["effective_complexity_b"]:
        return []
    return [
        "The effective complexities differ because one model is stored less precisely, and its "
        "weakest directions could be rounding."
    ]


def carry_out(
    a: Side, b: Side, blank: Comparison, rng: np.random.Generator, say: Callable[[str], None]
) -> Comparison:
    """A copy of a blank report, with a number for every line or the reason that it has none."""
    rows = _distinct_rows(a, b)
    whole = distinct = Subject(a, b, rng)
    notes = list(blank.notes)
    if len(rows) < a.inputs:
        distinct = Subject(a.on(rows), b.on(rows), rng)
        notes.append(
            f"Only {len(rows):,} of the {a.inputs:,} inputs are distinct. KL, the top "
            "predictions, head and body, the logit distance and its bounds with KL count every "
            "repeat. The other lines count each input once."
        )
    found = Lines()
    for number, step in enumerate(STEPS, start=1):
        say(f"[{number}/{len(STEPS)}] {step.doing}")
        found |= _take(step, whole if step.counts_repeats else distinct)
    return replace(
        blank,
        measures=found.measures,
        bounds=found.bounds,
        left_out={key: sentence(reason) for key, reason in found.left_out.items()},
        curves=found.curves,
        notes=notes + _precision_notes(found),
        worst_inputs=found.worst_inputs,
    )
