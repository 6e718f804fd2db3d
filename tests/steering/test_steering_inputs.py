"""The models, prompts and replies that people bring, against whole runs of tiny networks."""

import numpy as np
import pytest
import torch
import transformers as hf
from tiny import DECODER, SIZES, WORDS
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from softmax_geometry import SoftmaxGeometryWarning
from softmax_geometry.steering import (
    Layer,
    Metric,
    Objective,
    Step,
    UnreachableError,
    generate,
    matched_steps,
    steer,
)

PROMPT, REPLIES = "a b c", {"prefer": " d", "over": " e", "change": 0.02}
TEXT = SIZES | DECODER | {"num_hidden_layers": 3, "max_position_embeddings": 32}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "patch_size": 4}
LINEAR = {f"linear_{name}_head_dim": 4 for name in ("key", "value")}
LINEAR |= {f"linear_num_{name}_heads": 2 for name in ("key", "value")}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
FAMILIES = {
    "llama": TEXT,
    "openai-gpt": TEXT,  # no cache
    "mamba2": TEXT | {"state_size": 4, "num_heads": 4, "head_dim": 8, "n_groups": 1},
    "qwen3_5_text": TEXT
    | LINEAR
    | {"head_dim": 8, "layer_types": ["linear_attention", "full_attention", "linear_attention"]},
    "gemma3": {  # its vision tower is as deep as its text model, and comes first
        "text_config": TEXT | {"head_dim": 8},
        "vision_config": VISION | {"num_hidden_layers": 3, "image_size": 8},
        "mm_tokens_per_image": 4,
    },
    # The rotation changes at the third token, so a cache of the first two is wrong.
    "phi3": TEXT | {"original_max_position_embeddings": 2, "rope_parameters": LONG_ROPE},
}
FAMILIES["mamba2"]["chunk_size"] = 4
TEMPLATE = (
    "<end>{% for m in messages %} {{ 'j' if m.role == 'user' else 'k' }} {{ m.content }}"
    "{% endfor %}{% if add_generation_prompt %} k{% endif %}"
)


def network(family="llama"):
    torch.manual_seed(0)
    config = hf.AutoConfig.for_model(family, **FAMILIES[family])
    return hf.AutoModelForCausalLM.from_config(config).eval()


def words(wrapping=None):
    """A tokenizer that drops the space at the start of a text, as SentencePiece does."""
    spellings = [WORDS[0], *("▁" + word for word in WORDS[1:])]
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(spellings)}, "<end>"))
    splitters = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    core.pre_tokenizer, core.decoder = pre_tokenizers.Sequence(splitters), decoders.Metaspace()
    if wrapping:
        core.post_processor = processors.TemplateProcessing(wrapping, None, [("<end>", 0)])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", chat_template=TEMPLATE
    )


def law(model, ids, vector):
    """The next token's log-probabilities, with a vector added after block 1 at the third token."""
    parts = model.get_decoder().modules()
    block = next(part for part in parts if isinstance(part, torch.nn.ModuleList))[1]

    def add(_block, _inputs, output):
        stream = output if isinstance(output, torch.Tensor) else output[0]
        stream[0, 2] += torch.tensor(vector).to(stream)

    with torch.no_grad(), block.register_forward_hook(add):
        logits = model(torch.tensor([ids]), use_cache=False).logits[0, -1]
    return logits.double().log_softmax(-1).numpy()


def log_odds(model, replies, vector):
    sums = [
        sum(law(model, [1, 2, 3, *ids[:i]], vector)[token] for i, token in enumerate(ids))
        for ids in (words()(reply)["input_ids"] for reply in replies)
    ]
    return sums[0] - sums[1]


def greedy(model, vector, count=5):
    ids = [1, 2, 3]
    for _ in range(count):
        ids.append(int(law(model, ids, vector).argmax()))
    return words().decode(ids).removeprefix(PROMPT)


@pytest.fixture
def shove(rng):
    return Step(20 * rng.normal(size=16), 1, 0.0, 0.0, 0.0)


