"""The lines of a report that need only the two models' log-probabilities."""

from typing import Any

import numpy as np

from .. import bounds
from ..bounds import Bound
from ..core.arrays import Array
from ..core.cautions import UnmetHypothesis
from ..core.geometry.agreement import agreement_test
from ..core.geometry.fisher_rao import fisher_rao_distances
from ..core.geometry.rank_stability import rank_certificate
from .lines import ONE_MASK, Lines, Subject

PLOTTED = 1500
QUANTILES = (0.9, 0.95, 0.99, 0.999)
DIVERGENCE_BOUNDS = ("kl_from_distance", "distance_from_kl", "distance_from_l1")


def _spread(each: Array) -> dict[str, object]:
    """The mean of the inputs' KL divergences, and how they are spread."""
    method: Any = "linear" if np.isfinite(each).all() else "higher"  # infinities do not average
    median, *upper = np.quantile(each, [0.5, *QUANTILES], method=method).tolist()
    return {
        "value": float(each.mean()),
        "median": median,
        "quantiles": dict(zip(map(str, QUANTILES), upper, strict=True)),
        "max": float(each.max()),
    }


def divergences(subject: Subject) -> Lines:
    """KL, the logit distance and the bounds between them."""
    scan, labels = subject.scan, subject.a.support.sum()
    distance = float(scan.squared_gap.mean()) ** 0.5 if scan.same_support else np.inf
    lines = Lines(measures={"kl": _spread(scan.kl), "logit_distance": {"value": distance}})
    if not scan.same_support or labels < 2:
        reason = "there is only one possible label" if scan.same_support else ONE_MASK
        return lines | Lines(left_out=dict.fromkeys(DIVERGENCE_BOUNDS, reason))

    kl, log_floor = float(scan.kl.mean()), float(scan.log_floor.min())
    kl_to_uniform = max(0.0, scan.negentropy.mean() + np.log(labels))
    distance_to_uniform = float(scan.squared_logits.mean()) ** 0.5
    by_distance = bounds.kl_from_logit_distance(distance, sharp=True)
    by_kl = bounds.logit_distance_from_kl(kl, log_floor, sharp=True)
    by_l1 = bounds.logit_distance_from_l1(float(scan.absolute_gap.mean()), log_floor, sharp=True)
    return lines | Lines(
        bounds={
            "kl_from_distance": Bound("upper", by_distance, kl, kl_to_uniform),
            "distance_from_kl": Bound("upper", by_kl, distance, distance_to_uniform),
            "distance_from_l1": Bound("upper", by_l1, distance, distance_to_uniform),
        },
    )


def output_geometry(subject: Subject) -> Lines:
    """The agreement of the Fisher–Rao distances, on a sample of the inputs."""
    matrices = [fisher_rao_distances(laws) for laws in subject.sampled_laws]
    entries = [matrix[np.triu_indices(len(matrix), 1)] for matrix in matrices]
    for letter, values in zip("AB", entries, strict=True):
        if np.ptp(values) < 1e-12:
            raise UnmetHypothesis(f"{letter} puts all pairs of inputs equally far apart")
    found = agreement_test(*matrices, resamples=500, rng=subject.rng)
    measure: dict[str, object] = {
        "value": found.value,
        "interval": found.interval,
        "null": found.null.mean(),
        "null_range": (found.null.min(), found.null.max()),
        "p_value": found.p_value,
        "inputs": len(matrices[0]),
    }
    shown = subject.rng.permutation(len(entries[0]))[:PLOTTED]
    return Lines(
        measures={"fisher_rao_agreement": measure},
        curves={"fisher_rao": {"a": entries[0][shown], "b": entries[1][shown]}},
    )


def order(subject: Subject) -> Lines:
    """Theorem 7's worst case, on the same sample."""
    found = rank_certificate(*subject.sampled_laws, rng=subject.rng)
    return Lines(bounds={"kendall": Bound("lower", found.worst_case, found.kendall, 0.0)})
