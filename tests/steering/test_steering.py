"""Steering on tiny random networks, against finite differences through the whole network."""

import copy

import numpy as np
import pytest
import torch
import transformers as hf
from tiny import DECODER, save

from softmax_geometry.steering import Layer, Metric, Objective, UnreachableError, generate, steer

FAMILIES = {
    "gpt2": (hf.GPT2LMHeadModel, {}),
    "neox": (hf.GPTNeoXForCausalLM, {"intermediate_size": 16}),
    "llama": (hf.LlamaForCausalLM, DECODER | {"wrap": True}),
    "phi": (hf.PhiForCausalLM, DECODER),  # a bias in the head
}
PROMPT, REPLIES = "a b c", {"prefer": " d", "over": " e"}


def load(folder, family, **options):
    kind, extra = FAMILIES[family]
    _, tokenizer = save(folder, kind, num_hidden_layers=3, max_position_embeddings=16, **extra)
    return hf.AutoModelForCausalLM.from_pretrained(folder, **options), tokenizer


@pytest.fixture(params=FAMILIES)
def each(request, tmp_path):
    return load(tmp_path, request.param)


@pytest.fixture
def gpt2(tmp_path):
    return load(tmp_path, "gpt2")


def slow(model, ids, vector, positions=(-1,), layer=1):
    """Log-probabilities at every token of a whole run, with a vector added at some positions."""
    block = next(m for m in model.modules() if isinstance(m, torch.nn.ModuleList))[layer]

    def add(_block, _inputs, output):
        output = output.clone()
        output[0, list(positions)] += torch.tensor(vector).to(output)
        return output

    with torch.no_grad(), block.register_forward_hook(add):
        return model(torch.tensor([ids])).logits[0].double().log_softmax(-1).numpy()


@pytest.mark.parametrize("prompt", [PROMPT, "k"])
def test_both_routes_match_finite_differences(each, rng, prompt):
    model, tokenizer = each[0].double(), each[1]
    site, around, v = Layer(model, tokenizer, 1).at(prompt), *rng.normal(size=(2, 16))
    ends = np.array(
        [[slow(model, site.tokens, around + s * e)[-1] for e in 3e-3 * np.eye(16)] for s in (1, -1)]
    )
    slopes, p = (ends[0] - ends[1]) / 6e-3, np.exp(slow(model, site.tokens, around)[-1])
    expected, metric = slopes * p @ slopes.T, Metric([site], around)
    size = {"atol": 2e-3 * abs(expected).max()}  # Llama's norm rounds to float32
    np.testing.assert_allclose(metric.matrix, expected, **size)
    np.testing.assert_allclose(metric.product(v), metric.matrix @ v, atol=1e-6)
    assert metric.cost(v) == pytest.approx(v @ metric.matrix @ v / 2, rel=1e-5)
    gradient = Objective([site], [(4, 5)]).gradient(around)
    np.testing.assert_allclose(
        gradient, slopes[:, 4] - slopes[:, 5], atol=2e-3 * abs(gradient).max()
    )
    damped = metric.matrix + 0.01 * np.linalg.eigvalsh(metric.matrix)[-1] * np.eye(16)
    for method in ("dense", "matrix-free"):
        np.testing.assert_allclose(damped @ metric.solve(v, method=method), v, atol=1e-3)


