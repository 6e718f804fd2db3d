"""A low-rank update of a model's last MLP matrix, and two ways to train it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse import linalg as sparse
from torch import Tensor

from ...released.hub import Network
from ...released.layers import blocks, states

# A block's output matrix and the final norm, for each type of model.
_PARTS = {"gpt2": ("mlp.c_proj", "ln_f"), "gpt_neox": ("mlp.dense_4h_to_h", "final_layer_norm")}
RANK = 4


def parts(module: Any) -> tuple[str, str]:
    """The names of a block's output matrix and of the final norm."""
    kind = module.config.model_type
    if kind not in _PARTS:
        raise ValueError(f"the adapter knows {' and '.join(_PARTS)} models, but not {kind}")
    return _PARTS[kind]


class Adapted:
    """The predictions at some prompts, as a function of the two factors in one flat vector.

    Nothing follows that matrix but the final norm and the head, so its inputs are cached.
    """

    def __init__(self, network: Network, texts: Sequence[str]) -> None:
        module = network.module.requires_grad_(False)
        matrix_name, norm_name = parts(module)
        last, inputs, streams = len(blocks(module)) - 1, [], []
        matrix = blocks(module)[last].get_submodule(matrix_name)
        with matrix.register_forward_pre_hook(lambda _, seen: inputs.append(seen[0][0, -1])):
            for sequence in network.tokenizer(list(texts))["input_ids"]:
                streams.append(states(module, [sequence], last)[0][0][-1])
        self.inputs, self.streams = torch.stack(inputs), torch.stack(streams).to(module.device)
        self.norm = module.base_model.get_submodule(norm_name)
        self.head = module.get_output_embeddings().weight
        self.base = (self.norm(self.streams).double() @ self.head.T.double()).log_softmax(-1)

    def start(self, rng: np.random.Generator) -> Tensor:
        """The usual start: a random first factor, and a zero second one."""
        first = rng.normal(size=RANK * self.inputs.shape[1]) / self.inputs.shape[1] ** 0.5
        return self.inputs.new_tensor(np.append(first, np.zeros(RANK * self.streams.shape[1])))

    def embeddings(self, theta: Tensor) -> Tensor:
        """Shape (prompts, width)."""
        first, second = theta.split(
            [RANK * table.shape[1] for table in (self.inputs, self.streams)]
        )
        return self.norm(self.streams + self.inputs @ first.view(-1, RANK) @ second.view(RANK, -1))

    def log_probs(self, theta: Tensor) -> Tensor:
        """Shape (prompts, tokens)."""
        return (self.embeddings(theta) @ self.head.T).double().log_softmax(-1)

    def kl(self, log_probs: Tensor) -> Tensor:
        """The mean KL from the unadapted predictions."""
        return (self.base.exp() * (self.base - log_probs)).sum(dim=1).mean()

    def gain(self, log_probs: Tensor, answers: Tensor) -> Tensor:
        """The mean rise in the log-probability of some answers, to the first prompts."""
        rows = torch.arange(len(answers))
        return (log_probs[rows, answers] - self.base[rows, answers]).mean()


def adam_path(
    adapted: Adapted, answers: Tensor, start: Tensor, rate: float, penalty: float
) -> Iterator[tuple[Tensor, float]]:
    """Up to 400 iterates of AdamW on the gain less a KL penalty, each with its gain."""
    theta = start.clone().requires_grad_()
    optimiser = torch.optim.AdamW([theta], lr=rate)
    for _ in range(400):
        log_probs = adapted.log_probs(theta)
        gain = adapted.gain(log_probs, answers)
        yield theta.detach().clone(), gain.item()
        optimiser.zero_grad()
        (penalty * adapted.kl(log_probs) - gain).backward()
        optimiser.step()


def natural_path(
    adapted: Adapted, answers: Tensor, start: Tensor, stride: float, damping: float
) -> Iterator[tuple[Tensor, float]]:
    """Up to 80 natural-gradient iterates, each aimed at a gain of `stride`, with their gains."""
    theta = start.clone()
    for _ in range(80):
        log_probs = adapted.log_probs(theta.requires_grad_())
        gain = adapted.gain(log_probs, answers)
        gradient, theta = torch.autograd.grad(gain, theta)[0], theta.detach()
        yield theta.clone(), gain.item()
        direction = _solve(adapted, theta, log_probs.detach().exp().float(), gradient, damping)
        theta = theta + stride * direction / (gradient @ direction)


def _solve(adapted: Adapted, theta: Tensor, p: Tensor, gradient: Tensor, damping: float) -> Tensor:
    """Up to 20 steps of conjugate gradients, with the Fisher summed over the prompts."""
    pull = torch.func.vjp(adapted.embeddings, theta)[1]

    def product(vector: Tensor) -> Tensor:
        change = torch.func.jvp(adapted.embeddings, (theta,), (vector,))[1] @ adapted.head.T
        return pull((p * (change - (p * change).sum(dim=1, keepdim=True))) @ adapted.head)[0]

    vector = gradient
    for _ in range(5):  # power iteration
        vector = product(vector / vector.norm())
    alpha = damping * float(vector.norm())
    damped = sparse.LinearOperator(
        (len(theta),) * 2,
        lambda v: product(theta.new_tensor(v)).cpu().numpy() + alpha * v,
        dtype=float,
    )
    return theta.new_tensor(sparse.cg(damped, gradient.cpu().numpy(), rtol=1e-3, maxiter=20)[0])
