"""What `compare` takes: files of records, positions, chats, images and log-probabilities."""

import json
from pathlib import Path

import numpy as np
import pytest
import transformers as hf
from PIL import Image
from scipy.special import log_softmax
from tiny import DECODER, TEXTS, make_tokenizer, run_alone, save

import softmax_geometry as sg
from softmax_geometry import cli

pytestmark = pytest.mark.filterwarnings("ignore::softmax_geometry.TooFewSamplesWarning")
FEW = ["a b c", "d e", "k j i h", "f"]
CHAT = "j {{ messages[0].content }} k"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def networks():
    tokenizer = make_tokenizer(chat_template=CHAT)
    a = save(Path("a"), hf.GPT2LMHeadModel, tokenizer=tokenizer)[0]
    return a, save(Path("b"), hf.LlamaForCausalLM, tokenizer=tokenizer, **DECODER)[0]


def kl(p, q):
    return (np.exp(p) * (p - q)).sum(axis=1).mean()


def command(*arguments):
    assert cli.main(["compare", *arguments, "--json", "r.json", "--quiet"]) == 0
    return json.loads(Path("r.json").read_text())


@pytest.mark.parametrize(
    ("option", "read"),
    [
        ("--all-positions", [text[:end] for text in FEW for end in range(1, len(text) + 1, 2)]),
        ("--chat", [f"j {text} k" for text in FEW]),
    ],
)
def test_the_options_reach_both_networks(networks, option, read):
    records = [json.dumps({"q": text, "r": "да нет"}, ensure_ascii=False) for text in FEW]
    Path("t.jsonl").write_text("\n".join(records), "cp1251")
    report = command("a", "b", "--texts", "t.jsonl", "--field", "q", "--encoding", "cp1251", option)
    expected = kl(*(run_alone(network, make_tokenizer(), read) for network in networks))
    assert report["inputs"] == len(read)
    assert report["measures"]["kl"]["value"] == pytest.approx(expected, rel=1e-4)


def test_a_table_must_have_a_row_for_each_position(networks):
    model = sg.load_model("a", FEW, all_positions=True)
    np.savez("a.npz", embeddings=model.embeddings, unembeddings=model.unembeddings)
    assert sg.compare("a.npz", "a", texts=FEW, all_positions=True).measures["equivalent"]["value"]
    with pytest.raises(ValueError, match="10 inputs, but there are 9 positions"):
        sg.compare("a.npz", "a", texts=FEW[:3], all_positions=True)


def test_the_books_contexts_give_each_position_once(networks):
    from softmax_geometry import corpus

    report = sg.compare("a", "b", contexts=3, all_positions=True)
    assert report.inputs == len(corpus.contexts(3)[-1].split())


def test_differences_in_what_was_read_are_noted(networks):
    save(Path("start"), hf.GPT2LMHeadModel, wrap=True)
    assert any("special tokens" in note for note in sg.compare("a", "start", texts=FEW).notes)
    a, start, other = sg.load_model("a", FEW), sg.load_model("start", FEW), FEW[::-1]
    assert any("special tokens" in note for note in sg.compare(a, start).notes)
    assert not any("different" in note for note in sg.compare(a, "b", texts=FEW).notes)
    assert any("different inputs" in note for note in sg.compare(a, "b", texts=other).notes)
    with pytest.raises(ValueError, match="A has 4 inputs and B has 3"):
        sg.compare(a, sg.load_model("b", FEW[:3]))


def test_an_encoder_decoder_continues_its_prefix():
    options = {"d_kv": 8, "decoder_start_token_id": 0}
    for name, width in (("a", 8), ("b", 16)):
        save(Path(name), hf.T5ForConditionalGeneration, d_ff=width, **options)
    Path("t").write_text("\n".join(FEW))
    expected = sg.kl_divergence(*(sg.load_model(name, FEW, prefix="c d") for name in "ab"))
    found = command("a", "b", "--texts", "t", "--prefix", "c d")["measures"]["kl"]["value"]
    assert (
        found == pytest.approx(expected) != sg.compare("a", "b", texts=FEW).measures["kl"]["value"]
    )


def test_a_folder_of_images(rng, capsys):
    Path("images").mkdir()
    for i in range(6):
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(f"images/{i}.png")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "patch_size": 4}
    for name in "ab":
        config = hf.ViTConfig(image_size=8, intermediate_size=8, num_labels=3, **sizes)
        hf.ViTForImageClassification(config).save_pretrained(name)
        processor = {"image_processor_type": "ViTImageProcessor", "size": 8}
        Path(name, "preprocessor_config.json").write_text(json.dumps(processor))
    report = command("a", "b", "--texts", "images")
    assert report["inputs"] == 6 and report["measures"]["kl"]["value"] > 0
    assert cli.main(["compare", "a", "b", "--texts", "images", "--html", "images/0.png"]) == 1
    assert "would overwrite" in capsys.readouterr().err


