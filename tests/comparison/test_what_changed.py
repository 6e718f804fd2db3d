"""The report says how far the predictions moved, and where."""

import json
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from scipy import special

import softmax_geometry as sg
from softmax_geometry.bounds import Bound
from softmax_geometry.comparison import changes, plan, representations, scan, sources


def laws(f, g, bias=0):
    return special.softmax(f @ g.T + bias, axis=1)


def kl(p, q):
    return special.rel_entr(p, q).sum(axis=1)


@pytest.fixture
def tables(rng):
    f, g = rng.normal(size=(200, 4)), rng.normal(size=(9, 4))
    return f, g, f + rng.normal(size=f.shape) / 3, g + rng.normal(size=g.shape) / 5


def compared(f, g, other_f, other_g):
    return sg.compare(sg.SoftmaxModel(f, g), sg.SoftmaxModel(other_f, other_g))


@pytest.mark.parametrize("small_blocks", [False, True])
def test_the_new_lines_are_those_of_the_whole_tables(tables, monkeypatch, small_blocks):
    if small_blocks:
        monkeypatch.setattr(scan, "BLOCK_ENTRIES", 70)
        monkeypatch.setattr(scan, "ROW_CACHE", 40)
    f, g, other_f, other_g = tables
    p, q = laws(f, g), laws(other_f, other_g)
    each, changed, sure = kl(p, q), p.argmax(1) != q.argmax(1), p.max(1) > 0.5
    found = (report := compared(*tables)).measures
    assert found["top1_agreement"] == pytest.approx(
        {
            "value": 1 - changed.mean(),
            "changed": changed.sum(),
            "confident": sure.sum(),
            "confident_changed": (sure & changed).sum(),
            "tied": 0,
        }
    )
    assert [found["kl"]["median"], found["kl"]["quantiles"]["0.99"], found["kl"]["max"]] == (
        pytest.approx(np.quantile(each, [0.5, 0.99, 1]))
    )
    head, body = kl(p, laws(f, other_g)).mean(), kl(p, laws(other_f, g)).mean()
    assert found["head_and_body"] == pytest.approx(
        {"value": each.mean(), "head": head, "body": body, "inputs": 200}
    )
    worst = report.to_dict()["worst_inputs"]
    assert [entry["row"] for entry in worst] == np.argsort(-each)[:10].tolist()
    for entry in worst:
        for key, own, other in (("top_a", p, q), ("top_b", q, p)):
            row, top = entry["row"], np.argsort(-own[entry["row"]])[:3]
            assert [label["index"] for label in entry[key]] == top.tolist()
            assert [label["probability"] for label in entry[key]] == pytest.approx(own[row, top])
            assert [label["in_other"] for label in entry[key]] == pytest.approx(other[row, top])
    opening = f"B changes A's top prediction on {changed.sum()} of 200 inputs"
    assert changed.sum() > 20 and str(report).splitlines()[4].startswith(opening)
    assert report.to_html().index("top prediction on") < report.to_html().index("<table")


@pytest.mark.parametrize("step", [1e-4, 1e-7])
def test_a_tiny_kl_keeps_its_digits_under_large_logits(rng, step):
    f, g, nudge = (rng.normal(size=shape) for shape in ((60, 5), (3000, 5), (60, 5)))
    g += 40
    p, gap = laws(f, g), step * nudge @ (g - 40).T
    gap -= (p * gap).sum(axis=1, keepdims=True)
    series = (p * (gap**2 / 2 + gap**3 / 6)).sum(axis=1)
    found = compared(f, g, f + step * nudge, g).measures
    measured = [found["kl"][key] for key in ("value", "median", "max")]
    expected = [series.mean(), np.median(series), series.max()]
    np.testing.assert_allclose(measured, expected, rtol=1e-5)
    np.testing.assert_allclose(found["head_and_body"]["body"], series.mean(), rtol=1e-5)
    assert found["head_and_body"]["head"] < 1e-25


def test_rounding_breaks_no_tie_and_a_uniform_model_does_not_agree_with_all(rng):
    f, turn = np.c_[rng.normal(size=100), np.zeros(100)], np.linalg.qr(rng.normal(size=(2, 2)))[0]
    g = np.array([[1.0, 3], [1, -7], [-1, 5], [-1, 0.1]])
    found = compared(f, g, f @ turn, g @ turn).measures["top1_agreement"]
    assert (found["value"], found["tied"], found["confident"]) == (1, 100, 0)
    assert compared(f, g, f, 0 * g).measures["top1_agreement"]["changed"] == (f[:, 0] < 0).sum()


