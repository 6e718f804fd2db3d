"""Retraining on CIFAR-10: do small ResNets with close losses have different representations?

The experiment of Nielsen et al. 2025, on its images, with a smaller network and fewer epochs. One
job trains `copies` classifiers of one width, and gives a row for each pair. The criteria were fixed
before the run, and concern width 2, for which the paper shows a pair:

- A pair is close if both accuracies exceed 0.5 and the test losses differ by at most 0.02. The
  claim is reproduced if some close pair has an mCCA below 0.7, and partly if below 0.9.
- The picture is reproduced if, in the least similar close pair, the class centres lie in different
  orders around their mean, even after a rotation or a reflection.
- Theorem 4.7 is vacuous, as in the paper, if 2m d_LLV is at least 1 for every close pair.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ...core.model import SoftmaxModel
from ..shared.training import Stack, label_codes, seeded
from ..sweep import Row, Study
from .cifar_files import whole_images
from .images import pair_rows
from .pairs import Trained
from .resnets import Embedder, Recipe, require_counts


def run(
    *,
    data: str,
    width: int,
    copies: int,
    network: str,
    stem: str,
    epochs: int,
    seed: int,
    device: str,
    folder: Path | None = None,
    **optimiser: Any,
) -> list[Row]:
    """Train the classifiers, each from its own weights and order of batches."""
    recipe = Recipe(**optimiser)
    require_counts(2, copies=copies)
    require_counts(1, width=width, epochs=epochs)
    train, test = whole_images(data, folder)
    k = int(train.labels.max()) + 1
    x, y, codes = (t.to(device) for t in (train.inputs, train.labels, label_codes(k)))

    def classifier(own_seed: int) -> Trained:
        with seeded(own_seed):
            f, g = Embedder(network, width, stem).to(device), Stack(1, k - 1, 128, width).to(device)

        def loss(rows: Tensor) -> Tensor:
            logits = f(x[rows], recipe.precision) @ g(codes)[0].T
            return torch.nn.functional.cross_entropy(logits, y[rows])

        recipe.train([f, g], loss, len(x), epochs=epochs, seed=own_seed)
        model = SoftmaxModel(f.finished(test.inputs.to(device)), g(codes)[0])
        return Trained(model, test.labels, test.concepts)

    return pair_rows([classifier(seed + copy) for copy in range(copies)], test)


_DIGITS = {"data": "digits", "width": 5, "copies": 2, "network": "resnet4", "precision": "float32"}

STUDY = Study(
    name="cifar-10",
    run=run,
    settings={
        "data": "cifar10",
        "network": "resnet8",
        "stem": "imagenet",
        "epochs": 6,
        "batch": 128,
        "rate": 3e-3,
        "schedule": "cosine",
        "precision": "bfloat16",
        "seed": 0,
    },
    jobs=[{"width": 2, "copies": 6}, {"width": 3, "copies": 3}, {"width": 5, "copies": 3}, _DIGITS],
    live=_DIGITS,
    keys=("data", "width", "first", "second"),
)
