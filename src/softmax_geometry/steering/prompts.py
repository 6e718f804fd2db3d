"""The tokens of a prompt, plain or in a chat template, and of the replies that may follow it."""

from collections.abc import Mapping, Sequence
from typing import Any

Conversation = Sequence[Mapping[str, Any]]

_WINDOWS = ("max_position_embeddings", "max_seq_len", "max_target_positions")


def is_conversation(given: Any) -> bool:
    """Whether this is a list of messages."""
    listed = isinstance(given, Sequence) and len(given) > 0
    return listed and all(isinstance(message, Mapping) for message in given)


def _templated(tokenizer: Any, messages: Conversation) -> str:
    if not tokenizer.chat_template:
        raise ValueError("the tokenizer has no chat template: pass plain text, without chat=True")
    if not all("role" in message and "content" in message for message in messages):
        raise ValueError("each message of a conversation needs a 'role' and a 'content'")
    begun = messages[-1]["role"] == "assistant"
    ending = {"add_generation_prompt": not begun, "continue_final_message": begun}
    try:
        return tokenizer.apply_chat_template(list(messages), tokenize=False, **ending)
    except Exception as error:  # a template is a small program, which may raise anything
        raise ValueError(f"the chat template refuses these messages: {error}") from error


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
            self.text = _templated(tokenizer, given)
        elif chat and given:
            self.text = _templated(tokenizer, [{"role": "user", "content": given}])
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
        own, wrapped = self._own, self._tokenizer(self.text, verbose=False)["input_ids"]
        for count in range(len(wrapped) - len(own) + 1):
            if wrapped[count : count + len(own)] == own:
                return [] if own[:count] == wrapped[:count] else wrapped[:count]
        raise ValueError("the tokenizer changes a text's own tokens when it adds special ones")

    def require_room(self, more: int) -> None:
        """Raise unless the prompt and `more` tokens fit in the context window."""
        config = self._module.config.get_text_config(decoder=True)
        window = next(filter(None, (getattr(config, name, None) for name in _WINDOWS)), 0)
        if 0 < window < len(self.tokens) + more:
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