def test_an_infinite_kl_is_ranked_by_the_mass_that_was_masked(tables):
    f, g = tables[:2]
    report = sg.compare(sg.SoftmaxModel(f, g), sg.SoftmaxModel(f, g, [0] * 8 + [-np.inf]))
    data, p = json.loads(json.dumps(report.to_dict(), allow_nan=False)), laws(f, g)
    found = data["measures"]
    assert {found["kl"]["median"], *found["kl"]["quantiles"].values()} == {"inf"}
    assert found["top1_agreement"]["changed"] == (p.argmax(axis=1) == 8).sum()
    assert (found["head_and_body"]["head"], found["head_and_body"]["body"]) == ("inf", 0)
    assert [entry["row"] for entry in data["worst_inputs"]] == np.argsort(-p[:, 8])[:10].tolist()
    assert "KL is infinite" in str(report) and "KL is infinite" in report.to_html()


def test_a_bias_belongs_to_the_head(tables, rng):
    f, g, other_f, _ = tables
    bias = rng.normal(size=9)
    a = sg.SoftmaxModel(f, g, bias)
    found = sg.compare(a, sg.SoftmaxModel(other_f, g)).measures["head_and_body"]
    assert found["head"] == pytest.approx(kl(laws(f, g, bias), laws(f, g)).mean())
    assert found["body"] == pytest.approx(kl(laws(f, g, bias), laws(other_f, g, bias)).mean())
    wider = sg.SoftmaxModel(np.c_[f, rng.normal(size=200)], a.unembeddings)
    assert "A has 4 and B 5" in sg.compare(a, wider).left_out["head_and_body"]


def test_a_sample_for_head_and_body_is_stated(tables, monkeypatch):
    monkeypatch.setattr(changes, "NEVER_SAMPLED", 100)
    monkeypatch.setattr(changes, "SAMPLED", 50)
    f, g, _, other_g = tables
    assert compared(f, g, f, other_g).measures["head_and_body"]["inputs"] == 200
    monkeypatch.setattr(scan, "LONG", 0)
    found = (report := compared(f, g, f, other_g)).measures["head_and_body"]
    assert found["inputs"] == 50 and "from 50 inputs" in " ".join(str(report).split())
    assert "on a sample of 50 inputs" in report.to_dict()["summary"][0]
    assert found["head"] == pytest.approx(found["value"], rel=1e-4)
    assert found["value"] != pytest.approx(report.measures["kl"]["value"])


def test_other_coordinates_are_not_blamed_on_the_head(tables):
    f, g, other_f, other_g = tables
    assert "head alone" in str(compared(*tables))
    assert "head alone" not in " ".join(compared(f, g, -other_f, -other_g).to_dict()["summary"])


def test_the_worst_input_keeps_its_row_among_repeats_and_its_text_stays_text(tables):
    f, g = tables[:2]
    other_f, rows = f.copy(), [0] * 30 + [*range(200), 150]
    other_f[150] *= -3
    text = '<img src=x> $a$ "\x1b[2J\n\u202e\ud800</td>'
    texts = [text if row == 150 else "untouched" for row in rows]
    labels = [f"<b>{y}\x07" for y in range(9)]
    a, b = (
        replace(sources.from_model(sg.SoftmaxModel(x[rows], g, labels=labels), "m"), texts=texts)
        for x in (f, other_f)
    )
    models = {key: {"name": "m", "labels": 9, "width": 4} for key in "ab"}
    blank = sg.Comparison(models, len(rows))
    report = plan.carry_out(a, b, blank, np.random.default_rng(0), lambda _: None)
    first, second = report.worst_inputs[:2]
    assert (first["row"], first["repeats"], first["text"], second["kl"]) == (180, 2, text, 0)
    assert report.measures["top1_agreement"]["changed"] == 2
    parser, tags, shown = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), shown.append
    parser.feed(report.to_html().encode().decode())
    assert not {"img", "b"} & tags
    for output in (str(report), "".join(shown)):
        assert r'<img src=x> $a$ "\x1b[2J\n\u202e\ud800</td>' in output
        assert output.replace("\n", "").replace("\xa0", "").isprintable()
        assert "untouched" not in output


def test_the_held_out_null_covers_unrelated_models_and_not_related_ones(tables, rng):
    f, g = tables[:2]
    related, unrelated = compared(*tables), compared(f, g, rng.normal(size=f.shape), g)
    for report in (related, unrelated):
        low, high = report.measures["mean_cca"]["held_out_null_range"]
        spread = (4 * 40) ** -0.5  # four correlations on forty rows
        assert -4 * spread < low < -spread / 2 and spread / 2 < high < 4 * spread
    assert "are more alike than chance" in related.to_dict()["summary"][1]
    assert "not clearly more alike" in unrelated.to_dict()["summary"][1]
    assert unrelated.to_dict()["summary"][2].startswith("Nothing is guaranteed")


@pytest.mark.filterwarnings("ignore::softmax_geometry.SoftmaxGeometryWarning")
def test_too_few_inputs_are_not_held_against_a_linear_copy(rng):
    f, g, mix = rng.normal(size=(3, 60, 60))
    report = compared(f[:40], g, f[:40] @ mix, g)
    assert report.measures["mean_cca"]["held_out"] < 0.9
    said = report.to_dict()["summary"][1]
    assert "only 40 inputs at width 60" in said and "linear copy has 1" not in said


