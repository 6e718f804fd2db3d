"""load_model, on tiny random networks saved to a folder, and on gpt2."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub import errors
from tiny import DECODER, WORDS, run_alone, save

import softmax_geometry as sg
from softmax_geometry.released import hub

TEXTS = ["a b c d", "k", "a b", "c a <end> b e f", "a b c d", "j i", "a b c d e"]


@pytest.mark.parametrize(
    ("kind", "options", "width"),
    [
        (hf.GPT2LMHeadModel, {}, 16),  # tied weights
        (hf.GPTNeoXForCausalLM, {"intermediate_size": 16, "side": "left"}, 16),
        (hf.LlamaForCausalLM, DECODER | {"wrap": True}, 16),
        (hf.PhiForCausalLM, DECODER, 17),  # a bias in the head
        (hf.CohereForCausalLM, DECODER | {"logit_scale": 0.25}, 16),
        (hf.BertLMHeadModel, {"intermediate_size": 16}, 17),  # attends to later tokens
        (hf.BertForSequenceClassification, {"intermediate_size": 16, "num_labels": 3}, 17),
        (hf.GPT2ForSequenceClassification, {"pad_token_id": None}, 16),
    ],
)
def test_each_row_is_its_text_run_alone(tmp_path, kind, options, width):
    expected = run_alone(*save(tmp_path, kind, **options), TEXTS)
    model = sg.load_model(tmp_path, TEXTS)
    assert model.embeddings.shape == (len(TEXTS), width)
    np.testing.assert_allclose(model.log_probs(), expected, atol=1e-4)
    assert not model.dropped_mass.any()


def test_a_head_wider_than_the_tokenizer_is_trimmed(tmp_path):
    p = np.exp(run_alone(*save(tmp_path, hf.GPT2LMHeadModel, vocab_size=16), TEXTS))
    model = sg.load_model(str(tmp_path), iter(TEXTS))
    assert model.labels == tuple(WORDS)
    np.testing.assert_allclose(model.dropped_mass, p[:, 12:].sum(axis=1), atol=1e-5)
    kept = p[:, :12] / p[:, :12].sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.exp(model.log_probs()), kept, atol=1e-5)


def test_the_texts_may_be_in_a_file(tmp_path):
    save(tmp_path, hf.GPT2LMHeadModel)
    (tmp_path / "texts.jsonl").write_text('{"text": "a b"}\n{"text": "c"}\n')
    assert sg.load_model(tmp_path, tmp_path / "texts.jsonl").inputs == ("a b", "c")


def test_a_long_text_keeps_its_end(tmp_path):
    expected = run_alone(*save(tmp_path, hf.GPT2LMHeadModel), ["a", "d e f g h i j k"])
    with pytest.warns(sg.TruncationWarning, match=r"first texts\[1\].* 8 tokens"):
        model = sg.load_model(tmp_path, ["a", "a b c d e f g h i j k"])
    np.testing.assert_allclose(model.log_probs(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (
            hf.Gemma2ForCausalLM,
            DECODER | {"head_dim": 8, "final_logit_softcapping": 1e3},
            "soft cap",
        ),
        (hf.BertModel, {"intermediate_size": 16}, "BertModel, not a causal"),
        (
            hf.BertForSequenceClassification,
            {"intermediate_size": 16, "num_labels": 1},
            "regression",
        ),
    ],
)
def test_networks_outside_the_theorems_are_refused(tmp_path, kind, options, message):
    save(tmp_path, kind, **options)
    with pytest.raises(ValueError, match=message):
        sg.load_model(tmp_path, ["a b", "a b c d"])


def test_tokenizers_of_one_size_are_still_told_apart(tmp_path):
    save(tmp_path / "a", hf.GPT2LMHeadModel)
    save(tmp_path / "b", hf.GPT2LMHeadModel, words=[*WORDS[:-1], "z"])
    with pytest.raises(ValueError, match="different tokenizers"):
        sg.find_equivalence(*(sg.load_model(tmp_path / name, ["a", "b"]) for name in "ab"))


def test_pickled_weights_are_not_read(tmp_path):
    network, _ = save(tmp_path, hf.GPT2LMHeadModel)
    (tmp_path / "model.safetensors").unlink()
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(ValueError, match="safetensors"):
        sg.load_model(tmp_path, TEXTS)


def test_incomplete_folders_are_named(tmp_path):
    with pytest.raises(ValueError, match="is not a folder"):
        sg.load_model(tmp_path / "absent", TEXTS)
    with pytest.raises(ValueError, match=r"no config\.json"):
        sg.load_model(tmp_path, TEXTS)
    save(tmp_path, hf.GPT2LMHeadModel)
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(ValueError, match="tokenizer"):
        sg.load_model(tmp_path, TEXTS)


@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        ("a b", TypeError, "list of strings"),
        ([], ValueError, "texts is empty"),
        (["a", ""], ValueError, r"texts\[1\] is empty"),
        (["a", "b", "  "], ValueError, r"texts\[2\] is empty"),
        (["a", None], TypeError, r"texts\[1\] must be a string"),
    ],
)
def test_bad_texts_are_named(tmp_path, texts, error, message):
    save(tmp_path, hf.GPT2LMHeadModel, wrap=True)
    with pytest.raises(error, match=message):
        sg.load_model(tmp_path, texts)


def refusal(kind):
    return kind("404", response=SimpleNamespace(status_code=404, headers={}, request=None))


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (refusal(errors.RepositoryNotFoundError), "no model named 'some/model'"),
        (errors.LocalEntryNotFoundError("offline"), "cannot be reached"),
    ],
)
def test_a_wrong_name_and_no_network_are_told_apart(monkeypatch, failure, message):
    def download(*_, **__):
        raise failure

    monkeypatch.setattr(hub, "hf_hub_download", download)
    with pytest.raises(ValueError, match=f"{message}.*a local folder also works$"):
        sg.load_model("some/model", TEXTS)


def test_a_refused_pin_falls_back_to_main_but_a_chosen_revision_does_not(tmp_path, monkeypatch):
    save(tmp_path, hf.GPT2LMHeadModel)

    def download(*_, revision):
        if revision != "main":
            raise refusal(errors.RevisionNotFoundError)

    read = hub._read
    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "_read", lambda *_: read(str(tmp_path), None))
    with pytest.warns(sg.RevisionWarning, match="using main"):
        assert sg.load_model("gpt2", TEXTS).revision == "main"
    with pytest.raises(ValueError, match="at revision 'v2'"):
        sg.load_model("gpt2", TEXTS, revision="v2")


@pytest.mark.download
@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from Linux's /proc")
def test_gpt2_on_ten_thousand_contexts_stays_under_three_gigabytes():
    code = """
