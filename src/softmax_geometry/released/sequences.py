"""From texts to the tokens that a network reads: templates, special tokens, masks, the window."""

import re
from collections.abc import Mapping, Sequence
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
    """One text, or one window of a long text, as the network reads it."""

    tokens: Tokens
    ends: dict[int, int]
    """For the position of each of the text's own tokens, where it ends in the text."""
    begins: int = 0
    """Where in the text this window begins."""


def templated(
    tokenizer: Any, messages: Sequence[Mapping[str, Any]], name: str, *, reply: bool = True
) -> str:
    """A conversation in the chat template. With `reply`, the assistant is about to write."""
    if not tokenizer.chat_template:
        raise ValueError(f"{name} has no chat template, so chat cannot be used with it")
    if not all("role" in message and "content" in message for message in messages):
        raise ValueError("each message of a conversation needs a 'role' and a 'content'")
    begun = messages[-1]["role"] == "assistant"
    ending = {"add_generation_prompt": reply and not begun, "continue_final_message": begun}
    try:
        return tokenizer.apply_chat_template(list(messages), tokenize=False, **ending)
    except Exception as error:  # a template is a small program, which may raise anything
        raise ValueError(f"{name}'s chat template refuses these messages: {error}") from error


def in_chat_template(network: Any, texts: list[str]) -> list[str]:
    """Each text as a user's message, followed by the opening of the reply."""
    chats, reply = ([{"role": "user", "content": t}] for t in texts), network.kind != "classifier"
    return [templated(network.tokenizer, chat, network.name, reply=reply) for chat in chats]


def with_own_mask(network: Any, texts: list[str]) -> list[str]:
    """The texts, with either usual spelling of the mask turned into this tokenizer's."""
    if not (mask := network.tokenizer.mask_token):
        raise ValueError(f"{network.name} is a masked language model with no mask token")
    return [text.replace(MASK, mask).replace("<mask>", mask) for text in texts]


def mask_a_word(text: str) -> str:
    """Mask the last word but one. A mask at the very end would be read as the full stop."""
    return re.sub(r"\S+(?=\s+\S+\s*$)", MASK, text, count=1)


def frame_of(tokenizer: Any, texts: list[str], name: str, *, causal: bool) -> Frame:
    """What the tokenizer adds. A causal model predicts after the text, so it gets no end token."""
    special = set(tokenizer.all_special_ids)
    for text in texts:
        own = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        if not special.issuperset(own):
            break
    whole = tokenizer(text, verbose=False)
    ids = whole["input_ids"]
    starts = [i for i in range(len(ids) - len(own) + 1) if ids[i : i + len(own)] == own]
    if not starts:
        raise ValueError(f"the tokenizer of {name} puts special tokens inside a text")
    start, stop = starts[0], starts[0] + len(own)
    if causal:
        return Frame(tuple(ids[:start]))
    types = whole.get("token_type_ids", [])
    types = types[: start + 1] + types[stop:] if any(types) else []
    return Frame(tuple(ids[:start]), tuple(ids[stop:]), tuple(types))


def inside_frame(tokenizer: Any, text: str, own: Tokens, frame: Frame) -> tuple[int, int]:
    """Where a text's tokens start and stop, without any part of the frame that it spells out."""
    start, stop, before, after = 0, len(own), frame.before, frame.after
    if own[: len(before)] == before and text.lstrip().startswith(spelled(tokenizer, before[:1])):
        start = len(before)
    if own[start:][-len(after) :] == after and text.rstrip().endswith(
        spelled(tokenizer, after[-1:])
    ):
        stop -= len(after)
    return start, stop


def encode(network: Any, texts: list[str], frame: Frame, *, whole: bool) -> list[list[Encoded]]:
    """Each text's windows, in their frame: the last that fits or, with `whole`, all in turn."""
    tokenizer, window = network.tokenizer, window_of(network.module, network.tokenizer)
    room = max(1, window - len(frame.before) - len(frame.after))
    offsets = {"return_offsets_mapping": True} if whole and tokenizer.is_fast else {}
    batch = tokenizer(texts, add_special_tokens=False, verbose=False, **offsets)
    known = getattr(network.module.get_input_embeddings(), "num_embeddings", None)

    found, long = [], []
    for row, (text, own) in enumerate(zip(texts, map(tuple, batch["input_ids"]), strict=True)):
        if not own:
            raise ValueError(f"texts[{row}] is empty once tokenised: {text!r}")
        start, stop = inside_frame(tokenizer, text, own, frame)
        if stop - start > room:
            long.append(row)
        windows, begins = [], 0
        for first in range(start, stop, room) if whole else [max(start, stop - room)]:
            last = min(first + room, stop)
            tokens = frame.before + own[first:last] + frame.after
            if known and max(tokens) >= known:
                raise ValueError(
                    f"texts[{row}] has token {max(tokens)}, but the model knows only {known}"
                )
            if offsets:
                ends = [end for _, end in batch["offset_mapping"][row][first:last]]
            else:
                ends = _decoded_ends(tokenizer, own, first, last) if whole else []
            windows.append(Encoded(tokens, dict(enumerate(ends, len(frame.before))), begins))
            begins = ends[-1] if ends else 0
        found.append(windows)
    if long:
        kept = "each is read in consecutive windows" if whole else "the end of each is kept"
        warn(
            f"{len(long)} of the texts, first texts[{long[0]}], exceed the context window of "
            f"{window} tokens; {kept}",
            TruncationWarning,
        )
    return found


def _decoded_ends(tokenizer: Any, own: Tokens, first: int, last: int) -> list[int]:
    """Where some tokens end in the text, for a tokenizer that gives no offsets."""
    lead = max(0, first - 4)  # a decoder may drop a first space, or need a character's other bytes
    earlier = len(tokenizer.decode(own[:first])) - len(tokenizer.decode(own[lead:first]))
    return [earlier + len(tokenizer.decode(own[lead : i + 1])) for i in range(first, last)]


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
    if len(opening) + len(given) > (window := window_of(network.module, network.tokenizer)):
        raise ValueError(f"prefix is longer than the context window of {window} tokens")
    return (*opening, *given)


def spelled(tokenizer: Any, tokens: Tokens) -> str:
    """Tokens as the tokenizer writes them."""
    return " ".join(map(str, tokenizer.convert_ids_to_tokens(list(tokens))))


def first_position(module: Any) -> int:
    """The number of a text's first token. RoBERTa counts on from its padding token."""
    embeddings = getattr(module.base_model, "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    return 0 if padding is None else padding + 1


def window_of(module: Any, tokenizer: Any) -> int:
    """The most tokens that the network reads. Families name it differently, or have no limit."""
    config = module.config.get_text_config()
    names = ("max_position_embeddings", "max_seq_len", "max_target_positions")
    stated = [getattr(config, name, None) for name in names]
    if first := first_position(module):
        stated.append(config.max_position_embeddings - first)
    limits = (*stated, tokenizer.model_max_length, 10**9)
    return int(min(n for n in limits if isinstance(n, int | float) and n > 0))
