"""Decoders on torchvision's ResNets, in plain PyTorch."""

from pathlib import Path

import torchvision
from safetensors.torch import save_file
from torch.nn import functional

import torch
from origins.reference import CLASSES, TorchReference
from torch import Tensor, nn


def resnet(name: str, output_stride: int) -> nn.Module:
    dilate = [False, output_stride < 16, output_stride < 32]
    backbone: nn.Module = getattr(torchvision.models, name)(replace_stride_with_dilation=dilate)
    del backbone.fc, backbone.avgpool
    return backbone


def enlarge(coarse: Tensor, like: Tensor, factor: int) -> Tensor:
    fine = functional.interpolate(coarse, scale_factor=factor, mode="bilinear")
    return fine[..., : like.shape[2], : like.shape[3]]


def conv_norm_relu(inputs: int, outputs: int, kernel: int = 3, rate: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, 1, rate * (kernel // 2), rate, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Segmenter(nn.Module):
    """A backbone, on which each subclass puts a head."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.backbone = resnet(backbone, 32)
        expansion = 1 if backbone in ("resnet18", "resnet34") else 4
        self.widths = [64, *(width * expansion for width in (64, 128, 256, 512))]

    def stages(self, image: Tensor) -> list[Tensor]:
        part = self.backbone.get_submodule
        stages = [part("relu")(part("bn1")(part("conv1")(image)))]
        x = part("maxpool")(stages[0])
        for number in range(1, 5):
            x = part(f"layer{number}")(x)
            stages.append(x)
        return stages


class SkipFcn(Segmenter):
    def __init__(self, backbone: str, classes: int, stride: int) -> None:
        super().__init__(backbone)
        self.stride = stride
        for stage in range(stride.bit_length() - 1, 6):
            self.add_module(f"score{stage}", nn.Conv2d(self.widths[stage - 1], classes, 1))

    def forward(self, image: Tensor) -> Tensor:
        stages = self.stages(image)
        scores = self.score5(stages[4])
        for stage in range(4, self.stride.bit_length() - 2, -1):
            skip = stages[stage - 1]
            scores = self.get_submodule(f"score{stage}")(skip) + enlarge(scores, skip, 2)
        return enlarge(scores, image, self.stride)


class Deconv(Segmenter):
    def __init__(self, backbone: str, classes: int) -> None:
        super().__init__(backbone)
        widths = [*self.widths[:1:-1], 64, 32, 16]
        for step in range(1, 6):
            deconv = nn.ConvTranspose2d(widths[step - 1], widths[step], 3, 2, 1, output_padding=1)
            self.add_module(f"deconv{step}", deconv)
            self.add_module(f"bn{step}", nn.BatchNorm2d(widths[step]))
        self.classifier = nn.Conv2d(16, classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        _, _, c3, c4, x = self.stages(image)
        for step, skip in enumerate([c4, c3, None, None, None], start=1):
            x = self.get_submodule(f"deconv{step}")(x).relu()
            if skip is not None:
                if x.shape != skip.shape:
                    x = functional.interpolate(x, skip.shape[2:], mode="nearest")
                x = x + skip
            x = self.get_submodule(f"bn{step}")(x)
        logits: Tensor = self.classifier(x)
        return logits[..., : image.shape[2], : image.shape[3]]


class Unet(Segmenter):
    def __init__(self, backbone: str, classes: int) -> None:
        super().__init__(backbone)
        below = self.widths[4]
        for level, width in zip((4, 3, 2, 1), (128, 64, 64, 32), strict=True):
            block = nn.Sequential()
            block.add_module("conv1", conv_norm_relu(below + self.widths[level - 1], width))
            block.add_module("conv2", conv_norm_relu(width, width))
            self.add_module(f"decoder{level}", block)
            below = width
        self.classifier = nn.Conv2d(below, classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        stages = self.stages(image)
        x = stages[4]
        for level in (4, 3, 2, 1):
            skip = stages[level - 1]
            x = self.get_submodule(f"decoder{level}")(torch.cat([enlarge(x, skip, 2), skip], 1))
        return enlarge(self.score(x, stages), image, 2)

    def score(self, x: Tensor, stages: list[Tensor]) -> Tensor:
        return self.classifier(x)


class UnetWithScores(Unet):
    def __init__(self, backbone: str, classes: int) -> None:
        super().__init__(backbone, classes)
        self.score4, self.score5 = (nn.Conv2d(width, classes, 1) for width in self.widths[3:])

    def score(self, x: Tensor, stages: list[Tensor]) -> Tensor:
        coarse = self.score4(stages[3]) + enlarge(self.score5(stages[4]), stages[3], 2)
        return self.classifier(x) + enlarge(coarse, x, 8)


def under_our_names(model: nn.Module) -> TorchReference:
    def write(model: nn.Module, folder: Path) -> Path:
        save_file(model.state_dict(), folder / "model.safetensors")
        return folder / "model.safetensors"

    return TorchReference(model, write=write)


def resnet34_decoder() -> TorchReference:
    """Deconv, saved as the code that it comes from holds it: in three stages."""

    def write(model: nn.Module, folder: Path) -> Path:
        net = model.backbone
        staged = nn.Module()
        staged.stage1 = nn.Sequential(
            net.conv1, net.bn1, net.relu, net.maxpool, net.layer1, net.layer2
        )
        staged.stage2, staged.stage3 = net.layer3, net.layer4
        head = {k: v for k, v in model.state_dict().items() if not k.startswith("backbone.")}
        torch.save(
            staged.state_dict() | head, folder / "model.pth", _use_new_zipfile_serialization=False
        )
        return folder / "model.pth"

    return TorchReference(Deconv("resnet34", CLASSES), write=write)
