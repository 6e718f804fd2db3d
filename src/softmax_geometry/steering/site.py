"""A network's prediction as a function of one vector, added at one layer and one token."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

import torch
import transformers
from torch import Tensor

from ..released.extract import TOLERANCE
from ..released.layers import as_layer, blocks, editing
from .twin import differentiable, prompt_tokens, twin


class Layer:
    """The residual stream after one block of a causal language model.

    The work is done on a twin of the model, so the caller's is never changed. The twin is in
    evaluation mode, and has none of the caller's hooks. It shares float32 and float64 weights.
    Half-precision ones are copied to float32, since the metric is too ill-conditioned for them. So
    all figures are those of the float32 model, and a small step may drown in half precision.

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
        self.width: int = self.module.config.hidden_size
        arguments = inspect.signature(self.module.base_model.forward).parameters
        self._cache_argument = "cache" if "cache" in arguments else "past_key_values"
        if self._cache_argument not in arguments:
            raise ValueError(f"{type(model).__name__} keeps no cache of keys and values to reuse")
        self._checked = False

    @cached_property
    def _wide_weight(self) -> Tensor:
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

    def at(self, prompt: str) -> "Site":
        """This layer at the last token of a prompt."""
        site = Site(self, prompt)
        if not self._checked:
            self._check(site)
        return site

    def _check(self, site: "Site") -> None:
        """Raise unless the head, and then the cached route, give the model's own prediction."""
        ids, name = (
            torch.tensor([site.tokens], device=self.module.device),
            type(self.module).__name__,
        )
        seen: list[Tensor] = []
        listen = self.head.register_forward_pre_hook(
            lambda _, inputs: seen.append(inputs[0][0, -1])
        )
        with differentiable(), listen:
            own = self.module(ids, attention_mask=torch.ones_like(ids)).logits[0, -1].double()
        for found, fault in (
            (self.read_out(seen[0]), "caps or scales its logits after the head"),
            (site.log_probs(torch.zeros(self.width)), "predicts differently on a cached prefix"),
        ):
            error = (own.log_softmax(-1) - found).abs().max()
            if not error <= TOLERANCE * own.abs().max().clamp(min=1):
                raise ValueError(f"{name} {fault} (off by {error:.2g}), so it cannot be steered")
        self._checked = True


class Site:
    """One layer at a prompt's last token, as :meth:`Layer.at` gives it.

    Neither the earlier tokens nor the earlier blocks can see the added vector, so they run once.
    """

    def __init__(self, layer: Layer, prompt: str) -> None:
        self.layer, self.prompt = layer, prompt
        self.tokens = prompt_tokens(layer.module, layer.tokenizer, prompt)
        self._cache = transformers.DynamicCache(config=layer.module.config)
        seen: list[Any] = []
        with differentiable(), torch.no_grad():
            if len(self.tokens) > 1:
                layer.run(self.tokens[:-1], self._cache)
            block = blocks(layer.module)[layer.index]
            with block.register_forward_hook(lambda _block, _inputs, output: seen.append(output)):
                self._embedding = layer.run(self.tokens[-1:], copy.deepcopy(self._cache))[0]
        self._output = seen[0]

    def reply(self, text: str) -> int:
        """The one token that `text` becomes after this prompt."""
        if not isinstance(text, str):
            raise TypeError(f"a reply must be a string, but is a {type(text).__name__}")
        tokenizer = self.layer.tokenizer
        joined, added = tokenizer(self.prompt + text)["input_ids"], len(self.tokens)
        if joined[:added] != self.tokens:
            raise ValueError(
                f"the reply {text!r} merges with the prompt's last token: a reply that is a new "
                "word begins with a space, and the prompt then does not end with one"
            )
        if len(joined) != added + 1:
            pieces = [tokenizer.decode([token]) for token in joined[added:]]
            raise ValueError(
                f"the reply {text!r} is {len(pieces)} tokens, {pieces}, but must be exactly one"
            )
        if joined[-1] in tokenizer.all_special_ids and tokenizer.decode(joined[-1:]) not in text:
            raise ValueError(f"the reply {text!r} is not in the tokenizer's vocabulary")
        return joined[-1]

    def embeddings(self, vector: Any = None, continuation: Sequence[int] = ()) -> Tensor:
        """The embedding at the last token with `vector` added, and at each of some next tokens."""
        layer, width = self.layer, self.layer.width
        step = torch.zeros(width) if vector is None else torch.as_tensor(vector)
        if step.shape != (width,):
            raise ValueError(f"the vector has shape {tuple(step.shape)}, but the width is {width}")

        def add(stream: Tensor) -> Tensor:
            return torch.cat([stream[:, :1] + step.to(stream), stream[:, 1:]], dim=1)

        replay = nullcontext() if continuation else self._replaying()
        with differentiable(), replay, editing(layer.module, layer.index, add):
            return layer.run([self.tokens[-1], *continuation], copy.deepcopy(self._cache))

    @contextmanager
    def _replaying(self) -> Iterator[None]:
        """Have the blocks up to the layer hand on its recorded output, and compute nothing."""
        earlier = blocks(self.layer.module)[: self.layer.index + 1]
        for block in earlier:
            block.forward = lambda *_, **__: self._output
        try:
            yield
        finally:
            for block in earlier:
                del block.forward

    def log_probs(self, vector: Any = None) -> Tensor:
        """The prediction with `vector` added, in float64."""
        return (
            self._untouched if vector is None else self.layer.read_out(self.embeddings(vector)[0])
        )

    @cached_property
    def _untouched(self) -> Tensor:
        return self.layer.read_out(self._embedding)
