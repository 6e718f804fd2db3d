"""A request that cannot fit in memory is refused before anything is computed."""

import tracemalloc

import numpy as np
import pytest

import softmax_geometry as sg
from softmax_geometry.core import limits


def test_a_table_of_a_million_by_a_million_is_refused_and_a_slice_is_not():
    model = sg.SoftmaxModel(np.ones((10**6, 1)), np.zeros((10**6, 1)))
    with pytest.raises(ValueError, match=r"8,000\.0 GB.*slice"):
        model.log_probs()
    np.testing.assert_allclose(model.log_probs(slice(2)), -np.log(1e6))


def test_distances_between_a_million_laws_are_refused():
    with pytest.raises(ValueError, match=r"1,000,000 inputs.*random sample"):
        sg.fisher_rao_distances(np.log(np.full((10**6, 2), 0.5)))


def test_a_comparison_and_its_files_are_held_to_the_memory(tmp_path, monkeypatch):
    f, g = np.zeros((10_000, 10)), np.zeros((3, 10))
    np.savez_compressed(tmp_path / "a.npz", embeddings=f, unembeddings=g)
    monkeypatch.setattr(limits, "memory", lambda: 1e6)
    with pytest.raises(ValueError, match="keep fewer inputs"):
        sg.compare(tmp_path / "a.npz", tmp_path / "a.npz")
    with pytest.raises(ValueError, match="use fewer inputs"):
        sg.compare(sg.SoftmaxModel(f, g), sg.SoftmaxModel(f, g))


@pytest.fixture
def wide(rng):
    """One square of this width would take 72 MB, and the tables take 0.3 MB."""
    f, g = rng.normal(size=(8, 3000)), rng.normal(size=(5, 3000)) / 50
    return sg.SoftmaxModel(f, g), sg.SoftmaxModel(f, 2 * g), sg.SoftmaxModel(2 * f, g / 2)


@pytest.mark.filterwarnings("ignore::softmax_geometry.SoftmaxGeometryWarning")
def test_few_inputs_at_a_great_width_are_measured_in_the_smaller_dimension(wide):
    a, doubled, same = wide
    logits = a.embeddings @ a.unembeddings.T
    logits -= logits.mean(axis=1, keepdims=True)
    tracemalloc.start()
    try:
        distance = sg.logit_distance(a, doubled)
        centred = sg.certify(a, doubled).distance
        dissimilarity = sg.svd_dissimilarity(a.embeddings, same.embeddings)
        reports = sg.compare(a, doubled), sg.compare(a, same)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30e6
    assert distance == pytest.approx(np.linalg.norm(logits) / 8**0.5)
    assert centred == pytest.approx(logits.var(axis=0).sum() ** 0.5)
    assert dissimilarity == pytest.approx(0, abs=1e-12)
    assert [report.measures["equivalent"]["value"] for report in reports] == [False, True]


def test_a_square_result_that_cannot_fit_is_refused(wide, monkeypatch):
    a, doubled, same = wide
    monkeypatch.setattr(limits, "memory", lambda: 30e6)
    assert sg.find_equivalence(a, doubled) is None
    for function in (sg.find_equivalence, sg.align):
        with pytest.raises(ValueError, match=r"widths 3,000 and 3,000.*minimal_model"):
            function(a, same)
    with pytest.raises(ValueError, match="widths 3,000 and 3,000"):
        sg.relational_linearity(a, a)
    with pytest.raises(ValueError, match="use output_fisher_product"):
        sg.output_fisher(a, 0)


def test_a_limit_on_the_process_counts(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(resource, "getrlimit", lambda _: (10**6, resource.RLIM_INFINITY))
    assert limits.memory() == 10**6
