"""The lines of a report that say where the predictions changed: at which inputs, in which part."""

from typing import Any

import numpy as np

from ..core.arrays import ROW_CACHE, Array, row_blocks
from ..core.cautions import UnmetHypothesis
from ..core.closeness.distances import kl_of_rows
from ..core.model import SoftmaxModel, normalise
from .lines import Lines, Subject
from .scan import TIE, WORST, is_long, product_blocks, tied_for_top

TOP_LABELS = 3
NEVER_SAMPLED, SAMPLED = 1000, 500  # inputs, for the head and the body


def top_predictions(subject: Subject) -> Lines:
    """How often the top prediction is kept, and the inputs at which KL is largest."""
    scan = subject.scan
    confident = scan.confidence > 0.5 + TIE
    measure: dict[str, object] = {
        "value": 1 - scan.changed.mean(),
        "changed": int(scan.changed.sum()),
        "confident": int(confident.sum()),
        "confident_changed": int((confident & scan.changed).sum()),
        "tied": int(scan.tied.sum()),
    }
    return Lines(measures={"top1_agreement": measure}, worst_inputs=_worst_inputs(subject))


def _worst_inputs(subject: Subject) -> list[dict[str, Any]]:
    """A repeated input is listed once, at its first row. Infinite KLs go by the mass B lacks."""
    a, b, scan = subject.a, subject.b, subject.scan
    copies: dict[object, list[int]] = {}
    for row, marks in enumerate(zip(a.marks, b.marks, strict=True)):
        copies.setdefault(marks, []).append(row)
    repeats = {found[0]: len(found) for found in copies.values()}
    distinct = np.array(list(repeats))
    rows = distinct[np.lexsort((-scan.lost[distinct], -scan.kl[distinct]))[:WORST]].tolist()
    texts, names = b.texts if a.texts is None else a.texts, a.labels or b.labels
    return [
        {
            "row": row,
            "text": None if texts is None else texts[row],
            "kl": float(scan.kl[row]),
            "repeats": repeats[row],
            "top_a": _likeliest(p, q, names),
            "top_b": _likeliest(q, p, names),
        }
        for row, p, q in zip(rows, a.log_probs(rows), b.log_probs(rows), strict=True)
    ]


def _likeliest(own: Array, other: Array, names: tuple[str, ...] | None) -> list[dict[str, Any]]:
    """One model's likeliest labels at one input, with the probability that the other gives each."""
    left, found = own.copy(), []
    for _ in range(min(TOP_LABELS, np.isfinite(own).sum())):
        index = int(tied_for_top(left).argmax())
        left[index] = -np.inf
        found.append(
            {
                "index": index,
                "label": names[index] if names else str(index),
                "probability": float(np.exp(own[index])),
                "in_other": float(np.exp(other[index])),
            }
        )
    return found


def _width(model: SoftmaxModel) -> int:
    """The width without the column of ones that a bias brings, since a bias is part of the head."""
    width = model.embeddings.shape[1]
    return width - int(width > 0 and (model.embeddings[:, -1] == 1).all())


def _under(head: SoftmaxModel, embeddings: Array, width: int) -> Array:
    """The log-probabilities that one model's head gives for any model's embeddings."""
    ones = np.ones((len(embeddings), head.embeddings.shape[1] - width))
    with np.errstate(invalid="ignore"):  # BLAS may flag a masked label's -inf
        return normalise(np.hstack([embeddings[:, :width], ones]) @ head.unembeddings.T)


def _summed_kl(p: Array, q: Array, a: SoftmaxModel) -> float:
    parts = row_blocks(len(p), p.shape[1], ROW_CACHE)
    return float(sum(kl_of_rows(p[part], q[part], a.support).sum() for part in parts))


def head_and_body(subject: Subject) -> Lines:
    """KL from A to A with B's head, and to A with B's embeddings, beside KL to B itself."""
    a, b = subject.first.model, subject.second.model
    subject.require_own_coordinates()
    if (width := _width(a)) != _width(b):
        raise UnmetHypothesis(
            f"swapping heads needs one width, but without a bias A has {width} and B {_width(b)}"
        )
    rows = np.arange(subject.a.inputs)
    if len(rows) > NEVER_SAMPLED and is_long(a, b):
        # At random, since evenly spaced rows could all fall at one position of their texts.
        rows = np.sort(subject.rng.choice(rows, SAMPLED, replace=False))
    head, body = np.inf if (a.support & ~b.support).any() else 0.0, 0.0
    for block in product_blocks(len(rows), len(a.support)):
        own, other = a.embeddings[rows[block]], b.embeddings[rows[block]]
        p = _under(a, own, width)
        body += _summed_kl(p, _under(a, other, width), a)
        if head < np.inf:
            head += _summed_kl(p, _under(b, own, width), a)
    measure: dict[str, object] = {
        "value": subject.scan.kl[rows].mean(),
        "head": head / len(rows),
        "body": body / len(rows),
        "inputs": len(rows),
    }
    return Lines(measures={"head_and_body": measure})
