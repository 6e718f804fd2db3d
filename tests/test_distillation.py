import pytest
import torch

import softmax_geometry as sg
from softmax_geometry.distillation import (
    kl_loss,
    l1_logit_loss,
    l2_logit_loss,
    logit_whitener,
    whitened_logit_loss,
)
from softmax_geometry.examples import from_logits

LOSSES = [kl_loss, l1_logit_loss, l2_logit_loss]


@pytest.fixture
def logits(rng):
    return [torch.tensor(table, requires_grad=True) for table in rng.normal(size=(2, 3, 4, 5))]


def test_losses_match_the_distances_over_any_leading_axes(logits):
    student, teacher = logits
    b, a = (from_logits(table.detach().reshape(12, 5).numpy()) for table in logits)
    assert l2_logit_loss(student, teacher).item() == pytest.approx(sg.logit_distance(a, b) ** 2)
    softened = sg.kl_divergence(*(from_logits(model.embeddings / 3) for model in (a, b)))
    assert kl_loss(student, teacher, temperature=3).item() == pytest.approx(9 * softened)
    h = a.log_probs() - b.log_probs()
    assert l1_logit_loss(student, teacher).item() == pytest.approx(abs(h.T - h.mean(1)).sum() / 12)


@pytest.mark.parametrize("loss", LOSSES)
def test_shifts_cost_nothing_and_only_the_student_gets_a_gradient(logits, loss):
    student, teacher = logits
    assert loss(teacher + student[..., :1], teacher).item() == pytest.approx(0, abs=1e-12)
    assert torch.autograd.gradcheck(lambda s: loss(s, teacher), student)
    loss(student, teacher).backward()
    assert teacher.grad is None


@pytest.mark.parametrize("loss", LOSSES)
def test_half_precision_does_not_overflow(loss):
    student = torch.tensor([[300, -300, 0]], dtype=torch.float16)
    assert loss(student, -student).item() == pytest.approx(loss(student.double(), -student).item())


@pytest.mark.parametrize("temperature", [20, 100, 1000])
def test_a_small_loss_at_a_high_temperature_survives_float32(logits, temperature):
    teacher, step = (table.detach().float() for table in logits)
    student = teacher + step / 100
    found = kl_loss(student, teacher, temperature=temperature)
    assert found.dtype == torch.float32
    assert found.item() == pytest.approx(l2_logit_loss(student, teacher).item() / 10, rel=0.02)


def test_masked_labels_leave_kl_and_its_gradient_finite():
    student = torch.tensor([[1.0, 0.0, -torch.inf]], requires_grad=True)
    teacher = torch.tensor([[0.0, 0.0, -torch.inf]])
    kl_loss(student, teacher).backward()
    assert student.grad.tolist()[0] == pytest.approx([0.2310586, -0.2310586, 0])
    with pytest.raises(ValueError, match="masked labels"):
        l2_logit_loss(student, teacher)
    with pytest.raises(ValueError, match="student has a"):
        l1_logit_loss(student, torch.zeros(1, 3))


@pytest.mark.parametrize("loss", LOSSES)
def test_bad_logits_are_named(loss):
    with pytest.raises(ValueError, match=r"\(2, 3\) and teacher \(1, 3\)"):
        loss(torch.zeros(2, 3), torch.zeros(1, 3))
    with pytest.raises(ValueError, match="teacher has a"):
        loss(torch.zeros(1, 2), torch.tensor([[0, torch.nan]]))


def test_the_temperature_must_be_positive():
    with pytest.raises(ValueError, match="temperature"):
        kl_loss(torch.zeros(2), torch.zeros(2), temperature=0)


def test_the_whitened_loss_is_the_trace_of_theta_and_an_offset(rng):
    f, g = rng.normal(size=(50, 3)) * [5, 1, 0.1], rng.normal(size=(8, 3))
    a = sg.SoftmaxModel(f, g, rng.normal(size=8))
    b = sg.SoftmaxModel(f + rng.normal(size=(50, 3)) / 10, g + 0.1 * rng.normal(size=(8, 3)))
    teacher, student = (torch.tensor(model.log_probs()) for model in (a, b))
    whitener = logit_whitener(a)
    covariance = (teacher @ whitener.double()).T.cov(correction=0)
    torch.testing.assert_close(covariance, torch.eye(3).double(), atol=1e-4, rtol=0)

    trace = sg.certify_relative(a, b).errors.sum()
    unbiased = student - (student - teacher).mean(dim=0)
    assert whitened_logit_loss(unbiased, teacher, whitener=whitener) == pytest.approx(trace, 1e-5)
    assert whitened_logit_loss(student, teacher, whitener=whitener) > 1.1 * trace