import re, softmax_geometry as sg
from softmax_geometry.corpus import contexts
model = sg.load_model("gpt2", contexts(10_000))
rank = sg.find_equivalence(model, sg.minimal_model(model)).rank
print(rank, re.search(r"VmHWM:\\s+(\\d+) kB", open("/proc/self/status").read())[1])
"""
    rank, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", code]).split())
    assert rank == 768
    assert kilobytes * 1024 < 3e9


def test_a_decoder_classifier_reads_the_token_before_its_padding(tmp_path):
    texts = ["a b", "c d e <end>", "k", "e f g"]
    expected = run_alone(*save(tmp_path, hf.GPT2ForSequenceClassification, num_labels=3), texts)
    np.testing.assert_allclose(sg.load_model(tmp_path, texts).log_probs(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "options", "window"),
    [
        (hf.RobertaForSequenceClassification, {"intermediate_size": 16}, 7),
        (hf.MptForCausalLM, {"max_seq_len": 6}, 6),
    ],
)
def test_each_family_has_its_own_name_for_the_window(tmp_path, kind, options, window):
    expected = run_alone(*save(tmp_path, kind, **options), [" ".join(WORDS[-window:])])
    with pytest.warns(sg.TruncationWarning, match=f"{window} tokens"):
        model = sg.load_model(tmp_path, [" ".join(WORDS[1:])])
    np.testing.assert_allclose(model.log_probs(), expected, atol=1e-4)


def test_a_masking_bias_is_kept_and_a_nan_is_named(tmp_path):
    network, tokenizer = save(tmp_path, hf.PhiForCausalLM, **DECODER)
    network.lm_head.bias.data[3] = -torch.inf
    network.save_pretrained(tmp_path)
    expected = run_alone(network, tokenizer, TEXTS)
    np.testing.assert_allclose(sg.load_model(tmp_path, TEXTS).log_probs(), expected, atol=1e-4)
    network.lm_head.weight.data[2, 0] = torch.nan
    network.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="predicts NaN"):
        sg.load_model(tmp_path, TEXTS)
