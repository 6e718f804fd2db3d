"""Small networks, and the loops that train them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the initialisation of networks, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def encoder(
    shape: Sequence[int], hidden: Sequence[int], width: int, *, convolve: bool
) -> nn.Module:
    """A ReLU network from inputs of that shape to embeddings, after two convolutions if asked."""
    layers: list[nn.Module] = []
    if convolve:
        for before, after in pairwise([shape[0], 16, 32]):
            layers += [nn.Conv2d(before, after, 3, stride=2, padding=1), nn.ReLU()]
    layers.append(nn.Flatten())
    sizes = [nn.Sequential(*layers)(torch.zeros(1, *shape)).shape[1], *hidden]
    for before, after in pairwise(sizes):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], width))


class Stack(nn.Module):
    """Independent copies of the leaky-ReLU network of Nielsen et al. 2025, run as one batch.

    They map (n, inputs) to (copies, n, width). Adam treats each weight alone, so training them on
    the sum of their losses is the same as training each by itself, and far quicker.
    """

    def __init__(self, copies: int, inputs: int, hidden: int, width: int) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for before, after in pairwise([inputs, hidden, hidden, hidden, width]):
            limit = before**-0.5  # the default of nn.Linear
            self.weights.append(torch.empty(copies, before, after).uniform_(-limit, limit))
            if len(self.biases) < 3:
                self.biases.append(torch.empty(copies, 1, after).uniform_(-limit, limit))

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply every copy to the same inputs."""
        *hidden, last = self.weights
        states = inputs.expand(len(last), -1, -1)
        for weight, bias in zip(hidden, self.biases, strict=True):
            states = nn.functional.leaky_relu(torch.baddbmm(bias, states, weight), 0.01)
        return states @ last


def label_codes(labels: int) -> Tensor:
    """What a network of unembeddings is given: one-hot labels, without the last coordinate."""
    return torch.eye(labels)[:, :-1]


def fit(
    modules: Sequence[nn.Module],
    loss: Callable[[Tensor], Tensor],
    samples: int,
    *,
    steps: int,
    batch: int,
    rate: float,
    decay: bool | Callable[[int], float] = True,
    seed: int = 0,
) -> None:
    """Minimise `loss`, a function of a batch of row numbers, with Adam.

    Decay is by a cosine, or by a function from the step's number to a multiple of the rate.
    """
    parameters = [parameter for module in modules for parameter in module.parameters()]
    optimiser = torch.optim.Adam(parameters, lr=rate, fused=True)
    schedule = (
        torch.optim.lr_scheduler.LambdaLR(optimiser, decay)
        if callable(decay)
        else torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    )
    generator = torch.Generator().manual_seed(seed)
    batches: list[Tensor] = []
    for _ in range(steps):
        if not batches:
            batches = list(torch.randperm(samples, generator=generator).split(batch))
        optimiser.zero_grad()
        loss(batches.pop().to(parameters[0].device)).backward()
        optimiser.step()
        if decay:
            schedule.step()


def descend(loss: Callable[[], Tensor], optimiser: torch.optim.Optimizer, steps: int) -> None:
    """Minimise a full-batch loss with any optimiser. Decay is by a cosine."""
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
