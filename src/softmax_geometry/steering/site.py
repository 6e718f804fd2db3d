"""A network's prediction as a function of one vector, added at one layer and one token."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from typing import Any

import torch
import transformers
from torch import Tensor

from ..released.extract import TOLERANCE
from ..released.layers import as_layer, blocks, editing
from .prompts import Conversation, Prompt, is_conversation
from .twin import differentiable, require_stream, twin, unreached, width_of

# What a network's own code raises when it is run in a way that it was not written for.
_FAILURES = (RuntimeError, TypeError, LookupError, AttributeError, AssertionError)


def _agree(found: Tensor, own: Tensor) -> bool:
    if found.shape != own.shape:
        return False
    return bool((found - own).abs().max() <= TOLERANCE * own.abs().max())


class Layer:
    """The residual stream after one block of a causal language model.

    The work is done on a twin of the model, so the caller's is never changed. The twin is in
    evaluation mode, is not compiled, and has none of the caller's hooks. It shares float32 and
    float64 weights. Half-precision ones are copied to float32, since the metric is too
    ill-conditioned for them. So all figures are those of the float32 model, and a small step may
    drown in half precision.

    Parameters
    ----------
    model, tokenizer
        From Hugging Face's ``AutoModelForCausalLM`` and ``AutoTokenizer``.
    layer
        The block's number, from 0. The default is round(0.45 × depth).
    """

    def __init__(self, model: Any, tokenizer: Any, layer: int | None = None) -> None:
        self.module, self.tokenizer = twin(model, tokenizer), tokenizer
        self.index = as_layer(self.module, layer)
        self.head = self.module.get_output_embeddings()
        self.width: int = width_of(self.module)
        arguments = inspect.signature(self.module.base_model.forward).parameters
        self._cache_argument = "cache" if "cache" in arguments else "past_key_values"
        self._caches = self._cache_argument in arguments
        self._checked = False

    @cached_property
    def _wide_weight(self) -> Tensor:
        with differentiable():
            return self.head.weight.double()

    def read_out(self, embeddings: Tensor) -> Tensor:
        """Log-probabilities from embeddings, in float64."""
        bias = None if self.head.bias is None else self.head.bias.double()
        logits = torch.nn.functional.linear(embeddings.double(), self._wide_weight, bias)
        return logits.log_softmax(-1)

    def run(self, tokens: Sequence[int], cache: Any) -> Tensor:
        """The embeddings of some tokens that follow those in `cache`, which they join."""
        ids = torch.tensor([tokens], device=self.module.device)
        mask = ids.new_ones(1, cache.get_seq_length() + len(tokens))
        options = {self._cache_argument: cache, "use_cache": True, "attention_mask": mask}
        return self.module.base_model(input_ids=ids, **options).last_hidden_state[0]

    def at(self, prompt: str | Conversation, *, chat: bool = False) -> "Site":
        """This layer at the last token of a prompt. For `chat` see :func:`steer`."""
        try:
            site = Site(self, prompt, chat=chat)
            if not self._checked:
                self._check(site)
        except _FAILURES as error:
            if not isinstance(prompt, str) and not is_conversation(prompt):
                raise
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise ValueError(
                f"{type(self.module).__name__} cannot be steered at this prompt ({cause})"
            ) from error
        return site

    def _whole(self, tokens: Sequence[int], step: Tensor, position: int) -> tuple[Tensor, Tensor]:
        """The model's own pass, with a step: the embeddings from `position` on, and its logits."""
        ids = torch.tensor([tokens], device=self.module.device)
        lengths: list[int] = []
        heard: list[Tensor] = []

        def add(stream: Tensor) -> Tensor:
            require_stream(self.module, stream)
            lengths.append(stream.shape[1])
            stream = stream.clone()
            stream[:, position : position + 1] += step.to(stream)
            return stream

        def listen(_head: Any, inputs: tuple[Tensor, ...]) -> Tensor:
            heard.append(inputs[0][0, position:])
            return inputs[0][:, position : position + 1]  # no other logits are needed

        with (
            differentiable(),
            editing(self.module, self.index, add),
            self.head.register_forward_pre_hook(listen),
        ):
            options = {"attention_mask": torch.ones_like(ids), "use_cache": False}
            output = self.module(input_ids=ids, return_dict=True, **options)
        if lengths != [len(tokens)] or len(heard) != 1:
            raise unreached(self.module)
        return heard[0], output.logits[0, 0]

    def _check(self, site: "Site") -> None:
        """Raise unless a step reaches the model's own prediction, and the head gives that."""
        with differentiable():
            probe = torch.randn(self.width, generator=torch.Generator().manual_seed(0))
            embeddings, logits = self._whole(site.tokens, probe, len(site.tokens) - 1)
            own = logits.double()
            error = (own.log_softmax(-1) - self.read_out(embeddings[0])).abs().max()
            if not error <= TOLERANCE * own.abs().max().clamp(min=1):
                raise ValueError(
                    f"{type(self.module).__name__} caps or scales its logits after the head (off "
                    f"by {error:.2g}), so it cannot be steered"
                )
            if torch.equal(embeddings[0], site._alone):
                raise unreached(self.module)
            if site._cache is not None and not site._replays(probe, embeddings[0]):
                self._caches, site._cache = False, None
            if site._cache is None:
                site._differentiated(probe)
        self._checked = site._cache is not None or not self._caches  # else check the shortcut later


