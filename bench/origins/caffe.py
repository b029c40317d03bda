"""Networks as lists of Caffe's layers. OpenCV runs their files, and PyTorch gives the gradients."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

import torch
from origins.reference import CAFFE, Array, TorchReference
from torch import Tensor, nn


def varint(number: int) -> bytes:
    rest = number >> 7
    return bytes([number & 127 | 128]) + varint(rest) if rest else bytes([number])


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def serialise(layers: Mapping[str, Sequence[Array]], old: bool = False) -> bytes:
    """A .caffemodel, by the field numbers of caffe.proto."""

    def blob(values: Array) -> bytes:
        if old:
            sides = (1,) * (4 - values.ndim) + values.shape
            shape = b"".join(field(i, side) for i, side in enumerate(sides, start=1))
        else:
            shape = field(7, field(1, b"".join(map(varint, values.shape))))
        return field(6 if old else 7, shape + field(5, values.astype("<f4").tobytes()))

    return field(1, b"net") + b"".join(
        field(2 if old else 100, field(4 if old else 1, name.encode()) + b"".join(map(blob, blobs)))
        for name, blobs in layers.items()
    )


def bilinear(channels: int, kernel: int) -> Tensor:
    reach = (kernel + 1) // 2
    centre = reach - 1 if kernel % 2 else reach - 0.5
    taps = 1 - (torch.arange(kernel) - centre).abs() / reach
    return torch.eye(channels)[:, :, None, None] * torch.outer(taps, taps)


class Function(nn.Module):
    def __init__(self, function: object) -> None:
        super().__init__()
        self.forward = function


class Scale(nn.Module):
    def __init__(self, channels: int, factor: float) -> None:
        super().__init__()
        self.factor = factor
        self.weight = nn.Parameter(torch.full((channels,), factor), requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factor


class Net(nn.Module):
    """Each method adds a layer and returns the name of its output. The input is "data"."""

    def __init__(self) -> None:
        super().__init__()
        self.inputs: dict[str, list[str]] = {}
        self.channels = {"data": 3}
        self.prototxt = ""

    def add(
        self,
        name: str,
        kind: str,
        settings: str,
        inputs: list[str],
        module: nn.Module,
        channels: int = 0,
    ) -> str:
        name = name or f"{kind}{len(self.inputs)}"
        self.add_module(name, module)
        self.inputs[name] = inputs
        self.channels[name] = channels or self.channels[inputs[0]]
        bottoms = " ".join(f'bottom: "{x}"' for x in inputs)
        self.prototxt += (
            f'layer {{ name: "{name}" type: "{kind}" {bottoms} top: "{name}" {settings} }}\n'
        )
        return name

    def conv(
        self,
        name: str,
        x: str,
        width: int,
        kernel: int = 1,
        stride: int = 1,
        pad: int = 0,
        group: int = 1,
    ) -> str:
        settings = (
            f"num_output: {width} kernel_size: {kernel} stride: {stride} pad: {pad} group: {group}"
        )
        module = nn.Conv2d(self.channels[x], width, kernel, stride, pad, groups=group)
        return self.add(
            name, "Convolution", f"convolution_param {{ {settings} }}", [x], module, width
        )

    def relu(self, x: str) -> str:
        return self.add("", "ReLU", "", [x], nn.ReLU())

    def pool(self, x: str, kernel: int, stride: int = 2, pad: int = 0) -> str:
        settings = (
            f"pooling_param {{ pool: MAX kernel_size: {kernel} stride: {stride} pad: {pad} }}"
        )
        return self.add(
            "", "Pooling", settings, [x], nn.MaxPool2d(kernel, stride, pad, ceil_mode=True)
        )

    def lrn(self, x: str) -> str:
        settings = "lrn_param { local_size: 5 alpha: 0.0001 beta: 0.75 }"
        return self.add("", "LRN", settings, [x], nn.LocalResponseNorm(5, 1e-4, 0.75))

    def scale(self, name: str, x: str, factor: float) -> str:
        return self.add(name, "Scale", "", [x], Scale(self.channels[x], factor))

    def upsample(self, name: str, x: str, kernel: int, stride: int, learned: bool = False) -> str:
        width = self.channels[x]
        module = nn.ConvTranspose2d(width, width, kernel, stride, bias=False)
        weight = bilinear(width, kernel) + (0.2 * module.weight.data if learned else 0)
        module.weight = nn.Parameter(weight, requires_grad=learned)
        settings = f"num_output: {width} kernel_size: {kernel} stride: {stride} bias_term: false"
        return self.add(name, "Deconvolution", f"convolution_param {{ {settings} }}", [x], module)

    def crop(self, x: str, like: str, offset: int) -> str:
        def cut(x: Tensor, like: Tensor) -> Tensor:
            return x.narrow(2, offset, like.shape[2]).narrow(3, offset, like.shape[3])

        return self.add(
            "", "Crop", f"crop_param {{ axis: 2 offset: {offset} }}", [x, like], Function(cut)
        )

    def sum(self, a: str, b: str) -> str:
        return self.add("", "Eltwise", "", [a, b], Function(torch.add))

    def concat(self, parts: list[str]) -> str:
        width = sum(self.channels[part] for part in parts)
        return self.add("", "Concat", "", parts, Function(lambda *x: torch.cat(x, 1)), width)

    def forward(self, images: Tensor) -> Tensor:
        values = {"data": images}
        for name, inputs in self.inputs.items():
            values[name] = self.get_submodule(name)(*(values[x] for x in inputs))
        return values[name]


class CaffeReference(TorchReference):
    def __init__(self, net: Net, old_format: bool = False) -> None:
        super().__init__(net, CAFFE)
        for name, inputs in net.inputs.items():
            if name.startswith("score_pool") and inputs[0].startswith("scale"):
                # Or the scaled skips would not show.
                net.get_submodule(name).weight.data /= net.get_submodule(inputs[0]).factor
        layers = {
            name: [p.data.numpy() for p in layer.parameters()]
            for name, layer in net.named_children()
        }
        self.caffemodel = serialise(
            {name: blobs for name, blobs in layers.items() if blobs}, old_format
        )

    def save(self, folder: Path) -> Path:
        (folder / "net.caffemodel").write_bytes(self.caffemodel)
        return folder / "net.caffemodel"

    def logits(self, batch: Array) -> Array:
        import cv2

        header = 'input: "data"\n' + "".join(f"input_dim: {side}\n" for side in batch.shape)
        files = ((header + self.model.prototxt).encode(), self.caffemodel)
        net = cv2.dnn.readNetFromCaffe(*(np.frombuffer(file, np.uint8) for file in files))
        net.enableWinograd(False)  # It would spend the tolerance on OpenCV's own rounding.
        net.setInput(batch)
        return net.forward()