@pytest.mark.parametrize("dtype", ["float64", "float16"])
def test_log_probabilities_alone(rng, dtype):
    f, g, noise = rng.normal(size=(60, 3)), rng.normal(size=(9, 3)), rng.normal(size=(60, 3))
    model, table = sg.SoftmaxModel(f, g), log_softmax((f + noise / 9) @ g.T, axis=1).astype(dtype)
    np.savez("b.npz", log_probs=table, labels=list("abcdefghi"))
    report = sg.compare(model, "b.npz")
    expected = kl(model.log_probs(), log_softmax(table.astype(float), axis=1))
    assert report.measures["kl"]["value"] == pytest.approx(expected, rel=1e-9)
    assert report.models["b"]["width"] == 3
    assert report.measures["mean_cca"]["value"] == pytest.approx(
        sg.mean_cca(f, f + noise / 9), 1e-3
    )
    assert any("B was recovered" in note for note in report.notes)


def test_the_top_log_probabilities_of_each_row_are_no_table(rng):
    np.savez("a.npz", log_probs=np.sort(log_softmax(rng.normal(size=(30, 9)), axis=1))[:, -3:])
    with pytest.raises(ValueError, match="do not sum to 1"):
        sg.compare("a.npz", "a.npz")


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"log_probs": np.full((5, 2), 0.5)}, {}, "looks like probabilities"),
        ({"log_probs": -np.eye(3), "labels": ["a"]}, {}, "labels has 1 names"),
        ({"log_probs": -np.eye(3), "bias": np.ones(3)}, {}, "log_probs=... alone"),
        ({"log_probs": log_softmax(-np.eye(3), axis=1)}, {"chat": True}, "chat cannot be used"),
        ({"log_probs": log_softmax(-np.eye(3), axis=1)}, {"prefix": ""}, "prefix cannot be used"),
    ],
)
def test_bad_files_and_idle_options(arrays, options, message):
    np.savez("a.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        sg.compare("a.npz", "a.npz", **options)


def test_options_for_a_file_need_a_file(networks):
    with pytest.raises(ValueError, match="field is for reading a file"):
        sg.compare("a", "b", texts=TEXTS, field="q")


def test_one_logit_is_not_quietly_equivalent_to_its_opposite(rng):
    f, g = rng.normal(size=(30, 2)), np.ones((1, 2))
    with pytest.warns(sg.TooFewSamplesWarning, match="has one label"):
        report = sg.compare(sg.SoftmaxModel(f, g), sg.SoftmaxModel(f, -g))
    assert "logits (0, z)" in report.notes[0]


@pytest.mark.parametrize(
    ("template", "message"), [(None, "b has no chat template"), ("j i " + CHAT, "templates differ")]
)
def test_an_unfit_second_network_is_refused_before_the_first_loads(template, message):
    for name, own in (("a", CHAT), ("b", template)):
        save(Path(name), hf.GPT2LMHeadModel, tokenizer=make_tokenizer(chat_template=own))
    Path("a/model.safetensors").unlink()
    with pytest.raises(ValueError, match=message):
        sg.compare("a", "b", texts=FEW, chat=True, all_positions=True)


def test_positions_in_different_texts_are_not_lined_up(networks):
    a, b = (sg.load_model("a", [text], all_positions=True) for text in ("a b c", "a d e"))
    with pytest.raises(ValueError, match="positions do not line up"):
        sg.compare(a, b)


@pytest.mark.parametrize(
    ("factor", "shift", "message"),
    [
        (-1, 0, "negated"),
        (1 / np.log(2), 0, "base 2"),
        (1 / np.log(10), 0, "base 10"),
        (1, 2, "raw logits"),
    ],
)
def test_what_is_not_log_probabilities_is_named(factor, shift, message):
    table = log_softmax(np.random.default_rng(0).normal(size=(30, 4)), axis=1)
    np.savez("a.npz", log_probs=table.astype(np.float16))
    np.savez("b.npz", log_probs=factor * table + shift)
    with pytest.raises(ValueError, match=f"b.npz.*{message}"):
        sg.compare("a.npz", "b.npz")


@pytest.mark.parametrize("names", [["2", "0", "1"], [2.0, 0.0, 1.0]])
def test_classes_in_another_order_are_matched_by_name(names):
    f, g = np.split(np.random.default_rng(0).normal(size=(43, 2)), [40])
    a, bias = sg.SoftmaxModel(f, g, np.zeros(3), labels="012"), np.array([0, 0, 1.0])
    b = sg.SoftmaxModel(f, g[[2, 0, 1]], bias[[2, 0, 1]], labels=names)
    report, wanted = sg.compare(a, b), kl(a.log_probs(), sg.SoftmaxModel(f, g, bias).log_probs())
    assert report.measures["kl"]["value"] == pytest.approx(wanted)
    assert report.measures["head_and_body"]["head"] == pytest.approx(wanted)
    assert any("matched by name" in note for note in report.notes)
