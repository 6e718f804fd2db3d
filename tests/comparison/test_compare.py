"""compare, on arrays and on tiny random networks."""

import json
import warnings
from html.parser import HTMLParser

import numpy as np
import pytest
import transformers as hf
from scipy import special
from tiny import DECODER, TEXTS, WORDS, run_alone, save

import softmax_geometry as sg
from softmax_geometry.comparison.catalogue import BOUNDS, ITEMS


@pytest.fixture
def pair(rng):
    f, g = rng.normal(size=(120, 3)), rng.normal(size=(7, 3))
    return sg.SoftmaxModel(f, g), sg.SoftmaxModel(f + rng.normal(size=f.shape) / 20, g)


def values(report):
    """The measures' values, once the report is known to be whole and strict."""
    assert sorted([*report.measures, *report.bounds, *report.left_out]) == sorted(ITEMS)
    text = json.dumps(report.to_dict(), allow_nan=False)
    assert json.loads(text)["format"] == 1
    assert '"nan"' not in text
    assert all(ITEMS[key].title in " ".join(str(report).split()) for key in ITEMS)
    assert report.to_html().count("<svg") == len(report.curves)
    return {key: measure["value"] for key, measure in report.measures.items()}


def test_the_report_has_the_values_of_the_single_functions(pair):
    (a, b), report = pair, sg.compare(*pair)
    distances = (sg.fisher_rao_distances(model.log_probs()) for model in pair)
    assert values(report) == pytest.approx(
        {
            "effective_complexity_a": 3,
            "effective_complexity_b": 3,
            "equivalent": False,
            "kl": sg.kl_divergence(a, b),
            "head_and_body": sg.kl_divergence(a, b),
            "top1_agreement": np.mean(a.log_probs().argmax(1) == b.log_probs().argmax(1)),
            "logit_distance": sg.logit_distance(a, b),
            "mean_cca": sg.mean_cca(a.embeddings, b.embeddings),
            "cka": sg.linear_cka(a.embeddings, b.embeddings),
            "fisher_rao_agreement": sg.relational_agreement(*distances),
        }
    )
    nothing = sg.SoftmaxModel(np.zeros((120, 1)), np.zeros((7, 1)))
    assert report.bounds["kl_from_distance"].trivial == pytest.approx(sg.kl_divergence(a, nothing))
    assert report.bounds["distance_from_kl"].trivial == pytest.approx(sg.logit_distance(a, nothing))
    assert report.bounds["certified_weighted"].value == pytest.approx(sg.certify(a, b).weighted)
    assert report.curves["certificate"]["measured"] == pytest.approx(
        sg.logit_correlations(a, b.embeddings)
    )
    assert set(report.bounds) == set(BOUNDS)
    assert report.bounds["cca_from_distance"].informative
    assert not report.bounds["distance_from_kl"].informative
    assert report.to_dict() == sg.compare(a, b).to_dict() != sg.compare(a, b, rng=1).to_dict()


def test_the_share_of_variance_is_that_of_a_regression(rng):
    f, g = rng.normal(size=(120, 3)) * [3, 1, 0.2], rng.normal(size=(7, 3))
    a = sg.SoftmaxModel(f, g)
    b = sg.SoftmaxModel(f[:, [0, 2]] + rng.normal(size=(120, 2)) * [1, 0.01], g[:, [0, 2]])
    logits = (f - f.mean(axis=0)) @ (g - g.mean(axis=0)).T
    residual = np.linalg.lstsq(np.c_[b.embeddings, np.ones(120)], logits)[1].sum()
    found = sg.compare(a, b).bounds
    share = found["certified_share"]
    assert share.measured == pytest.approx(1 - residual / np.square(logits).sum())
    assert share.value < share.measured < found["certified_weighted"].measured - 0.01
    assert share.trivial == pytest.approx(2 / 119)
    assert found["relative_mean"].value == pytest.approx(sg.certify_relative(a, b).mean)
    assert found["certified_mean"].value < found["relative_mean"].value
    assert found["relative_mean"].measured == found["certified_mean"].measured


