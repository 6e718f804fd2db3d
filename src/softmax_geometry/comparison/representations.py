"""The lines of a report that need the two models' embeddings and unembeddings."""

import warnings
from dataclasses import replace
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from .. import bounds
from ..bounds import Bound
from ..core.arrays import PRECISION, Array, Table
from ..core.cautions import RankWarning, UnmetHypothesis
from ..core.closeness.certificate import (
    alignment_errors,
    certificate_of,
    logit_basis,
    relative_certificate_of,
)
from ..core.closeness.llv import llv_and_fg
from ..core.closeness.rep import FEASIBLE, constant_rep, rep_of
from ..core.closeness.similarity import Kernels, correlations_of, require_variation, whitened
from ..core.identifiability.equivalence import agree_within_rounding
from ..core.model import SoftmaxModel
from ..core.pair import ModelPair
from ..core.rank import mean_row, root_variance, span
from .lines import ONE_MASK, Lines, Subject

SHUFFLES, FEWER_SHUFFLES, LARGE_RANK = 19, 5, 256


def complexity_a(subject: Subject) -> Lines:
    """The first model's effective complexity."""
    rank = len(subject.first.logits.strengths)
    return Lines(measures={"effective_complexity_a": {"value": rank}})


def complexity_b(subject: Subject) -> Lines:
    """The second model's."""
    rank = len(subject.second.logits.strengths)
    return Lines(measures={"effective_complexity_b": {"value": rank}})


def equivalence(subject: Subject) -> Lines:
    """Whether the predictions are equal."""
    return Lines(measures={"equivalent": {"value": agree_within_rounding(subject.pair)}})


def held_out_correlations(x: Table, y: Table, rng: np.random.Generator) -> Array | None:
    """The correlation of each canonical pair on a fifth of the rows, when fitted on the rest.

    That fifth is ten runs of adjacent rows. So contexts from one sentence mostly stay together,
    and rows that are sorted by class still reach both parts. The first row of the result is the
    measured one. In each further row, the held-out rows of `y` are shuffled.
    """
    n = len(x.values)
    unseen = np.arange(n) * min(n, 50) // n % 5 == 2
    if unseen.sum() < 4:
        return None
    fitted, tested = [], []
    for table in (x, y):
        seen = table._replace(values=table.values[~unseen])
        whitener = span(seen, centre=True).whitener
        fitted.append((seen.values - mean_row(seen.values)) @ whitener)
        tested.append((table.values[unseen] - mean_row(table.values[unseen])) @ whitener)
    if not (product := fitted[0].T @ fitted[1]).size:
        return None
    left, _, right = linalg.svd(product, full_matrices=False)
    first, second = tested[0] @ left, tested[1] @ right.T
    sizes = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    orders = [np.arange(len(second)), *(rng.permutation(len(second)) for _ in range(SHUFFLES))]
    products = np.array([np.einsum("ij,ij->j", first, second[order]) for order in orders])
    return np.clip(products / np.where(sizes > 0, sizes, 1), -1, 1)


def _null(first: NDArray[Any], second: NDArray[Any], rng: np.random.Generator) -> Array:
    """The correlations of two orthonormal bases, with a row for each shuffle of the second."""
    shuffles, ranks = SHUFFLES, (first.shape[1], second.shape[1])
    # Large bases vary little between shuffles, and far more than float32 rounds. But a correlation
    # that too few inputs force to 1 has to stay 1, or a bound could beat it by rounding.
    if min(ranks) >= LARGE_RANK and len(first) > 2 * sum(ranks):
        first, second = (np.ascontiguousarray(basis, dtype=np.float32) for basis in (first, second))
        shuffles = FEWER_SHUFFLES
    found = [linalg.svdvals(first.T @ rng.permutation(second)) for _ in range(shuffles)]
    return np.minimum(found, 1, dtype=np.float64)


def correlations(subject: Subject) -> Lines:
    """The canonical correlations, with their null and their held-out values."""
    a, b = subject.first, subject.second
    first = whitened("A's embedding", a.f, a.variation)
    second = whitened("B's embedding", b.f, b.variation)
    found = correlations_of(first.T @ second, len(first))
    null = _null(first, second, subject.rng)
    del first, second  # each is as large as the embeddings
    null_means = null.mean(axis=1)
    measure: dict[str, object] = {
        "value": found.mean(),
        "null": null_means.mean(),
        "null_range": (null_means.min(), null_means.max()),
        **dict.fromkeys(("held_out", "held_out_null", "held_out_null_range")),
    }
    curves = {"measured": found}
    if (unseen := held_out_correlations(a.f, b.f, subject.rng)) is not None:
        shuffled = unseen[1:].mean(axis=1)
        measure["held_out"], curves["held_out"] = unseen[0].mean(), unseen[0]
        measure["held_out_null"] = shuffled.mean()
        measure["held_out_null_range"] = shuffled.min(), shuffled.max()
    curves["null"] = null.mean(axis=0)
    return Lines(measures={"mean_cca": measure}, curves={"canonical_correlations": curves})


def cka(subject: Subject) -> Lines:
    """Linear CKA, and its debiased value where that is defined."""
    a, b = subject.first, subject.second
    subject.require_own_coordinates()
    require_variation("A's embedding", a.f, a.variation)
    require_variation("B's embedding", b.f, b.variation)
    kernels = Kernels(a.f, b.f)
    value = kernels.alignment(debiased=False)
    try:
        debiased = kernels.alignment(debiased=True)
    except UnmetHypothesis:
        debiased = None
    return Lines(measures={"cka": {"value": value, "debiased": debiased}})


