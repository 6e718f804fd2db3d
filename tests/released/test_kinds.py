"""Masked models, encoder-decoders, image classifiers and sigmoid heads, against the networks."""

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from tiny import DECODER, WORDS, make_tokenizer, save

import softmax_geometry as sg
from softmax_geometry.released import extract, from_network, hub, images, kinds, rows

BERT = {"intermediate_size": 16, "vocab_size": 13}
T5 = {"d_kv": 8, "d_ff": 16, "decoder_start_token_id": 0}
BART = {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_start_token_id": 0} | {
    f"{half}_ffn_dim": 16 for half in ("encoder", "decoder")
}


def masked(folder, kind=hf.BertForMaskedLM, mask="[MASK]"):
    tokenizer = make_tokenizer([*WORDS, mask], template="<end> $A <end>", mask_token=mask)
    return save(folder, kind, tokenizer=tokenizer, **BERT)[0]


@torch.no_grad()
def at_mask(network, sequences):
    logits = [network(torch.tensor([ids]))[0][0, ids.index(12)] for ids in sequences]
    return torch.stack(logits).log_softmax(-1)


@pytest.mark.parametrize(
    ("kind", "mask"),
    [
        (hf.BertForMaskedLM, "[MASK]"),
        (hf.RobertaForMaskedLM, "<mask>"),
        (hf.BertForPreTraining, "[MASK]"),
    ],
)
def test_a_masked_model_predicts_at_the_mask_however_it_is_spelled(tmp_path, kind, mask):
    network = masked(tmp_path, kind, mask)
    texts = ["a [MASK] c", "<mask> b c", "a [MASK] c d", "<end> a <mask> <end>"]
    sequences = [[0, 1, 12, 3, 0], [0, 12, 2, 3, 0], [0, 1, 12, 3, 4, 0], [0, 1, 12, 0]]
    model = sg.load_model(tmp_path, texts)
    np.testing.assert_allclose(model.log_probs(), at_mask(network, sequences), atol=1e-4)
    assert model.inputs == tuple(texts)


@pytest.mark.filterwarnings("ignore::softmax_geometry.TruncationWarning")
@pytest.mark.parametrize(
    ("text", "message"),
    [("a b", "has no masks"), ("[MASK] <mask>", "has 2 masks"), ("[MASK]" + " a" * 8, "has lost")],
)
def test_a_masked_model_needs_one_mask(tmp_path, text, message):
    masked(tmp_path)
    with pytest.raises(ValueError, match=rf"texts\[1\] {message}"):
        sg.load_model(tmp_path, ["a [MASK]", text])


def test_masks_are_placed_at_each_token_or_in_texts_not_written_with_one(tmp_path):
    expected = at_mask(masked(tmp_path), [[0, 12, 2, 3, 0], [0, 1, 12, 3, 0], [0, 1, 2, 12, 0]])
    model = sg.load_model(tmp_path, ["a b c"], all_positions=True)
    np.testing.assert_allclose(model.log_probs(), expected, atol=1e-4)
    assert model.inputs == ("[MASK] b c", "a [MASK] c", "a b [MASK]")
    network = hub.load_network(tmp_path)
    model = from_network(network, rows.prepare(network, ["a b c"], add_mask=True))
    np.testing.assert_allclose(model.log_probs(), expected[1:2], atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "options", "forced", "prefix", "decoder"),
    [
        (hf.T5ForConditionalGeneration, T5, None, None, [0]),
        (hf.T5ForConditionalGeneration, T5, None, "c d", [0, 3, 4]),
        (hf.BartForConditionalGeneration, BART, 5, "c", [0, 5, 3]),
    ],
)
def test_an_encoder_decoder_predicts_its_next_token(
    tmp_path, kind, options, forced, prefix, decoder
):
    tokenizer = make_tokenizer(template="$A <end>")
    network, _ = save(tmp_path, kind, tokenizer=tokenizer, **options)
    network.generation_config.forced_bos_token_id = forced
    getattr(network, "final_logits_bias", torch.zeros(1)).normal_()  # added after the head
    network.save_pretrained(tmp_path)
    texts, start = ["a b", "a b c", "k j", "a"], torch.tensor([decoder])
    with torch.no_grad():
        ids = [torch.tensor([tokenizer(text).input_ids]) for text in texts]
        logits = torch.stack([network(x, decoder_input_ids=start).logits[0, -1] for x in ids])
    model = sg.load_model(tmp_path, texts, prefix=prefix)
    np.testing.assert_allclose(model.log_probs(), logits.log_softmax(-1), atol=1e-4)


@pytest.mark.parametrize(
    "known",
    [
        {"problem_type": "multi_label_classification"},
        {"sbert_ce_default_activation_function": "torch.nn.modules.activation.Sigmoid"},
    ],
)
def test_one_logit_under_a_sigmoid_is_two_labels(tmp_path, known):
    network, _ = save(tmp_path, hf.BertForSequenceClassification, num_labels=1, **BERT | known)
    p = network(torch.tensor([[1, 2], [3, 4]])).logits.sigmoid().detach()
    model = sg.load_model(tmp_path, ["a b", "c d"])
    np.testing.assert_allclose(np.exp(model.log_probs()), torch.hstack([1 - p, p]), atol=1e-5)


