"""Turn what a user names into predictions: a model, a file of arrays, a folder or a hub name."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Array, row_blocks
from ..core.limits import require_memory
from ..core.model import SoftmaxModel, normalise
from ..released import ReleasedModel, from_network

Source: TypeAlias = SoftmaxModel | str | os.PathLike[str]


@dataclass(frozen=True)
class Side:
    """One of the two models that are compared."""

    name: str
    marks: Sequence[Hashable]
    """One for each input. Inputs that this model cannot tell apart have the same."""
    support: NDArray[np.bool_]
    labels: tuple[str, ...] | None
    log_probs: Callable[[Any], Array]
    model: SoftmaxModel | None = None
    """None if the logits are capped, which leaves only the log-probabilities."""
    revision: str | None = None
    dropped_mass: float = 0.0
    texts: Sequence[str] | None = None
    """Each input as the user knows it: its text, or an image's file name. None for bare tables."""

    @property
    def inputs(self) -> int:
        """How many inputs there are."""
        return len(self.marks)

    def on(self, rows: list[int]) -> "Side":
        """The same side on some of its inputs."""
        if len(rows) == self.inputs:
            return self
        return replace(
            self,
            marks=[self.marks[row] for row in rows],
            log_probs=lambda chosen: self.log_probs(np.array(rows)[chosen].tolist()),
            model=self.model.on(rows) if self.model else None,
            texts=None if self.texts is None else [self.texts[row] for row in rows],
        )


def _names(labels: Sequence[Any] | None) -> tuple[str, ...] | None:
    """Labels as text. Hugging Face's defaults, such as LABEL_0, are no names."""
    names = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in labels or ()]
    return None if all(re.fullmatch(r"LABEL_\d+", name) for name in names) else tuple(names)


def from_model(model: SoftmaxModel, name: str) -> Side:
    """A side for a softmax model. One that was loaded knows its own name."""
    revision, dropped = None, 0.0
    if isinstance(model, ReleasedModel):
        name, revision, dropped = model.name, model.revision, float(model.dropped_mass.max())
    marks = [blake2b(row.tobytes(), digest_size=16).digest() for row in model.embeddings]
    labels, model = _names(model.labels), copy(model)
    model.labels = None  # the sides' names decide whether two models share their labels
    return Side(name, marks, model.support, labels, model.log_probs, model, revision, dropped)


def at_hand(source: Source, name: str) -> Side | None:
    """The side for a model or a file of arrays, or None for a network that has to be run."""
    if isinstance(source, SoftmaxModel):
        return from_model(source, name)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"{name} must be a SoftmaxModel, a hub name, a folder or an .npz file, but is a "
            f"{type(source).__name__}; for a network of your own, use "
            "SoftmaxModel(features, head.weight, head.bias)"
        )
    path = Path(source).expanduser()
    if path.suffix.lower() == ".npz" and not path.is_dir():
        return from_model(read_arrays(path), os.fspath(source))
    if path.is_file():
        raise ValueError(f"{source} is a file but not an .npz: give a model's folder, or arrays")
    return None


def read_arrays(path: Path) -> SoftmaxModel:
    """A model from an .npz file with `embeddings`, `unembeddings`, and perhaps `bias`, `labels`."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        require_memory(size / 2, "its arrays, with their float64 copies,", "keep fewer inputs")
        with np.load(path, allow_pickle=False) as file:
            if missing := {"embeddings", "unembeddings"} - set(file.files):
                raise ValueError(
                    f"it has no array named {min(missing)}, only {file.files}; write it with "
                    "numpy.savez(path, embeddings=..., unembeddings=...)"
                )
            if unknown := set(file.files) - {"embeddings", "unembeddings", "bias", "labels"}:
                raise ValueError(
                    f"it has an array named {min(unknown)!r}, which would be ignored; the optional "
                    "ones are bias and labels"
                )
            arrays: dict[str, Any] = dict(file)
        if "labels" in arrays:
            arrays["labels"] = np.ravel(arrays["labels"]).tolist()
        return SoftmaxModel(**arrays)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is damaged, or was not written by numpy.savez") from error
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError) as error:
        pickled = "allow_pickle" in str(error)
        cause = "it holds Python objects, which are never unpickled" if pickled else error
        raise ValueError(f"cannot use {path}: {cause}") from error


def run(network: Any, texts: list[str], *, progress: bool) -> Side:
    """The side for a loaded network."""
    from ..released import extract

    try:
        return from_model(from_network(network, texts, progress=progress), network.name)
    except extract.CappedLogitsError:
        if not network.causal:
            raise
    logits, k = extract.logits_on_demand(network, texts, progress=progress), len(network.labels)

    def log_probs(rows: Any) -> Array:
        return normalise(logits(rows)[:, :k].double().numpy())

    dropped, width = 0.0, logits([0]).shape[1]
    for rows in row_blocks(len(texts) if k < width else 0, width):
        dropped = max(dropped, float(logits(rows).double().softmax(-1)[:, k:].sum(dim=1).max()))
    shape = texts, np.ones(k, dtype=bool), tuple(network.labels)
    return Side(network.name, *shape, log_probs, None, network.revision, dropped)
