"""One call from two models to a report on what they share."""

import os
import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.cautions import SoftmaxGeometryWarning, warn
from .pairing import CONTEXTS, Inputs, pair_up
from .plan import carry_out
from .report import Comparison
from .sources import Side, Source
from .wording import printable, sentence

__all__ = ["CONTEXTS", "Comparison", "compare"]


def compare(
    a: Source,
    b: Source,
    *,
    texts: Iterable[str] | os.PathLike[str] | None = None,
    contexts: int | None = None,
    device: str = "cpu",
    progress: bool = False,
    rng: Any = 0,
    field: str | None = None,
    encoding: str | None = None,
    all_positions: bool = False,
    chat: bool = False,
    prefix: str | None = None,
) -> Comparison:
    """Measure what two models share, and which of the book's bounds say anything about them.

    What does not apply to the pair is left out, with the reason. :ref:`the-report` describes
    each line.

    Parameters
    ----------
    a, b
        Each is a :class:`SoftmaxModel`, a hub name or folder as for :func:`load_model`, or an
        ``.npz`` file. That holds ``embeddings``, ``unembeddings`` and an optional ``bias``, or only
        ``log_probs``, for :func:`from_log_probs`. `a` is the reference, or teacher: KL and the
        bounds are not symmetric.
    texts
        The inputs of the networks: a list of strings, or the ``Path`` of a file of texts or of a
        folder of images. By default they are contexts from the book's text.
    contexts
        How many of the book's contexts to use. The default is 5,000.
    device
        Where the networks run, such as ``"cuda"``. The measures are computed on the CPU.
    progress
        Report each step on standard error.
    rng
        A seed or a NumPy generator, for the nulls and the interval.
    field, encoding
        How to read a file of texts, as for :func:`read_texts`.
    all_positions, chat, prefix
        How the networks read the texts, as for :func:`load_model`.

    Examples
    --------
    >>> from softmax_geometry import SoftmaxModel
    >>> f, g = np.random.default_rng(0).normal(size=(2, 50, 3))
    >>> report = compare(SoftmaxModel(f, g), SoftmaxModel(2 * f, g / 2))
    >>> report.measures["equivalent"], report.bounds["certified_mean"].informative
    ({'value': True}, True)
    """

    def say(text: str) -> None:
        if progress:
            print(printable(text), file=sys.stderr, flush=True)

    inputs = Inputs(
        texts=texts,
        contexts=contexts,
        field=field,
        encoding=encoding,
        all_positions=all_positions,
        chat=chat,
        prefix=prefix,
    )
    generator = np.random.default_rng(rng)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SoftmaxGeometryWarning)
        first, second, notes = pair_up(a, b, inputs, device=device, progress=progress, say=say)
        report = carry_out(first, second, _blank(first, second, notes), generator, say)
    notes = list(report.notes)
    distinct = {str(found.message): found for found in caught}
    for found in distinct.values():
        if isinstance(found.message, SoftmaxGeometryWarning):
            notes.append(sentence(found.message.without_rtol))
            warn(str(found.message), type(found.message))
        else:
            warnings.warn_explicit(found.message, found.category, found.filename, found.lineno)
    return replace(report, notes=notes)


def _blank(a: Side, b: Side, on_inputs: list[str]) -> Comparison:
    """A report with the two models described, and nothing measured."""
    models = {
        letter: {
            "name": side.name,
            "revision": side.revision,
            "labels": len(side.support),
            "width": None if side.model is None else side.model.embeddings.shape[1],
            "dropped_mass": side.dropped_mass,
            "rounding": side.rounding._asdict() if side.rounding else None,
        }
        for letter, side in (("a", a), ("b", b))
    }
    notes = [
        f"{letter.upper()}'s head is wider than its tokenizer. The extra rows were dropped, and "
        f"held a probability of at most {model['dropped_mass']:.2g}."
        for letter, model in models.items()
        if model["dropped_mass"]
    ]
    if (a.labels is None) != (b.labels is None) and len(a.support) == len(b.support):
        notes.append("Only one model names its labels. The other's are taken to be the same.")
    notes += [
        f"{letter} was recovered from its log-probabilities. The lines about its embeddings "
        "describe only the part that its predictions see, in arbitrary coordinates."
        for letter, side in (("A", a), ("B", b))
        if side.recovered
    ]
    return Comparison(models, a.inputs, notes=[*on_inputs, *a.notes, *b.notes, *notes])
