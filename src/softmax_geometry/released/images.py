"""Images as inputs: find them in a folder, and read them as a viewer would show them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

# The last few may lack a decoder. They are listed so as to be refused, and not passed over.
_SUFFIXES = "jpg jpeg jfif png webp bmp gif tif tiff ppm pgm pbm jp2 avif heic heif jxl"


class ImageFiles(list[Path]):
    """Files that were found below one folder."""

    root: Path


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder and those below it, sorted by path, without the hidden ones."""
    root = Path(folder).expanduser()
    try:
        found = ImageFiles(sorted(_below(root, set())))
    except OSError as error:
        raise ValueError(f"cannot read the images in {error.filename}: {error.strerror}") from error
    if not found:
        raise ValueError(f"{folder} is a folder with no images in it, such as .jpg or .png files")
    found.root = root
    return found


def _below(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Links are followed, except back to a folder that is being listed."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _below(path, above | {real})
        elif path.suffix[1:].lower() in _SUFFIXES.split():
            yield path
        elif not path.suffix and not path.exists():
            raise ValueError(f"{path} is a broken link, perhaps to a folder of images")


def image_names(files: Sequence[Any]) -> list[str]:
    """Each file's path below the folder that was given. Raises unless each is an image."""
    for file in files:
        with _opened(file):
            pass
    if isinstance(files, ImageFiles):
        return [file.relative_to(files.root).as_posix() for file in files]
    return [Path(file).as_posix() for file in files]


def read_image(file: Path, channels: int) -> Any:
    """The image, turned upright, with 8 bits in each of one or three channels."""
    from PIL import Image, ImageOps

    with _opened(file) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I;16"):  # converting would clip it, and not scale it
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return image.convert("L" if channels == 1 else "RGB")


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    from PIL import Image

    try:
        with Image.open(file) as image:
            if image.mode in ("I", "F"):
                raise ValueError("its 32-bit pixels have no fixed range; save it with 8 or 16 bits")
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"cannot read the image {file}: {error}") from error
