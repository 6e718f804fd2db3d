"""Released Hugging Face models as softmax models. torch is imported only when one is loaded."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from .._support.extras import require_extra
from .._support.texts import as_texts, read_texts
from ..core.arrays import Array
from ..core.limits import require_memory
from ..core.model import SoftmaxModel
from . import tokens
from .images import image_files
from .rows import Rows, prepare


class ReleasedModel(SoftmaxModel):
    """What :func:`load_model` returns: a :class:`SoftmaxModel` that knows where it came from."""

    name: str
    """The hub name or the folder."""
    revision: str | None
    """The revision that was asked of the hub, or None for a folder or the main branch."""
    dropped_mass: Array
    """Shape (n,). The probability of the head's rows that the tokenizer has no token for."""
    inputs: tuple[str, ...]
    """For each row, its text, the beginning of a text, or its image's file."""
    _rows_fed: Rows | None = None
    _tokenizer: Any = None

    @cached_property
    def token_bytes(self) -> tuple[bytes, ...]:
        """What each token of a language model writes, for :func:`first_byte_log_probs`."""
        if self._tokenizer is None:
            raise ValueError(f"{self.name} is a classifier: its labels are not tokens")
        return tokens.token_bytes(self._tokenizer, len(self.unembeddings))


def load_model(
    name_or_folder: str | os.PathLike[str],
    texts: Iterable[str] | os.PathLike[str],
    *,
    revision: str | None = None,
    device: str = "cpu",
    progress: bool = False,
    all_positions: bool = False,
    chat: bool = False,
    prefix: str | None = None,
) -> ReleasedModel:
    """Run a language model, or a classifier of texts or images, and return it as a softmax model.

    The embeddings are what the last linear layer receives: after a text's last token for a causal
    model, at its mask for a masked one, and for the first decoded token of an encoder-decoder. The
    unembeddings are that layer's weights, with its bias and any logit scale folded in
    (:ref:`softmax-form`). Each row equals what its input gives when run alone. The result is
    checked against the network's own log-probabilities, and a network that is not of this
    form, such as one with soft-capped logits, is refused.

    Rows of the head beyond the tokenizer's vocabulary are trimmed. Weights are read from
    safetensors files only, as float32, and no code from the model's repository is run.

    Parameters
    ----------
    name_or_folder
        A name on huggingface.co, or a folder written by ``save_pretrained``.
    texts
        A list of strings, the ``Path`` of a file of them, or a folder of images. For a causal
        model, a text that begins another one costs nothing extra. For a masked one, each text has
        ``[MASK]`` or ``<mask>`` once: both spellings work with any tokenizer.
    revision
        A hub revision. The models that the book uses are pinned by default.
    device
        Where the network runs, such as ``"cuda"``.
    progress
        Show progress bars.
    all_positions
        Make a row after every token of each text. A masked model has each token masked in turn.
        A text longer than the context window is read in consecutive windows.
    chat
        Give each text as a user's message in the tokenizer's chat template.
    prefix
        What an encoder-decoder has already written. The prediction is of the next token.

    Warns
    -----
    TruncationWarning
        If a text is longer than the context window. Without `all_positions`, its end is kept.
    RevisionWarning
        If a default pin cannot be had, and the main branch is loaded instead.

    Examples
    --------
    >>> load_model("distilgpt2", ["Rome is the capital of", "One, two,"])  # doctest: +SKIP
    <ReleasedModel: 2 inputs, 50257 labels, width 768>
    """
    inputs = _inputs(texts)
    require_extra("models", "load_model")
    from .hub import load_network

    # The network is passed on and not kept, so that its memory is free for the float64 tables.
    networks = [load_network(name_or_folder, revision=revision, device=device, progress=progress)]
    rows = prepare(networks[0], inputs, all_positions=all_positions, chat=chat, prefix=prefix)
    return from_network(networks.pop(), rows, progress=progress)


def _inputs(texts: Iterable[str] | os.PathLike[str]) -> list[str] | list[Path]:
    if isinstance(texts, str | os.PathLike) and os.path.isdir(os.path.expanduser(texts)):
        return image_files(texts)
    return read_texts(texts) if isinstance(texts, os.PathLike) else as_texts(texts)


def from_network(
    network: Any, inputs: Rows | list[str], *, progress: bool = False
) -> ReleasedModel:
    """The work of `load_model`, for a network that is already loaded."""
    from . import extract

    fed = inputs if isinstance(inputs, Rows) else prepare(network, inputs)
    require_memory(
        2 * len(fed) * network.width,
        f"the embeddings of {len(fed):,} inputs at width {network.width:,}",
        "use fewer inputs",
    )
    embeddings, weight, bias = extract.softmax_form(network, fed, progress=progress)
    labels, source = network.labels[: len(weight)], (network.name, network.revision)
    tokenizer = network.tokenizer if network.writes_tokens else None
    del network

    k = len(labels)
    dropped = extract.mass_beyond(k, embeddings, weight, bias)
    model = ReleasedModel(embeddings, weight[:k], None if bias is None else bias[:k], labels=labels)
    model.name, model.revision = source
    model.dropped_mass, model._tokenizer = dropped, tokenizer
    model.inputs, model._rows_fed = tuple(fed.names), fed
    return model
