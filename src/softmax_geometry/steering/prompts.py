"""The tokens of a prompt, plain or in a chat template, and of the replies that may follow it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..released import sequences

Conversation = Sequence[Mapping[str, Any]]

_NAME = "this model"


def is_conversation(given: Any) -> bool:
    """Whether this is a list of messages."""
    listed = isinstance(given, Sequence) and len(given) > 0
    return listed and all(isinstance(message, Mapping) for message in given)


class Prompt:
    """A text whose last token is its own, and whose start token is not doubled."""

    def __init__(self, module: Any, tokenizer: Any, given: str | Conversation, chat: bool) -> None:
        if not isinstance(given, str) and not is_conversation(given):
            raise TypeError(
                f"a prompt must be a string or a list of messages, but is a {type(given).__name__}"
            )
        self._module, self._tokenizer = module, tokenizer
        self.chat = chat or not isinstance(given, str)
        if not isinstance(given, str):
            self.text = sequences.templated(tokenizer, given, _NAME)
        elif chat and given:
            self.text = sequences.templated(tokenizer, [{"role": "user", "content": given}], _NAME)
        else:
            self.text = given
        self._own = self._encode(self.text)
        if not self._own:
            raise ValueError("a prompt is empty, so it has no last token to steer at")
        self.tokens = self._start() + self._own
        self.require_room(0)

    def _encode(self, text: str) -> list[int]:
        tokens = self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        known = self._module.get_input_embeddings().weight.shape[0]
        if max(tokens, default=0) >= known:
            raise ValueError(
                f"the tokenizer gives token {max(tokens)}, but the model has only {known}: is it "
                "this model's tokenizer?"
            )
        return tokens

    def _start(self) -> list[int]:
        """What the tokenizer puts before a text, unless the text or a template has seen to that."""
        if self.chat:
            return []
        frame = sequences.frame_of(self._tokenizer, [self.text], _NAME, causal=True)
        start, _ = sequences.inside_frame(self._tokenizer, self.text, tuple(self._own), frame)
        return [] if start else list(frame.before)

    def require_room(self, more: int) -> None:
        """Raise unless the prompt and `more` tokens fit in the context window."""
        window = sequences.window_of(self._module, self._tokenizer)
        if window < len(self.tokens) + more:
            following = f" and {more} are to follow" if more else ""
            raise ValueError(
                f"a prompt has {len(self.tokens)} tokens{following}, but the context window is "
                f"{window}: keep only its end"
            )

    def reply(self, text: str) -> tuple[int, ...]:
        """The tokens that `text` becomes after this prompt."""
        if not isinstance(text, str):
            raise TypeError(f"a reply must be a string, but is a {type(text).__name__}")
        tokenizer, joined = self._tokenizer, self._encode(self.text + text)
        if joined[: len(self._own)] != self._own:
            raise ValueError(
                f"the reply {text!r} merges with the prompt's last token: a reply that is a new "
                "word begins with a space, and the prompt then does not end with one. A reply "
                "that opens a turn of a chat usually has no space"
            )
        tokens = tuple(joined[len(self._own) :])
        if not tokens:
            raise ValueError(f"the reply {text!r} is 0 tokens, but must be at least one")
        special = set(tokens) & set(tokenizer.all_special_ids)
        if any(tokenizer.decode([token]) not in text for token in special):
            raise ValueError(f"the reply {text!r} is not in the tokenizer's vocabulary")
        self.require_room(len(tokens) - 1)  # the last token is predicted, and never read
        return tokens
