"""Distillation losses for a torch training loop.

Each takes the student's logits and then the teacher's, with labels on the last axis, and returns
the mean over all other axes. No gradient flows to the teacher, and half precision is computed in
float32. To skip padding, index both first: ``loss(student[mask], teacher[mask])``.

A label is masked if its logit is ``-inf`` or ``torch.finfo(dtype).min``. Only :func:`kl_loss` takes
masked labels. For a sigmoid head, pass the two logits (0, z).
"""

import math

import torch
from torch import Tensor

from .core.closeness.certificate import whitening_of
from .core.identifiability.subspaces import Factored
from .core.model import SoftmaxModel

_MASKED = -1e18  # far below any logit, and above the least number of every type but float16
_SMALL_KL = 1e-4  # below this, float32 leaves fewer than three digits


def _masked(logits: Tensor) -> Tensor:
    return (logits <= _MASKED) | (logits == torch.finfo(torch.float16).min)


def _pair(student: Tensor, teacher: Tensor) -> tuple[Tensor, Tensor]:
    if not isinstance(student, Tensor) or not isinstance(teacher, Tensor):
        raise TypeError("student and teacher must be tensors of logits")
    if student.shape != teacher.shape or student.ndim == 0 or student.numel() == 0:
        raise ValueError(
            f"student has shape {tuple(student.shape)} and teacher {tuple(teacher.shape)}, but "
            "they must be the same non-empty batch of logits, with labels on the last axis"
        )
    if student.shape[-1] == 1:
        raise ValueError(
            "there is one logit for each input, and a softmax of one label is always 1. For a "
            "sigmoid head z, pass torch.cat([torch.zeros_like(z), z], dim=-1)"
        )
    dtype = torch.promote_types(torch.promote_types(student.dtype, teacher.dtype), torch.float32)
    return student.to(dtype), teacher.detach().to(dtype)


def _centred_difference(student: Tensor, teacher: Tensor) -> Tensor:
    student, teacher = _pair(student, teacher)
    bad_teacher = _masked(teacher) | ~teacher.isfinite()
    for name, bad in (("teacher", bad_teacher), ("student", _masked(student))):
        if bad.any():
            raise ValueError(
                f"{name} has a logit that is masked or not finite: drop masked labels from both"
            )
    difference = student - teacher
    return difference - difference.mean(dim=-1, keepdim=True)


def _tempered(logits: Tensor, temperature: float | Tensor) -> Tensor:
    """Log-probabilities. A mask is not divided: that would give the temperature a NaN gradient."""
    masked = _masked(logits)
    if not masked.any():
        return (logits / temperature).log_softmax(-1)
    divided = logits.masked_fill(masked, 0) / temperature
    return divided.masked_fill(masked, -math.inf).log_softmax(-1)


def _mean_kl(student: Tensor, teacher: Tensor, temperature: float | Tensor) -> Tensor:
    log_q, log_p = _tempered(student, temperature), _tempered(teacher, temperature)
    if log_p.isnan().any():
        raise ValueError("teacher has a NaN or +inf logit, or masks every label of an input")
    p, barred = log_p.exp(), _masked(student)
    if (barred & (p > 0)).any():
        raise ValueError(
            "student masks a label that the teacher allows, so KL is infinite: mask it in both"
        )
    steps = torch.where(log_p.isneginf() | barred, 0, log_p - log_q)
    return (p * steps).sum(dim=-1).mean()


