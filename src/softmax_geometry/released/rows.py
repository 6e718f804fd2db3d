"""The rows of a model: what the network is fed for each, and where its prediction is read."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from . import sequences
from .images import image_names
from .sequences import MASK, Encoded, Frame, Tokens

NAME_LENGTH = 500  # a row for each token would otherwise store a long text many times over
_PREDICTS = {
    "causal": "the token after the text",
    "masked": "the token at the mask",
    "encoder-decoder": "a token of its decoder",
    "classifier": "a class",
    "image": "a class",
}


class Row(NamedTuple):
    """One input."""

    name: str
    feed: Any
    """Tokens, or an image's file."""
    position: int
    """Where the head's input is read, if it has one for each token."""
    place: Hashable
    """The same for two networks' rows if they stand for the same input."""


@dataclass(frozen=True)
class Rows:
    """The inputs of one network. It does not hold the network."""

    kind: str
    each: list[Row]
    frame: Frame = field(default_factory=Frame)
    decoder: Tokens = ()
    added: tuple[str, str] = ("", "")
    """The frame, spelled out."""
    reader: Hashable = None
    """The same for two tokenizers with one vocabulary, or two like image processors."""
    notes: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    """If the rows are positions, the texts that they lie in, with any template."""

    def __len__(self) -> int:
        return len(self.each)

    @property
    def names(self) -> list[str]:
        """The text, the beginning of a text, or the file of each row."""
        return [row.name for row in self.each]


def prepare(
    network: Any,
    inputs: Sequence[str] | Sequence[Path],
    *,
    all_positions: bool = False,
    chat: bool = False,
    prefix: str | None = None,
    add_mask: bool = False,
) -> Rows:
    """The rows for some texts or image files. `add_mask` is for texts not written with a mask."""
    names, texts = as_written(
        network, inputs, all_positions=all_positions, chat=chat, prefix=prefix, add_mask=add_mask
    )
    if network.kind == "image":
        files = [Path(file) for file in inputs]
        each = [Row(name, files[i], 0, i) for i, name in enumerate(image_names(inputs))]
        return Rows("image", each, reader=network.tokenizer.to_json_string())

    tokenizer, notes, frame = network.tokenizer, [], Frame()
    if network.kind == "masked" and add_mask and not all_positions:
        notes.append("A masked language model has the last word but one of each context masked.")
    if not chat:  # a template has its own
        frame = sequences.frame_of(tokenizer, texts, network.name, causal=network.causal)
    encoded = sequences.encode(network, texts, frame, whole=all_positions)
    decoder = sequences.decoder_tokens(network, prefix) if network.kind == "encoder-decoder" else ()

    each = []
    for i, (name, text, windows) in enumerate(zip(names, texts, encoded, strict=True)):
        for item in windows:
            if all_positions:
                each += _at_every_token(network, i, text, item)
            else:
                position = len(decoder) - 1 if decoder else _position(network, i, item.tokens)
                each.append(Row(name, item.tokens, position, i))
    if not each:
        raise ValueError("the texts hold nothing but special tokens, so they have no positions")
    added = sequences.spelled(tokenizer, frame.before), sequences.spelled(tokenizer, frame.after)
    reader = hash(frozenset(tokenizer.get_vocab().items()))
    written = tuple(texts) if all_positions else ()
    return Rows(network.kind, each, frame, decoder, added, reader, tuple(notes), written)


def as_written(
    network: Any,
    inputs: Sequence[str] | Sequence[Path],
    *,
    all_positions: bool,
    chat: bool,
    prefix: str | None,
    add_mask: bool,
) -> tuple[list[str], list[str]]:
    """The texts as they are shown, and as they are tokenised. This much needs no weights."""
    _require_fit(network, inputs, all_positions=all_positions, chat=chat, prefix=prefix)
    names = texts = [str(text) for text in inputs]
    if network.kind == "masked":
        if add_mask and not all_positions:
            names = [sequences.mask_a_word(text) for text in names]
        texts = sequences.with_own_mask(network, names)
        if not all_positions:
            _require_one_mask(network, texts)
    return names, sequences.in_chat_template(network, texts) if chat else texts


def require_same_texts(a: Sequence[str], b: Sequence[str]) -> None:
    """Raise unless a position means the same in two networks' texts."""
    for row, (first, second) in enumerate(zip(a, b, strict=False)):
        if first != second:
            raise ValueError(
                f"A reads texts[{row}] as {first[:60]!r} and B as {second[:60]!r}: their texts or "
                "chat templates differ, so their positions do not line up. Compare them without "
                "all_positions, or without chat"
            )