def test_an_equivalent_model_with_an_idle_coordinate(pair, rng):
    a = pair[0]
    wide = sg.SoftmaxModel(
        np.c_[2 * a.embeddings, rng.normal(size=120)], np.c_[a.unembeddings / 2, np.ones(7)]
    )
    found = values(report := sg.compare(wide, a))
    assert found["equivalent"] and found["effective_complexity_a"] == 3
    assert found["logit_distance"] < 1e-12 and found["kl"] < 1e-20
    assert "4 directions and its logits in only 3" in report.left_out["cca_from_distance"]
    assert "general position" in report.left_out["rep_from_distance"]


def test_independent_noise_is_shown_to_be_chance(rng):
    a, b = (sg.SoftmaxModel(rng.normal(size=(200, 40)), rng.normal(size=(50, 40))) for _ in "ab")
    found = (report := sg.compare(a, b)).measures["mean_cca"]
    assert found["value"] == pytest.approx(0.39, abs=0.02)
    assert found["null_range"][0] - 0.01 < found["value"] < found["null_range"][1] + 0.01
    assert abs(found["held_out"]) < 0.1
    assert not any(bound.informative for bound in report.bounds.values())


def test_too_few_inputs_warn_once_and_stand_in_the_report(rng):
    a, b = (sg.SoftmaxModel(rng.normal(size=(20, 50)), rng.normal(size=(60, 50))) for _ in "ab")
    with pytest.warns(sg.TooFewSamplesWarning, match="forced to 1") as caught:
        report = sg.compare(a, b)
    assert len(caught) == 1
    assert values(report)["mean_cca"] == pytest.approx(1)
    assert "forced to 1" in str(report) and "forced to 1" in report.to_html()


@pytest.mark.filterwarnings("ignore::softmax_geometry.TooFewSamplesWarning")
@pytest.mark.parametrize(
    ("f", "g"),
    [
        (np.ones((1, 2)), np.eye(2)),
        (np.ones((30, 2)), np.eye(2)),
        (np.arange(60.0).reshape(30, 2) ** 2, np.ones((1, 2))),
        (np.arange(30.0)[:, None], np.ones((3, 1))),
        (np.zeros((30, 0)), np.zeros((3, 0))),
    ],
    ids=["one input", "constant", "one label", "uniform", "no width"],
)
def test_degenerate_models_get_reasons_and_no_crash(f, g):
    report = sg.compare(sg.SoftmaxModel(f, g), sg.SoftmaxModel(f, g))
    assert values(report)["equivalent"] is True
    assert "fisher_rao_agreement" in report.left_out


def test_log_probabilities_near_minus_900_stay_finite(pair):
    a, b = (sg.SoftmaxModel(300 * x.embeddings, x.unembeddings) for x in pair)
    report = sg.compare(a, b)
    assert values(report)["kl"] == pytest.approx(sg.kl_divergence(a, b))
    assert report.to_dict()["bounds"]["distance_from_kl"]["value"] == "inf"


def test_masks_in_both_models_or_in_one(pair):
    plain, mask = pair[0], [0] * 6 + [-np.inf]
    a, b = (sg.SoftmaxModel(x.embeddings, x.unembeddings, mask) for x in pair)
    assert values(sg.compare(a, b))["logit_distance"] == pytest.approx(sg.logit_distance(a, b))
    found = values(report := sg.compare(a, plain))
    assert found["kl"] == pytest.approx(sg.kl_divergence(a, plain))
    assert found["logit_distance"] == np.inf and not found["equivalent"]
    assert "masks" in report.left_out["certified_mean"]
    assert sg.compare(plain, a).to_dict()["measures"]["kl"]["value"] == "inf"


