"""Does the agreement of released models depend on the distance, or on the score that compares them?

Fixed before the run, for pairs across families on natural text. The stability is reproduced if
Jensen-Shannon and total variation each agree within 0.03 of Fisher-Rao (published: 0.005 and 0.017
below it), and the Euclidean distance within 0.1 (0.060 below). The order is reproduced if the four
means fall in the published order, and the Euclidean distance's deficit has a 95% interval above 0.

The nulls are reproduced if shuffling the contexts leaves a rank agreement within 0.01 of zero
(published: 0.001), and a CKA of the middle layers between half and twice the published 0.316. They
are partly reproduced if that CKA is only above 0.05.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ... import batteries
from ...core.arrays import Array
from ...core.geometry.agreement import agreement_test, relational_agreement, resampled_agreements
from ...core.geometry.fisher_rao import fisher_rao_distances
from ...released.hub import load_network
from ..shared.roster import FAMILY, ROSTERS, pair_groups, read, revisions
from ..sweep import Row, Study


def _entropy(law: Array) -> float:
    return float(-law @ np.log(law + np.finfo(float).tiny))


def four_distances(log_probs: Array) -> dict[str, Array]:
    """Four matrices of distances between the rows' laws. Jensen-Shannon is the divergence."""
    laws = np.exp(log_probs)
    own = np.array([_entropy(law) for law in laws])
    # SciPy's own "jensenshannon" takes two logarithms for every token of every pair.
    mixed = pdist(laws, lambda p, q: _entropy((p + q) / 2))
    first, second = np.triu_indices(len(laws), 1)
    return {
        "Fisher-Rao": fisher_rao_distances(log_probs),
        "Jensen-Shannon": squareform(mixed - (own[first] + own[second]) / 2),
        "total variation": squareform(pdist(laws, "cityblock") / 2),
        "Euclidean": squareform(pdist(laws)),
    }


def shuffled_cka(a: Array, b: Array, shuffles: int, seed: int) -> Array:
    """Linear CKA between two tables of activations, then after each shuffle of the rows of `b`."""
    centred = (table - table.mean(axis=0) for table in (a, b))
    first, second = (table @ table.T for table in centred)
    rng = np.random.default_rng(seed)
    orders = [np.arange(len(a)), *(rng.permutation(len(a)) for _ in range(shuffles))]
    products = np.array([np.vdot(first, second[np.ix_(order, order)]) for order in orders])
    return products / (np.linalg.norm(first) * np.linalg.norm(second))


def _row(measure: str, value: float, samples: Array) -> Row:
    low, high = np.quantile(samples, [0.025, 0.975])
    return {"measure": measure, "value": value, "low": low, "high": high}


def _by_distance(
    own: list[dict[str, Array]], pairs: list[tuple[int, int]], resamples: int, seed: int
) -> Iterator[Row]:
    """The mean agreement under each distance. One seed gives them all the same resamples."""
    values, samples = {}, {}
    for name in own[0]:
        matrices = [found[name] for found in own]
        resampled = resampled_agreements(matrices, resamples=resamples, rng=seed)
        values[name] = np.mean([relational_agreement(matrices[i], matrices[j]) for i, j in pairs])
        samples[name] = np.mean([resampled[:, i, j] for i, j in pairs], axis=0)
        yield _row(name, float(values[name]), samples[name])
    for name in list(values)[1:]:
        lead = float(values["Fisher-Rao"] - values[name])
        yield _row(f"Fisher-Rao less {name}", lead, samples["Fisher-Rao"] - samples[name])


def run(
    *, roster: str, contexts: int, resamples: int, shuffles: int, seed: int, device: str
) -> list[Row]:
    """Means over the pairs across families, or within one if the roster has no other.

    For a distance, `low` and `high` are a 95% interval over contexts. For the CKA they span 95% of
    the pairs of models, and for a shuffled score 95% of the shuffles.
    """
    texts, models = batteries.natural(contexts), ROSTERS[roster]
    own, middle = [], []
    for name in models:
        reading = read(load_network(name, device=device), texts)
        own.append(four_distances(reading.log_probs))
        middle.append(reading.middle)
    pairs = next(iter(pair_groups(models).values()))
    outputs = [found["Fisher-Rao"] for found in own]
    options = {"resamples": 1, "permutations": shuffles, "rng": seed}
    ranks = np.array([agreement_test(outputs[i], outputs[j], **options).null for i, j in pairs])
    cka = np.array([shuffled_cka(middle[i], middle[j], shuffles, seed) for i, j in pairs])
    return [
        *_by_distance(own, pairs, resamples, seed),
        _row("Fisher-Rao, shuffled", ranks.mean(), ranks),
        _row("middle CKA", cka[:, 0].mean(), cka[:, 0]),
        _row("middle CKA, shuffled", cka[:, 1:].mean(), cka[:, 1:]),
    ]


_LIVE = {"roster": "live", "contexts": 30, "resamples": 200}

STUDY = Study(
    name="other-distances",
    run=run,
    settings={"contexts": 200, "resamples": 500, "shuffles": 200, "seed": 0},
    jobs=[{"roster": "all"}, _LIVE],
    live=_LIVE,
    keys=("roster", "measure"),
    revisions=revisions(FAMILY),
)
