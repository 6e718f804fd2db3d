"""Match two models' classes by name, whatever their order."""

import re
from copy import copy
from dataclasses import replace

from .sources import Side


def matched(a: Side, b: Side) -> Side:
    """B with A's labels, if they are the same classes. Two vocabularies are never reordered."""
    if not a.labels or not b.labels or a.labels == b.labels or any(map(_writes_tokens, (a, b))):
        return b
    wanted, own = (
        [re.sub(r"^(-?\d+)\.0$", r"\1", name) for name in x] for x in (a.labels, b.labels)
    )
    if wanted == own:  # as for the classes 0 and 0.0
        return replace(b, labels=a.labels)
    place = {name: y for y, name in enumerate(own)}
    if len(place) < len(own) or sorted(wanted) != sorted(own):
        return b
    order, model = [place[name] for name in wanted], copy(b.model)
    if model is not None:
        model.unembeddings, model.support = model.unembeddings[order], model.support[order]
    return replace(
        b,
        labels=a.labels,
        support=b.support[order],
        model=model,
        log_probs=lambda rows: b.log_probs(rows).take(order, axis=1),
        notes=(*b.notes, "B has A's labels in another order. They were matched by name."),
    )


def _writes_tokens(side: Side) -> bool:
    return side.fed is not None and side.fed.kind not in ("classifier", "image")
