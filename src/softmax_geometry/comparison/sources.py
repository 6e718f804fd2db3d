"""Turn what a user names into predictions: a model, a file of arrays, a folder or a hub name."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from ..adapters.rounding import RoundedModel, Rounding
from ..core.arrays import Array, as_floats, row_blocks
from ..core.cautions import TooFewSamplesWarning, warn
from ..core.identifiability.recovery import from_log_probs
from ..core.limits import require_memory
from ..core.model import SoftmaxModel, normalise
from ..released import ReleasedModel, from_network
from ..released.rows import Rows

Source: TypeAlias = SoftmaxModel | str | os.PathLike[str]

_HALF_ROUNDING = 0.05  # in the logarithm of a row's total; bfloat16 is saved as a wider type
_MISTAKES = {
    "negated log-probabilities": -1.0,
    "logarithms to base 2": np.log(2),
    "logarithms to base 10": np.log(10),
}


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
    fed: Rows | None = None
    """What a network was fed for each input."""
    recovered: bool = False
    """Whether the tables were recovered from log-probabilities, in arbitrary coordinates."""
    rounding: Rounding | None = None
    """How far the module that gave the tables lies from them, if that matters."""
    notes: tuple[str, ...] = ()

    @property
    def inputs(self) -> int:
        """How many inputs there are."""
        return len(self.marks)

    @property
    def by_position(self) -> bool:
        """Whether the inputs are positions within texts."""
        return self.fed is not None and isinstance(self.fed.each[0].place, tuple)

    def on(self, rows: list[int]) -> "Side":
        """The same side on some of its inputs."""
        if len(rows) == self.inputs:
            return self
        return replace(
            self,
            marks=[self.marks[row] for row in rows],
            log_probs=lambda chosen: self.log_probs(np.array(rows)[chosen].tolist()),
            model=self.model.on(rows) if self.model else None,
            fed=None,
            texts=None if self.texts is None else [self.texts[row] for row in rows],
        )


def _names(labels: Sequence[Any] | None) -> tuple[str, ...] | None:
    """Labels as text. Hugging Face's defaults, such as LABEL_0, are no names."""
    names = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in labels or ()]
    return None if all(re.fullmatch(r"LABEL_\d+", name) for name in names) else tuple(names)


def from_model(model: SoftmaxModel, name: str) -> Side:
    """A side for a softmax model. One that was loaded knows its own name."""
    if len(model.support) < 2:
        warn(
            f"{name} has one label, whose probability is 1 whatever its logit z, so KL and "
            "equivalence say nothing. If z goes through a sigmoid, give the model two labels with "
            "logits (0, z): put zeros first in its unembeddings and bias, or use from_module",
            TooFewSamplesWarning,
        )
    marks, labels, unnamed = _marks(model.embeddings), _names(model.labels), copy(model)
    unnamed.labels = None  # the sides' names decide whether two models share their labels
    side = Side(name, marks, model.support, labels, unnamed.log_probs, unnamed)
    if isinstance(model, RoundedModel):
        note = f"In {name}, {model.rounding.caveat}."
        return replace(side, rounding=model.rounding, notes=(note,))
    if not isinstance(model, ReleasedModel):
        return side
    return replace(
        side,
        name=model.name,
        revision=model.revision,
        dropped_mass=float(model.dropped_mass.max()),
        texts=model.inputs,
        fed=model._rows_fed,
    )


def _marks(table: Array) -> list[bytes]:
    return [blake2b(row.tobytes(), digest_size=16).digest() for row in table]


def _from_outputs(log_probs: Any, labels: list[Any] | None, name: str) -> Side:
    """A side for a model that can only be queried. Its predictions are the table's own."""
    require_memory(5 * log_probs.size, "factorising log_probs", "keep fewer inputs or labels")
    model = from_log_probs(log_probs)
    table = as_floats(log_probs, "log_probs")[0]
    if labels is not None and len(labels) != table.shape[1]:
        raise ValueError(f"labels has {len(labels)} names, but log_probs has shape {table.shape}")
    _require_log_probs(table)
    marks, table = _marks(table), normalise(table)
    side = Side(name, marks, model.support, _names(labels), lambda rows: table[rows].copy(), model)
    return replace(side, recovered=True)


