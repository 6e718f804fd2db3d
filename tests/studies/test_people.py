"""The reading of people's answers, and the measures against them. All the data is made up."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import euclidean_distances

from softmax_geometry.studies.geometry import human_risk, human_samples, norms

HEADER = ["Question", "Number_of_Unique_Responses"]
HEADER += [f"{name}_{i}" for name in ("Answer", "Percent_of_Responses") for i in (1, 2, 3)]


def test_shares_become_answers_without_blank_or_censored_ones():
    lines = [
        HEADER,
        [
            "She drank her __________.",
            "3",
            "tea",
            "No Response",
            "Hot  milk ",
            "0.57",
            "0.14",
            "0.29",
        ],
        ['""Oh"" said the ____.', "2", "null", "x***", "", "0.99", "0.01", ""],
    ]
    assert norms.parse_peelle("\n".join("\t".join(line) for line in lines)) == {
        "She drank her": ["tea"] * 57 + ["hot milk"] * 29,
        '"Oh" said the': ["null"] * 99,
    }


def test_folds_are_disjoint_and_the_same_in_every_job():
    first, second, third = norms.read_folds("speeches", None, range(3), 4, seed=0)
    assert len({norm.prompt for norm in first + second + third}) == 12
    assert norms.read_folds("speeches", None, [2], 4, seed=0) == [third]
    assert norms.read_folds("speeches", None, [0], 4, seed=0, skip=4) == [second]


@pytest.mark.parametrize(
    ("data", "folds", "problem"),
    [
        ("speeches", [8], "there are 32 in all"),
        ("speeches", [-1], "cannot be taken"),
        ("peele", [0], "peelle or speeches"),
        ("peelle", [0], r"output\.tsv of peelle-2020 is not in .*get it from https://"),
    ],
)
def test_folds_that_cannot_be_had_are_named(tmp_path, data, folds, problem):
    with pytest.raises(ValueError, match=problem):
        norms.read_folds(data, tmp_path, folds, 4, seed=0)


def test_the_features_estimate_the_mean_of_three_gaussian_kernels():
    points = np.outer([0, 0.2, 0.5, 1.4], [0.6, 0.8])
    squares = euclidean_distances(points, squared=True)
    kernel = np.mean([np.exp(-squares / (2 * width**2)) for width in (0.25, 0.5, 1)], axis=0)
    tables = [norms.fourier_features(points, seed) for seed in range(20)]
    assert tables[0].shape == (4, 768)
    np.testing.assert_allclose(np.mean([x @ x.T for x in tables], axis=0), kernel, atol=0.025)


def test_halves_are_compared_in_all_four_pairings():
    x, y = np.array([[1.0], [0], [-1]]), np.array([[1.0], [-1], [0]])  # correlation ½, so CKA ¼
    row = human_samples.compare_halves([x, x], [x, y])
    assert (row["distance"], row["people_halves_distance"]) == pytest.approx((1 / 3, 2 / 3))
    assert (row["cka"], row["alignment"]) == pytest.approx((5 / 8, 5 / 4))


def test_risk_is_the_squared_chord_and_a_perfect_law_has_none():
    feature = dict(zip("abc", np.eye(3), strict=True))
    answers = [list("bbbbbbaa"), list("cc"), list("aaaabb")]
    exact = [np.array([0.25, 0.75]), np.array([1.0]), np.array([2, 1]) / 3]
    assert human_risk.compare_laws(exact, answers, feature) == pytest.approx(
        {"risk": 0, "alignment": 1}
    )
    swapped = human_risk.compare_laws([exact[0][::-1], *exact[1:]], answers, feature)
    assert swapped["risk"] == pytest.approx((2 - np.sqrt(3)) / 3)
    assert swapped["alignment"] < 0.999
