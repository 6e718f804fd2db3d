"""A top-k sparse autoencoder, and the activations that it is trained on."""

import torch
from torch import Tensor, nn

from ...corpus import sentences
from ...released.hub import Network
from ...released.layers import as_layer, states
from ..shared.training import seeded

BATCH = 256


def activations(network: Network, count: int) -> Tensor:
    """The middle layer at `count` tokens, from the far end of the book's text.

    First tokens are left out, since their activations are many times larger than the others.
    """
    sequences, total = [], 0
    for sentence in reversed(sentences()):
        sequences.append(network.tokenizer(sentence)["input_ids"])
        if (total := total + len(sequences[-1]) - 1) >= count:
            break
    middle, _ = states(network.module, sequences, as_layer(network.module, None))
    return torch.cat([rows[1:] for rows in middle])[:count]


class Autoencoder(nn.Module):
    """Rebuilds a vector from the `active` strongest of some unit directions, its features."""

    def __init__(self, data: Tensor, features: int, active: int) -> None:
        super().__init__()
        start = nn.functional.normalize(torch.randn(features, data.shape[1]))
        self.encoder, self.decoder = nn.Parameter(start.clone()), nn.Parameter(start)
        self.offsets, self.centre = nn.Parameter(torch.zeros(features)), nn.Parameter(data.mean(0))
        self.active = active

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The sizes and the numbers of each row's active features."""
        sizes, chosen = ((inputs - self.centre) @ self.encoder.T + self.offsets).topk(self.active)
        return sizes.relu(), chosen

    def decode(self, sizes: Tensor, chosen: Tensor) -> Tensor:
        """The rebuilt rows."""
        options = {"per_sample_weights": sizes, "mode": "sum"}
        return nn.functional.embedding_bag(chosen, self.decoder, **options) + self.centre  # type: ignore[arg-type]

    @torch.no_grad()
    def explained(self, data: Tensor) -> float:
        """The share of the variance of `data` that is rebuilt."""
        error = (self.decode(*self.encode(data)) - data).square().sum()
        return float(1 - error / (data - data.mean(0)).square().sum())

    def precondition(self, gradient: Tensor, sizes: Tensor, chosen: Tensor, ridge: float) -> None:
        """Multiply the decoder's gradient, in place, by the damped inverse that `train` names."""
        codes = sizes.new_zeros(len(sizes), len(gradient)).scatter_(1, chosen, sizes)
        gradient -= _removed(codes, gradient, ridge, len(gradient))


class WideAutoencoder(Autoencoder):
    """The same up to rounding, and several times faster where a batch uses few of the features."""

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The sizes and the numbers of each row's active features."""
        if not torch.is_grad_enabled():
            parts = [Autoencoder.encode(self, rows) for rows in inputs.split(BATCH)]
            return torch.cat([part[0] for part in parts]), torch.cat([part[1] for part in parts])
        with torch.no_grad():
            _, chosen = super().encode(inputs)
        rows = nn.functional.embedding(chosen, self.encoder)
        sizes = (rows * (inputs - self.centre)[:, None]).sum(dim=2) + self.offsets[chosen]
        return sizes.relu(), chosen

    def precondition(self, gradient: Tensor, sizes: Tensor, chosen: Tensor, ridge: float) -> None:
        """As for any autoencoder, on the rows of the features that the batch uses."""
        used, places = chosen.unique(return_inverse=True)
        codes = sizes.new_zeros(len(sizes), len(used)).scatter_(1, places, sizes)
        gradient[used] -= _removed(codes, gradient[used], ridge, len(gradient))


def _removed(codes: Tensor, gradient: Tensor, ridge: float, features: int) -> Tensor:
    """What Woodbury's identity takes from the gradient, up to a factor that Adam ignores."""
    inner = codes @ codes.T
    inner.diagonal().add_(ridge * inner.trace() / features)
    return codes.T @ torch.linalg.solve(inner, codes @ gradient)


def train(
    data: Tensor,
    features: int,
    active: int,
    *,
    steps: int,
    rate: float,
    ridge: float = 0,
    seed: int,
    kind: type[Autoencoder] = Autoencoder,
) -> Autoencoder:
    """Train with Adam, with a cosine decay.

    With a `ridge`, the decoder's gradient is first multiplied by the inverse of the batch's second
    moment of codes, to which that multiple of its mean eigenvalue is added.
    """
    with seeded(seed):
        coder = kind(data.cpu(), features, active).to(data.device)
        batches = torch.randint(len(data), (steps, BATCH))
    optimiser = torch.optim.Adam(coder.parameters(), lr=rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for rows in batches:
        sizes, chosen = coder.encode(data[rows])
        optimiser.zero_grad()
        (coder.decode(sizes, chosen) - data[rows]).square().sum(dim=1).mean().backward()
        with torch.no_grad():
            if ridge and (gradient := coder.decoder.grad) is not None:
                coder.precondition(gradient, sizes, chosen, ridge)
            optimiser.step()
            schedule.step()
            coder.decoder.div_(coder.decoder.norm(dim=1, keepdim=True))
    return coder
