"""Shared beginnings give what running each sequence alone gives."""

from collections import Counter

import numpy as np
import pytest
import torch
import transformers

from softmax_geometry.released.hub import Network
from softmax_geometry.studies.geometry import completions

LETTERS = "$ aB.'"
SIZES = {"vocab_size": 8, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


class Letters:
    """One token for each character. The network has two more rows, as Pythia has spare ones."""

    eos_token_id = 0

    def __call__(self, texts, **_):
        return {"input_ids": [[LETTERS.index(letter) for letter in text] for text in texts]}

    def decode(self, ids):
        return "".join(LETTERS[i] for i in ids)


@pytest.fixture(params=["gpt2", "gpt_neox", "llama"])
def network(request):
    options = {"intermediate_size": 16, "initializer_range": 0.3, "eos_token_id": 0}
    config = transformers.AutoConfig.for_model(request.param, **SIZES, **options, bos_token_id=0)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = transformers.AutoModelForCausalLM.from_config(config).eval()
    return Network(module, Letters(), True, list(LETTERS), request.param, None)


@torch.no_grad()
def alone(network, prompt, rest):
    """log p(rest | prompt), with no cache and no mask."""
    ids = torch.tensor(Letters()([prompt + rest])["input_ids"])
    laws = network.module(ids).logits[0, :-1, : len(LETTERS)].log_softmax(1)
    return laws.gather(1, ids[0, 1:, None])[len(prompt) - 1 :].sum().item()


def test_scores_are_those_of_each_sequence_alone(network, monkeypatch):
    monkeypatch.setattr(completions, "PROMPTS_AT_ONCE", 2)
    prompts, answers = ["aB", "aB a", "B"], [["a", "aB", "B a"], ["a"], ["BB", "a"]]
    found = completions.score(network, prompts, answers, [0, 4])
    for prompt, some, table in zip(prompts, answers, found, strict=True):
        expected = [[alone(network, prompt, f" {a}{end}") for end in "$."] for a in some]
        np.testing.assert_allclose(table, expected, atol=1e-4)


def test_samples_follow_the_models_law_and_stop_at_a_boundary(network, rng):
    prompts, count = ["aB", "B a"], 2000
    drawn, cut_off = completions.sample(network, prompts, count, 2, rng)
    unended = 0
    for prompt, texts in zip(prompts, drawn, strict=True):
        law = Counter()
        for pair in (first + second for first in LETTERS for second in LETTERS):
            chance = np.exp(alone(network, prompt, pair))
            kept = pair.replace("$", ".").partition(".")[0]
            law[kept.strip().lower()] += chance
            unended += chance * (kept == pair) / len(prompts)
        assert set(texts) <= set(law)
        shares = [texts.count(text) / count for text in law]
        np.testing.assert_allclose(shares, list(law.values()), atol=0.035)
    assert cut_off == pytest.approx(unended, abs=0.03)
