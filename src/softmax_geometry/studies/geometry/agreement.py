"""Do released models order pairs of prompts alike, by their outputs or by their activations?"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import stats
from sklearn.metrics.pairwise import cosine_distances

from ... import batteries
from ...core.arrays import Array
from ...core.geometry.agreement import (
    agreement_test,
    consensus,
    partial_correlation,
    resampled_agreements,
)
from ...released.encoder import sentence_embeddings
from ..shared.roster import FAMILY, ROSTERS, pair_groups, read_tokens, revisions
from ..sweep import Row, Study
from . import geometries


def texts_of(battery: str) -> list[str]:
    """The prompts of a battery."""
    written = {
        "templated": batteries.templated(),
        "own-template": batteries.templated("own-template"),
        "factual": batteries.factual(),
    }
    if battery != "natural" and battery not in written:
        raise ValueError(f"battery is {battery!r}; choose from natural, {', '.join(written)}")
    return batteries.natural() if battery == "natural" else written[battery].texts


class _Agreements:
    """All the agreements among some geometries: on the battery first, then on each resample."""

    def __init__(self, named: dict[Any, Array], resamples: int, seed: int) -> None:
        matrices, self.place = list(named.values()), {key: i for i, key in enumerate(named)}
        upper = np.triu_indices(len(matrices[0]), 1)
        whole = np.corrcoef([stats.rankdata(matrix[upper]) for matrix in matrices])
        self.all = np.vstack(
            [[whole], resampled_agreements(matrices, resamples=resamples, rng=seed)]
        )

    def __call__(self, a: Any, b: Any, given: Any = None) -> Array:
        plain = self.all[:, self.place[a], self.place[b]]
        return (
            plain if given is None else partial_correlation(plain, self(a, given), self(b, given))
        )


def _row(measure: str, who: str, values: Any) -> Row:
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return {"measure": measure, "who": who, "value": values[0], "low": low, "high": high}


def _between_models(r: _Agreements, models: Sequence[str], kinds: list[str]) -> Iterator[Row]:
    for who, pairs in pair_groups(models).items():
        found = {k: np.mean([r((i, k), (j, k)) for i, j in pairs], axis=0) for k in kinds}
        for control in ("spelling", "trigrams"):
            given = [r((i, "output"), (j, "output"), control) for i, j in pairs]
            found[f"output, given {control}"] = np.mean(given, axis=0)
        if who in ("across", "within"):
            found |= {f"output less {k}": found["output"] - found[k] for k in kinds[1:]}
        yield from (_row(measure, who, values) for measure, values in found.items())


def _with_meaning(r: _Agreements, models: Sequence[str]) -> Iterator[Row]:
    yield _row("meaning", "consensus", r("consensus", "meaning"))
    yield _row("meaning, given spelling", "consensus", r("consensus", "meaning", "spelling"))
    yield _row("meaning", "spelling", r("spelling", "meaning"))
    yield _row("spelling", "consensus", r("consensus", "spelling"))
    each = {name: r((i, "residual"), "meaning") for i, name in enumerate(models)}
    for who, values in (each | {"mean": np.mean(list(each.values()), axis=0)}).items():
        yield _row("meaning of residual", who, values)


def run(*, battery: str, roster: str, resamples: int, seed: int, device: str) -> list[Row]:
    """Each agreement on one battery, with a bootstrap over prompts that all models share."""
    texts, models = texts_of(battery), ROSTERS[roster]
    own = [geometries.of_model(*read_tokens(name, texts, device)) for name in models]
    outputs, meaning = [found["output"] for found in own], sentence_embeddings(texts, device=device)
    shared, residuals = consensus(outputs)
    named: dict[Any, Array] = {(i, k): d for i, found in enumerate(own) for k, d in found.items()}
    named |= {(i, "residual"): residual for i, residual in enumerate(residuals)}
    named |= {
        "consensus": shared,
        "meaning": cosine_distances(meaning - meaning.mean(axis=0)),
        "spelling": cosine_distances(geometries.spelling(texts)),
        "trigrams": geometries.of_trigrams(texts),
    }
    r = _Agreements(named, resamples, seed)
    rows = [*_between_models(r, models, list(own[0])), *_with_meaning(r, models)]

    who, pairs = next(iter(pair_groups(models).items()))
    tests = [agreement_test(outputs[i], outputs[j], resamples=1, rng=seed) for i, j in pairs]
    null = np.concatenate([test.null for test in tests])
    rows.append(_row("output, shuffled", who, [null.mean(), *null]))
    upper = np.triu_indices(len(texts), 1)
    for kind in ("byte", "byte after space"):  # here low and high are the extremes
        shrunk = np.concatenate([found[kind][upper] / found["output"][upper] for found in own])
        extremes = {"value": np.median(shrunk), "low": shrunk.min(), "high": shrunk.max()}
        rows.append({"measure": f"{kind}, share of distance", "who": "all", **extremes})
    return rows


_LIVE = {"battery": "factual", "roster": "live", "resamples": 200}

STUDY = Study(
    name="agreement",
    run=run,
    settings={"resamples": 2000, "seed": 0},
    jobs=[*({"battery": b, "roster": "all"} for b in ("natural", "templated", "factual")), _LIVE],
    live=_LIVE,
    keys=("battery", "roster", "measure", "who"),
    revisions=revisions([*FAMILY, "all-MiniLM-L6-v2"]),
)
