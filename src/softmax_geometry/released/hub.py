"""The one way in for networks: resolve a name, load it safely, and say why when that fails."""

import os
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import logging as hub_logging

from ..core.cautions import RevisionWarning, SoftmaxGeometryWarning, warn
from .kinds import Kind, class_names, kind_of
from .weights import MERGE, require_all_loaded

PINNED = {
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": (
        "714eb0fa89d2f80546fda750413ed43d93601a13"
    ),
    "EleutherAI/pythia-70m": "a39f36b100fe8a5377810d56c3f4789b9c53ac42",
    "EleutherAI/pythia-160m": "50f5173d932e8e61f858120bcb800b97af589f46",
    "HuggingFaceTB/SmolLM2-135M": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M": "f8027fd0eaeea54caa13c31d31b9fdc459c38b49",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
FULL_NAME = {name.partition("/")[2]: name for name in PINNED}


@dataclass(frozen=True)
class Network:
    """A float32 network in evaluation mode, with its tokenizer."""

    module: Any
    tokenizer: Any
    """For an image classifier, its image processor."""
    kind: Kind
    labels: list[str]
    name: str
    revision: str | None

    @property
    def causal(self) -> bool:
        """Whether it is a causal language model."""
        return self.kind == "causal"

    @property
    def writes_tokens(self) -> bool:
        """Whether its labels are its tokenizer's tokens."""
        return self.kind not in ("classifier", "image")

    @property
    def width(self) -> int:
        """The width of the head's input, judged before any pass by the layers' shapes."""
        head = self.module.get_output_embeddings() if self.writes_tokens else None
        layers = [head] if head is not None else self.module.modules()
        widths = [layer.in_features for layer in layers if isinstance(layer, torch.nn.Linear)]
        return widths[-1] if widths else 0


def load_network(
    name_or_folder: str | os.PathLike[str],
    *,
    revision: str | None = None,
    device: str = "cpu",
    progress: bool = False,
    tokenizer: Any = None,
) -> Network:
    """Load a language model, or a single-label classifier of texts or images.

    `tokenizer` is that of its outline, if one was loaded.
    """
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"device {device!r} is not available: {one_line(error)}") from error
    name, revision = locate(name_or_folder, revision)
    with _loading(name, progress):
        module, tokenizer, kind, labels = _read(name, revision, tokenizer)
        return Network(module.to(device).eval(), tokenizer, kind, labels, name, revision)


def load_outline(name: str, revision: str | None) -> Network:
    """A located network's kind and tokenizer, with no module: enough to judge the inputs."""
    options = {"revision": revision, "trust_remote_code": False}
    with _loading(name, progress=False):
        kind, _ = kind_of(transformers.AutoConfig.from_pretrained(name, **options))
        return Network(None, _reader(name, kind, options), kind, [], name, revision)


@contextmanager
def _loading(name: str, progress: bool) -> Iterator[None]:
    with quiet(progress):
        try:
            yield
        except (MemoryError, SoftmaxGeometryWarning):
            raise
        except Exception as error:  # the loaders raise every type, down to a bare Exception
            raise ValueError(f"cannot load {name}: {one_line(error)}") from error


def locate(
    name_or_folder: str | os.PathLike[str], revision: str | None = None
) -> tuple[str, str | None]:
    """The folder or full hub name to load from, and its revision. No weights are read."""
    name = os.fspath(name_or_folder)
    if name and (folder := Path(name).expanduser()).is_dir():
        if not (folder / "config.json").is_file():
            if (folder / "adapter_config.json").is_file():
                raise ValueError(f"{folder} holds only an adapter: {MERGE}")
            raise ValueError(f"{folder} has no config.json: save the model with save_pretrained")
        return str(folder), None
    if isinstance(name_or_folder, os.PathLike) or name.startswith((".", "/", "~")):
        raise ValueError(f"{name} is not a folder")
    name = FULL_NAME.get(name, name)
    with quiet(progress=False):
        return name, reachable_revision(name, revision)


def reachable_revision(name: str, revision: str | None) -> str | None:
    """Fetch the configuration, to learn whether the name, the revision and the network work."""
    wanted = revision or PINNED.get(name)
    try:
        hf_hub_download(name, "config.json", revision=wanted)
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError, errors.HFValidationError) as e:
        # The client reports some refusals as a missing cache entry, with the refusal as cause.
        cause = e.__cause__ if isinstance(e, errors.LocalEntryNotFoundError) else e
        status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None
        refused = isinstance(cause, errors.HFValidationError) or status in (400, 401, 403, 404, 410)
        if refused and wanted and not revision:
            found = reachable_revision(name, "main")
            warn(f"the hub refused revision {wanted} of {name}; using main", RevisionWarning)
            return found
        if not refused and wanted and not revision and _is_cached(name):
            warn(
                f"the hub is unavailable, and revision {wanted} of {name} is not in the cache; "
                "using main, which is",
                RevisionWarning,
            )
            return "main"
        problem = _refusal(name, revision, cause) if refused else _outage(name, revision, status)
        raise ValueError(f"{problem}; a local folder also works") from e
    return wanted


