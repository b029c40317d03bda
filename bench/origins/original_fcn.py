"""The original FCNs and two of their descendants, rebuilt from their descriptions."""

from pathlib import Path

from safetensors.torch import save_file
from torch.nn import functional

import torch
from origins.caffe import Net, bilinear
from origins.reference import CLASSES, Normalisation, TorchReference
from torch import Tensor, nn

VGG_WIDTHS = (64, 128, 256, 512, 512)
INCEPTIONS = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


def fcn_vgg16(
    stride: int, at_once: bool = False, learned: bool = False, classes: int = CLASSES
) -> Net:
    n = Net()
    x = "data"
    pools = {}
    for group, (depth, width) in enumerate(zip((2, 2, 3, 3, 3), VGG_WIDTHS, strict=True), start=1):
        for layer in range(1, depth + 1):
            x = n.relu(n.conv(f"conv{group}_{layer}", x, width, 3, pad=100 if x == "data" else 1))
        x = pools[group] = n.pool(x, 2)
    x = n.relu(n.conv("fc7", n.relu(n.conv("fc6", x, 4096, 7)), 4096))
    x = n.conv("score_fr", x, classes)

    skips = [("upscore2", 4, 5, 0.01), ("upscore_pool4", 3, 9, 0.0001), ("upscore_pool3", 2, 17, 0)]
    for name, pool, offset, scale in skips[: (32, 16, 8, 4).index(stride)]:
        x = n.upsample(name, x, 4, 2, learned)
        skip = n.scale(f"scale_pool{pool}", pools[pool], scale) if at_once else pools[pool]
        x = n.sum(x, n.crop(n.conv(f"score_pool{pool}", skip, classes), x, offset))
    x = n.upsample(
        "upscore" if stride == 32 else f"upscore{stride}", x, 2 * stride, stride, learned
    )
    n.crop(x, "data", {32: 19, 16: 27, 8: 31, 4: 33}[stride])
    return n


def fcn_alexnet() -> Net:
    n = Net()
    x = n.lrn(n.pool(n.relu(n.conv("conv1", "data", 96, 11, 4, 100)), 3))
    x = n.lrn(n.pool(n.relu(n.conv("conv2", x, 256, 5, pad=2, group=2)), 3))
    for name, width, group in (("conv3", 384, 1), ("conv4", 384, 2), ("conv5", 256, 2)):
        x = n.relu(n.conv(name, x, width, 3, pad=1, group=group))
    x = n.relu(n.conv("fc7", n.relu(n.conv("fc6", n.pool(x, 3), 4096, 6)), 4096))
    n.crop(n.upsample("upscore", n.conv("score_fr", x, CLASSES), 63, 32), "data", 18)
    return n


