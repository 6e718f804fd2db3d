"""A pair of models does each piece of shared work once, for whoever uses it."""

import sys
from collections import Counter
from dataclasses import astuple

import numpy as np
import pytest

import softmax_geometry as sg
from softmax_geometry.core import rank
from softmax_geometry.studies.closeness.pairs import Trained, measure


@pytest.fixture
def passes(monkeypatch):
    """How often each set of tables has been reduced, by each method, wherever in the package."""
    counts = Counter()

    def counted(function):
        def wrapper(*tables, centre=False):
            counts[function.__name__, centre, *(table.tobytes() for table in tables)] += 1
            return function(*tables, centre=centre)

        return wrapper

    modules = [module for name, module in sys.modules.items() if name.startswith(sg.__name__)]
    for function in (rank.triangle, rank.gram):
        for module in modules:
            if vars(module).get(function.__name__) is function:
                monkeypatch.setattr(module, function.__name__, counted(function))
    return counts


@pytest.fixture
def models(rng):
    f, g = rng.normal(size=(60, 3)) + 5, rng.normal(size=(7, 3))
    return sg.SoftmaxModel(f, g), sg.SoftmaxModel(f + rng.normal(size=f.shape), 1.1 * g)


@pytest.mark.parametrize("equivalent", [False, True])
def test_a_comparison_reduces_no_tables_twice(models, passes, equivalent):
    a, b = models
    if equivalent:  # which takes the slower route to the distance, and finds the maps
        b = sg.SoftmaxModel(2 * a.embeddings, a.unembeddings / 2)
    assert not sg.compare(a, b).left_out
    assert set(passes.values()) == {1}


def test_a_study_reduces_no_tables_twice_and_has_the_reports_baseline(models, passes):
    a, b = models
    concepts = np.arange(60) % 2
    row = measure(Trained(a, None, concepts), Trained(b, None, concepts), llv=True)
    assert set(passes.values()) == {1}
    assert row["constant_rep"] == sg.compare(a, b).bounds["rep_from_distance"].trivial
    assert row["trivial_rep"] == pytest.approx(np.sqrt((a.embeddings**2).sum(axis=1).mean()))
    assert row["trivial_rep"] > 3 * row["constant_rep"]


def test_the_routes_for_long_tables_give_the_same_report(models, monkeypatch):
    expected = sg.compare(*models)
    monkeypatch.setattr(rank, "LONG_QR", 0)
    found = sg.compare(*models)
    for key, line in expected.measures.items():
        assert found.measures[key]["value"] == pytest.approx(line["value"], rel=1e-10)
    for key, bound in expected.bounds.items():
        assert astuple(found.bounds[key])[1:] == pytest.approx(astuple(bound)[1:], rel=1e-10)
