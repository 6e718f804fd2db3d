"""Can image classifiers have close losses and different representations?

After Nielsen et al. 2025, with a small convolutional network in place of their ResNet-18. One job
trains `copies` classifiers of one width, and gives a row for each pair.
"""

from itertools import combinations
from pathlib import Path

import torch
from torch import Tensor

from ...core.model import SoftmaxModel
from ..shared.training import Stack, encoder, fit, label_codes, seeded
from ..sweep import Row, Study
from .datasets import Split
from .image_files import read_images
from .pairs import Trained, measure


def _classifier(
    train: Split, test: Split, width: int, steps: int, seed: int, device: str
) -> Trained:
    k = int(train.labels.max()) + 1
    x, y, codes = (t.to(device) for t in (train.inputs, train.labels, label_codes(k)))
    with seeded(seed):
        f = encoder(x.shape[1:], [128], width, convolve=True).to(device)
        g = Stack(1, k - 1, 128, width).to(device)

    def loss(rows: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(f(x[rows]) @ g(codes)[0].T, y[rows])

    fit([f, g], loss, len(x), steps=steps, batch=64, rate=2e-3, seed=seed)
    with torch.no_grad():
        model = SoftmaxModel(f(test.inputs.to(device)), g(codes)[0])
    return Trained(model, test.labels, test.concepts)


def pair_rows(models: list[Trained], test: Split) -> list[Row]:
    """One row for each pair. Class centres are kept for a picture."""
    classes = [(test.labels == label).numpy() for label in test.labels.unique()]
    centres = [[each.model.embeddings[rows].mean(axis=0) for rows in classes] for each in models]
    return [
        {"first": i, "second": j}
        | measure(models[i], models[j], llv=True)
        | {"centres": centres[i], "second_centres": centres[j]}
        for i, j in combinations(range(len(models)), 2)
    ]


def run(
    *,
    data: str,
    width: int,
    copies: int,
    steps: int,
    seed: int,
    device: str,
    folder: Path | None = None,
) -> list[Row]:
    """Train the classifiers, and measure every pair."""
    train, test = read_images(data, folder)
    models = [_classifier(train, test, width, steps, seed + i, device) for i in range(copies)]
    return pair_rows(models, test)


_DIGITS = {"data": "digits", "width": 2, "copies": 2, "steps": 1500}

STUDY = Study(
    name="images",
    run=run,
    settings={"data": "fashion", "copies": 8, "steps": 5000, "seed": 0},
    jobs=[{"width": 5}, {"width": 3}, {"width": 2}, _DIGITS],
    live=_DIGITS,
    keys=("data", "width", "first", "second"),
)
