"""The network that runs is the one in the files, or the error names the cause in one line."""

import json
import os
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub import errors
from safetensors.torch import load_file, save_file
from tiny import DECODER, run_alone, save

import softmax_geometry as sg
from softmax_geometry.released import hub

TEXTS = ["a b c d", "k", "a b"]


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def add_weight(folder, key, value):
    file = folder / "model.safetensors"
    save_file(load_file(file) | {key: value}, file, {"format": "pt"})


@pytest.mark.parametrize(
    "key",
    [
        "lm_head.bias",
        "model.layers.0.self_attn.q_proj.lora_A.weight",
        "model.layers.0.self_attn.q_norm.weight",
        "model.layers.0.mlp.up_proj.weight_scale",
    ],
)
def test_a_weight_that_a_running_layer_ignores_is_refused_by_name(tmp_path, key):
    save(tmp_path, hf.LlamaForCausalLM, **DECODER)
    add_weight(tmp_path, key, torch.ones(12))
    with pytest.raises(ValueError, match=f"hold {key}, which LlamaForCausalLM has no place"):
        sg.load_model(tmp_path, TEXTS)


@pytest.mark.parametrize("key", ["v_head.weight", "transformer.h.0.attn.table"])
def test_an_old_constant_is_passed_over_and_anything_else_is_named(tmp_path, key):
    expected = run_alone(*save(tmp_path, hf.GPT2LMHeadModel), TEXTS)
    add_weight(tmp_path, "transformer.h.0.attn.masked_bias", torch.ones(1))
    sg.load_model(tmp_path, TEXTS)
    add_weight(tmp_path, key, torch.ones(16))
    with pytest.warns(sg.SoftmaxGeometryWarning, match=key):
        np.testing.assert_allclose(sg.load_model(tmp_path, TEXTS).log_probs(), expected, atol=1e-4)


def test_a_stored_head_is_used_even_if_the_configuration_ties_it(tmp_path):
    expected = run_alone(*save(tmp_path, hf.GPT2LMHeadModel, tie_word_embeddings=False), TEXTS)
    edit(tmp_path / "config.json", tie_word_embeddings=True)
    np.testing.assert_allclose(sg.load_model(tmp_path, TEXTS).log_probs(), expected, atol=1e-4)


def test_an_adapter_is_refused_beside_base_weights_and_alone(tmp_path):
    save(tmp_path, hf.GPT2LMHeadModel)
    (tmp_path / "adapter_config.json").write_text('{"peft_type": "LORA"}')
    with pytest.raises(ValueError, match=r"adapter beside its weights.*merge"):
        sg.load_model(tmp_path, TEXTS)
    (tmp_path / "config.json").unlink()
    with pytest.raises(ValueError, match="only an adapter"):
        sg.load_model(tmp_path, TEXTS)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config", {"vocab_size": 40}, r"shape \(12, 16\), but its config.json asks for \(40, 16"),
        ("config", {"rope_parameters": {"rope_type": "newer", "rope_theta": 1.0}}, "'newer'"),
        ("config", {"max_position_embeddings": "many"}, "max_position_embeddings"),
        ("config", {"model_type": "newer"}, "newer"),
        ("config", {"model_type": "own", "auto_map": {"AutoConfig": "own.C"}}, "never run"),
        ("config", {"architectures": None}, "no 'architectures'"),
        ("config", {"quantization_config": {"quant_method": "gptq", "bits": 4}}, "(?i)gptq"),
        ("tokenizer", {"pre_tokenizer": {"type": "Newer"}}, "tokenizer cannot be read"),
    ],
)
def test_odd_files_get_one_whole_line(tmp_path, file, change, message):
    save(tmp_path, hf.LlamaForCausalLM, **DECODER)
    edit(tmp_path / f"{file}.json", **change)
    with pytest.raises(ValueError, match=message) as caught:
        sg.load_model(tmp_path, TEXTS)
    assert "\n" not in str(caught.value)
    assert not str(caught.value).endswith(":")


def test_a_configuration_that_asks_for_tuples_loads(tmp_path):
    expected = run_alone(*save(tmp_path, hf.LlamaForCausalLM, **DECODER), TEXTS)
    edit(tmp_path / "config.json", return_dict=False)
    np.testing.assert_allclose(sg.load_model(tmp_path, TEXTS).log_probs(), expected, atol=1e-4)


def test_remote_conversion_is_off_while_loading_and_only_then(tmp_path, monkeypatch):
    save(tmp_path, hf.GPT2LMHeadModel)
    switch, read, seen = "DISABLE_SAFETENSORS_CONVERSION", hub._read, []
    monkeypatch.delenv(switch, raising=False)
    monkeypatch.setattr(hub, "_read", lambda *a: seen.append(os.environ[switch]) or read(*a))
    sg.load_model(tmp_path, TEXTS)
    assert seen == ["1"]
    assert switch not in os.environ


def failing(monkeypatch, failure):
    def download(*_, **__):
        raise failure

    monkeypatch.setattr(hub, "hf_hub_download", download)


@pytest.mark.parametrize(
    ("kind", "status", "message"),
    [
        (errors.HfHubHTTPError, 429, "limiting requests"),
        (errors.HfHubHTTPError, 503, r"cannot be reached \(HTTP 503\)"),
        (errors.GatedRepoError, 403, "is gated"),
        (errors.RemoteEntryNotFoundError, 404, r"no config\.json"),
    ],
)
def test_each_answer_of_the_hub_has_its_own_advice(monkeypatch, kind, status, message):
    response = SimpleNamespace(status_code=status, headers={}, request=None)
    failing(monkeypatch, kind(str(status), response=response))
    with pytest.raises(ValueError, match=message):
        hub.locate("some/model")


def test_offline_a_cached_main_stands_in_for_a_pin_but_not_for_a_chosen_revision(monkeypatch):
    failing(monkeypatch, errors.LocalEntryNotFoundError("offline"))
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: "config.json")
    with pytest.warns(sg.RevisionWarning, match="using main"):
        assert hub.locate("gpt2") == ("openai-community/gpt2", "main")
    with pytest.raises(ValueError, match=r"revision 'v2' of .* is not in the cache"):
        hub.locate("gpt2", "v2")


@pytest.mark.parametrize(
    "key", ["model.layers.1.mlp.up_proj.weight", "prompt_embeddings", "model.prefix_encoder.weight"]
)
def test_an_extra_block_or_a_learned_prompt_is_refused_by_name(tmp_path, key):
    save(tmp_path, hf.LlamaForCausalLM, **DECODER)
    file = tmp_path / "model.safetensors"
    save_file(load_file(file) | {key: torch.ones(16, 16)}, file, {"format": "pt"})
    with pytest.raises(ValueError, match=f"hold {key}, which .* has no place for"):
        sg.load_model(tmp_path, ["a b"])
