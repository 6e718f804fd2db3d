"""Residual networks from the transformers library, and the recipes that train them on images."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, ResNetConfig, ResNetModel

from ...released.hub import locate, quiet
from ..shared.training import fit

# The kind of block, then the channels and the number of blocks in each stage.
SIZES = {
    "resnet4": ("basic", [32], [1]),
    "resnet8": ("basic", [32, 64, 128], [1, 1, 1]),
    "resnet8-wide": ("basic", [64, 128, 256], [1, 1, 1]),
    "resnet18": ("basic", [64, 128, 256, 512], [2, 2, 2, 2]),
    "resnet50": ("bottleneck", [256, 512, 1024, 2048], [3, 4, 6, 3]),
}
CHOICES = {
    "stem": ("imagenet", "cifar"),
    "schedule": ("cosine", "constant", "nielsen26"),
    "precision": ("float32", "bfloat16"),
}


def _require_choice(name: str, value: str) -> None:
    """Refuse a misspelt setting."""
    if value not in CHOICES[name]:
        raise ValueError(f"{name} must be one of {', '.join(CHOICES[name])}, but is {value!r}")


def require_counts(least: int, **counts: Any) -> None:
    """Refuse a count that would train nothing, or give no rows."""
    for name, count in counts.items():
        if not isinstance(count, int) or count < least:
            raise ValueError(f"{name} must be a whole number from {least} up, but is {count!r}")


def _backbone(network: str) -> Any:
    if network in SIZES:
        kind, channels, depths = SIZES[network]
        shape: dict[str, Any] = {"layer_type": kind, "hidden_sizes": channels, "depths": depths}
        return ResNetModel(ResNetConfig(embedding_size=min(channels[0], 64), **shape))
    if "/" not in network:
        raise ValueError(
            f"a network is one of {', '.join(SIZES)}, or a pretrained ResNet given as OWNER/NAME "
            f"or ./FOLDER, not {network!r}"
        )
    name, revision = locate(network)
    with quiet(progress=False):
        if not isinstance(AutoConfig.from_pretrained(name, revision=revision), ResNetConfig):
            raise ValueError(f"{network} is not a ResNet")
        return ResNetModel.from_pretrained(name, revision=revision, use_safetensors=True).train()


class Embedder(nn.Module):
    """A ResNet, then a linear map to `width` dimensions. Grey images are read as coloured ones.

    The ``imagenet`` stem shrinks each side of an image to a quarter, by a strided 7 × 7
    convolution and a pooling. The ``cifar`` stem is a 3 × 3 convolution, and keeps the size.
    """

    def __init__(self, network: str, width: int, stem: str = "imagenet") -> None:
        super().__init__()
        _require_choice("stem", stem)
        self.resnet = _backbone(network)
        config, entry = self.resnet.config, self.resnet.embedder
        if stem == "cifar":
            first = nn.Conv2d(3, config.embedding_size, 3, padding=1, bias=False)
            entry.embedder.convolution, entry.pooler = first, nn.Identity()
        self.resnet.to(memory_format=torch.channels_last)
        self.linear = nn.Linear(config.hidden_sizes[-1], width)

    def forward(self, images: Tensor, precision: str = "float32") -> Tensor:
        """Embed a batch. The precision is the ResNet's: the linear map is always in float32."""
        images = images.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        with torch.autocast(images.device.type, torch.bfloat16, enabled=precision == "bfloat16"):
            features = self.resnet(images).pooler_output
        return self.linear(features.flatten(1).float())

    @torch.no_grad()
    def finished(self, images: Tensor) -> Tensor:
        """Embeddings after training: in float32, and each independent of the other images."""
        self.eval()
        return torch.cat([self(block) for block in images.split(256)])


@dataclass(frozen=True)
class Recipe:
    """How Adam is run.

    The schedule ``nielsen26`` is that of the paper's CIFAR-100 experiment: a thousandth of the
    rate for three epochs, and then the rate, multiplied by 0.995 after each epoch.
    """

    batch: int
    rate: float
    schedule: str
    precision: str

    def __post_init__(self) -> None:
        _require_choice("schedule", self.schedule)
        _require_choice("precision", self.precision)
        require_counts(2, batch=self.batch)
        if not isinstance(self.rate, int | float) or not 0 < self.rate < math.inf:
            raise ValueError(f"rate must be a positive number, but is {self.rate!r}")

    def train(
        self,
        modules: Sequence[nn.Module],
        loss: Callable[[Tensor], Tensor],
        samples: int,
        *,
        epochs: int,
        seed: int,
    ) -> None:
        """Minimise `loss`, a function of a batch of row numbers."""
        if samples % self.batch == 1:
            raise ValueError(
                f"batches of {self.batch} leave one image over, which cannot be normalised alone"
            )
        steps_in_epoch = math.ceil(samples / self.batch)

        def published(step: int) -> float:
            epoch = step // steps_in_epoch
            return 0.001 if epoch < 3 else 0.995 ** (epoch - 3)

        fit(
            modules,
            loss,
            samples,
            steps=epochs * steps_in_epoch,
            batch=self.batch,
            rate=self.rate,
            decay=published if self.schedule == "nielsen26" else self.schedule == "cosine",
            seed=seed,
        )