def test_vacuous_bounds_are_folded_and_a_guarantee_is_rounded_down(tables):
    report = compared(*tables)
    shown, folded = report.to_html().split("<details>")
    assert "Share of variance" in shown and "Logit distance, from KL" not in shown
    assert "Logit distance, from KL" in folded
    assert "Logit distance, from KL" in " ".join(str(report).split()).split("Vacuous here")[1]
    nearly = replace(report, bounds={"certified_share": Bound("lower", 0.99999, 1, 0.02)})
    assert "at least 99.9% of" in nearly.to_dict()["summary"][2]


def test_a_report_of_the_first_release_can_still_be_shown():
    data = json.loads((Path(__file__).parents[1] / "release/0.1.0/report.json").read_text("utf-8"))
    fields = ("side", "value", "measured", "trivial")
    bounds = {key: Bound(*(b[name] for name in fields)) for key, b in data["bounds"].items()}
    kept = {key: data[key] for key in ("models", "inputs", "measures", "left_out", "curves")}
    report = sg.Comparison(**kept, bounds=bounds)
    sentence = f"KL from A to B is {data['measures']['kl']['value']:.3g} nats on average."
    assert sentence in str(report) and sentence in report.to_html()


def scans(monkeypatch, a, b):
    """The pass in float64, and as a long job takes it, with the rows that it did in float64."""
    first, second = (sources.from_model(model, "m") for model in (a, b))
    exact, redone = scan.Scan(first, second), []
    monkeypatch.setattr(scan, "LONG", 0)
    monkeypatch.setattr(scan, "BLOCK_ENTRIES", 10_000)
    watched = replace(first, log_probs=lambda rows: redone.extend(rows) or a.log_probs(rows))
    return exact, scan.Scan(watched, second), redone


@pytest.mark.parametrize(
    ("step", "offset", "unit", "condition", "mostly_float32"),
    [
        (0.1, 0, 1, 1, True),
        (0.1, 30, 1, 1, True),
        (0.1, 0, 1e60, 1, True),
        (0.1, 0, 1, 1e6, False),
        (1e-3, 0, 1, 1, False),
        (1e-5, 30, 1, 1, False),
        (0, 0, 1, 1, False),
    ],
)
def test_float32_is_kept_only_where_it_is_accurate(
    rng, monkeypatch, step, offset, unit, condition, mostly_float32
):
    f, g = rng.normal(size=(300, 20)), rng.normal(size=(400, 20)) / 2
    other_f = f + step * rng.normal(size=f.shape)
    other_f[::10] = f[::10] + 1e-4 * step  # some inputs nearly agree in any case
    turns = [np.linalg.qr(rng.normal(size=(20, 20)))[0] for _ in range(2)]
    mix = turns[0] * np.geomspace(1, condition, 20) @ turns[1] * unit
    head = (g + offset) @ np.linalg.inv(mix).T
    a, b = sg.SoftmaxModel(f @ mix, head), sg.SoftmaxModel(other_f @ mix, head)
    exact, quick, redone = scans(monkeypatch, a, b)
    assert set(range(0, 300, 10)) <= set(redone) and (len(redone) < 100) == mostly_float32
    for name in ("kl", "squared_gap", "absolute_gap", "squared_logits", "negentropy"):
        expected, found = getattr(exact, name), getattr(quick, name)
        np.testing.assert_allclose(found, expected, rtol=scan.ACCURACY, atol=1e-22)
        np.testing.assert_allclose(found.mean(), expected.mean(), rtol=1e-5, atol=1e-22)
    np.testing.assert_allclose(quick.kl.max(), exact.kl.max(), rtol=1e-8, atol=1e-22)
    np.testing.assert_array_equal(quick.changed, exact.changed)


def test_float32_decides_no_close_race(rng, monkeypatch):
    f, g = rng.normal(size=(300, 6)), rng.normal(size=(20, 6))
    g = np.r_[g, g + 1e-7 * rng.normal(size=g.shape)]
    a, b = sg.SoftmaxModel(f, g), sg.SoftmaxModel(1.5 * f, g)
    exact, quick, _ = scans(monkeypatch, a, b)
    np.testing.assert_array_equal(quick.changed, exact.changed)
    np.testing.assert_array_equal(quick.tied, exact.tied)


def test_the_null_of_large_bases_keeps_its_value(tables, monkeypatch):
    exact = compared(*tables)
    monkeypatch.setattr(representations, "LARGE_RANK", 1)
    quick = compared(*tables)
    low, high = exact.measures["mean_cca"]["null_range"]
    first, last = quick.measures["mean_cca"]["null_range"]  # of the first few of those shuffles
    assert low - 1e-6 < first < last < high + 1e-6
    baselines = [report.bounds["certified_mean"].trivial for report in (exact, quick)]
    assert baselines[1] == pytest.approx(baselines[0], abs=0.04)