def _at_finite_distance(subject: Subject) -> ModelPair:
    if not subject.pair.same_support:
        raise UnmetHypothesis(ONE_MASK)
    return subject.pair


def _relative(pair: ModelPair, mean: Bound) -> Lines:
    """The relative certificate, beside the values that `mean` was compared with."""
    try:
        found = relative_certificate_of(pair)
    except UnmetHypothesis as error:
        return Lines(left_out={"relative_mean": error.without_rtol})
    return Lines(bounds={"relative_mean": replace(mean, value=found.mean)})


def certificates(subject: Subject) -> Lines:
    """The spectral and the relative certificate, and Theorem 3.4 where it applies."""
    pair = _at_finite_distance(subject)
    found = certificate_of(pair)
    first = logit_basis(pair.a)
    # The distance feels every direction of B's embedding, also one that could be rounding.
    unrounded = Table(pair.b.f.values, PRECISION["float64"])
    with warnings.catch_warnings(action="ignore", category=RankWarning):
        second = whitened("B's embedding", unrounded, span(unrounded, factor=pair.b.centred_inputs))
    # A direction that B lacks counts as a correlation of zero.
    missing = (0, max(0, found.rank - second.shape[1]))
    overlap = first.T @ second
    measured = np.pad(np.minimum(linalg.svdvals(overlap), 1), missing)
    shuffled = np.pad(_null(first, second, subject.rng).mean(axis=0), missing)
    weights = found.spectrum / found.spectrum.sum()
    explained = min(weights @ np.square(overlap).sum(axis=1), 1)
    share = Bound("lower", found.weighted, explained, second.shape[1] / (len(second) - 1))
    weighted = Bound("lower", found.weighted, weights @ measured**2, weights @ shuffled**2)
    mean = Bound("lower", found.mean, measured.mean(), shuffled.mean())
    curves = {"measured": measured, "certified": found.correlations, "shuffled": shuffled}
    lines = Lines(
        bounds={"certified_share": share, "certified_weighted": weighted, "certified_mean": mean},
        curves={"certificate": curves},
    )
    lines |= _relative(pair, mean)

    varying = pair.a.variation.rank.value
    if varying > found.rank:
        reason = (
            f"A's embedding varies in {varying} directions and its logits in only {found.rank}, "
            "but the theorem needs all of them"
        )
        return lines | Lines(left_out={"cca_from_distance": reason})
    published = bounds.mean_cca_from_logit_distance(pair.distance, found.spectrum)
    return lines | Lines(bounds={"cca_from_distance": replace(mean, value=published)})


def alignment(subject: Subject) -> Lines:
    """The error of the map that the unembeddings give."""
    pair = _at_finite_distance(subject)
    directions, _, errors, limits = alignment_errors(pair)
    if not len(limits):
        raise UnmetHypothesis("A's unembeddings are all equal")
    baseline = root_variance(pair.a.f.values @ directions)
    return Lines(bounds={"alignment": Bound("upper", limits[-1], errors[-1], baseline)})


def _require_few_subsets(a: SoftmaxModel, *, spare: int, most: float) -> None:
    """Raise unless there are 1 to `most` sets of m labels, once `spare` labels are set aside."""
    k, m = a.unembeddings.shape
    if not a.support.all():
        raise UnmetHypothesis("it needs no masked label")
    if k < m + spare:
        raise UnmetHypothesis(f"it needs at least {m + spare} labels at A's width")
    if comb(k - spare, m) > most:
        raise UnmetHypothesis(
            "there are too many sets of labels to try, and a sample certifies nothing"
        )


def rep(subject: Subject) -> Lines:
    """Theorem 3.9, if every subset can be tried."""
    pair = _at_finite_distance(subject)
    a = pair.a.model
    k, m = a.unembeddings.shape
    affordable = min(FEASIBLE, 1e10 / max(m, 1) ** 3)  # each subset takes an inverse
    _require_few_subsets(a, spare=1, most=affordable / k)
    found = rep_of(pair, subsets="all")
    value = bounds.rep_from_logit_distance(pair.distance, m, k, found.sigma_min)
    return Lines(bounds={"rep_from_distance": Bound("upper", value, found.value, constant_rep(a))})


def llv(subject: Subject) -> Lines:
    """Theorem 4.7 in its quadratic form, with the default labels and evenly spread inputs."""
    pair = _at_finite_distance(subject)
    a, b = pair.models
    n, m = a.embeddings.shape
    if m != b.embeddings.shape[1]:
        raise UnmetHypothesis("it needs two models of one width")
    _require_few_subsets(a, spare=2, most=2000)
    if n <= m:
        raise UnmetHypothesis("it needs more inputs than the width")
    flat = "it needs log-odds that vary, over inputs and over labels"
    if m == 0:
        raise UnmetHypothesis(flat)
    inputs = np.linspace(0, n - 1, m + 1).round().astype(int).tolist()
    try:
        distance, found = llv_and_fg(pair, inputs=inputs)
    except UnmetHypothesis as error:  # its advice is to choose other sets, which compare cannot
        raise UnmetHypothesis(flat) from error
    value = bounds.fg_from_llv(distance, m, sharp=True)
    return Lines(bounds={"fg_from_llv": Bound("upper", value, found, 1.0)})
