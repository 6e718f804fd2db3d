"""Get a data set's files from its maker, or from the reader's own copy, and check them."""

import tarfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch


@dataclass(frozen=True)
class DataSet:
    """Some published files. Downloads are kept in the user's cache, under `softmax-geometry`."""

    name: str
    """Names it in errors, and names its folder in the cache."""
    address: str
    """A file's address is this, followed by the file's name."""
    checksums: Mapping[str, str | None]
    """Each file's SHA-256, or None where we could not check one against the maker's file."""

    def file(self, name: str, folder: Path | None = None) -> Path:
        """A checked file. With `folder` it must lie there or one level down: nothing is fetched."""
        return self._download(name) if folder is None else self._copy(name, Path(folder))

    def unpacked(self, name: str) -> Path:
        """Download a tar archive, and give the folder that it is unpacked in."""
        archive = self._download(name)
        target = archive.with_name(f"{archive.name}.unpacked")
        if target.is_dir():
            return target
        # The folder appears whole or not at all, even if several workers unpack at once.
        with TemporaryDirectory(dir=archive.parent) as scratch:
            draft = Path(scratch, "draft")
            try:
                with tarfile.open(archive) as opened:
                    opened.extractall(draft, filter="data")
            except (tarfile.TarError, EOFError, zlib.error) as error:
                archive.unlink(missing_ok=True)
                raise self._error(name, "was cut short, or is not an archive") from error
            try:
                draft.rename(target)
            except OSError:
                if not target.is_dir():
                    raise
        return target

    def _download(self, name: str) -> Path:
        path = Path(pooch.os_cache("softmax-geometry"), self.name, name)
        try:
            pooch.retrieve(self.address + name, self.checksums[name], path.name, path.parent)
        except ValueError as error:
            raise self._error(name, "arrived with the wrong checksum") from error
        except OSError as error:
            cause = error.strerror or type(error).__name__
            raise self._error(name, f"could not be downloaded ({cause})") from error
        return path

    def _copy(self, name: str, folder: Path) -> Path:
        checksum = self.checksums[name]
        places = [folder / name, *sorted(folder.glob(f"*/{name}"))]
        found = [path for path in places if path.is_file()]
        if not found:
            raise self._error(name, f"is not in {folder}")
        if checksum is not None and pooch.file_hash(found[0]) != checksum:
            raise self._error(name, f"in {folder} is cut short or altered")
        return found[0]

    def _error(self, name: str, problem: str) -> ValueError:
        unpack = "unpack it, " if ".tar" in name else ""
        advice = f"get it from {self.address}{name}, {unpack}and give --folder"
        return ValueError(f"{name} of {self.name} {problem}: {advice}")