def fcn_googlenet() -> Net:
    n = Net()

    def layer(name: str, x: str, width: int, kernel: int = 1) -> str:
        return n.relu(n.conv(name, x, width, kernel, pad=kernel // 2))

    x = n.lrn(n.pool(n.relu(n.conv("conv1/7x7_s2", "data", 64, 7, 2, 35)), 3))
    x = n.lrn(layer("conv2/3x3", layer("conv2/3x3_reduce", x, 64), 192, 3))
    for block, widths in INCEPTIONS.items():
        name = f"inception_{block}/"
        x = n.pool(x, 3) if block.endswith("a") else x
        parts = [layer(name + "1x1", x, widths[0])]
        for k, reduced, width in ((3, *widths[1:3]), (5, *widths[3:5])):
            parts.append(
                layer(f"{name}{k}x{k}", layer(f"{name}{k}x{k}_reduce", x, reduced), width, k)
            )
        x = n.concat([*parts, layer(name + "pool_proj", n.pool(x, 3, 1, 1), widths[5])])
    n.crop(n.upsample("upscore", n.conv("score_fr", x, CLASSES), 63, 32), "data", 33)
    return n


class Vgg(nn.Module):
    def __init__(self, depths: tuple[int, ...], first_padding: int) -> None:
        super().__init__()
        self.depths = depths
        inputs = 3
        for group, (depth, width) in enumerate(zip(depths, VGG_WIDTHS, strict=True), start=1):
            for layer in range(1, depth + 1):
                padding = first_padding if inputs == 3 else 1
                self.add_module(
                    f"conv{group}_{layer}", nn.Conv2d(inputs, width, 3, padding=padding)
                )
                inputs = width

    def group(self, number: int, x: Tensor) -> Tensor:
        for layer in range(1, self.depths[number - 1] + 1):
            x = self.get_submodule(f"conv{number}_{layer}")(x).relu()
        return x


class FloorModeFcn(Vgg):
    """FCN-32s or FCN-8s with pools that round down. The 8s learns its shared upsampling."""

    def __init__(self, skips: bool) -> None:
        super().__init__((2, 2, 3, 3, 3), 100)
        self.skips = skips
        self.conv6, self.conv7 = nn.Conv2d(512, 4096, 7), nn.Conv2d(4096, 4096, 1)
        self.score = nn.Conv2d(4096, CLASSES, 1)
        for name, stride in (
            {"upsample_2x": 2, "upsample_8x": 8}.items() if skips else [("upsample", 32)]
        ):
            layer = nn.ConvTranspose2d(CLASSES, CLASSES, 2 * stride, stride, bias=False)
            weight = bilinear(CLASSES, 2 * stride) + (0.2 * layer.weight.data if skips else 0)
            layer.weight = nn.Parameter(weight, requires_grad=skips)
            self.add_module(name, layer)
        if skips:
            self.score_pool4, self.score_pool3 = (nn.Conv2d(w, CLASSES, 1) for w in (512, 256))

    def forward(self, images: Tensor) -> Tensor:
        def crop(x: Tensor, like: Tensor, offset: int) -> Tensor:
            return x[..., offset : offset + like.shape[2], offset : offset + like.shape[3]]

        pools = [images]
        for group in range(1, 6):
            pools.append(functional.max_pool2d(self.group(group, pools[-1]), 2))
        x = self.score(self.conv7(self.conv6(pools[5]).relu()).relu())
        if not self.skips:
            return crop(self.upsample(x), images, 16)
        for skip, offset in ((self.score_pool4(pools[4]), 5), (self.score_pool3(pools[3]), 9)):
            x = self.upsample_2x(x)
            x = x + crop(skip, x, offset)
        return crop(self.upsample_8x(x), images, 28)


class Fusion(Vgg):
    """FCN.tensorflow's network."""

    def __init__(self) -> None:
        super().__init__((2, 2, 4, 4, 4), 1)
        self.W6, self.W7 = nn.Conv2d(512, 4096, 7, padding=3), nn.Conv2d(4096, 4096, 1)
        self.W8 = nn.Conv2d(4096, CLASSES, 1)
        self.W_t1, self.W_t2 = (
            nn.ConvTranspose2d(CLASSES, 512, 4, 2),
            nn.ConvTranspose2d(512, 256, 4, 2),
        )
        self.W_t3 = nn.ConvTranspose2d(256, CLASSES, 16, 8)

    def forward(self, images: Tensor) -> Tensor:
        def crop(x: Tensor, like: Tensor) -> Tensor:
            for axis in (2, 3):
                x = x.narrow(axis, (x.shape[axis] - like.shape[axis]) // 2, like.shape[axis])
            return x

        pools = [images]
        for group in range(1, 5):
            pools.append(functional.avg_pool2d(self.group(group, pools[-1]), 2, ceil_mode=True))
        x = self.conv5_3(self.conv5_2(self.conv5_1(pools[4]).relu()).relu())
        x = self.W8(self.W7(self.W6(functional.max_pool2d(x, 2, ceil_mode=True)).relu()).relu())
        x = crop(self.W_t1(x), pools[4]) + pools[4]
        return crop(self.W_t3(crop(self.W_t2(x), pools[3]) + pools[3]), images)


def fusion() -> TorchReference:
    def write(model: nn.Module, folder: Path) -> Path:
        """With TensorFlow's names and layouts."""
        tensors = {}
        for name, layer in model.named_children():
            names = (name, "b" + name[1:]) if name[0] == "W" else (name + "_w", name + "_b")
            tensors["inference/" + names[0]] = layer.weight.data.permute(2, 3, 1, 0).contiguous()
            tensors["inference/" + names[1]] = layer.bias.data
        save_file(tensors, folder / "model.safetensors")
        return folder / "model.safetensors"

    return TorchReference(
        Fusion(), Normalisation((123.68, 116.779, 103.939), (1, 1, 1)), write=write
    )


def floor_mode(skips: bool) -> TorchReference:
    torch.manual_seed(0)
    return TorchReference(FloorModeFcn(skips))
