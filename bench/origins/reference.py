"""What parity.py asks of an origin, and the answer for any PyTorch module."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm

import torch
from torch import Tensor, nn

Array = NDArray[Any]
CLASSES = 21
IGNORE = 0xFFFF


@dataclass(frozen=True)
class Normalisation:
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    bgr: bool = False

    def __call__(self, pixels: Array) -> Array:
        """From height x width x RGB to a batch of one."""
        ordered = pixels[..., ::-1] if self.bgr else pixels
        values = (ordered - np.array(self.mean)) / np.array(self.deviation)
        return np.ascontiguousarray(values.transpose(2, 0, 1)[None], np.float32)


IMAGENET = Normalisation((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
CAFFE = Normalisation((104.00699, 116.66877, 122.67892), (1, 1, 1), bgr=True)


class Reference(Protocol):
    normalise: Normalisation

    def save(self, folder: Path) -> Path:
        """Writes a checkpoint as the origin does."""

    def logits(self, batch: Array) -> Array: ...

    def step(self, batch: Array, labels: Array) -> tuple[float, list[tuple[Array, Array]]]:
        """The training loss in float64, and each learned tensor with its gradient."""


def random_pixels(width: int, height: int, seed: int = 0) -> Array:
    """An image with both broad patches and fine noise."""
    random = torch.Generator().manual_seed(seed)
    patches = functional.interpolate(
        torch.randn(1, 3, 9, 9, generator=random), (height, width), mode="bicubic"
    )
    values = patches + 0.3 * torch.randn(1, 3, height, width, generator=random)
    return (120 + 55 * values)[0].permute(1, 2, 0).clamp(0, 255).byte().contiguous().numpy()


def random_batch(normalise: Normalisation, count: int, width: int, height: int) -> Array:
    return np.concatenate([normalise(random_pixels(width, height, 1 + i)) for i in range(count)])


def presence(labels: Array, classes: int) -> Array:
    return np.array([np.isin(np.arange(classes), image) for image in labels], np.float64)


def randomise(model: nn.Module, run: Callable[[Tensor], object], normalise: Normalisation) -> None:
    """Seeded weights that keep activations in a trained network's range, and hide no mix-up."""
    torch.manual_seed(0)
    for name, module in model.named_modules():
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight)
            if module.bias is not None:
                nn.init.normal_(module.bias, std=0.1)
        elif isinstance(module, _BatchNorm):
            # At full strength, residual branches amplify rounding until PyTorch misses itself.
            block = model.get_submodule(name.rpartition(".")[0])
            last = getattr(block, "bn3", getattr(block, "bn2", None))
            scale = 0.2 if module is last and hasattr(block, "downsample") else 1
            nn.init.uniform_(module.weight, 0.8 * scale, 1.2 * scale)
            nn.init.normal_(module.bias, std=0.1)
            module.momentum = 1.0
        elif isinstance(module, nn.Dropout | nn.Dropout2d):
            module.p = 0
    if any(isinstance(module, _BatchNorm) for module in model.modules()):
        with torch.no_grad():
            model.train()
            run(torch.from_numpy(random_batch(normalise, 6, 128, 128)))
    model.eval()


def save_state(model: nn.Module, folder: Path) -> Path:
    torch.save(model.state_dict(), folder / "model.pth")
    return folder / "model.pth"


@dataclass
class TorchReference:
    """`outputs` gives a module's logits: the prediction first; of presence, with two axes."""

    model: nn.Module
    normalise: Normalisation = IMAGENET
    outputs: Callable[[Any, Tensor], list[Tensor]] = lambda model, images: [model(images)]
    loss_weights: list[float] = field(default_factory=lambda: [1.0])
    write: Callable[[Any, Path], Path] = save_state

    def __post_init__(self) -> None:
        randomise(self.model, lambda images: self.outputs(self.model, images), self.normalise)

    def save(self, folder: Path) -> Path:
        return self.write(self.model, folder)

    def logits(self, batch: Array) -> Array:
        with torch.no_grad():
            return self.outputs(self.model, torch.from_numpy(batch))[0].numpy()

    def step(self, batch: Array, labels: Array) -> tuple[float, list[tuple[Array, Array]]]:
        def loss_of(logits: Tensor) -> Tensor:
            if logits.ndim == 4:
                return functional.cross_entropy(
                    logits, torch.from_numpy(labels), ignore_index=IGNORE
                )
            present = torch.from_numpy(presence(labels, logits.shape[1]))
            return functional.binary_cross_entropy_with_logits(logits, present)

        outputs = self.outputs(self.model.double().train(), torch.from_numpy(batch).double())
        terms = [w * loss_of(logits) for w, logits in zip(self.loss_weights, outputs, strict=True)]
        loss = torch.stack(terms).sum()
        loss.backward()
        learned = [p for p in self.model.parameters() if p.grad is not None]
        return loss.item(), [(p.detach().numpy(), p.grad.numpy()) for p in learned]
