"""The bytes that each token writes, whatever the kind of tokenizer."""

import json
import re
from typing import Any

# Byte-level tokenizers spell a printable byte as itself, and the others as U+0100 onwards.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
_BYTE = {chr(b): b for b in _PRINTABLE} | {chr(256 + i): b for i, b in enumerate(_OTHERS)}
_FALLBACK = re.compile(r"<0x([0-9A-F]{2})>")


def token_bytes(tokenizer: Any, count: int) -> tuple[bytes, ...]:
    """What each of the first `count` tokens adds to a text. A special token adds nothing."""
    added = tokenizer.added_tokens_decoder
    silent = {*tokenizer.all_special_ids, *(i for i, token in added.items() if token.special)}
    backend = getattr(tokenizer, "backend_tokenizer", None)
    decoder = json.dumps(json.loads(backend.to_str())["decoder"]) if backend else ""
    spellings = tokenizer.convert_ids_to_tokens(list(range(count)))
    # Decoders drop a space at the start of a text, so the other kinds are decoded after a token.
    lead = tokenizer("a", add_special_tokens=False)["input_ids"]
    before = len(tokenizer.decode(lead))

    def written(index: int, spelling: str | None) -> bytes:
        if index in silent or spelling is None:
            return b""
        if "ByteLevel" in decoder:
            plain = index in added or not set(spelling) <= _BYTE.keys()
            return spelling.encode() if plain else bytes(map(_BYTE.__getitem__, spelling))
        if match := _FALLBACK.fullmatch(spelling):
            return bytes.fromhex(match[1])
        return tokenizer.decode([*lead, index], clean_up_tokenization_spaces=False)[
            before:
        ].encode()

    return tuple(written(index, spelling) for index, spelling in enumerate(spellings))