def test_the_whitened_loss_trains_only_the_student_and_sees_only_the_teachers_directions():
    whitener = logit_whitener(sg.SoftmaxModel([[1], [-1]], [[1], [-1], [0]])).requires_grad_()
    student = torch.tensor([[[4.0, 2.0, -9.0], [1.0, 1.0, 7.0]]], requires_grad=True)
    teacher = torch.tensor([[[1.0, -1.0, 0.0], [-1.0, 1.0, 0.0]]], requires_grad=True)
    loss = whitened_logit_loss(student, teacher, whitener=whitener)
    loss.backward()
    assert loss.item() == pytest.approx(0.5)
    expected = torch.tensor([[[0, 0, 0], [0.5, -0.5, 0]]])
    torch.testing.assert_close(student.grad, expected)
    assert teacher.grad is None and whitener.grad is None


def test_a_wrong_whitener_is_named():
    logits = torch.zeros(2, 3)
    for shape in [(4, 2), (3,), (3, 0)]:
        with pytest.raises(ValueError, match="a row for each of the 3 labels"):
            whitened_logit_loss(logits, logits, whitener=torch.ones(shape))
    with pytest.raises(TypeError, match="tensor that logit_whitener returns"):
        whitened_logit_loss(logits, logits, whitener=[[1.0]] * 3)
    with pytest.raises(TypeError, match="not its logits"):
        logit_whitener(logits)
    with pytest.raises(ValueError, match="vary in no direction"):
        logit_whitener(sg.SoftmaxModel([[1], [1]], [[1], [0]]))


def whitened(student, teacher):
    return whitened_logit_loss(student, teacher, whitener=torch.eye(student.shape[-1]))


def test_kl_keeps_its_digits_and_its_gradient_where_the_two_nearly_agree():
    student = torch.tensor([[1e-4, 0.0]], requires_grad=True)
    loss = kl_loss(student, torch.zeros(1, 2))
    loss.backward()
    assert loss.item() == pytest.approx(1.25e-9, rel=1e-5)
    assert student.grad.tolist()[0] == pytest.approx([2.5e-5, -2.5e-5], rel=0.01)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("temperature", [0.5, 1, 4])
def test_kl_is_never_negative(rng, dtype, temperature):
    for teacher in torch.tensor(3 * rng.normal(size=(20, 2, 100)), dtype=dtype):
        assert 0 <= kl_loss(teacher + 1, teacher, temperature=temperature) < 1e-11


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("start", [0.5, 2.0])
def test_a_mask_of_any_spelling_is_a_label_left_out(dtype, start):
    def loss_and_gradients(*rows):
        student, teacher = (torch.tensor([row], dtype=dtype) for row in rows)
        student, temperature = student.requires_grad_(), torch.tensor(start, requires_grad=True)
        loss = kl_loss(student, teacher, temperature=temperature)
        loss.backward()
        return [loss.item(), temperature.grad.item(), *student.grad[0].tolist()]

    expected = [*loss_and_gradients([1, 0], [0, 2]), 0]
    for mask in (-torch.inf, torch.finfo(dtype).min):
        assert loss_and_gradients([1, 0, mask], [0, 2, mask]) == pytest.approx(expected, rel=1e-5)
        masked, plain = torch.tensor([[0, 2, mask], [0, 2, 0]], dtype=dtype)
        with pytest.raises(ValueError, match="student masks a label that the teacher allows"):
            kl_loss(masked, plain)
        for loss in (l1_logit_loss, l2_logit_loss, whitened):
            for pair in ((masked, plain), (plain, masked), (masked, masked)):
                with pytest.raises(ValueError, match="drop masked labels"):
                    loss(*pair)


def test_a_learned_temperature_gets_its_true_gradient(logits):
    student, teacher = logits[0], logits[1].detach()
    teacher[..., 0] = -torch.inf
    temperature = torch.tensor(1.5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda t: kl_loss(student, teacher, temperature=t), temperature)


@pytest.mark.parametrize("loss", [*LOSSES, whitened])
def test_a_head_with_one_logit_is_refused(loss):
    with pytest.raises(ValueError, match="one logit for each input"):
        loss(torch.ones(4, 1), -torch.ones(4, 1))


def test_a_temperature_with_a_dimension_still_gives_a_scalar():
    student, teacher = torch.eye(3), torch.zeros(3, 3)
    loss = kl_loss(student, teacher, temperature=torch.tensor([2.0]))
    torch.testing.assert_close(loss, kl_loss(student, teacher, temperature=2.0))
