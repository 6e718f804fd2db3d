"""Distillation on CIFAR-100, with 100 labels at width 50 and small ResNets.

The experiment of Nielsen et al. 2026, on its images, with smaller networks and fewer epochs. One
job trains a teacher and its students. The criteria were fixed before the run:

- Accuracy is reproduced if the mean accuracies of the three kinds of student lie within 0.03.
- mCCA is reproduced if the L1 and the L2 student each gain at least 0.125 on the KL student, half
  the paper's gain, with 95% intervals over teachers above zero. It is partly reproduced if both
  gain under every teacher.
- d_rep is reproduced if, under every teacher, both have at most half the KL student's. It is
  partly reproduced if both have less than the KL student's under every teacher.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...core.model import SoftmaxModel
from ..shared.training import seeded
from ..sweep import Row, Study
from .cifar_files import whole_images
from .distil import loss_of
from .pairs import Trained, measure
from .resnets import Embedder, Recipe, require_counts


def run(
    *,
    data: str,
    students: Sequence[str],
    copies: int,
    width: int,
    teacher_network: str,
    student_network: str,
    teacher_epochs: int,
    student_epochs: int,
    subsets: int,
    seed: int,
    device: str,
    folder: Path | None = None,
    **optimiser: Any,
) -> list[Row]:
    """Train one teacher, and `copies` students with each loss.

    Students with one copy number start from the same weights and see the same batches, so they
    differ by their loss alone. The teacher's logits are computed once.
    """
    recipe, losses = Recipe(**optimiser), {name: loss_of(name) for name in students}
    require_counts(1, copies=copies, width=width, subsets=subsets, students=len(students))
    require_counts(1, teacher_epochs=teacher_epochs, student_epochs=student_epochs)
    train, test = whole_images(data, folder)
    x, test_x = (((split.inputs + 1) / 2).to(device) for split in (train, test))  # as in the paper
    y = train.labels.to(device)

    def network(name: str, own_seed: int) -> tuple[Embedder, nn.Linear]:
        with seeded(own_seed):
            f, g = Embedder(name, width), nn.Linear(width, int(y.max()) + 1, bias=False)
            nn.init.xavier_uniform_(g.weight)
        return f.to(device), g.to(device)

    def tested(f: Embedder, g: nn.Linear) -> Trained:
        return Trained(SoftmaxModel(f.finished(test_x), g.weight), test.labels, test.concepts)

    network(student_network, 0)  # a wrong name fails now, and not after the teacher's training
    body, head = network(teacher_network, 1000 * seed)

    def teacher_loss(rows: Tensor) -> Tensor:
        return nn.functional.cross_entropy(head(body(x[rows], recipe.precision)), y[rows])

    recipe.train([body, head], teacher_loss, len(x), epochs=teacher_epochs, seed=1000 * seed)
    teacher, targets = tested(body, head), head(body.finished(x)).detach()
    on_training_images = {
        "training_accuracy": (targets.argmax(dim=1) == y).float().mean().item(),
        "training_entropy": torch.special.entr(targets.softmax(dim=1)).sum(dim=1).mean().item(),
    }

    def student(name: str, copy: int) -> Row:
        own_seed = 1000 * seed + 1 + copy
        f, g = network(student_network, own_seed)

        def loss(rows: Tensor) -> Tensor:
            return losses[name](g(f(x[rows], recipe.precision)), targets[rows])

        recipe.train([f, g], loss, len(x), epochs=student_epochs, seed=own_seed)
        found = measure(teacher, tested(f, g), subsets=subsets)
        return {"student": name, "copy": copy} | found | on_training_images

    return [student(name, copy) for copy in range(copies) for name in losses]


_DIGITS = {
    "data": "digits",
    "seed": 0,
    "students": ["l2"],
    "width": 5,
    "teacher_network": "resnet4",
    "student_network": "resnet4",
    "precision": "float32",
}

STUDY = Study(
    name="cifar-100",
    run=run,
    settings={
        "data": "cifar100",
        "students": ["kl-1", "l1", "l2"],
        "copies": 1,
        "width": 50,
        "teacher_network": "resnet8-wide",
        "student_network": "resnet8",
        "teacher_epochs": 6,
        "student_epochs": 8,
        "batch": 128,
        "rate": 3e-3,
        "schedule": "cosine",
        "precision": "bfloat16",
        "subsets": 2000,
    },
    jobs=[*({"seed": seed} for seed in range(3)), _DIGITS],
    live=_DIGITS,
    keys=("data", "seed", "student", "copy"),
)
