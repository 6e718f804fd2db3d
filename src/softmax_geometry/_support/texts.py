"""The one way in for texts: lists of strings, and files however they were saved."""

import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

from . import records
from .decoding import decode

_JSON = (".json", ".jsonl", ".ndjson", ".jsonlines")
_DELIMITERS = {".csv": ",;\t", ".tsv": "\t", ".tab": "\t", ".psv": "|"}


def as_texts(texts: Iterable[str]) -> list[str]:
    """Validate a list of texts."""
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise TypeError(f"texts must be a list of strings, but is one {type(texts).__name__}")
    found = list(texts)
    if not found:
        raise ValueError("texts is empty: give at least one string")
    for position, text in enumerate(found):
        if not isinstance(text, str):
            raise TypeError(f"texts[{position}] must be a string, but is a {type(text).__name__}")
        if not text:
            raise ValueError(f"texts[{position}] is empty, so it has no last token")
        if re.search(r"[\ud800-\udfff]", text):
            raise ValueError(f"texts[{position}] has half of a surrogate pair, which is not text")
    return found


def read_texts(
    path: str | os.PathLike[str], *, field: str | None = None, encoding: str | None = None
) -> list[str]:
    """The texts in a file, without the blank ones.

    A ``.json``, ``.jsonl``, ``.csv`` or ``.tsv`` file is parsed. Any other has one text on each
    line, with any line ends. Spaces within a text and at its ends are kept, since they change a
    prediction.

    Parameters
    ----------
    path
        The file.
    field
        The field or column that holds the texts, if several might. A nested field has a dotted
        name. The columns of a table without a header are ``"1"``, ``"2"`` and so on.
    encoding
        A codec such as ``"cp1251"``. UTF-8 and UTF-16, with or without a byte order mark, and
        Windows-1252 need none. Name any other: most are refused otherwise, but one for a Latin
        alphabet, such as the Turkish, can pass for Windows-1252.
    """
    if not isinstance(field, str | None):
        raise TypeError(f"field must be a string, but is {field!r}")
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read the texts in {path}: {error.strerror}") from error
    text = decode(data, os.fspath(path), encoding)
    try:
        entries = _entries(text, Path(path).suffix.lower(), field) if text.strip() else []
    except ValueError as error:
        raise ValueError(f"cannot read the texts in {path}: {error}") from error
    if not (found := [entry for entry in entries if entry.strip()]):
        raise ValueError(f"{path} has no text: it needs one input on each line, or in each record")
    is_parsed = field is not None or Path(path).suffix.lower() in _JSON
    if not is_parsed and all(re.fullmatch(r'\s*\{\s*".*":.*\}\s*', entry) for entry in found):
        warnings.warn(
            f"{path} looks like JSON Lines, but each line is taken as a text, braces included: to "
            "have it parsed, end its name in .jsonl, or name a field",
            stacklevel=2,
        )
    return found


def _entries(text: str, suffix: str, field: str | None) -> list[str]:
    if field is not None and suffix not in (*_JSON, *_DELIMITERS):  # as for a pipe
        suffix = ".json" if text.lstrip().startswith(("{", "[")) else ".csv"
    if suffix in _JSON:
        return records.from_json(text, field)
    cells = records.from_table(text, field, _DELIMITERS[suffix]) if suffix in _DELIMITERS else None
    return re.split(r"[\r\n]", text) if cells is None else cells