def kl_loss(student: Tensor, teacher: Tensor, *, temperature: float | Tensor = 1.0) -> Tensor:
    r""":math:`T^2\,\mathrm{KL}(\mathrm{softmax}(u/T) \,\|\, \mathrm{softmax}(\tilde u/T))`,
    where :math:`u` is the teacher's logits.

    As the temperature grows it tends to :func:`l2_logit_loss` divided by 2k
    (:ref:`tempered-kl-limit`). The teacher may mask labels, and the student may mask those too.
    The temperature may be a tensor that is being learned.

    Examples
    --------
    >>> kl_loss(torch.tensor([[0.0, 0.0]]), torch.tensor([[0.0, -torch.inf]]))
    tensor(0.6931)
    """
    several = isinstance(temperature, Tensor) and temperature.numel() != 1
    if several or not 0 < temperature < math.inf:
        raise ValueError(f"temperature must be a positive number, but is {temperature!r}")
    if isinstance(temperature, Tensor):
        temperature = temperature.reshape(())
    student, teacher = _pair(student, teacher)
    # Rounding in the log-probabilities is multiplied by T², so float32 would swamp a small loss.
    dtype = torch.float64 if temperature > 1 and student.device.type != "mps" else student.dtype
    kl = _mean_kl(student.to(dtype), teacher.to(dtype), temperature)
    if kl < _SMALL_KL:  # rounding may even have made it negative: mend the value, keep the gradient
        with torch.no_grad():
            device = torch.device("cpu") if kl.device.type == "mps" else kl.device
            wide_student, wide_teacher = (z.to(device).double() for z in (student, teacher))
            precise = _mean_kl(wide_student, wide_teacher, float(temperature)).clamp(min=0)
        kl = kl - kl.detach() + precise.to(dtype).to(kl.device)
    return (temperature**2 * kl).to(student.dtype)


def l2_logit_loss(student: Tensor, teacher: Tensor) -> Tensor:
    r"""The squared logit distance :math:`\mathbb E\|u - \tilde u\|_2^2`, of centred logits
    (:ref:`nielsen26-logit-distance`).

    Examples
    --------
    >>> l2_logit_loss(torch.tensor([[3.0, -1.0]]), torch.tensor([[5.0, 5.0]]))
    tensor(8.)
    """
    return _centred_difference(student, teacher).square().sum(dim=-1).mean()


def l1_logit_loss(student: Tensor, teacher: Tensor) -> Tensor:
    r""":math:`d_1 = \mathbb E\|u - \tilde u\|_1`, of centred logits
    (:ref:`nielsen26-proposition-4-1`).

    Examples
    --------
    >>> l1_logit_loss(torch.tensor([[3.0, -1.0]]), torch.tensor([[5.0, 5.0]]))
    tensor(4.)
    """
    return _centred_difference(student, teacher).abs().sum(dim=-1).mean()


def logit_whitener(teacher: SoftmaxModel, *, rtol: float | None = None) -> Tensor:
    """The matrix that gives a teacher's centred logits unit covariance, on the model's inputs.

    It has a row for each label that is not masked, and a column for each principal direction of
    the logits, strongest first. Compute it once, on many training inputs, and pass it to
    :func:`whitened_logit_loss`. Keep only its first columns to leave out the weakest directions.
    For `rtol` see :func:`~softmax_geometry.numerical_rank`.

    Examples
    --------
    >>> logit_whitener(SoftmaxModel([[2], [-2]], [[1], [-1]])).abs()
    tensor([[0.2500],
            [0.2500]])
    """
    if not isinstance(teacher, SoftmaxModel):
        raise TypeError("teacher must be a SoftmaxModel(embeddings, unembeddings), not its logits")
    return torch.tensor(whitening_of(Factored(teacher, rtol)), dtype=torch.get_default_dtype())


def whitened_logit_loss(student: Tensor, teacher: Tensor, *, whitener: Tensor) -> Tensor:
    r"""The squared error of the logits, with each of the teacher's directions at unit variance.

    `whitener` comes from :func:`logit_whitener`. On the inputs that it was made from, the loss is
    at least the trace of :math:`\Theta` in :ref:`relative-certificate`. It is blind to errors in
    directions in which the teacher's logits do not vary, so add some :func:`l2_logit_loss` if
    the student's predictions matter (:ref:`measured-whitened-distillation`).

    Examples
    --------
    >>> whitener = logit_whitener(SoftmaxModel([[2], [-2]], [[1], [-1]]))
    >>> whitened_logit_loss(torch.zeros(1, 2), torch.tensor([[2.0, -2.0]]), whitener=whitener)
    tensor(1.)
    """
    difference = _centred_difference(student, teacher)
    if not isinstance(whitener, Tensor):
        raise TypeError("whitener must be the tensor that logit_whitener returns")
    if whitener.ndim != 2 or len(whitener) != student.shape[-1] or whitener.numel() == 0:
        raise ValueError(
            f"whitener has shape {tuple(whitener.shape)}, but needs a row for each of the "
            f"{student.shape[-1]} labels, and at least one column"
        )
    whitened = difference @ whitener.detach().to(difference)
    return whitened.square().sum(dim=-1).mean()