def test_files_of_arrays_are_the_models_that_they_hold(tmp_path, pair, rng):
    bias, models = rng.normal(size=7), []
    for name, x in zip("ab", pair, strict=True):
        arrays = {"embeddings": x.embeddings.astype(np.float16), "unembeddings": x.unembeddings}
        np.savez(tmp_path / name, **arrays, bias=bias)
        models.append(sg.SoftmaxModel(**arrays, bias=bias))
    report = sg.compare(tmp_path / "a.npz", str(tmp_path / "b.npz"))
    assert values(report) == values(sg.compare(*models))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"embeddings": np.eye(2)}, "no array named unembeddings"),
        ({"embeddings": np.eye(2), "unembeddings": np.eye(2), "biases": [0, 1]}, "'biases'"),
        ({"embeddings": np.array([{}]), "unembeddings": np.eye(2)}, "never unpickled"),
        ({"embeddings": np.ones((5, 2)), "unembeddings": np.ones((2, 3))}, "transposed"),
        ({"embeddings": [[np.nan]], "unembeddings": [[1]]}, "NaN"),
        (b"not a zip", "damaged"),
        (None, "cannot read"),
    ],
)
def test_a_bad_file_is_named(tmp_path, pair, arrays, message):
    if isinstance(arrays, dict):
        np.savez(tmp_path / "bad.npz", **arrays)
    elif arrays:
        (tmp_path / "bad.npz").write_bytes(arrays)
    with pytest.raises(ValueError, match=message) as caught:
        sg.compare(pair[0], tmp_path / "bad.npz")
    assert "bad.npz" in str(caught.value)


def test_arguments_that_do_not_fit(pair):
    a, b = pair
    with pytest.raises(ValueError, match="120 inputs and B has 50"):
        sg.compare(a, b.on(slice(50)))
    with pytest.raises(ValueError, match="no text can be used"):
        sg.compare(a, b, texts=["a"])
    with pytest.raises(ValueError, match="give the texts that it was made from"):
        sg.compare(a, "gpt2")
    with pytest.raises(ValueError, match="120 inputs, but there are 1 texts"):
        sg.compare(a, "gpt2", texts=["a"])
    with pytest.raises(ValueError, match=r"texts\[1\] is empty"):
        sg.compare("gpt2", "gpt2", texts=["a", ""])
    with pytest.raises(TypeError, match="Path"):
        sg.compare("gpt2", "gpt2", texts="prompts.txt")
    with pytest.raises(TypeError, match="B must be a SoftmaxModel"):
        sg.compare(a, b.embeddings)


def test_names_and_labels_stay_text(tmp_path, pair):
    hostile = '<script>alert("x")</script>\x1b[2J'
    path = tmp_path / "<b onload=x>&\x1b.npz"
    tables = {"embeddings": pair[0].embeddings, "unembeddings": pair[0].unembeddings}
    np.savez(path, **tables, labels=[hostile, *"bcdefg"])
    report, tags = sg.compare(path, sg.SoftmaxModel(**tables, labels="abcdefg")), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(report.to_html())
    assert not {"script", "b", "img"} & {tag for tag, _ in tags}
    assert [found["href"] for _, found in tags if {"href", "src"} & set(found)] == ["data:,"]
    assert "&lt;script&gt;" in report.to_html() and "\x1b" not in str(report)
    assert report.to_dict()["models"]["a"]["name"] == str(path)


def test_different_tokenizers_of_one_size_keep_what_still_applies(tmp_path):
    save(tmp_path / "a", hf.GPT2LMHeadModel)
    save(tmp_path / "b", hf.GPT2LMHeadModel, words=[WORDS[0], *WORDS[:0:-1]])
    found = values(report := sg.compare(tmp_path / "a", tmp_path / "b", texts=TEXTS))
    assert {"mean_cca", "cka", "fisher_rao_agreement", "effective_complexity_b"} <= set(found)
    for key in ("kl", "logit_distance", "equivalent", *BOUNDS):
        assert "different tokenizers" in report.left_out[key]


