"""The softmax-geometry command."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import transformers as hf
from tiny import TEXTS, save

from softmax_geometry import cli


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        np.savez(name, embeddings=rng.normal(size=(40, 2)), unembeddings=rng.normal(size=(5, 2)))


def test_the_table_the_progress_and_both_files(capsys):
    assert cli.main(["compare", "a.npz", "b.npz", "--json", "r.json", "--html", "r.html"]) == 0
    shown, data = capsys.readouterr(), json.loads(Path("r.json").read_text())
    assert f"{data['measures']['kl']['value']:.3g}" in shown.out
    assert "canonical correlations" in shown.err and "[1/" not in shown.out
    assert Path("r.html").read_text("utf-8").endswith("</html>\n")
    assert sorted(os.listdir()) == ["a.npz", "b.npz", "r.html", "r.json"]


def test_a_text_file_gives_one_report_however_it_was_saved(capsys):
    save(Path("model"), hf.GPT2LMHeadModel)
    save(Path("other"), hf.GPTNeoXForCausalLM, intermediate_size=16)
    Path("plain").write_bytes("\n".join(TEXTS).encode())
    Path("windows").write_bytes("\r\n\r\n".join(TEXTS).encode("utf-16"))
    capsys.readouterr()
    for name in ("plain", "windows"):
        options = ["--texts", name, "--json", f"{name}.json", "--quiet"]
        assert cli.main(["compare", "model", "other", *options]) == 0
    assert Path("plain.json").read_text() == Path("windows.json").read_text()
    assert json.loads(Path("plain.json").read_text())["inputs"] == len(TEXTS)
    assert capsys.readouterr().err == ""


def test_without_texts_the_books_are_used(capsys):
    save(Path("model"), hf.GPT2LMHeadModel)
    assert cli.main(["compare", "model", "model", "--contexts", "60"]) == 0
    assert "60 inputs" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.npz absent.npz", "cannot read absent.npz"),
        ("a.npz b.npz --json nowhere/r.json", "folder is missing"),
        ("a.npz b.npz --html .", "is a folder"),
        ("a.npz b.npz --json a.npz", "would overwrite a.npz"),
        ("a.npz b.npz --json r --html r", "would overwrite r"),
        (f"a.npz b.npz --json {'r' * 250}", "name too long"),
        ("a.npz model --json model/config.json", "would overwrite model/config.json"),
        ("model a.npz --html broken/../model/tokenizer.json", "would overwrite"),
        ("model a.npz --json model/adapter_config.json", "would change the model"),
        ("a.npz b.npz --json model/config.json", "would change the model"),
        ("a.npz b.npz --all-positions", "all_positions cannot be used"),
        ("model model --contexts 9 --prefix a", "encoder-decoder"),
        ("a.npz b.npz --seed -1", "must not be negative"),
        ("./absent ./absent --contexts 9", "is not a folder"),
        ("model model --texts absent.txt", "cannot read the texts"),
        ("model model --contexts 0", "contexts must be between 1"),
        ("model model --contexts 9 --device nonsense", "device 'nonsense' is not available"),
        ("broken model --contexts 9", "cannot load broken"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(capsys, arguments, message):
    if "model" in arguments:
        for name in ("model", "broken"):
            save(Path(name), hf.GPT2LMHeadModel)
        Path("broken/model.safetensors").write_bytes(b"cut short")
    before, _ = sorted(os.listdir()), capsys.readouterr()
    assert cli.main(["compare", *arguments.split(), "--quiet"]) == 1
    shown = capsys.readouterr()
    assert shown.out == "" and shown.err.count("\n") == 1 and message in shown.err
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("output", ["blob", "cache/snapshot/notes", "link"])
@pytest.mark.parametrize("model", ["cache/snapshot", "owner/name"])
def test_a_models_file_is_safe_under_any_of_its_names(capsys, monkeypatch, model, output):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "cache")
    Path("cache/snapshot").mkdir(parents=True)
    Path("blob").write_text("kept")
    Path("cache/snapshot/notes").symlink_to("../../blob")
    Path("link").symlink_to("cache/snapshot/notes")
    assert cli.main(["compare", model, "a.npz", "--json", output]) == 1
    assert "would overwrite" in capsys.readouterr().err


def test_a_wrong_option_is_one_line_too(capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["compare", "a.npz"])
    assert capsys.readouterr().err.count("\n") == 1


def test_a_full_disk_keeps_the_old_file_and_shows_the_result(capsys, monkeypatch):
    Path("r.json").write_text("old")

    def half(path, text, **_):
        path.write_bytes(text[:100].encode())
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", half)
    assert cli.main(["compare", "a.npz", "b.npz", "--json", "r.json", "--quiet"]) == 1
    shown = capsys.readouterr()
    assert "KL from A to B" in shown.out and "No space left" in shown.err
    assert Path("r.json").read_text() == "old"
    assert sorted(os.listdir()) == ["a.npz", "b.npz", "r.json"]


def test_the_book_is_copied_once_and_never_over_anything(capsys):
    assert cli.main(["book", "my/copy", "--no-build"]) == 0
    assert sorted(os.listdir("my/copy")) == ["_config.yml", "_toc.yml", "book"]
    Path("my/copy/book/index.ipynb").write_text("my notes")
    for taken in ("my/copy", "a.npz"):
        assert cli.main(["book", taken, "--no-build"]) == 1
        assert "nothing was overwritten" in capsys.readouterr().err
    assert Path("my/copy/book/index.ipynb").read_text() == "my notes"
