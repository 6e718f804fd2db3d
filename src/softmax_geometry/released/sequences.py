"""From texts to the tokens that a network reads: templates, special tokens, masks, the window."""

import re
from dataclasses import dataclass
from typing import Any

from ..core.cautions import TruncationWarning, warn

Tokens = tuple[int, ...]

MASK = "[MASK]"


@dataclass(frozen=True)
class Frame:
    """The special tokens that go around every text."""

    before: Tokens = ()
    after: Tokens = ()
    types: Tokens = ()
    """The token types of `before`, of a text and of `after`, or nothing if they are all 0."""

    def types_for(self, length: int) -> Tokens:
        """The token types of a framed sequence."""
        start, own = len(self.before), length - len(self.before) - len(self.after)
        return self.types[:start] + self.types[start : start + 1] * own + self.types[start + 1 :]


@dataclass(frozen=True)
class Encoded:
    """One text, as the network reads it."""

    tokens: Tokens
    ends: dict[int, int]
    """For the position of each of the text's own tokens, where it ends in the text."""


def in_chat_template(network: Any, texts: list[str]) -> list[str]:
    """Each text as a user's message, followed by the opening of the reply."""
    if not network.tokenizer.chat_template:
        raise ValueError(f"{network.name} has no chat template, so chat cannot be used with it")
    chats = [[{"role": "user", "content": text}] for text in texts]
    options = {"tokenize": False, "add_generation_prompt": network.kind != "classifier"}
    try:
        return list(network.tokenizer.apply_chat_template(chats, **options))
    except Exception as error:  # a template is a small program, which may raise anything
        raise ValueError(f"the chat template of {network.name} fails: {error}") from error


def with_own_mask(network: Any, texts: list[str]) -> list[str]:
    """The texts, with either usual spelling of the mask turned into this tokenizer's."""
    if not (mask := network.tokenizer.mask_token):
        raise ValueError(f"{network.name} is a masked language model with no mask token")
    return [text.replace(MASK, mask).replace("<mask>", mask) for text in texts]


def mask_a_word(text: str) -> str:
    """Mask the last word but one. A mask at the very end would be read as the full stop."""
    return re.sub(r"\S+(?=\s+\S+\s*$)", MASK, text, count=1)


def frame_of(network: Any, texts: list[str]) -> Frame:
    """What the tokenizer adds. A causal model predicts after the text, so it gets no end token."""
    tokenizer = network.tokenizer
    special = set(tokenizer.all_special_ids)
    for text in texts:
        own = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        if not special.issuperset(own):
            break
    whole = tokenizer(text, verbose=False)
    ids = whole["input_ids"]
    starts = [i for i in range(len(ids) - len(own) + 1) if ids[i : i + len(own)] == own]
    if not starts:
        raise ValueError(f"the tokenizer of {network.name} puts special tokens inside a text")
    start, stop = starts[0], starts[0] + len(own)
    if network.causal:
        return Frame(tuple(ids[:start]))
    types = whole.get("token_type_ids", [])
    types = types[: start + 1] + types[stop:] if any(types) else []
    return Frame(tuple(ids[:start]), tuple(ids[stop:]), tuple(types))


def encode(network: Any, texts: list[str], frame: Frame, *, with_ends: bool) -> list[Encoded]:
    """Each text in its frame, which is never doubled, and cut to the window from the left."""
    tokenizer, window = network.tokenizer, _window(network)
    room = max(1, window - len(frame.before) - len(frame.after))
    offsets = {"return_offsets_mapping": True} if with_ends and tokenizer.is_fast else {}
    batch = tokenizer(texts, add_special_tokens=False, verbose=False, **offsets)
    known = getattr(network.module.get_input_embeddings(), "num_embeddings", None)
    opening, closing = (spelled(tokenizer, ids) for ids in (frame.before[:1], frame.after[-1:]))

    found, long = [], []
    for row, (text, own) in enumerate(zip(texts, map(tuple, batch["input_ids"]), strict=True)):
        if not own:
            raise ValueError(f"texts[{row}] is empty once tokenised: {text!r}")
        start, stop = 0, len(own)
        if own[: len(frame.before)] == frame.before and text.lstrip().startswith(opening):
            start = len(frame.before)
        if own[start:][-len(frame.after) :] == frame.after and text.rstrip().endswith(closing):
            stop -= len(frame.after)
        if stop - start > room:
            start = stop - room
            long.append(row)
        tokens = frame.before + own[start:stop] + frame.after
        if known and max(tokens) >= known:
            raise ValueError(
                f"texts[{row}] has token {max(tokens)}, but the model knows only {known}"
            )
        if offsets:
            ends = [end for _, end in batch["offset_mapping"][row][start:stop]]
        else:
            kept = range(start, stop) if with_ends else ()
            ends = [len(tokenizer.decode(own[: i + 1])) for i in kept]
        found.append(Encoded(tokens, dict(enumerate(ends, len(frame.before)))))
    if long:
        warn(
            f"{len(long)} of the texts, first texts[{long[0]}], exceed the context window of "
            f"{window} tokens; the end of each is kept",
            TruncationWarning,
        )
    return found


def decoder_tokens(network: Any, prefix: str | None) -> Tokens:
    """What the decoder has read: the tokens that generation starts with, and then the prefix."""
    module = network.module
    sources = [getattr(module, "generation_config", None), module.config]

    def setting(name: str) -> Any:
        stated = (getattr(source, name, None) for source in sources)
        return next((value for value in stated if value is not None), None)

    start, forced = setting("decoder_start_token_id"), setting("forced_bos_token_id")
    if start is None and (start := setting("bos_token_id")) is None:
        raise ValueError(f"{network.name} has no decoder_start_token_id in its configuration")
    opening = [start] if forced is None else [start, forced]
    given = network.tokenizer(text_target=prefix or "", add_special_tokens=False)["input_ids"]
    for token in opening:
        if given[:1] == [token]:  # the prefix may spell them out
            del given[0]
    if len(opening) + len(given) > (window := _window(network)):
        raise ValueError(f"prefix is longer than the context window of {window} tokens")
    return (*opening, *given)


def spelled(tokenizer: Any, tokens: Tokens) -> str:
    """Tokens as the tokenizer writes them."""
    return " ".join(map(str, tokenizer.convert_ids_to_tokens(list(tokens))))


def _window(network: Any) -> int:
    """The most tokens that the network reads. Families name it differently, or have no limit."""
    config = network.module.config.get_text_config()
    names = ("max_position_embeddings", "max_seq_len", "max_target_positions")
    stated = [getattr(config, name, None) for name in names]
    embeddings = getattr(network.module.base_model, "embeddings", None)
    positions = getattr(embeddings, "position_embeddings", None)
    if (padding := getattr(positions, "padding_idx", None)) is not None:
        stated.append(config.max_position_embeddings - padding - 1)  # RoBERTa counts on from it
    limits = (*stated, network.tokenizer.model_max_length, 10**9)
    return int(min(n for n in limits if isinstance(n, int | float) and n > 0))
