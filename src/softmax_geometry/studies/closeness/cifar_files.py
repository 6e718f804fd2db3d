"""The whole of CIFAR-10 or CIFAR-100, from its maker or from the reader's copy.

We could not check the maker's archives, so no checksum is pinned. Instead each file must have its
official size, and every label its official share. That does not notice altered pixels.
"""

from pathlib import Path

import torch

from ..shared.downloads import DataSet
from .datasets import Split
from .image_files import CIFAR_FILES, read_images

ARCHIVES = {"cifar10": "cifar-10-binary.tar.gz", "cifar100": "cifar-100-binary.tar.gz"}
CIFAR = DataSet("cifar", "https://www.cs.toronto.edu/~kriz/", dict.fromkeys(ARCHIVES.values()))
LABELS = {"cifar10": 10, "cifar100": 100}
IMAGES = (50_000, 10_000)  # for training and for testing


def whole_images(data: str, folder: Path | None = None) -> tuple[Split, Split]:
    """As `read_images`, but CIFAR is downloaded if there is no folder, and must be complete."""
    if data not in ARCHIVES:
        return read_images(data, folder)
    folder = folder or CIFAR.unpacked(ARCHIVES[data])
    try:
        splits = read_images(data, folder)
        for split, names, count in zip(splits, CIFAR_FILES[data], IMAGES, strict=True):
            _require_whole(split, count, LABELS[data], f"{' + '.join(names)} in {folder}")
    except ValueError as error:
        address = CIFAR.address + ARCHIVES[data]
        raise ValueError(f"{error}; get {address}, unpack it, and give --folder") from error
    return splits


def _require_whole(split: Split, count: int, labels: int, files: str) -> None:
    if len(split.labels) != count:
        raise ValueError(f"there are {len(split.labels):,} images in {files}, and not {count:,}")
    if (torch.bincount(split.labels, minlength=labels) != count // labels).any():
        raise ValueError(f"the {labels} labels are not equally frequent in {files}")
    if labels == 100:
        pairs = torch.stack([split.concepts, split.labels]).unique(dim=1)
        if torch.bincount(pairs[0]).tolist() != [5] * 20:
            raise ValueError(f"the labels do not form 20 superclasses of five in {files}")
