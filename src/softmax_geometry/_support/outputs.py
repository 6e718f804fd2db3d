"""Refuse, before any long work, a file that cannot be written or must not be replaced."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# What a model's loader would read, if it appeared beside the weights.
_MODEL_FILE = re.compile(
    r"(.*config|.*\.index|tokenizer|vocab|added_tokens|special_tokens_map|chat_template)\.json"
    r"|.*\.(safetensors|jinja)"
)


def checked_output(given: Path, option: str, used: Iterable[Path]) -> Path:
    """Where to write. `used` holds the files and the models' folders that the command needs."""
    path = Path(os.path.realpath(given.expanduser()))
    if path.exists() and not path.is_file():
        raise ValueError(f"{option} must name a file, but {given} is a folder or a device")
    if any(_is_among(path, other.expanduser()) for other in used):
        raise ValueError(f"{option} would overwrite {given}, which this command also uses")
    for named in (path, given.expanduser()):  # a cached model's files are links
        if _MODEL_FILE.fullmatch(named.name.lower()) and (named.parent / "config.json").is_file():
            raise ValueError(f"{option} would change the model in {named.parent}: use another name")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot write {given}: its folder is missing or read-only")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"cannot write {given}: it is read-only")
    _try_writing(path, given)
    return path


def _is_among(path: Path, used: Path) -> bool:
    """Whether `path` is that file, or a file of that folder, under any of its names."""
    if not path.exists():
        return path == Path(os.path.realpath(used))
    files = used.rglob("*") if used.is_dir() else [used]
    return any(file.exists() and path.samefile(file) for file in files)


def _try_writing(path: Path, given: Path) -> None:
    """Only a trial shows that a name is too long, or that a file system takes no new file."""
    trial = path.with_name(f".{path.name}.{os.getpid()}.trial")  # as long as a draft's name
    try:
        trial.touch()
    except OSError as error:
        raise ValueError(f"cannot write {given}: {error.strerror}") from error
    trial.unlink()
