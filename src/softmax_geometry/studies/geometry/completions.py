"""Sample and score many completions of some prompts, running each shared beginning once."""

import inspect
import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from ...core.arrays import Array
from ...released.hub import Network, load_network
from ..shared import roster

Tokens = tuple[int, ...]

# The third size of Picozzi's ladder. It is no part of the roster.
LARGER = {"pythia-410m": ("EleutherAI/pythia-410m", "9879c9b5f8bea9051dcb0e68dff21493d67e9d4f")}
# A newline, or any mark but the apostrophes and the hyphen, which occur within words.
BOUNDARY = re.compile(r"[^\w\s'\u2019\ufffd-]|\n")
PROMPTS_AT_ONCE = 8


def revisions(models: Sequence[str]) -> dict[str, str]:
    """The pinned revision of each of some models."""
    larger = dict(LARGER[model] for model in models if model in LARGER)
    return roster.revisions(model for model in models if model not in LARGER) | larger


def load(model: str, device: str) -> Network:
    """A model of the roster, pythia-410m, or any other by its name on the hub."""
    name, revision = LARGER.get(model, (model, None))
    return load_network(name, revision=revision, device=device)


class PrefixTree:
    """All the sequences asked for so far, as one row of the network's cache.

    Each token has the position of its depth in the tree, and attends only to its ancestors.
    """

    def __init__(self, network: Network) -> None:
        self.module, self.size = network.module, len(network.labels)
        self.place: dict[Tokens, int] = {}
        self.embeddings: list[Tensor] = []
        # transformers 5 has renamed this argument, and both names are in use.
        arguments = inspect.signature(self.module.base_model.forward).parameters
        self.cache = {"cache" if "cache" in arguments else "past_key_values": DynamicCache()}

    @torch.no_grad()
    def log_probs(self, sequences: Sequence[Tokens]) -> Tensor:
        """The law of the next token after each sequence."""
        prefixes = dict.fromkeys(s[:n] for s in sequences for n in range(1, len(s) + 1))
        if new := [prefix for prefix in prefixes if prefix not in self.place]:
            self._grow(new)
        embeddings = torch.stack([self.embeddings[self.place[s]] for s in sequences])
        logits = self.module.get_output_embeddings()(embeddings)[:, : self.size]
        return logits.log_softmax(dim=1).cpu()

    def _grow(self, new: list[Tokens]) -> None:
        for prefix in new:
            self.place[prefix] = len(self.place)
        mask = np.full((len(new), len(self.place)), -np.inf, dtype=np.float32)
        for row, prefix in zip(mask, new, strict=True):
            row[[self.place[prefix[:n]] for n in range(1, len(prefix) + 1)]] = 0
        device = self.module.device
        out = self.module.base_model(
            torch.tensor([[prefix[-1] for prefix in new]], device=device),
            position_ids=torch.tensor([[len(prefix) - 1 for prefix in new]], device=device),
            attention_mask=torch.from_numpy(mask)[None, None].to(device),
            use_cache=True,
            **self.cache,
        )
        self.embeddings.extend(out.last_hidden_state[0])


def normalised(text: str) -> str:
    """In lower case, with single spaces."""
    return " ".join(text.lower().split())


def _tokens(network: Network, texts: Sequence[str]) -> list[Tokens]:
    found = network.tokenizer(list(texts), add_special_tokens=False)["input_ids"]
    return [tuple(ids) for ids in found]


def _draw(tree: PrefixTree, sequences: list[Tokens], uniforms: Array) -> list[int]:
    """One next token for each sequence, by inverting the cumulative law."""
    distinct = list(dict.fromkeys(sequences))
    cumulative = dict(
        zip(distinct, tree.log_probs(distinct).exp_().cumsum_(1).numpy(), strict=True)
    )
    return [
        int(cumulative[s].searchsorted(np.float32(u * cumulative[s][-1])))
        for s, u in zip(sequences, uniforms, strict=True)
    ]


def sample(
    network: Network, prompts: Sequence[str], count: int, limit: int, rng: np.random.Generator
) -> tuple[list[list[str]], float]:
    """`count` completions of each prompt, and the share of them that `limit` tokens cut off.

    The temperature is 1. A completion ends before its first boundary or end token.
    """
    tokenizer, texts, cut_off = network.tokenizer, [], 0
    for start in range(0, len(prompts), PROMPTS_AT_ONCE):
        heads = _tokens(network, prompts[start : start + PROMPTS_AT_ONCE])
        heads = [head for head in heads for _ in range(count)]
        tails: list[Tokens] = [()] * len(heads)
        tree, going = PrefixTree(network), list(range(len(heads)))
        for uniforms in rng.random((limit, len(heads))):
            if not going:
                break
            drawn = _draw(tree, [heads[i] + tails[i] for i in going], uniforms[going])
            unended = [i for i, y in zip(going, drawn, strict=True) if y != tokenizer.eos_token_id]
            for i, token in zip(going, drawn, strict=True):
                tails[i] += (token,) if token != tokenizer.eos_token_id else ()
            going = [i for i in unended if not BOUNDARY.search(tokenizer.decode(tails[i]))]
        cut_off += len(going)
        texts += [normalised(BOUNDARY.split(tokenizer.decode(tail))[0]) for tail in tails]
    return [texts[i : i + count] for i in range(0, len(texts), count)], cut_off / len(texts)


def score(
    network: Network,
    prompts: Sequence[str],
    answers: Sequence[Sequence[str]],
    endings: Sequence[int],
) -> list[Array]:
    """For each prompt, log p(a space, an answer, an ending token), as answers × endings."""
    found = []
    for start in range(0, len(prompts), PROMPTS_AT_ONCE):
        part = slice(start, start + PROMPTS_AT_ONCE)
        heads = _tokens(network, prompts[part])
        tails = [_tokens(network, [f" {answer}" for answer in some]) for some in answers[part]]
        paths = [(head, tail) for head, some in zip(heads, tails, strict=True) for tail in some]
        steps = list({head + tail[:n]: None for head, tail in paths for n in range(len(tail) + 1)})
        law = dict(zip(steps, PrefixTree(network).log_probs(steps).numpy(), strict=True))
        for head, some in zip(heads, tails, strict=True):
            words = [sum(law[head + tail[:n]][y] for n, y in enumerate(tail)) for tail in some]
            ends = [law[head + tail][list(endings)] for tail in some]
            found.append(np.array(words, dtype=float)[:, None] + np.array(ends))
    return found