class Site:
    """One layer at a prompt's last token, as :meth:`Layer.at` gives it.

    Neither the earlier tokens nor the earlier blocks can see the added vector, so they run once.
    Where that shortcut does not give the model's own prediction, the whole prompt runs each time.
    """

    def __init__(self, layer: Layer, prompt: str | Conversation, *, chat: bool = False) -> None:
        self._prompt = Prompt(layer.module, layer.tokenizer, prompt, chat)
        self.layer, self.prompt, self.tokens = layer, self._prompt.text, self._prompt.tokens
        self._cache: Any = None
        self._alone = self._embedding = self.embeddings()[0]
        if layer._caches:
            with suppress(ValueError, *_FAILURES):
                self._keep_prefix()

    def _keep_prefix(self) -> None:
        """Cache the earlier tokens and the layer's output, if the prediction stays the same."""
        layer, seen = self.layer, []
        cache = transformers.DynamicCache(config=layer.module.config)
        # A recurrent state is overwritten in place, so no gradient could pass through its cache.
        if any(hasattr(part, "recurrent_states") for part in cache.layers):
            layer._caches = False
            return
        with differentiable(), torch.no_grad():
            if len(self.tokens) > 1:
                layer.run(self.tokens[:-1], cache)
            block = blocks(layer.module)[layer.index]
            with block.register_forward_hook(lambda _block, _inputs, output: seen.append(output)):
                embedding = layer.run(self.tokens[-1:], copy.deepcopy(cache))[0]
        if _agree(embedding, self._alone):
            self._output, self._embedding, self._cache = seen[0], embedding, cache

    def _differentiated(self, vector: Tensor) -> Tensor:
        """The embedding with a vector added. Raises if the metric's derivatives do not exist."""
        vector = vector.clone().requires_grad_()
        embedding = self.embeddings(vector)[0]
        dummy = torch.zeros_like(embedding, requires_grad=True)
        (pulled,) = torch.autograd.grad(embedding, vector, dummy, create_graph=True)
        torch.autograd.grad(pulled.sum(), dummy)
        return embedding.detach()

    def _replays(self, vector: Tensor, own: Tensor) -> bool:
        """Whether the shortcut gives the model's own embedding, with a vector added."""
        try:
            return _agree(self._differentiated(vector), own)
        except (ValueError, *_FAILURES):
            return False

    def reply(self, text: str) -> int:
        """The one token that `text` becomes after this prompt."""
        tokens = self._prompt.reply(text)
        if len(tokens) > 1:
            pieces = [self.layer.tokenizer.decode([token]) for token in tokens]
            raise ValueError(
                f"the reply {text!r} is {len(pieces)} tokens, {pieces}, but must be exactly one. "
                "steer and Objective take longer replies, as text"
            )
        return tokens[0]

    def _continued(self, text: str) -> tuple[int, ...]:
        """The tokens of a reply, once one pass is seen to give its first and last predictions."""
        tokens = self._prompt.reply(text)
        if len(tokens) > 1:
            longer, nothing = [*self.tokens, *tokens[:-1]], torch.zeros(self.layer.width)
            last = self.layer._whole(longer, nothing, len(longer) - 1)[0][0]
            shared = self.embeddings(None, tokens[:-1])
            if not _agree(shared[0], self._alone) or not _agree(shared[-1], last):
                raise ValueError(
                    f"{type(self.layer.module).__name__} reads the prompt differently when "
                    f"{text!r} follows it, so only a reply of one token can be scored here"
                )
        return tokens

    def embeddings(self, vector: Any = None, continuation: Sequence[int] = ()) -> Tensor:
        """The embedding at the last token with `vector` added, and at each of some next tokens."""
        layer, width = self.layer, self.layer.width
        step = torch.zeros(width) if vector is None else torch.as_tensor(vector)
        if step.shape != (width,):
            raise ValueError(f"the vector has shape {tuple(step.shape)}, but the width is {width}")
        if self._cache is None:
            return layer._whole([*self.tokens, *continuation], step, len(self.tokens) - 1)[0]

        def add(stream: Tensor) -> Tensor:
            return torch.cat([stream[:, :1] + step.to(stream), stream[:, 1:]], dim=1)

        replay = nullcontext() if continuation else self._replaying()
        with differentiable(), replay, editing(layer.module, layer.index, add):
            return layer.run([self.tokens[-1], *continuation], copy.deepcopy(self._cache))

    @contextmanager
    def _replaying(self) -> Iterator[None]:
        """Have the blocks up to the layer hand on its recorded output, and compute nothing."""
        earlier = blocks(self.layer.module)[: self.layer.index + 1]
        own = [vars(block).get("forward") for block in earlier]
        for block in earlier:
            block.forward = lambda *_, **__: self._output
        try:
            yield
        finally:
            for block, forward in zip(earlier, own, strict=True):
                del block.forward
                if forward is not None:
                    block.forward = forward

    def log_probs(self, vector: Any = None) -> Tensor:
        """The prediction with `vector` added, in float64."""
        return (
            self._untouched if vector is None else self.layer.read_out(self.embeddings(vector)[0])
        )

    @cached_property
    def _untouched(self) -> Tensor:
        return self.layer.read_out(self._embedding)