def test_heads_of_different_sizes_in_one_family_are_trimmed(tmp_path):
    laws = [
        run_alone(*save(tmp_path / str(size), hf.GPT2LMHeadModel, vocab_size=size), TEXTS)
        for size in (12, 16)
    ]
    report = sg.compare(tmp_path / "12", tmp_path / "16", texts=TEXTS)
    kept = special.softmax(laws[1][:, :12], axis=1)
    expected = special.rel_entr(np.exp(laws[0]), kept).sum(axis=1).mean()
    assert values(report)["kl"] == pytest.approx(expected, rel=1e-4)
    dropped = np.exp(laws[1][:, 12:]).sum(axis=1).max()
    assert report.models["b"]["dropped_mass"] == pytest.approx(dropped, rel=1e-4)
    assert "B's head is wider" in report.notes[0]


@pytest.mark.parametrize("size", [12, 16])
def test_capped_logits_keep_what_needs_only_log_probabilities(tmp_path, size):
    options = DECODER | {"head_dim": 8, "final_logit_softcapping": 1.0, "vocab_size": size}
    p = run_alone(*save(tmp_path / "a", hf.Gemma2ForCausalLM, **options), TEXTS)
    q = run_alone(*save(tmp_path / "b", hf.GPT2LMHeadModel), TEXTS)
    dropped, p = np.exp(p[:, 12:]).sum(axis=1).max(), special.log_softmax(p[:, :12], axis=1)
    found = values(report := sg.compare(tmp_path / "a", tmp_path / "b", texts=TEXTS))
    assert found["kl"] == pytest.approx((np.exp(p) * (p - q)).sum(axis=1).mean(), rel=1e-4)
    assert found["logit_distance"] == pytest.approx((12 * (p - q).var(1).mean()) ** 0.5, rel=1e-4)
    assert report.models["a"]["dropped_mass"] == pytest.approx(dropped, rel=1e-4)
    assert {"fisher_rao_agreement", "effective_complexity_b"} <= set(found)
    for key in ("effective_complexity_a", "equivalent", "mean_cca", "certified_mean"):
        assert "soft-capped" in report.left_out[key]


def test_a_truncation_is_stated_and_arrays_can_meet_a_network(tmp_path):
    save(tmp_path, hf.GPT2LMHeadModel)
    own = sg.load_model(tmp_path, [*TEXTS, "d e f g h i j k"])
    arrays = sg.SoftmaxModel(own.embeddings, own.unembeddings)
    with pytest.warns(sg.TruncationWarning):
        report = sg.compare(arrays, tmp_path, texts=[*TEXTS, " ".join(WORDS[1:])])
    assert values(report)["equivalent"]
    assert "the end of each is kept" in report.notes[-1]


def test_repeated_inputs_do_not_pass_for_evidence(rng):
    a, b = (
        sg.SoftmaxModel(rng.normal(size=(20, 50))[np.arange(130) % 20], rng.normal(size=(60, 50)))
        for _ in "ab"
    )
    with pytest.warns(sg.TooFewSamplesWarning, match="only 20 rows"):
        report = sg.compare(a, b)
    assert values(report)["kl"] == pytest.approx(sg.kl_divergence(a, b))
    assert report.measures["mean_cca"]["null"] == pytest.approx(1)
    assert report.measures["mean_cca"]["held_out"] < 0.7
    assert "Only 20 of the 130 inputs are distinct" in report.notes[0]


@pytest.mark.filterwarnings("ignore::softmax_geometry.SoftmaxGeometryWarning")
def test_a_copy_in_half_precision_violates_no_bound(rng):
    turn = np.linalg.qr(rng.normal(size=(32, 32)))[0]
    f, g = (
        rng.normal(size=(500, 32)) * ([1] * 24 + [2e-3] * 8) @ turn + 1,
        rng.normal(size=(60, 32)),
    )
    report = sg.compare(sg.SoftmaxModel(f, g), sg.SoftmaxModel(f.astype("f2"), g.astype("f2")))
    for key in ("certified_mean", "cca_from_distance"):
        assert 0.7 < report.bounds[key].value <= report.bounds[key].measured
    assert any("stored less precisely" in note for note in report.notes)
    assert "rtol" not in str(report)