def write(model, step, **options):
    return generate(model, words(), PROMPT, step, max_new_tokens=5, eos_token_id=None, **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_architecture_is_steered_as_its_whole_runs_say(family, shove):
    model, replies = network(family), (" d f", " e")
    found = steer(model, words(), PROMPT, prefer=" d f", over=" e", change=0.02, layer=1)
    for step in (found.natural, found.euclidean):
        ends = [log_odds(model, replies, scale * step.vector) for scale in (0, 1)]
        before, after = (law(model, [1, 2, 3], scale * step.vector) for scale in (0, 1))
        assert ends[1] - ends[0] == pytest.approx(0.02, rel=0.01)
        assert step.total_kl == pytest.approx(np.exp(before) @ (before - after), rel=0.01)
        assert step.predicted_kl == pytest.approx(step.total_kl, rel=0.1)
        rest = torch.tensor(np.delete([before, after], [4, 5], axis=1)).log_softmax(-1).numpy()
        assert step.off_target_kl == pytest.approx(np.exp(rest[0]) @ (rest[0] - rest[1]), rel=0.01)
    assert write(model, shove) == greedy(model, shove.vector)


@pytest.mark.parametrize("replies", [(" d f g", " e h"), (" d f", " d g"), (" d", " d f")])
def test_the_gradient_of_summed_log_odds_matches_finite_differences(replies):
    model = network().double()
    with torch.inference_mode():
        gradient = Objective([Layer(model, words(), 1).at(PROMPT)], [replies]).gradient()
    ends = [[log_odds(model, replies, s * e) for e in 1e-2 * np.eye(16)] for s in (1, -1)]
    expected = np.subtract(*ends) / 2e-2
    np.testing.assert_allclose(gradient, expected, atol=2e-3 * abs(expected).max())


def test_replies_that_cannot_be_scored_or_moved_are_refused():
    with pytest.raises(ValueError, match=r"' d f' is 2 tokens, \['d', 'f'\]"):
        Layer(network(), words()).at(PROMPT).reply(" d f")
    with pytest.raises(ValueError, match="reads the prompt differently when ' d f' follows"):
        steer(network("phi3"), words(), "a b", prefer=" d f", over=" e")
    with pytest.raises(UnreachableError, match="no gradient"):
        steer(network(), words(), PROMPT, prefer=" d f", over=" d g", layer=2)


@pytest.mark.parametrize(
    ("wrapping", "prompt", "tokens"),
    [
        ("$A <end>", "a b", [1, 2]),
        ("<end> $A <end>", "a b", [0, 1, 2]),
        ("<end> $A", "<end> a b", [0, 1, 2]),
        ("<end> $A <end>", "a <end>", [0, 1, 0]),
    ],
)
def test_a_prompt_has_one_start_token_and_ends_with_its_own(wrapping, prompt, tokens):
    site = Layer(network(), words(wrapping)).at(prompt)
    assert (site.tokens, site.reply(" d")) == (tokens, 4)


def test_a_chat_is_steered_as_its_template_writes_it():
    model, tokenizer = network(), words("<end> $A")
    asked = [{"role": "user", "content": "a b"}]
    plain = steer(model, tokenizer, "j a b k", **REPLIES, reference="j c k").natural
    for prompt in ("a b", asked, [asked, "a b"]):
        step = steer(model, tokenizer, prompt, **REPLIES, reference="c", chat=True).natural
        np.testing.assert_allclose(step.vector, plain.vector, atol=1e-6)
    expected = generate(model, tokenizer, "j a b k", plain).replace("<end>", "")
    assert generate(model, tokenizer, "a b", step) == expected
    begun = [*asked, {"role": "assistant", "content": "c"}]
    assert Layer(model, tokenizer).at(begun).tokens == [0, 10, 1, 2, 11, 3]
    with pytest.raises(ValueError, match="needs a 'role' and a 'content'"):
        steer(model, tokenizer, [{"text": "a"}], **REPLIES)
    tokenizer.chat_template = "{{ raise_exception('no such role') }}"
    with pytest.raises(ValueError, match="template refuses these messages: no such role"):
        steer(model, tokenizer, asked, **REPLIES)


@pytest.mark.parametrize("part", ["model", "forward", "block", "block.forward"])
def test_a_compiled_model_is_steered_as_the_plain_one(part, shove):
    model = network()
    expected, layers = steer(model, words(), PROMPT, **REPLIES).natural, model.model.layers
    text = greedy(model, shove.vector)
    assert text != greedy(model, 0 * shove.vector) and text.startswith(" ")
    if part == "model":
        model = torch.compile(model, backend="eager")
    elif part == "block":
        layers[1] = torch.compile(layers[1], backend="eager")
    else:
        owner = model if part == "forward" else layers[1]
        owner.forward = torch.compile(owner.forward, backend="eager")
    found = steer(model, words(), PROMPT, **REPLIES).natural
    np.testing.assert_allclose(found.vector, expected.vector, atol=1e-6)
    assert write(model, shove) == text


@pytest.mark.parametrize("owner", ["", "model"])
def test_a_step_that_does_not_arrive_is_an_error(owner, shove):
    model = network()
    forward = model.get_submodule(owner).forward
    model.get_submodule(owner).forward = lambda *args, **options: forward(*args, **options)
    with pytest.raises(ValueError, match="does not reach the output"):
        steer(model, words(), PROMPT, **REPLIES)
    with pytest.raises(ValueError, match="does not reach the output"):
        write(model, shove)


def test_generation_takes_its_settings_from_the_caller_and_not_the_model(shove):
    model = network()
    expected = greedy(model, shove.vector)
    beams = write(model, shove, num_beams=3, use_cache=False)
    inherited = {"num_beams": 3, "no_repeat_ngram_size": 1, "prefill_chunk_size": 1, "top_k": 1}
    model.generation_config.update(**inherited, do_sample=True, repetition_penalty=5.0)
    assert write(model, shove) == write(model, shove, do_sample=True) == expected
    assert write(model, shove, num_beams=3) == beams
    assert model.generation_config.num_beams == 3
    with pytest.raises(ValueError, match="takes no prefill_chunk_size"):
        write(model, shove, generation_config=model.generation_config)
    short = hf.GenerationConfig(max_new_tokens=1)
    first = generate(model, words(), PROMPT, shove, generation_config=short)
    assert first == greedy(model, shove.vector, 1)


def test_what_does_not_fit_the_model_is_named(shove):
    model = network("gemma3")
    with pytest.raises(ValueError, match="33 tokens, but the context window is 32"):
        steer(model, words(), "a " * 33, **REPLIES)
    with pytest.raises(ValueError, match="37 are to follow"):
        generate(model, words(), PROMPT, shove, max_length=40)
    wider = words()
    wider.add_tokens("z")
    with pytest.raises(ValueError, match="gives token 12, but the model has only 12"):
        steer(model, wider, "z", **REPLIES)


def test_a_large_step_is_flagged_with_its_measured_cost():
    model = network()
    with pytest.warns(SoftmaxGeometryWarning, match="too large") as caught:
        step = steer(model, words(), PROMPT, **REPLIES | {"change": -4}, layer=2).natural
    expected = f"{step.total_kl:.3g} for the natural step (predicted {step.predicted_kl:.3g})"
    assert expected in str(caught[0].message) and caught[0].filename == __file__
    site = Layer(model, words(), 2).at(PROMPT)
    (quiet,) = matched_steps(Objective([site], [(4, 5)]), Metric([site]), [-4])
    assert quiet.natural.total_kl == step.total_kl


def test_a_roberta_decoder_generates_what_its_whole_runs_give(shove, monkeypatch):
    torch.manual_seed(0)
    model = hf.RobertaForCausalLM(hf.RobertaConfig(**TEXT, is_decoder=True)).eval()
    for step in (shove, Step(0 * shove.vector, 1, 0.0, 0.0, 0.0)):
        assert write(model, step) == greedy(model, step.vector)
    monkeypatch.setattr("softmax_geometry.steering.generation.first_position", lambda _: 0)
    with pytest.raises(ValueError, match="reads the prompt differently when it generates"):
        write(model, shove)


def test_the_tokenizer_may_shorten_the_window():
    tokenizer = words()
    tokenizer.model_max_length = 2
    with pytest.raises(ValueError, match="the context window is 2"):
        steer(network(), tokenizer, PROMPT, **REPLIES)
