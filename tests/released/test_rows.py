"""Special tokens, chat templates, every position, and the shortcuts that must change nothing."""

import numpy as np
import pytest
import torch
import transformers as hf
from tiny import DECODER, TEXTS, WORDS, make_tokenizer, run_alone, save

import softmax_geometry as sg
from softmax_geometry.released import from_network, hub, passes, sequences
from softmax_geometry.released.rows import line_up, prepare

TEMPLATE = "<end> j {{ messages[0].content }}{% if add_generation_prompt %} k{% endif %}"
ROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1] * 4, "long_factor": [9] * 4}


def llama(folder, **options):
    return save(folder, hf.LlamaForCausalLM, tokenizer=make_tokenizer(**options), **DECODER)[0]


@pytest.mark.parametrize(
    ("template", "text", "options", "read"),
    [
        ("$A <end>", "a b", {}, ["a b"]),
        ("$A <end>", "a b <end>", {}, ["a b <end>"]),
        ("<end> $A <end>", "<end> a b", {}, ["<end> a b"]),
        ("<end> $A", "z b", {}, ["<end> <end> b"]),  # an unknown word is no start token
        ("<end> $A", "a b", {"chat": True}, ["<end> j a b k"]),
        ("<end> $A <end>", "a b", {"all_positions": True}, ["<end> a", "<end> a b"]),
    ],
)
def test_the_network_reads_one_start_token_and_no_added_end(
    tmp_path, template, text, options, read
):
    network = llama(tmp_path, template=template, chat_template=TEMPLATE)
    expected = run_alone(network, make_tokenizer(), read)
    model = sg.load_model(tmp_path, [text], **options)
    np.testing.assert_allclose(model.log_probs(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (hf.GPT2LMHeadModel, {}),
        (hf.MambaForCausalLM, {"state_size": 2}),
        (hf.BertLMHeadModel, {"intermediate_size": 16}),
        (
            hf.Phi3ForCausalLM,
            DECODER | {"original_max_position_embeddings": 5, "rope_parameters": ROPE},
        ),
    ],
)
def test_every_position_is_its_beginning_run_alone(tmp_path, kind, options):
    texts = ["k j", "a b c d e f g", "a b", "i h g"]
    starts = [text[:end] for text in texts for end in range(1, len(text) + 1, 2)]
    expected = run_alone(*save(tmp_path, kind, **options), starts)
    model = sg.load_model(tmp_path, texts, all_positions=True)
    assert model.inputs == tuple(starts)
    np.testing.assert_allclose(model.log_probs(), expected, atol=1e-4)


def test_every_position_under_a_tokenizer_that_gives_no_offsets(tmp_path):
    options = {"tokenizer": hf.ByT5Tokenizer(extra_ids=0), "vocab_size": 259}
    network, tokenizer = save(tmp_path, hf.GPT2LMHeadModel, **options)
    logits = network(torch.tensor([tokenizer("hi!").input_ids[:-1]])).logits[0].detach()
    model = sg.load_model(tmp_path, ["hi!"], all_positions=True)
    assert model.inputs == ("h", "hi", "hi!")
    np.testing.assert_allclose(model.log_probs(), logits.log_softmax(-1), atol=1e-4)


def test_a_network_whose_batches_mix_their_texts_is_run_a_text_at_a_time(tmp_path):
    llama(tmp_path)
    network = hub.load_network(tmp_path)
    network.module.model.norm.register_forward_hook(lambda *call: call[2] + call[2].mean(dim=0))
    expected = run_alone(network.module, network.tokenizer, TEXTS[:9])
    np.testing.assert_allclose(from_network(network, TEXTS[:9]).log_probs(), expected, atol=1e-4)


def test_a_mask_after_the_head_is_a_bias_and_another_change_is_refused(tmp_path):
    llama(tmp_path)
    network = hub.load_network(tmp_path)

    def mask(_module, _inputs, output):
        output.logits[..., 3] = torch.finfo(torch.float32).min

    with network.module.register_forward_hook(mask):
        assert np.flatnonzero(~from_network(network, TEXTS[:3]).support).tolist() == [3]

    def favour_the_last_token(_module, _inputs, given, output):
        output.logits[..., given["input_ids"][0, -1]] += 1

    network.module.register_forward_hook(favour_the_last_token, with_kwargs=True)
    with pytest.raises(ValueError, match="not a softmax model of its head's input"):
        from_network(network, ["a b", "c d"])


def test_a_causal_network_runs_each_text_once_and_its_head_hardly_at_all(tmp_path, monkeypatch):
    llama(tmp_path)
    network, fed, heads = hub.load_network(tmp_path), [], []
    network.module.lm_head.register_forward_hook(lambda *call: heads.append(call[2].shape[:2]))
    run = passes.forward
    monkeypatch.setattr(passes, "forward", lambda *a, **k: fed.extend(a[2]) or run(*a, **k))
    from_network(network, prepare(network, TEXTS, all_positions=True))
    assert len(fed) <= len(TEXTS) + 12
    assert set(heads) == {(1, 1)}
    assert len(heads) <= 8


def test_two_ways_of_reading_the_texts_are_lined_up_and_noted(tmp_path):
    variants = {
        "plain": {"chat_template": TEMPLATE},
        "start": {"template": "<end> $A", "chat_template": "i " + TEMPLATE},
        "joined": {"words": [*WORDS[:-1], "z"]},
    }
    for name, options in variants.items():
        llama(tmp_path / name, **options)
    plain, start, joined = (hub.load_network(tmp_path / name) for name in variants)
    joined.tokenizer.add_tokens(["b c"])
    joined.module.resize_token_embeddings(13, mean_resizing=False)

    def lined_up(a, b, **options):
        return line_up(*(prepare(network, ["a b c d"], **options) for network in (a, b)))

    assert lined_up(plain, plain, all_positions=True) == ([0, 1, 2, 3], [0, 1, 2, 3], [])
    assert 'A reads "text" and B reads "<end> text"' in lined_up(plain, start)[2][0]
    assert "different tokens for 1 of" in lined_up(plain, start, chat=True)[2][0]
    assert lined_up(plain, joined, all_positions=True)[:2] == ([0, 2, 3], [0, 1, 2])
    with pytest.raises(ValueError, match="chat templates differ"):
        lined_up(plain, start, chat=True, all_positions=True)


def test_every_position_of_a_long_text_is_read_in_consecutive_windows(tmp_path):
    network, tokenizer = save(tmp_path, hf.GPT2LMHeadModel, wrap=True)
    words = " ".join(TEXTS[:4]).split()  # 16, and a window holds 7 beside the start token
    read = [" ".join(words[i - i % 7 : i + 1]) for i in range(16)]
    with pytest.warns(sg.TruncationWarning, match="consecutive windows"):
        model = sg.load_model(tmp_path, [" ".join(words)], all_positions=True)
    assert [name.strip() for name in model.inputs] == read
    np.testing.assert_allclose(model.log_probs(), run_alone(network, tokenizer, read), atol=1e-4)
    tokens = tuple(tokenizer(" ".join(words), add_special_tokens=False)["input_ids"])
    assert sequences._decoded_ends(tokenizer, tokens, 7, 14) == list(range(15, 29, 2))
