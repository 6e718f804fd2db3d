"""Estimates with 95% intervals: over seeds, over pairs of seeds, or over clusters of rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats


class Interval(NamedTuple):
    """A mean, and half the width of its 95% interval."""

    mean: float
    margin: float

    def __format__(self, spec: str) -> str:
        return f"{self.mean:z{spec}} ± {self.margin:{spec}}"


def _interval(mean: float, error: float, count: int) -> Interval:
    return Interval(float(mean), float(stats.t.ppf(0.975, count - 1) * error))


def over_seeds(values: Any) -> Interval:
    """Student's interval for the mean of independent runs."""
    values = np.asarray(values, dtype=float)
    if len(values) < 2:
        raise ValueError(f"an interval needs at least 2 runs, but there are {len(values)}")
    return _interval(values.mean(), stats.sem(values), len(values))


def over_pairs(rows: pd.DataFrame, column: str) -> Interval:
    """An interval for the mean over all pairs of some models, named in ``first`` and ``second``.

    Pairs that share a model are not independent, so the jackknife leaves out a model at a time.
    """
    models = np.union1d(rows["first"], rows["second"])
    if len(models) < 3:
        raise ValueError(f"an interval needs at least 3 models, but there are {len(models)}")
    without = [rows[column][(rows["first"] != i) & (rows["second"] != i)].mean() for i in models]
    return _interval(rows[column].mean(), np.sqrt((len(models) - 1) * np.var(without)), len(models))


class Estimate(NamedTuple):
    """A value, and the two ends of its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:z{spec}} [{self.low:z{spec}}, {self.high:z{spec}}]"


def over_clusters(
    values: Any, clusters: Any = None, statistic: Callable[[Any], Any] = np.mean
) -> Estimate:
    """A statistic of some rows, with a percentile interval from 2,000 seeded bootstrap samples.

    Rows with one entry in `clusters`, such as those of one prompt, are drawn together.
    """
    values = np.asarray(values, dtype=float)
    labels = np.arange(len(values)) if clusters is None else np.asarray(clusters)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    if len(members) < 2:
        raise ValueError(f"an interval needs at least 2 clusters, but there are {len(members)}")
    draws = np.random.RandomState(0).randint(len(members), size=(2000, len(members)))
    samples = [statistic(values[np.concatenate([members[i] for i in row])]) for row in draws]
    return Estimate(float(statistic(values)), *np.quantile(samples, [0.025, 0.975]).tolist())


def geometric_mean(ratios: Any, clusters: Any = None) -> Estimate:
    """The geometric mean of some positive ratios, with an interval as in `over_clusters`."""
    return Estimate(*np.exp(over_clusters(np.log(ratios), clusters)).tolist())
