"""PaddleSeg's FastFCN, from that package."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle.nn import functional
from paddleseg.models import FastFCN
from paddleseg.models.backbones import ResNet50_vd
from paddleseg.utils import logger

from origins.reference import IGNORE, Array, Normalisation, presence, random_batch

CLASSES = 150
logger.log_level = 0


class PaddleReference:
    normalise = Normalisation((127.5,) * 3, (127.5,) * 3)

    def __init__(self, output_stride: int = 8, **options: bool) -> None:
        paddle.seed(0)
        self.build: Callable[[], Any] = lambda: FastFCN(
            CLASSES, ResNet50_vd(output_stride=output_stride), **options
        )
        self.model = self.build()
        random = np.random.default_rng(0)
        for name, parameter in self.model.named_parameters():
            if name.endswith(".bias"):
                parameter.set_value(random.normal(0, 0.1, parameter.shape).astype(np.float32))
            elif name.endswith(".weight") and parameter.ndim == 1:
                scale = 0.2 if ".conv2._batch_norm" in name else 1
                parameter.set_value(
                    scale * random.uniform(0.8, 1.2, parameter.shape).astype(np.float32)
                )
        self.train()
        with paddle.no_grad():
            self.model(paddle.to_tensor(random_batch(self.normalise, 6, 128, 128)))
        self.model.eval()

    def train(self) -> None:
        for layer in self.model.sublayers():
            if hasattr(layer, "_momentum"):
                layer._momentum = 0.0  # The weight of the old statistic.
            if isinstance(layer, paddle.nn.Dropout):
                layer.p = 0
        self.model.train()

    def save(self, folder: Path) -> Path:
        paddle.save(self.model.state_dict(), str(folder / "model.pdparams"))
        return folder / "model.pdparams"

    def logits(self, batch: Array) -> Array:
        with paddle.no_grad():
            return self.model(paddle.to_tensor(batch))[0].numpy()

    def step(self, batch: Array, labels: Array) -> tuple[float, list[tuple[Array, Array]]]:
        state = {name: value.astype("float64") for name, value in self.model.state_dict().items()}
        paddle.set_default_dtype("float64")
        self.model = self.build()
        self.model.set_state_dict(state)
        self.train()
        scores, auxiliary, present = self.model(paddle.to_tensor(batch.astype(np.float64)))

        def pixel_loss(logits: paddle.Tensor) -> paddle.Tensor:
            by_pixel = logits.transpose([0, 2, 3, 1])
            each = functional.cross_entropy(
                by_pixel, paddle.to_tensor(labels), ignore_index=IGNORE, reduction="none"
            )
            return each.sum() / paddle.to_tensor(np.sum(labels != IGNORE, dtype=np.float64))

        targets = paddle.to_tensor(presence(labels, CLASSES))
        terms = [
            pixel_loss(scores),
            pixel_loss(auxiliary),
            functional.binary_cross_entropy_with_logits(present, targets),
        ]
        loss = (paddle.stack(terms) * paddle.to_tensor(np.array([1, 0.4, 0.2]))).sum()
        loss.backward()
        learned = [p for p in self.model.parameters() if p.grad is not None]
        return loss.item(), [(p.numpy(), p.grad.numpy()) for p in learned]
