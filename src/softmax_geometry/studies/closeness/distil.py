"""Train a teacher, and students that see only its logits: what several studies have in common."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ...core.identifiability.subspaces import Factored
from ...core.model import SoftmaxModel
from ...distillation import (
    kl_loss,
    l1_logit_loss,
    l2_logit_loss,
    logit_whitener,
    whitened_logit_loss,
)
from ..shared.training import encoder, fit, seeded
from ..sweep import Row
from .datasets import Split
from .pairs import Trained, measure

# "kl-20" is KL at temperature 20.
STUDENTS = (*(f"kl-{temperature}" for temperature in (1, 2, 4, 10, 20, 50, 100)), "l1", "l2")
# These students' losses need the teacher's covariance. The number is the weight of L2 in the mix.
WHITENED = {"whitened": 0.0, "mixed": 0.5}


def loss_of(student: str) -> Callable[[Tensor, Tensor], Tensor]:
    """The loss that a student is named after."""
    if student.startswith("kl-"):
        return partial(kl_loss, temperature=float(student[3:]))
    if student not in ("l1", "l2"):
        raise ValueError(f"a student is whitened, mixed, l1, l2 or kl-TEMPERATURE, not {student!r}")
    return l1_logit_loss if student == "l1" else l2_logit_loss


def _whitened_loss(teacher: SoftmaxModel, l2_weight: float) -> Callable[[Tensor, Tensor], Tensor]:
    """A mix of the whitened loss and L2, each scaled to be 1 for the best constant student."""
    whitener = logit_whitener(teacher)
    rank, variance = whitener.shape[1], float(Factored(teacher).spectrum.sum())

    def loss(student: Tensor, targets: Tensor) -> Tensor:
        relative = whitened_logit_loss(student, targets, whitener=whitener) / rank
        absolute = l2_logit_loss(student, targets) / variance
        return (1 - l2_weight) * relative + l2_weight * absolute

    return loss


def distil(
    train: Split,
    test: Split,
    *,
    students: Sequence[str],
    width: int,
    teacher_layers: Sequence[int],
    student_layers: Sequence[int],
    teacher_steps: int,
    student_steps: int,
    seed: int,
    device: str,
    teach_concept: bool = False,
    convolve: bool = False,
    **optimiser: Any,
) -> dict[str, Trained]:
    """The teacher and each student, by name, on the test inputs.

    A teacher's students all start from the same weights and see the same batches, so they differ
    by their loss alone. With `teach_concept` the teacher also learns the concept, through a second
    linear head that the students never see.
    """
    losses = {name: loss_of(name) for name in students if name not in WHITENED}
    x, y, concepts = (t.to(device) for t in (train.inputs, train.labels, train.concepts))

    def network(layers: Sequence[int], own_seed: int) -> list[nn.Module]:
        with seeded(own_seed):
            body = encoder(x.shape[1:], layers, width, convolve=convolve)
            heads = [nn.Linear(width, int(t.max()) + 1, bias=False) for t in (y, concepts)]
        return [module.to(device) for module in (body, *heads)]

    @torch.no_grad()
    def trained(body: nn.Module, head: nn.Module) -> Trained:
        model = SoftmaxModel(body(test.inputs.to(device)), head.weight)
        return Trained(model, test.labels, test.concepts)

    body, head, concept_head = network(teacher_layers, 2 * seed)

    def teacher_loss(rows: Tensor) -> Tensor:
        features = body(x[rows])
        loss = nn.functional.cross_entropy(head(features), y[rows])
        if teach_concept:
            loss = loss + nn.functional.cross_entropy(concept_head(features), concepts[rows])
        return loss

    modules = [body, head, concept_head]
    fit(modules, teacher_loss, len(x), steps=teacher_steps, seed=2 * seed, **optimiser)
    with torch.no_grad():
        features = [body(block) for block in x.split(4096)]
        targets = torch.cat([head(block) for block in features])
    for name in WHITENED.keys() & students:
        on_training_inputs = SoftmaxModel(torch.cat(features), head.weight)
        losses[name] = _whitened_loss(on_training_inputs, WHITENED[name])

    def student(loss: Callable[[Tensor, Tensor], Tensor]) -> Trained:
        f, g, _ = network(student_layers, 2 * seed + 1)

        def batch_loss(rows: Tensor) -> Tensor:
            return loss(g(f(x[rows])), targets[rows])

        fit([f, g], batch_loss, len(x), steps=student_steps, seed=2 * seed + 1, **optimiser)
        return trained(f, g)

    return {"teacher": trained(body, head)} | {name: student(losses[name]) for name in students}


def student_rows(models: dict[str, Trained], subsets: int | None = None) -> list[Row]:
    """One row for each student, against its teacher."""
    return [
        {"student": name} | measure(models["teacher"], model, subsets=subsets)
        for name, model in models.items()
        if name != "teacher"
    ]