def _require_log_probs(table: Array) -> None:
    """Raise unless each row's probabilities sum to 1, within the rounding of half precision."""

    def misses(factor: float) -> Array:
        return np.abs(logsumexp(factor * table, axis=1))

    if (worst := (own := misses(1)).max()) <= 1e-3:
        return
    for what, factor in _MISTAKES.items():
        if misses(factor).max() <= min(_HALF_ROUNDING, worst / 10):
            raise ValueError(f"log_probs looks like {what}: multiply it by {factor:.7g}")
    if worst > _HALF_ROUNDING:
        raise ValueError(
            f"the probabilities in row {own.argmax()} of log_probs do not sum to 1. If it holds "
            "raw logits, or the same few labels in every row, save "
            "scipy.special.log_softmax(table, axis=1). Each row's own top labels cannot be compared"
        )


def at_hand(source: Source, name: str) -> Side | None:
    """The side for a model or a file of arrays, or None for a network that has to be run."""
    if isinstance(source, SoftmaxModel):
        return from_model(source, name)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"{name} must be a SoftmaxModel, a hub name, a folder or an .npz file, but is a "
            f"{type(source).__name__}; for a model of your own, use from_module(module, batches), "
            "from_estimator(estimator, X) or SoftmaxModel(features, weight, bias)"
        )
    path = Path(source).expanduser()
    if path.suffix.lower() == ".npz" and not path.is_dir():
        return _from_file(path, os.fspath(source))
    if path.is_file():
        raise ValueError(f"{source} is a file but not an .npz: give a model's folder, or arrays")
    return None


def _from_file(path: Path, name: str) -> Side:
    """The side for an .npz file of tables, or of log-probabilities."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        require_memory(size / 2, "its arrays, with their float64 copies,", "keep fewer inputs")
        with np.load(path, allow_pickle=False) as file:
            _require_arrays(file.files)
            arrays: dict[str, Any] = dict(file)
        labels = np.ravel(arrays.pop("labels")).tolist() if "labels" in arrays else None
        if "log_probs" in arrays:
            return _from_outputs(arrays["log_probs"], labels, name)
        return from_model(SoftmaxModel(**arrays, labels=labels), name)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is damaged, or was not written by numpy.savez") from error
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError) as error:
        pickled = "allow_pickle" in str(error)
        cause = "it holds Python objects, which are never unpickled" if pickled else error
        raise ValueError(f"cannot use {path}: {cause}") from error


def _require_arrays(names: list[str]) -> None:
    if set(names) - {"labels"} == {"log_probs"}:
        return
    if missing := {"embeddings", "unembeddings"} - set(names):
        raise ValueError(
            f"it has no array named {min(missing)}, only {names}; write it with "
            "numpy.savez(path, embeddings=..., unembeddings=...), or with log_probs=... alone"
        )
    if unknown := set(names) - {"embeddings", "unembeddings", "bias", "labels"}:
        raise ValueError(
            f"it has an array named {min(unknown)!r}, which would be ignored; the optional ones "
            "are bias and labels"
        )


def run(network: Any, fed: Rows, *, progress: bool) -> Side:
    """The side for a loaded network."""
    from ..released import extract

    with suppress(extract.CappedLogitsError):
        return from_model(from_network(network, fed, progress=progress), network.name)
    logits = extract.logits_on_demand(network, fed, progress=progress)
    width = logits([0]).shape[1]
    k = min(len(network.labels), width)

    def log_probs(rows: Any) -> Array:
        return normalise(logits(rows)[:, :k].double().numpy())

    dropped = 0.0
    for rows in row_blocks(len(fed) if k < width else 0, width):
        dropped = max(dropped, float(logits(rows).double().softmax(-1)[:, k:].sum(dim=1).max()))
    return Side(
        name=network.name,
        marks=[(row.name, row.position) for row in fed.each],
        support=np.ones(k, dtype=bool),
        labels=_names(network.labels[:k]),
        log_probs=log_probs,
        revision=network.revision,
        dropped_mass=dropped,
        texts=tuple(fed.names),
        fed=fed,
    )