def test_token_types_reach_a_classifier_that_has_them(tmp_path):
    names = ["input_ids", "token_type_ids"]
    tokenizer = make_tokenizer(template="<end>:1 $A:0", model_input_names=names)
    network, _ = save(tmp_path, hf.BertForSequenceClassification, tokenizer=tokenizer, **BERT)
    expected = network(**tokenizer(["a b c"], return_tensors="pt")).logits.log_softmax(-1).detach()
    np.testing.assert_allclose(sg.load_model(tmp_path, ["a b c"]).log_probs(), expected, atol=1e-5)


def test_capped_logits_are_given_at_every_position(tmp_path):
    capped = DECODER | {"head_dim": 8, "final_logit_softcapping": 1.0}
    expected = save(tmp_path, hf.Gemma2ForCausalLM, **capped)[0](torch.tensor([[1, 2, 3]])).logits
    network = hub.load_network(tmp_path)
    logits = extract.logits_on_demand(network, rows.prepare(network, ["a b c"], all_positions=True))
    np.testing.assert_allclose(logits(slice(None)), expected[0].detach(), atol=1e-4)


@pytest.fixture
def vision(tmp_path):
    torch.manual_seed(0)
    config = hf.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1], num_labels=3)
    network = hf.ResNetForImageClassification(config).eval()
    processor = hf.ViTImageProcessorPil(do_resize=False)
    for part in (network, processor):
        part.save_pretrained(tmp_path / "model")
    (tmp_path / "images" / "sub").mkdir(parents=True)
    return network, processor, tmp_path / "model", tmp_path / "images"


def test_a_folder_of_images_of_any_size_mode_and_orientation(vision):
    network, processor, model_folder, folder = vision
    pixels = np.random.default_rng(0).integers(256, size=(16, 24, 3), dtype=np.uint8)
    colour, grey = Image.fromarray(pixels), Image.fromarray(pixels[..., 0])
    turned = Image.Exif()
    turned[0x0112] = 6  # shown turned clockwise
    colour.convert("RGBA").save(folder / "sub" / "a.png")
    colour.rotate(90, expand=True).save(folder / "c.png", exif=turned)
    Image.fromarray(pixels[..., 0].astype(np.uint16) * 257).save(folder / "b.png")
    colour.resize((8, 8)).save(folder / "a.BMP")
    for other in ("labels.csv", "._a.png"):
        (folder / other).write_text("not an image")

    shown = [colour.resize((8, 8)), grey.convert("RGB"), colour, colour]
    logits = torch.cat([network(**processor(x, return_tensors="pt")).logits for x in shown])
    model = sg.load_model(model_folder, folder)
    assert model.inputs == ("a.BMP", "b.png", "c.png", "sub/a.png")
    np.testing.assert_allclose(model.log_probs(), logits.log_softmax(-1).detach(), atol=1e-5)


def test_inputs_and_options_of_another_kind_are_refused(vision, tmp_path):
    *_, model_folder, folder = vision
    save(tmp_path / "text", hf.GPT2LMHeadModel)
    with pytest.raises(ValueError, match="no images"):
        sg.load_model(model_folder, folder)
    (folder / "a.png").write_text("damaged")
    for name, inputs, options, message in [
        (model_folder, folder, {}, r"cannot read the image .*a\.png"),
        (model_folder, ["a b"], {}, "give a folder of images"),
        (model_folder, folder, {"all_positions": True}, "one prediction for a whole input"),
        (tmp_path / "text", folder, {}, "reads texts"),
        (tmp_path / "text", ["a"], {"prefix": "b"}, "encoder-decoder"),
        (tmp_path / "text", ["a"], {"chat": True}, "no chat template"),
    ]:
        with pytest.raises(ValueError, match=message):
            sg.load_model(name, inputs, **options)


@pytest.mark.parametrize(("causal", "kind"), [(False, "masked"), (True, "causal")])
def test_an_xlm_is_the_kind_that_its_configuration_says(causal, kind):
    config = hf.XLMConfig(causal=causal, architectures=["XLMWithLMHeadModel"])
    assert kinds.kind_of(config)[0] == kind


def test_linked_folders_of_images_are_read_and_names_keep_their_folder(tmp_path):
    def names():
        return images.image_names(images.image_files(tmp_path / "set"))

    for folder in ("set/cat", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
        Image.new("RGB", (2, 2)).save(tmp_path / folder / "0.png")
    assert names() == ["cat/0.png"]
    (tmp_path / "set/dog").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/cat/loop").symlink_to(tmp_path / "set")
    assert names() == ["cat/0.png", "dog/0.png"]
    (tmp_path / "set/bird").symlink_to(tmp_path / "gone")
    with pytest.raises(ValueError, match="bird is a broken link"):
        names()
