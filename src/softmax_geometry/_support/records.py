"""The texts in one field of a JSON file, or in one column of a table."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

Columns: TypeAlias = dict[str, list[Any]]

_USUAL = re.compile(
    r"(\w+[ ._])?(text|prompt|sentence|input|question|context|content|instruction)s?", re.IGNORECASE
)
_NAME = re.compile(r"|[^\W\d][\w.:/()-]*( [\w()]+){0,2}")  # pandas leaves its index unnamed
_SPACE = re.compile(r"\s*")
_HOW = "name one with field= or --field"


def from_json(text: str, field: str | None) -> list[str]:
    """The texts of JSON, or of JSON Lines. A nested field has a dotted name, as `data.prompt`."""
    values = list(_json_values(text))
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    if all(isinstance(value, str) for value in values):
        return _choose({"": values}, field)
    if len(values) > 1 or not isinstance(values[0], dict):
        return _choose(_columns(values), field)
    # One object is a single record, or holds lists: of texts, or of records.
    columns: Columns = {}
    for name, value in _flattened(values[0]):
        if not isinstance(value, list):
            columns[name] = [value]
        elif value and all(isinstance(item, dict) for item in value):
            columns |= _columns([{name: item} for item in value])
        else:
            columns[name] = value
    return _choose(columns, field)


def _json_values(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while (position := _after_space(text, position)) < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}); "
                "if each line is an input, end its name in .txt"
            ) from error
        yield value


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _columns(records: list[Any]) -> Columns:
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise ValueError(
                f"its records must be all strings or all objects, but record {number} is "
                f"{record!r:.40}"
            )
    flat = [dict(_flattened(record)) for record in records]
    names = dict.fromkeys(name for record in flat for name in record)
    return {name: [record.get(name) for record in flat] for name in names}


def from_table(text: str, field: str | None, delimiters: str) -> list[str] | None:
    """The texts of a table, or None for plain lines. Without a header, columns count from 1."""
    first_line = text.lstrip("\r\n").splitlines()[0]
    headers = {mark: next(csv.reader([first_line], delimiter=mark)) for mark in delimiters}
    named = [mark for mark, cells in headers.items() if len(cells) > 1 and _are_names(cells, field)]
    delimiter = named[0] if named else delimiters[0]
    try:
        rows = _rows(text, delimiter)
    except csv.Error as error:
        if field is None and not _are_names(headers[delimiter], None):
            return None
        raise ValueError(f"it is not a valid table ({error})") from error

    has_header = _has_header(rows, field)
    width = len(rows[0])
    for number, row in enumerate(rows, start=1):
        if len(row) == width:
            continue
        if field is None and not has_header:
            return None
        raise ValueError(
            f"row {number} has {len(row)} cells and the first has {width}: quote the texts that "
            f"hold {delimiter!r}; if each line is an input, end the file's name in .txt"
        )
    names = [name.strip() for name in rows[0]] if has_header else range(1, width + 1)
    if len(set(names)) < width:
        raise ValueError("two of its columns have the same name")
    body = rows[1:] if has_header else rows
    return _choose({str(name): [row[i] for row in body] for i, name in enumerate(names)}, field)


def _rows(text: str, delimiter: str) -> list[list[str]]:
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))
    except csv.Error:
        if delimiter != "\t":
            raise
        rows = [line.split("\t") for line in re.split(r"[\r\n]", text)]  # often not quoted at all
    return [row for row in rows if any(cell.strip() for cell in row)] or [[""]]


def _are_names(cells: list[str], field: str | None) -> bool:
    names = [cell.strip() for cell in cells]
    return field in names or all(_NAME.fullmatch(name) for name in names)


def _has_header(rows: list[list[str]], field: str | None) -> bool:
    """Whether the first row names the columns. A first text must never be lost as a header."""
    first = [cell.strip() for cell in rows[0]]
    if field is not None and not field.isdecimal():
        return _are_names(first, field)
    if any(_USUAL.fullmatch(name) for name in first) or _tops_numbers(rows):
        return True
    if first == [str(i) for i in range(len(first))]:  # as pandas names its columns by default
        return any(_is_text(cell) for row in rows[1:] for cell in row)
    if field is not None or not _are_names(first, None):
        return False
    if any(" " in name for name in first):
        header = None if len(first) > 1 else False
    elif len(first) == 1:
        header = None if all(" " in row[0] for row in rows[1:]) else False
    else:
        header = True
    if header is None:
        raise ValueError(
            f"its first row, {', '.join(map(repr, first))}, may be a header or an input: give "
            "field= or --field a column's name if it is a header, and otherwise its number from 1"
        )
    return header


def _tops_numbers(rows: list[list[str]]) -> bool:
    """Whether some column is all numbers, except in its first row."""
    for top, *below in zip(*(row for row in rows if len(row) == len(rows[0])), strict=True):
        if below and all(map(str.isdecimal, below)) and not top.isdecimal():
            return True
    return False


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not re.fullmatch(r"[\s\d.,eE+-]*", value)


def _choose(columns: Columns, field: str | None) -> list[str]:
    """The named column, or the only one that can hold the texts."""
    chats = [name for name, values in columns.items() if any(map(_is_conversation, values))]
    if chats and (field in chats or (field is None and not any(map(_USUAL.fullmatch, columns)))):
        raise ValueError(
            f"its field {field or chats[0]!r} holds conversations, but an input is one string. "
            "Save each user's message as a text, for --chat; or save each conversation as "
            "apply_chat_template(..., tokenize=False) writes it, and leave --chat out"
        )
    if field is None:
        field = _only_candidate(columns)
    elif field not in columns:
        endings = [name for name in columns if name.endswith(f".{field}")]
        if len(endings) != 1:
            raise ValueError(f"it has no field {field!r}; its fields are {_listed(columns)}")
        field = endings[0]
    for number, value in enumerate(columns[field], start=1):
        if not isinstance(value, str):
            found = "missing" if value is None else f"a {type(value).__name__}, not a string"
            raise ValueError(f"in record {number}, the field {field!r} is {found}")
    return columns[field]


def _is_conversation(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(m, dict) and "role" in m for m in value)


def _only_candidate(columns: Columns) -> str:
    if len(columns) == 1:
        return next(iter(columns))
    candidates = [name for name, values in columns.items() if any(map(_is_text, values))]
    if len(candidates) == 1 and not any(_holds_lists(values) for values in columns.values()):
        return candidates[0]
    # Identifiers and class names are single words, and do not compete with a field named "text".
    prose = [name for name in candidates if any(" " in str(value) for value in columns[name])]
    if len(prose) == 1 and [name for name in candidates if _USUAL.fullmatch(name)] == prose:
        return prose[0]
    if not candidates:
        raise ValueError(f"none of its fields holds text; they are {_listed(columns)}")
    raise ValueError(f"its texts may be in {_listed(candidates)}: {_HOW}")


def _holds_lists(values: list[Any]) -> bool:
    """Lists of messages or of texts, beside which a lone string is likely to be an identifier."""
    lists = (value for value in values if isinstance(value, list))
    return any(isinstance(item, str | dict) for value in lists for item in value)


def _listed(names: Any) -> str:
    return ", ".join(repr(name) for name in list(names)[:20] if name) or "unnamed"
