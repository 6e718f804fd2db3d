"""The pieces of Part III's second attempts, each against another route to the same numbers."""

from collections import Counter

import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import pdist, squareform

import softmax_geometry as sg
from softmax_geometry import batteries, studies
from softmax_geometry.studies.geometry import certificate_orders, other_distances, probes


@pytest.mark.parametrize("variant", ["crossed", "own-template", "nature", "sciences", "objects"])
def test_a_templated_battery_shares_its_frames_or_gives_each_topic_its_own(variant):
    texts, topics = batteries.templated(variant)
    assert len(set(texts)) == 160
    frames = [" ".join(text.split()[:2]) for text in texts]
    meetings = Counter(zip(frames, topics, strict=True))
    if variant == "own-template":
        assert (len(set(frames)), list(meetings.values())) == (8, [20] * 8)
    else:
        assert (len(set(frames)), list(meetings.values())) == (5, [4] * 40)


def test_an_unknown_variant_is_named():
    with pytest.raises(ValueError, match="'birds'; choose from crossed, own-template"):
        batteries.templated("birds")


def test_the_four_distances_follow_their_definitions(rng):
    logits = 3 * rng.normal(size=(5, 7))
    logits[:2, 0] = -np.inf  # a token that neither of two laws allows
    laws = special.softmax(logits, axis=1)
    found = other_distances.four_distances(special.log_softmax(logits, axis=1))
    differences = laws[:, None] - laws
    expected = {
        "Jensen-Shannon": squareform(pdist(laws, "jensenshannon")) ** 2,
        "total variation": np.maximum(differences, 0).sum(axis=-1),
        "Euclidean": np.linalg.norm(differences, axis=-1),
        "Fisher-Rao": squareform(2 * np.arccos(1 - pdist(np.sqrt(laws), "cosine"))),
    }
    for name, matrix in expected.items():
        np.testing.assert_allclose(found[name], matrix, atol=1e-12, err_msg=name)


def test_shuffling_leaves_cka_high_only_in_wide_tables(rng):
    narrow, wide = rng.normal(size=(60, 2)), rng.normal(size=(60, 600))
    other = narrow + rng.normal(size=narrow.shape)
    found = other_distances.shuffled_cka(narrow, other, shuffles=20, seed=0)
    assert found[0] == pytest.approx(sg.linear_cka(narrow, other))
    assert found[1:].mean() < 0.1
    assert other_distances.shuffled_cka(wide, wide, shuffles=20, seed=0)[1:].min() > 0.8


def test_the_two_orders_share_their_agreement_and_not_their_certificate(rng):
    logits = rng.normal(size=(50, 5))  # more comparisons than are sampled
    flat, sharp = (special.log_softmax(scale * logits, axis=1) for scale in (0.1, 0.2))
    forth = certificate_orders.measure(flat, sharp, halves=2, seed=0)
    back = certificate_orders.measure(sharp, flat, halves=2, seed=0)
    assert forth["kendall"] == back["kendall"]
    assert forth["certified"] < 0 < 0.8 < back["certified"] <= back["kendall"]


def test_a_probe_carries_only_to_a_model_that_places_the_topics_alike(rng):
    topics = np.repeat(np.arange(4), 15)
    points = np.eye(4)[topics] + 0.05 * rng.normal(size=(60, 4))
    kinds = {"": [squareform(pdist(points))] * 2, "other_": [squareform(pdist(points))]}
    kinds["other_"].append(squareform(pdist(rng.permutation(points))))
    row = probes.one_draw(kinds, ["gpt2", "pythia-70m"], topics, anchors=20, seed=0)
    assert row["across"] == pytest.approx(1)
    assert row["other_across"] < 0.5


def test_the_second_control_turns_by_the_angles_of_the_first():
    """The chapter divides one study's slopes by the other's, so they must share their paths."""
    real = studies.load("profiled-loss").query("cut == 'nearest' and path == 'real'")
    control = studies.load("profiled-control").query("tokens == 5000")
    both = control.merge(real, on=["teacher", "fraction"])
    assert len(both) == len(control) > 0
    for column in ("squared_distance", "log_floor"):
        np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"], rtol=1e-3)