@pytest.mark.parametrize("change", [0.3, -0.3])
def test_reported_changes_and_costs_are_what_the_network_does(each, change):
    model, tokenizer = each
    found = steer(model, tokenizer, PROMPT, **REPLIES, change=change, reference=["f g", "h"])
    for step in (found.natural, found.euclidean):
        runs = [tokenizer(text)["input_ids"] for text in (PROMPT, "f g", "h")]
        laws = np.array([[slow(model, ids, s * step.vector)[-1] for s in (0, 1)] for ids in runs])
        kls = (np.exp(laws[:, 0]) * (laws[:, 0] - laws[:, 1])).sum(axis=1)
        rest = torch.tensor(np.delete(laws[0], [4, 5], axis=1)).log_softmax(-1).numpy()
        assert np.diff(laws[0, :, 4] - laws[0, :, 5]) == pytest.approx(change, rel=1e-3)
        assert (step.layer, step.change) == (1, pytest.approx(change, rel=1e-3))
        expected = kls[0], np.exp(rest[0]) @ (rest[0] - rest[1]), kls[1:].mean()
        assert (step.total_kl, step.off_target_kl, step.reference_kl) == pytest.approx(
            expected, rel=1e-3
        )


def test_the_predicted_ratio_is_the_limit_of_the_measured_one(each):
    model, tokenizer = each[0].double(), each[1]
    alone = steer(model, tokenizer, ["a b", "c"], prefer=[" d", " f"], over=" e", change=3e-3)
    assert alone.total_ratio == pytest.approx(alone.predicted_ratio, rel=0.02)
    assert alone.predicted_ratio > 1
    assert alone.reference_ratio is None
    shared = steer(model, tokenizer, PROMPT, **REPLIES, change=3e-3, reference="f g")
    assert shared.reference_ratio == pytest.approx(shared.predicted_ratio, rel=0.02)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_the_model_is_left_as_it_was_whatever_its_mode_and_precision(each, dtype):
    model, tokenizer = each[0].to(dtype), each[1]
    expected = steer(copy.deepcopy(model).float(), tokenizer, PROMPT, **REPLIES, change=0.3)

    def state():
        modules = [(m.training, len(m._forward_hooks), sorted(vars(m))) for m in model.modules()]
        weights = [(p.dtype, p.requires_grad, p.grad, p.tolist()) for p in model.parameters()]
        return modules, weights, model.config.to_dict(), model.config._attn_implementation

    model.train()
    before = state()
    with torch.inference_mode():
        found = steer(model, tokenizer, PROMPT, **REPLIES, change=0.3)
    with pytest.raises(UnreachableError):
        steer(model, tokenizer, PROMPT, **REPLIES, change=1e4)
    assert state() == before
    np.testing.assert_allclose(found.natural.vector, expected.natural.vector, atol=1e-5)


@pytest.mark.parametrize("every_token", [False, True])
@pytest.mark.parametrize("prompt", [PROMPT, "k"])
def test_generation_equals_whole_runs_with_and_without_a_cache(each, every_token, prompt):
    model, tokenizer = each
    step = steer(model, tokenizer, PROMPT, **REPLIES, change=0.3).natural
    scale, ids = 20 / np.linalg.norm(step.vector), tokenizer(prompt)["input_ids"]
    start = len(ids)
    for _ in range(6):
        positions = range(start - 1, len(ids) if every_token else start)
        ids.append(int(slow(model, ids, scale * step.vector, positions)[-1].argmax()))
    for use_cache in (True, False):
        options = {"max_new_tokens": 6, "eos_token_id": None, "use_cache": use_cache}
        text = generate(
            model, tokenizer, prompt, step, scale=scale, every_token=every_token, **options
        )
        assert text == " " + tokenizer.decode(ids[start:])
    assert not any(module._forward_hooks for module in model.modules())


