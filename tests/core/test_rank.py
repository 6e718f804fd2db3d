import numpy as np
import pytest
import torch

import softmax_geometry as sg
from softmax_geometry.core import arrays, rank
from softmax_geometry.core.rank import triangle


@pytest.mark.parametrize("width", [2, 5, 64, 300])
def test_centred_rows_lose_one_rank_in_float32_even_when_cast_up(rng, width):
    x = rng.normal(size=(1000, width)).astype(np.float32) + 1
    x -= x.mean(axis=1, keepdims=True)
    for data in (x, x.astype(np.float64), x.tolist(), torch.from_numpy(x)):
        assert sg.numerical_rank(data).value == width - 1
    assert sg.numerical_rank(x, rtol=1e-13).value == width


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_trusted_only_as_far_as_it_goes(rng, dtype):
    x = torch.tensor(rng.normal(size=(300, 3)) @ rng.normal(size=(3, 20))).to(dtype)
    assert sg.numerical_rank(x).value == 3
    assert sg.numerical_rank(x.double()).value == 20  # nothing coarser than float32 is inferred


def test_integers_are_exact_although_they_fit_in_float32():
    assert sg.numerical_rank(np.array([[1e6, 1e6], [1e6, 1e6 + 1]])).value == 2


@pytest.mark.parametrize("scales", [1e-200, 1e200, [1e-9, 1, 1e9]])
def test_units_do_not_matter(rng, scales):
    assert sg.numerical_rank(rng.normal(size=(20, 3)) * scales).value == 3


def test_constant_and_zero_columns():
    x = np.c_[np.full(7, 0.1), np.zeros(7), np.arange(7)]
    assert (sg.numerical_rank(x).value, sg.numerical_rank(x, centre=True).value) == (2, 1)


def test_a_cut_without_a_gap_warns_at_the_callers_line(rng):
    x = rng.normal(size=(200, 60)) * np.geomspace(1, 1e-9, 60) @ rng.normal(size=(60, 60))
    with pytest.warns(sg.RankWarning, match="no gap") as caught:
        sg.numerical_rank(x.astype(np.float32))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("rtol", [-1, 1, np.nan, "1e-3"])
def test_rtol_must_be_a_relative_error(rtol):
    with pytest.raises(ValueError, match="rtol"):
        sg.numerical_rank([[1]], rtol=rtol)


@pytest.mark.parametrize("rows", [3, 7, 100])
def test_the_blockwise_triangle_has_the_covariance(rng, monkeypatch, rows):
    monkeypatch.setattr(arrays, "BLOCK_ENTRIES", 20)
    x, y = rng.normal(size=(rows, 3)), rng.normal(size=(rows, 4)) + 5
    r = triangle(x, y, centre=True)
    np.testing.assert_allclose(r.T @ r, (rows - 1) * np.cov(np.c_[x, y].T), atol=1e-10)


@pytest.mark.parametrize("weakest", [1, 1e-2, 1e-5, 1e-10])
def test_the_quick_triangle_keeps_weak_directions(rng, monkeypatch, weakest):
    monkeypatch.setattr(rank, "LONG_QR", 0)
    turn = np.linalg.qr(rng.normal(size=(4, 4)))[0]
    x = rng.normal(size=(200, 4)) * [1, 1, 1, weakest] @ turn + 3
    expected = np.linalg.svdvals(x - x.mean(axis=0))
    found = np.linalg.svdvals(rank.quick_triangle(x, products=lambda: rank.gram(x, centre=True)))
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-13)
