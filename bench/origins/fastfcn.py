"""The original FastFCN, rebuilt from its description, under its names."""

from pathlib import Path

from torch.nn import functional

import torch
from origins.reference import CLASSES, TorchReference
from origins.resnets import conv_norm_relu, resnet
from torch import Tensor, nn


def resize(x: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(x, like.shape[2:], mode="bilinear", align_corners=True)


def holder(**parts: nn.Module) -> nn.Module:
    module = nn.Module()
    for name, part in parts.items():
        module.add_module(name, part)
    return module


def scorer(inputs: int, width: int, classes: int) -> list[nn.Module]:
    return [*conv_norm_relu(inputs, width), nn.Dropout2d(0.1), nn.Conv2d(width, classes, 1)]


class Jpu(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv3, self.conv4, self.conv5 = (conv_norm_relu(w, 512) for w in (512, 1024, 2048))
        for number, rate in enumerate((1, 2, 4, 8), start=1):
            separable = nn.Sequential()
            separable.conv1 = nn.Conv2d(1536, 1536, 3, 1, rate, rate, groups=1536, bias=False)
            separable.bn = nn.BatchNorm2d(1536)
            separable.pointwise = nn.Conv2d(1536, 512, 1, bias=False)
            self.add_module(
                f"dilation{number}", nn.Sequential(separable, nn.BatchNorm2d(512), nn.ReLU())
            )

    def forward(self, c3: Tensor, c4: Tensor, c5: Tensor) -> Tensor:
        x = torch.cat([resize(self.conv5(c5), c3), resize(self.conv4(c4), c3), self.conv3(c3)], 1)
        return torch.cat([self.get_submodule(f"dilation{n}")(x) for n in range(1, 5)], 1)


class Pyramid(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        for number in range(1, 5):
            self.add_module(f"conv{number}", conv_norm_relu(2048, 512, 1))

    def forward(self, x: Tensor) -> Tensor:
        levels = zip(self.children(), (1, 2, 3, 6), strict=True)
        pooled = [layer(functional.adaptive_avg_pool2d(x, side)) for layer, side in levels]
        return torch.cat([x, *(resize(level, x) for level in pooled)], 1)


class Aspp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.b0 = conv_norm_relu(2048, 256, 1)
        self.b1, self.b2, self.b3 = (conv_norm_relu(2048, 256, 3, rate) for rate in (12, 24, 36))
        self.b4 = holder(gap=nn.Sequential(nn.AdaptiveAvgPool2d(1), *conv_norm_relu(2048, 256, 1)))
        self.project = conv_norm_relu(1280, 256, 1)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.b0(x), self.b1(x), self.b2(x), self.b3(x), resize(self.b4.gap(x), x)]
        return self.project(torch.cat(parts, 1))


class Encoding(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.codewords = nn.Parameter((2 * torch.rand(32, 512) - 1) / 128)
        self.scale = nn.Parameter(-torch.rand(32))

    def forward(self, x: Tensor) -> Tensor:
        residuals = x.flatten(2).transpose(1, 2)[:, :, None] - self.codewords
        shares = (self.scale * residuals.square().sum(3)).softmax(2)
        return (shares[..., None] * residuals).sum(1)


class EncHead(nn.Module):
    def __init__(self, classes: int, jpu: bool, laterals: bool) -> None:
        super().__init__()
        self.conv5 = conv_norm_relu(2048, 512, 1 if jpu else 3)
        if laterals:
            self.connect = nn.ModuleList(conv_norm_relu(width, 512, 1) for width in (512, 1024))
            self.fusion = conv_norm_relu(1536, 512)
        self.encmodule = holder(
            encoding=nn.Sequential(
                *conv_norm_relu(512, 512, 1), Encoding(), nn.BatchNorm1d(32), nn.ReLU()
            ),
            fc=nn.Sequential(nn.Linear(512, 512), nn.Sigmoid()),
            selayer=nn.Linear(512, classes),
        )
        self.conv6 = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(512, classes, 1))

    def forward(self, c3: Tensor, c4: Tensor, x: Tensor) -> list[Tensor]:
        x = self.conv5(x)
        if hasattr(self, "connect"):
            x = self.fusion(torch.cat([x, self.connect[0](c3), self.connect[1](c4)], 1))
        encoded = self.encmodule.encoding(x).mean(1)
        gate = self.encmodule.fc(encoded)[..., None, None]
        return [self.conv6((x + x * gate).relu()), self.encmodule.selayer(encoded)]


class FastFcn(nn.Module):
    def __init__(
        self,
        head: str,
        jpu: bool,
        laterals: bool = False,
        classes: int = CLASSES,
        deep_stem: bool = True,
    ) -> None:
        super().__init__()
        self.pretrained = net = resnet("resnet50", 32 if jpu else 8)
        net.fc = nn.Linear(2048, 1000)  # Its checkpoints hold this, unused.
        if deep_stem:
            first = nn.Conv2d(3, 64, 3, 2, 1, bias=False)
            last = nn.Conv2d(64, 128, 3, 1, 1, bias=False)
            net.conv1 = nn.Sequential(
                first, nn.BatchNorm2d(64), nn.ReLU(), *conv_norm_relu(64, 64), last
            )
            net.bn1 = nn.BatchNorm2d(128)
            net.layer1[0].conv1 = nn.Conv2d(128, 64, 1, bias=False)
            net.layer1[0].downsample[0] = nn.Conv2d(128, 256, 1, bias=False)
        self.jpu = Jpu() if jpu else None
        self.auxlayer = holder(conv5=nn.Sequential(*scorer(1024, 256, classes)))
        if head == "enc":
            self.head: nn.Module = EncHead(classes, jpu, laterals)
        elif head == "aspp":
            self.head = holder(aspp=Aspp(), block=nn.Sequential(*scorer(256, 256, classes)))
        elif head == "psp":
            self.head = holder(conv5=nn.Sequential(Pyramid(), *scorer(4096, 512, classes)))
        else:
            self.head = holder(conv5=nn.Sequential(*scorer(2048, 512, classes)))

    def outputs(self, images: Tensor, auxiliary: bool = True) -> list[Tensor]:
        net = self.pretrained
        c3 = net.layer2(net.layer1(net.maxpool(net.bn1(net.conv1(images)).relu())))
        c4 = net.layer3(c3)
        x = self.jpu(c3, c4, net.layer4(c4)) if self.jpu else net.layer4(c4)
        present = []
        if isinstance(self.head, EncHead):
            x, *present = self.head(c3, c4, x)
        else:
            for part in self.head.children():
                x = part(x)
        maps = [x, self.auxlayer.conv5(c4)] if auxiliary else [x]
        return [resize(scores, images) for scores in maps] + present

    def forward(self, images: Tensor) -> Tensor:
        return self.outputs(images, auxiliary=False)[0]


def original_fastfcn(head: str, jpu: bool, laterals: bool = False) -> TorchReference:
    def write(model: nn.Module, folder: Path) -> Path:
        torch.save({"epoch": 80, "state_dict": model.state_dict()}, folder / "checkpoint.pth.tar")
        return folder / "checkpoint.pth.tar"

    torch.manual_seed(0)
    weights = [1, 0.2, 0.2] if head == "enc" else [1, 0.2]
    return TorchReference(
        FastFcn(head, jpu, laterals), outputs=FastFcn.outputs, loss_weights=weights, write=write
    )
