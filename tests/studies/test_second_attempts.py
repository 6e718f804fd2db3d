"""The pieces of the second attempts at the experiments on steering, features and adapters."""

import numpy as np
import pytest
import torch
import transformers as hf
from tiny import save

from softmax_geometry.released import hub
from softmax_geometry.steering import Layer, Metric
from softmax_geometry.studies.control import autoencoder, block_adapters, planted, selectivity
from softmax_geometry.studies.control.adapter import RANK
from softmax_geometry.studies.control.cluster_null import unclustered
from softmax_geometry.studies.control.clusters import captures, partition

SEQUENCES = [[2, 3, 7], [4], [5, 6]]


@pytest.fixture
def network(tmp_path):
    words = ["<end>", *map(str, range(249))]
    sizes = {"vocab_size": 250, "num_hidden_layers": 2, "intermediate_size": 24}
    save(tmp_path, hf.GPTNeoXForCausalLM, words=words, **sizes)
    return hub.load_network(tmp_path)


def test_the_null_keeps_the_lengths_and_loses_the_clusters(rng):
    roots = np.sqrt(rng.dirichlet(np.full(600, 2)))
    points = rng.normal(size=(10, 6))[rng.integers(10, size=600)]
    modes = np.linalg.qr(roots[:, None] * (points - roots**2 @ points)).Q
    null = unclustered(modes, roots, rng)
    np.testing.assert_allclose(null.T @ null, np.eye(6), atol=1e-12)
    np.testing.assert_allclose(roots @ null, 0, atol=1e-12)
    assert np.corrcoef(np.linalg.norm([modes, null], axis=2))[0, 1] > 0.95
    real, control = (captures(m, roots, partition(m, roots, 10, 0)).mean() for m in (modes, null))
    assert real == pytest.approx(1)
    assert control < 0.7


def test_a_small_step_has_its_linear_effect_and_fisher_cost(network, rng):
    site = Layer(network.module.double(), network.tokenizer, 0).at("1 2 3")
    step, everything = 1e-4 * rng.normal(size=16), np.arange(250)
    moved = (site.log_probs(step).exp() - site.log_probs().exp()).numpy()
    chosen = np.argsort(-np.abs(moved))[:4]
    row = selectivity.outcome(site, step, chosen, np.sign(moved[chosen]) * [1, 1, 1, -1])
    assert row["linear"] == pytest.approx(row["effect"], rel=0.01)
    assert row["linear_in_logs"] == pytest.approx(row["effect_in_logs"], rel=0.01)
    assert row["fisher"] == pytest.approx(Metric([site]).cost(step), rel=1e-3)
    assert row["agreement"] == 0.75
    assert 4 / 250 < row["share"] < 1
    whole = selectivity.outcome(site, step, everything, np.sign(moved))
    assert (whole["share"], whole["agreement"]) == (pytest.approx(1), 1)


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_a_wide_autoencoder_trains_as_the_plain_one_does(rng, ridge):
    data = torch.tensor(rng.normal(size=(300, 8)), dtype=torch.float32)
    plain, wide = (
        autoencoder.train(data, 700, 2, steps=3, rate=0.01, ridge=ridge, seed=0, kind=kind)
        for kind in (autoencoder.Autoencoder, autoencoder.WideAutoencoder)
    )
    torch.testing.assert_close(wide.state_dict(), plain.state_dict(), atol=1e-3, rtol=0)
    truth = plain.decoder.detach()[:5]
    scores = planted.scores(wide, data, truth)
    assert scores == pytest.approx(planted.scores(plain, data, truth), abs=0.01)
    assert scores["alive"] < 600 / 700


def test_planting_at_the_full_width_does_not_turn_the_activations(rng):
    states = torch.tensor(rng.normal(size=(500, 16)), dtype=torch.float32)
    data, _ = planted.plant(states, 16, 32, 0)
    assert np.corrcoef(data.ravel(), states.ravel())[0, 1] == pytest.approx(1.25**-0.5, abs=0.02)


def test_adapters_in_every_block_equal_editing_the_weights(network):
    adapted = block_adapters.AdaptedBlocks(network, SEQUENCES)
    theta = torch.linspace(-40, 40, 2 * RANK * (24 + 16)).sin() / 2
    found = adapted.log_probs(theta)
    assert adapted.kl(found) > 1e-3
    for block, factors in zip(network.module.gpt_neox.layers, theta.view(2, 40, RANK), strict=True):
        block.mlp.dense_4h_to_h.weight += factors[24:] @ factors[:24].T
    for sequence, row in zip(SEQUENCES, found, strict=True):
        alone = network.module(torch.tensor([sequence])).logits[0, -1].log_softmax(-1)
        np.testing.assert_allclose(row, alone, atol=1e-4)


def test_the_adapters_fisher_is_the_curvature_of_their_kl(network, rng):
    adapted = block_adapters.AdaptedBlocks(network, SEQUENCES)
    theta = adapted.start(rng).requires_grad_()
    vector = theta.new_tensor(rng.normal(size=len(theta)))
    product = block_adapters.fisher(
        adapted.embeddings(theta), theta, adapted.head, adapted.base.exp().float()
    )
    _, expected = torch.autograd.functional.vhp(
        lambda point: len(SEQUENCES) * adapted.kl(adapted.log_probs(point)), theta, vector
    )
    np.testing.assert_allclose(product(vector.numpy()), expected, atol=1e-3 * expected.abs().max())


def test_warm_natural_steps_gain_their_stride_at_less_cost_than_plain_ones(network):
    adapted, costs = block_adapters.AdaptedBlocks(network, SEQUENCES), []
    for damping in (1e-3, 1e3):
        start = adapted.start(np.random.default_rng(0))
        path = block_adapters.warm_natural_path(adapted, torch.tensor([9]), start, 0.03, damping)
        _, _, (theta, gain) = next(path), next(path), next(path)
        assert gain == pytest.approx(0.06, rel=0.2)
        costs.append(float(adapted.kl(adapted.log_probs(theta))))
    assert costs[0] < 0.7 * costs[1]
