"""A low-rank update of the MLP's output matrix in every block, and its natural gradient."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.sparse import linalg as sparse
from torch import Tensor

from ...released.hub import Network
from ...released.layers import blocks
from .adapter import RANK, Adapted, parts

ITERATIONS = 8


class AdaptedBlocks(Adapted):
    """The predictions after some sequences of tokens, as a function of every block's two factors.

    The updates act at every position, as a change of the weights does. To spare the padding, the
    sequences run as one, under a mask that keeps them apart.
    """

    def __init__(self, network: Network, sequences: Sequence[Sequence[int]]) -> None:
        module = network.module.requires_grad_(False)
        module.set_attn_implementation("eager")  # the fused kernels have no second derivative
        self.body, self.head = module.base_model, module.get_output_embeddings().weight
        self.matrices = [block.get_submodule(parts(module)[0]) for block in blocks(module)]
        self.width = self.head.shape[1]
        self.inner = self.matrices[0].weight.numel() // self.width

        lengths = torch.tensor([len(sequence) for sequence in sequences])
        owner, self.ends = torch.repeat_interleave(lengths), lengths.cumsum(0) - 1
        visible = (owner[:, None] == owner).tril()
        packed = {
            "input_ids": torch.tensor([[token for sequence in sequences for token in sequence]]),
            "position_ids": visible.sum(dim=1)[None] - 1,
            "attention_mask": torch.where(visible, 0, -torch.inf)[None, None],
        }
        self.packed = {name: table.to(module.device) for name, table in packed.items()}
        self.base = self.log_probs(self.start(np.random.default_rng(0)))

    def start(self, rng: np.random.Generator) -> Tensor:
        """The usual start: in each block a random first factor, and a zero second one."""
        first = rng.normal(size=(len(self.matrices), self.inner, RANK)) / self.inner**0.5
        second = np.zeros((len(self.matrices), self.width, RANK))
        return self.head.new_tensor(np.concatenate([first, second], axis=1).ravel())

    def embeddings(self, theta: Tensor) -> Tensor:
        """Shape (sequences, width)."""

        def update(factors: Tensor, _matrix: Any, inputs: Sequence[Tensor], out: Tensor) -> Tensor:
            return out + inputs[0] @ factors[: self.inner] @ factors[self.inner :].T

        with ExitStack() as hooks:
            each = theta.view(len(self.matrices), -1, RANK)
            for matrix, factors in zip(self.matrices, each, strict=True):
                hooks.enter_context(matrix.register_forward_hook(partial(update, factors)))
            return self.body(**self.packed, use_cache=False).last_hidden_state[0, self.ends]


def fisher(embeddings: Tensor, theta: Tensor, head: Tensor, p: Tensor) -> Callable[[Any], Any]:
    """Products with the Fisher of `theta`, summed over the prompts, with no new forward pass."""
    dummy = torch.zeros_like(embeddings, requires_grad=True)
    (pulled,) = torch.autograd.grad(embeddings, theta, dummy, create_graph=True)

    def product(vector: Any) -> Any:
        (pushed,) = torch.autograd.grad(pulled, dummy, theta.new_tensor(vector), retain_graph=True)
        change = pushed @ head.T
        covectors = (p * (change - (p * change).sum(dim=1, keepdim=True))) @ head
        return torch.autograd.grad(embeddings, theta, covectors, retain_graph=True)[0].cpu().numpy()

    return product


def warm_natural_path(
    adapted: Adapted, answers: Tensor, start: Tensor, stride: float, damping: float
) -> Iterator[tuple[Tensor, float]]:
    """Up to 40 natural-gradient iterates, each aimed at a gain of `stride`, with their gains.

    A product is dear here. So the damping is a share of the Fisher's top eigenvalue at the start,
    and each solve has few iterations, which go on from the last solution. The first has three times
    as many.
    """
    theta, solution, alpha = start.clone(), None, 0.0
    for _ in range(40):
        embeddings = adapted.embeddings(theta.requires_grad_())
        log_probs = (embeddings @ adapted.head.T).double().log_softmax(-1)
        gain = adapted.gain(log_probs, answers)
        yield theta.detach().clone(), gain.item()
        gradient = torch.autograd.grad(gain, theta, retain_graph=True)[0].cpu().numpy()
        product = fisher(embeddings, theta, adapted.head, log_probs.detach().exp().float())
        if solution is None:
            vector = gradient
            for _ in range(5):  # power iteration
                vector = product(vector / np.linalg.norm(vector))
            alpha = damping * float(np.linalg.norm(vector))
        shape = (len(theta), len(theta))
        damped = sparse.LinearOperator(
            shape, lambda v, f=product, a=alpha: f(v) + a * v, dtype=float
        )
        limit = 3 * ITERATIONS if solution is None else ITERATIONS
        solution = sparse.cg(damped, gradient, solution, rtol=1e-3, maxiter=limit)[0]
        theta = theta.detach() + theta.new_tensor(stride * solution / (gradient @ solution))