def line_up(a: Rows, b: Rows) -> tuple[list[int], list[int], list[str]]:
    """The rows of each that stand for the same inputs, and notes on how the two read them."""
    require_same_texts(a.written, b.written)
    notes = list(dict.fromkeys(a.notes + b.notes))
    keep_a, keep_b = list(range(len(a))), list(range(len(b)))
    places_a, places_b = ([row.place for row in rows.each] for rows in (a, b))
    if places_a != places_b:
        # Several tokens may spell one character, and then the last of them stands for it.
        last_a, last_b = ({p: i for i, p in enumerate(places)} for places in (places_a, places_b))
        if not (shared := [place for place in last_a if place in last_b]):
            raise ValueError(
                "the two models' rows have no input in common: their tokenizers or chat templates "
                "differ, so compare them without all_positions"
            )
        keep_a, keep_b = ([last[place] for place in shared] for last in (last_a, last_b))
        notes.append(
            f"A has {len(a):,} rows and B has {len(b):,}. They are compared at the "
            f"{len(shared):,} places in the texts where both make a prediction."
        )
    if _PREDICTS[a.kind] != _PREDICTS[b.kind]:
        notes.append(f"A predicts {_PREDICTS[a.kind]}, but B predicts {_PREDICTS[b.kind]}.")
    elif a.kind == "image":
        if a.reader != b.reader:
            notes.append("The two image processors differ, and each model uses its own.")
    else:
        notes += _on_tokens(a, b, keep_a, keep_b)
    return keep_a, keep_b, notes


def _on_tokens(a: Rows, b: Rows, keep_a: list[int], keep_b: list[int]) -> list[str]:
    """Notes for two networks that are given the same texts, but read other tokens."""
    alike, notes = a.reader == b.reader, []
    counts_a, counts_b = ((len(r.frame.before), len(r.frame.after)) for r in (a, b))
    if counts_a != counts_b or (alike and a.added != b.added):
        first, second = (" ".join([r.added[0], "text", r.added[1]]).strip() for r in (a, b))
        notes.append(
            f'The tokenizers add different special tokens: A reads "{first}" and B reads '
            f'"{second}". That alone can change the predictions.'
        )
    elif alike:
        pairs = zip(keep_a, keep_b, strict=True)
        if count := sum(a.each[i].feed != b.each[j].feed for i, j in pairs):
            notes.append(
                f"The models share a vocabulary, but read different tokens for {count:,} of the "
                "inputs: their tokenizers, chat templates or context windows differ."
            )
    if alike and a.decoder != b.decoder:
        notes.append("The two decoders start from different tokens.")
    return notes


def _require_fit(
    network: Any, inputs: Sequence[Any], *, all_positions: bool, chat: bool, prefix: str | None
) -> None:
    name, kind = network.name, network.kind
    if kind == "image" and not isinstance(inputs[0], Path):
        raise ValueError(f"{name} classifies images: give a folder of images in place of the texts")
    if kind != "image" and isinstance(inputs[0], Path):
        raise ValueError(f"{name} reads texts, but was given a folder of images")
    if all_positions and kind not in ("causal", "masked"):
        raise ValueError(
            f"all_positions needs a causal or masked language model, but {name} makes one "
            "prediction for a whole input"
        )
    if chat and kind == "image":
        raise ValueError(f"{name} classifies images, so chat cannot be used with it")
    if prefix is not None and not isinstance(prefix, str):
        raise TypeError(f"prefix must be one string, but is a {type(prefix).__name__}")
    if prefix is not None and kind != "encoder-decoder":
        raise ValueError(f"prefix begins the output of an encoder-decoder, and {name} is not one")


def _require_one_mask(network: Any, texts: list[str]) -> None:
    for row, text in enumerate(texts):
        if (written := text.count(network.tokenizer.mask_token)) != 1:
            raise ValueError(
                f"texts[{row}] has {written or 'no'} masks, but {network.name} is a masked "
                f"language model: write {MASK} once in each text, or use all_positions to mask "
                "each token in turn"
            )


def _position(network: Any, row: int, tokens: Tokens) -> int:
    """Where the one prediction for a text is made."""
    if network.kind != "masked":  # a decoder classifier passes over padding
        padding = None if network.causal else getattr(network.module.config, "pad_token_id", None)
        return next((i for i in reversed(range(len(tokens))) if tokens[i] != padding), 0)
    if (mask := network.tokenizer.mask_token_id) not in tokens:
        raise ValueError(f"texts[{row}] has lost its mask, which lies beyond the context window")
    return tokens.index(mask)


def _at_every_token(network: Any, row: int, text: str, item: Encoded) -> list[Row]:
    """A row after each of a text's tokens or, for a masked model, with each masked in turn."""
    found, start, tokens = [], item.begins, item.tokens
    stop = max(item.ends.values())
    for position, end in item.ends.items():
        name, feed = _ending(text, item.begins, end), tokens
        if network.kind == "masked":
            feed = (*tokens[:position], network.tokenizer.mask_token_id, *tokens[position + 1 :])
            start = end - len(text[start:end].lstrip())
            name = (
                _ending(text, item.begins, start) + MASK + text[end : min(stop, end + NAME_LENGTH)]
            )
        found.append(Row(name, feed, position, (row, end)))
        start = end
    return found


def _ending(text: str, start: int, end: int) -> str:
    return text[start:end] if end - start <= NAME_LENGTH else "…" + text[end - NAME_LENGTH : end]