def test_a_continuation_sees_the_step_through_attention(each, rng):
    model, tokenizer = each
    layer, vector = Layer(model, tokenizer, 0), rng.normal(size=16)
    site = layer.at(PROMPT)
    expected = slow(model, [*site.tokens, 7, 8], vector, [-3], layer=0)[-3:]
    np.testing.assert_allclose(layer.read_out(site.embeddings(vector, [7, 8])), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"layer": 3}, ValueError, "layer is 3, but this model's blocks are 0 to 2"),
        ({"layer": -1}, ValueError, "blocks are 0 to 2"),
        ({"layer": 0.5}, TypeError, "whole number"),
        ({"prefer": " d" * 15}, ValueError, "3 tokens and 14 are to follow"),
        ({"prefer": [4]}, TypeError, "a reply must be a string"),
        ({"chat": True}, ValueError, "no chat template"),
        ({"prefer": ""}, ValueError, "is 0 tokens"),
        ({"prefer": "d"}, ValueError, "merges with the prompt"),
        ({"prefer": " e"}, ValueError, "the same token"),
        ({"prefer": [" d", " f"]}, ValueError, "1 prompts, but 2 replies"),
        ({"change": 1e4}, UnreachableError, "10000 cannot be reached"),
        ({"prefer": " zebra"}, ValueError, "not in the tokenizer's vocabulary"),
        ({"tokenizer": "gpt2"}, TypeError, "AutoTokenizer"),
        ({"change": 1e-9}, UnreachableError, "lost in the network's rounding"),
        ({"change": 0}, ValueError, "other than 0"),
        ({"max_iterations": 1}, ValueError, "did not converge: after 1 iterations"),
        ({"damping": 0}, ValueError, "damping must be positive"),
        ({"method": "exact"}, ValueError, "choose auto, dense or matrix-free"),
        ({"prompt": ""}, ValueError, "empty"),
        ({"prompt": "a " * 17}, ValueError, "17 tokens, but the context window is 16"),
        ({"reference": []}, ValueError, "reference is an empty list"),
        ({"model": "gpt2"}, TypeError, "from_pretrained"),
    ],
)
def test_bad_requests_are_named(gpt2, options, error, message):
    arguments = {"model": gpt2[0], "tokenizer": gpt2[1], "prompt": PROMPT, "change": 0.3, **REPLIES}
    with pytest.raises(error, match=message):
        steer(**arguments | options)


def test_models_outside_the_theory_are_refused(tmp_path, gpt2):
    with pytest.raises(ValueError, match="not a causal language model"):
        steer(gpt2[0].base_model, gpt2[1], PROMPT, **REPLIES)
    with pytest.raises(ValueError, match="not a causal language model"):
        steer(*save(tmp_path / "t5", hf.T5ForConditionalGeneration), PROMPT, **REPLIES)
    scaled = save(tmp_path / "scaled", hf.CohereForCausalLM, **DECODER, logit_scale=0.25)
    with pytest.raises(ValueError, match="caps or scales"):
        steer(*scaled, PROMPT, **REPLIES)


def test_a_model_in_the_middle_of_other_work_is_steered_as_if_fresh(gpt2):
    model, tokenizer = gpt2
    expected = steer(model, tokenizer, PROMPT, **REPLIES, change=0.3).natural
    text, calls = generate(model, tokenizer, PROMPT, expected, max_length=15), []
    model.train().enable_input_require_grads()
    model.saved = 2 * model.lm_head.weight
    model.transformer.h[1].register_forward_hook(lambda *args: calls.append(1) or args[2] + 1)
    with torch.autocast("cpu"):
        found = steer(model, tokenizer, PROMPT, **REPLIES, change=0.3).natural
    np.testing.assert_allclose(found.vector, expected.vector, atol=1e-6)
    assert generate(model, tokenizer, PROMPT, found, max_length=15) == text
    assert not calls


def test_bad_requests_to_generate_are_named(gpt2):
    found = steer(*gpt2, PROMPT, **REPLIES, change=0.3)
    for options, error, message in (
        ({"step": found}, TypeError, r"\.natural or \.euclidean"),
        ({"prompt": [PROMPT]}, TypeError, "must be a string"),
        ({"scale": np.nan}, ValueError, "must be finite"),
        ({"prefill_chunk_size": 2}, ValueError, "takes no prefill_chunk_size"),
        ({}, ValueError, "3 tokens and 20 are to follow, but the context window is 16"),
    ):
        with pytest.raises(error, match=message):
            generate(*gpt2, **{"prompt": PROMPT, "step": found.natural} | options)