def _is_cached(name: str) -> bool:
    return isinstance(try_to_load_from_cache(name, "config.json"), str)


def _refusal(name: str, revision: str | None, cause: BaseException | None) -> str:
    if isinstance(cause, errors.GatedRepoError):
        return f"{name!r} is gated: accept its terms on the hub, and log in with 'hf auth login'"
    if isinstance(cause, errors.EntryNotFoundError):
        return f"{name!r} has no config.json, so it may be an adapter, or in another format"
    at = f" at revision {revision!r}" if revision else ""
    return f"the hub gives no model named {name!r}{at}: check the spelling and access"


def _outage(name: str, revision: str | None, status: int | None) -> str:
    what = f"revision {revision!r} of {name!r}" if revision else repr(name)
    if status == 429:
        return f"the hub is limiting requests (HTTP 429) and {what} is not in the cache: try later"
    answer = f" (HTTP {status})" if status else ""
    return f"the hub cannot be reached{answer}, and {what} is not in the cache"


def _read(name: str, revision: str | None, reader: Any = None) -> tuple[Any, Any, Kind, list[str]]:
    options = {"revision": revision, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **options)
    kind, auto = kind_of(config)
    module, report = getattr(transformers, auto).from_pretrained(
        name,
        dtype=torch.float32,
        use_safetensors=True,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # so that the report names them, and they are refused below
        **options,
    )
    require_all_loaded(module, report, name, revision)
    for part in module.modules():
        if isinstance(part, transformers.PreTrainedModel):
            part.config.return_dict = True

    reader = _reader(name, kind, options) if reader is None else reader
    if kind in ("classifier", "image"):
        return module, reader, kind, class_names(config)
    size = max(reader.get_vocab().values()) + 1
    size = min(size, getattr(config.get_text_config(decoder=True), "vocab_size", size))
    tokens = reader.convert_ids_to_tokens(list(range(size)))
    return module, reader, kind, [token or "" for token in tokens]


def _reader(name: str, kind: Kind, options: dict[str, Any]) -> Any:
    """The tokenizer, or the image processor."""
    what = "image processor" if kind == "image" else "tokenizer"
    auto = transformers.AutoImageProcessor if kind == "image" else transformers.AutoTokenizer
    missing = f"it has no {what} files: save the {what} beside the weights"
    try:
        reader = auto.from_pretrained(name, **options)
    except Exception as error:
        files = (file.name for file in Path(name).glob("*"))
        if Path(name).is_dir() and not any(re.search("token|vocab|piece|proc", f) for f in files):
            raise ValueError(missing) from error
        raise ValueError(f"its {what} cannot be read: {one_line(error)}") from error
    if kind != "image":
        if len(reader) <= len(reader.all_special_ids):
            raise ValueError(missing)
        reader.truncation_side = "left"
    return reader


def one_line(error: BaseException) -> str:
    """A library's message, up to the end of the first line that finishes a sentence."""
    if isinstance(error, KeyError):
        return f"transformers {transformers.__version__} finds nothing under the name {error}"
    if "trust_remote_code" in (message := str(error).strip()):
        return "it needs code from its own repository, which is never run"
    first = re.split(r"(?<=[.!?])\s*\n", message, maxsplit=1)[0]
    return textwrap.shorten(first, 400) or type(error).__name__


@contextmanager
def _no_conversion() -> Iterator[None]:
    """Given only pickled weights, transformers would ask a service on the hub to convert them."""
    name = "DISABLE_SAFETENSORS_CONVERSION"
    before, os.environ[name] = os.environ.get(name), "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


@contextmanager
def quiet(progress: bool) -> Iterator[None]:
    """Silence the loaders, whose chatter depends on what is cached. Faults are raised instead."""
    logging = transformers.utils.logging
    levels = logging.get_verbosity(), hub_logging.get_verbosity()
    hide_bars = not progress and logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    hub_logging.set_verbosity_error()
    if hide_bars:
        logging.disable_progress_bar()
    try:
        with _no_conversion():
            yield
    finally:
        logging.set_verbosity(levels[0])
        hub_logging.set_verbosity(levels[1])
        if hide_bars:
            logging.enable_progress_bar()
