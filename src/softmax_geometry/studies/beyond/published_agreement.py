"""On Hernandez et al.'s factual prompts, do models agree more by outputs or by activations?

Their 26 factual relations are dealt, in alphabetical order, into three batteries, with 15 random
subjects for each relation. The measures are those of the agreement study, for pairs of models from
different families. Picozzi reports no such comparison on factual prompts, so the verdict is
"measured". Fixed before the run: all three batteries are reported, on all pairs of prompts and on
the pairs within one relation, and a side leads where the 95% interval of the difference excludes 0.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics.pairwise import cosine_distances

from ... import batteries
from ...core.arrays import Array
from ...core.geometry.agreement import resampled_agreements
from ...core.geometry.fisher_rao import fisher_rao_distances
from ...released.hub import load_network
from ..shared.roster import FAMILY, ROSTERS, Reading, pair_groups, read, revisions
from ..summary import over_clusters
from ..sweep import Row, Study
from .hernandez import read_kind

Pairs = Sequence[tuple[int, int]]


def _batteries(
    data: str, folder: Path | None, subjects: int, seed: int
) -> list[dict[str, list[str]]]:
    """For each battery, the prompts of each of its relations."""
    if data == "own":
        prompts: dict[str, list[str]] = {}
        for text, name in zip(*batteries.factual(), strict=True):
            prompts.setdefault(name, []).append(text)
        return [{name: texts[:subjects] for name, texts in prompts.items()}]
    if data != "factual":
        raise ValueError(f"data must be factual or own, but is {data!r}")
    found = [
        (name, [each.template.format(subject) for subject in each.subjects])
        for name, each in read_kind(data, folder, subjects, seed).items()
    ]
    return [dict(found[start::3]) for start in range(3)]


def _geometries(reading: Reading) -> dict[str, Array]:
    found = {"output": fisher_rao_distances(reading.log_probs)}
    for name, activations in (("middle", reading.middle), ("last", reading.last)):
        found[name] = cosine_distances(activations)
        found[f"{name}, z-scored"] = cosine_distances(stats.zscore(activations))
    return found


def _agreement(matrices: Sequence[Array], pairs: Pairs, prompts: NDArray[np.intp]) -> float:
    """The mean rank agreement of some pairs of models, on the pairs of some prompts."""
    first, second = (prompts[index] for index in np.triu_indices(len(prompts), 1))
    table = np.corrcoef([stats.rankdata(matrix[first, second]) for matrix in matrices])
    return float(np.mean([table[pair] for pair in pairs]))


def _with_leads(found: dict[str, Array]) -> dict[str, Array]:
    others = [kind for kind in found if kind != "output"]
    return found | {f"output less {kind}": found["output"] - found[kind] for kind in others}


def compare(
    geometries: dict[str, list[Array]],
    pairs: Pairs,
    relations: NDArray[np.str_],
    resamples: int,
    seed: int,
) -> Iterator[Row]:
    """Agreements on all pairs, with prompts resampled, and within relations, with those resampled.

    `geometries` has each model's distances for each kind, and `relations` each prompt's relation.
    """
    groups = [np.flatnonzero(relations == name) for name in np.unique(relations)]
    whole, within = {}, {}
    for kind, matrices in geometries.items():  # one seed, so every kind has the same resamples
        tables = resampled_agreements(matrices, resamples=resamples, rng=seed)
        resampled = np.mean([tables[:, i, j] for i, j in pairs], axis=0)
        whole[kind] = np.r_[_agreement(matrices, pairs, np.arange(len(relations))), resampled]
        within[kind] = np.array([_agreement(matrices, pairs, group) for group in groups])
    for measure, values in _with_leads(whole).items():
        low, high = np.quantile(values[1:], [0.025, 0.975])
        yield {"pairs": "all", "measure": measure, "value": values[0], "low": low, "high": high}
    for measure, values in _with_leads(within).items():
        yield {"pairs": "within", "measure": measure} | over_clusters(values)._asdict()


def run(
    *,
    data: str,
    roster: str,
    subjects: int,
    resamples: int,
    seed: int,
    device: str,
    folder: Path | None = None,
) -> list[Row]:
    """Every agreement on every battery. The live roster has one pair, within a family."""
    chosen, models = _batteries(data, folder, subjects, seed), ROSTERS[roster]
    texts = [[text for some in battery.values() for text in some] for battery in chosen]
    seen = []
    for name in models:
        network = load_network(name, device=device)
        seen.append([_geometries(read(network, some)) for some in texts])
    pairs, rows = next(iter(pair_groups(models).values())), []
    for i, battery in enumerate(chosen):
        geometries = {kind: [each[i][kind] for each in seen] for kind in seen[0][i]}
        relations = np.repeat(list(battery), [len(some) for some in battery.values()])
        head = {"battery": i + 1, "prompts": len(relations)}
        rows += [head | row for row in compare(geometries, pairs, relations, resamples, seed)]
    return rows


_LIVE = {"data": "own", "roster": "live", "subjects": 5, "resamples": 20}

STUDY = Study(
    name="published-agreement",
    run=run,
    settings={"data": "factual", "roster": "all", "subjects": 15, "resamples": 1000, "seed": 0},
    jobs=[_LIVE, {}],
    live=_LIVE,
    keys=("data", "battery", "pairs", "measure"),
    revisions=revisions(FAMILY),
)
