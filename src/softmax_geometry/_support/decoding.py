"""From the bytes of a file to its text."""

import codecs
import math
import re

_WIDE = ["utf_32", "utf_16", "utf_16_le", "utf_16_be"]
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# Other alphabets, read as Windows-1252, give runs of accents, or a sign inside a word.
_UNLIKE_WESTERN = re.compile(rb"[\x80-\xff]{4}|[a-z][\xa1-\xbf][a-z]")


def decode(data: bytes, name: str, encoding: str | None) -> str:
    """The text of the file `name`, in the given encoding or in the one that is recognised."""
    if encoding is None:
        text = _recognise(data)
        problem = "UTF-8, UTF-16 or Windows-1252"
    else:
        text = _decoded(data, encoding)
        problem = encoding
    if text is None or "\0" in text:
        raise ValueError(
            f"{name} is not text in {problem}, or has a zero byte: save it as UTF-8, or name its "
            'encoding, as in encoding="cp1251" or --encoding cp1251'
        )
    # Files that were joined end to end have a mark at the start of each.
    return re.sub(r"(?<![^\r\n])\ufeff+", "", text)


def _decoded(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeError:
        return None
    except LookupError as error:
        raise ValueError(f"there is no encoding named {encoding!r}") from error


def _recognise(data: bytes) -> str | None:
    """What is valid UTF-8 is UTF-8, line by line, as a file may have been joined from two."""
    lines = data.splitlines(keepends=True)
    doubtful = b"".join(line for line in lines if _decoded(line, "utf-8") is None)
    if data.startswith(_MARKS):
        return _best_reading(data, _WIDE, mess=math.inf)
    if _is_wide(data, is_utf8=not doubtful):
        return _best_reading(data, _WIDE, mess=1.0)
    # The library takes a short line such as “hi” for a mess, so it may refuse only with cause.
    mess = 0.2 if _UNLIKE_WESTERN.search(doubtful) else math.inf
    if doubtful and _best_reading(doubtful, ["cp1252"], mess=mess) is None:
        return None
    return "".join(_decoded(line, "utf-8") or line.decode("cp1252") for line in lines)


def _is_wide(data: bytes, *, is_utf8: bool) -> bool:
    """Whether the control bytes are halves of wider characters, and not a few strays."""
    if not re.search(rb"[\x00-\x06]", data):
        return False
    others = data.translate(None, bytes(range(32)))
    return len(others) <= 0.7 * len(data) or (b"\0" in data and not is_utf8)


def _best_reading(data: bytes, encodings: list[str], *, mess: float) -> str | None:
    """The text in the likeliest of some encodings, or None if each gives too much of a mess."""
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=encodings, threshold=mess, enable_fallback=False)
    # In the wrong byte order a text has no spaces or line ends. Ties go to the library's choice.
    return max(map(str, matches), key=lambda text: sum(map(text.count, " \r\n")), default=None)