@pytest.mark.parametrize("unit", [1, 1e150, 1e-150])
def test_a_common_offset_does_not_make_unrelated_models_aligned(rng, unit):
    g = rng.normal(size=(8, 4)) / unit
    a, b = (sg.SoftmaxModel((rng.normal(size=(200, 4)) + 10) * unit, g) for _ in "ab")
    bound = sg.compare(a, b).bounds["alignment"]
    assert bound.trivial == pytest.approx(2 * unit, rel=0.1, abs=0)
    assert not bound.informative


@pytest.mark.filterwarnings("ignore::softmax_geometry.TooFewSamplesWarning")
def test_forced_correlations_are_never_certified_by_rounding(rng):
    for _ in range(6):
        a = sg.SoftmaxModel(rng.normal(size=(12, 20)), rng.normal(size=(30, 20)))
        assert not sg.compare(a, a).bounds["certified_weighted"].informative


@pytest.mark.parametrize(
    "labels", [[f"LABEL_{i}" for i in range(7)], range(7), [b"%d" % i for i in range(7)]]
)
def test_default_names_numbers_and_bytes_are_no_other_labels(pair, labels):
    a, b = (
        sg.SoftmaxModel(x.embeddings, x.unembeddings, labels=names)
        for x, names in zip(pair, ("0123456", labels), strict=True)
    )
    assert not sg.compare(a, b).left_out
    assert a.labels == tuple("0123456")


@pytest.mark.parametrize("error", [ValueError("a bug"), np.linalg.LinAlgError("no convergence")])
@pytest.mark.parametrize(
    "place",
    [
        "representations.whitened",
        "representations.Kernels",
        "representations.rep_of",
        "representations.llv_and_fg",
        "predictions.agreement_test",
    ],
)
def test_an_error_is_not_an_unmet_hypothesis(pair, monkeypatch, place, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(f"softmax_geometry.comparison.{place}", fail)
    with pytest.raises(type(error), match=str(error)):
        sg.compare(*pair)


@pytest.mark.parametrize("size", [1e-100, 1e100])
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::softmax_geometry.PrecisionWarning")
def test_variances_beyond_float64_leave_the_certificate_out(pair, size):
    a = sg.SoftmaxModel(size * pair[0].embeddings, size * pair[0].unembeddings)
    assert "range of float64" in sg.compare(a, a).left_out["certified_mean"]


def test_a_bound_on_the_mean_correlation_meets_the_padded_mean(pair):
    a = pair[0]
    narrow = sg.SoftmaxModel(a.embeddings[:, :1], a.unembeddings[:, :1])
    report = sg.compare(a, narrow)
    assert report.measures["mean_cca"]["value"] == pytest.approx(1)
    for key in ("cca_from_distance", "certified_mean"):
        assert report.bounds[key].measured == pytest.approx(1 / 3)


def test_the_baseline_for_d_rep_is_its_value_for_the_best_constant(pair):
    a = sg.SoftmaxModel(pair[0].embeddings + 10, pair[0].unembeddings)
    constant = sg.SoftmaxModel(np.tile(a.embeddings.mean(axis=0), (120, 1)), a.unembeddings)
    baseline = sg.compare(a, pair[1]).bounds["rep_from_distance"].trivial
    assert baseline == pytest.approx(sg.rep_dissimilarity(a, constant).value)


def test_a_model_that_float64_cannot_factorise_is_left_out_with_the_cause():
    rng = np.random.default_rng(0)
    f, g, bias = rng.normal(size=(40, 3)), rng.normal(size=(7, 3)), rng.normal(size=7)
    with warnings.catch_warnings(action="ignore"):
        report = sg.compare(sg.SoftmaxModel(f, g, bias), sg.SoftmaxModel(1e-170 * f, g, bias))
    assert "float64" in report.left_out["effective_complexity_b"]
