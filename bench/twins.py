"""The catalog's networks in PyTorch, by name, for the peers to run."""

import torchvision
from origins import fastfcn, original_fcn, resnets
from origins.reference import CLASSES, IMAGENET, randomise

from torch import Tensor, nn

JPU_HEADS = {"fastfcn": "enc", "jpu-fcn": "fcn", "jpu-psp": "psp", "jpu-aspp": "aspp"}
DILATED_HEADS = {"encnet": "enc", "pspnet": "psp"}


class Torchvision(nn.Module):
    def __init__(self, name: str, classes: int) -> None:
        super().__init__()
        build = getattr(torchvision.models.segmentation, name.replace("-", "_"))
        self.whole = build(weights=None, weights_backbone=None, num_classes=classes, aux_loss=True)

    def outputs(self, images: Tensor) -> list[Tensor]:
        return list(self.whole(images).values())

    def forward(self, images: Tensor) -> Tensor:
        return self.whole(images)["out"]


class EncodingByProducts(fastfcn.Encoding):
    """Never holds each pixel's residual to each code, which would cost the peers gigabytes."""

    def forward(self, x: Tensor) -> Tensor:
        pixels = x.flatten(2).transpose(1, 2)
        lengths = pixels.square().sum(2, keepdim=True) + self.codewords.square().sum(1)
        shares = (self.scale * (lengths - 2 * pixels @ self.codewords.T)).softmax(2)
        return shares.transpose(1, 2) @ pixels - shares.sum(1)[..., None] * self.codewords


class PaddleFastFcn(nn.Module):
    """ResNet50_vd at stride 8, JPU, and EncNet with laterals from the first two stages."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.net = resnets.resnet("resnet50", 8)
        stem = [resnets.conv_norm_relu(*widths) for widths in ((3, 32), (32, 32), (32, 64))]
        stem[0][0].stride = (2, 2)
        self.stem = nn.Sequential(*stem, self.net.maxpool)
        shortcut = self.net.layer2[0].downsample
        shortcut[0] = nn.Sequential(nn.AvgPool2d(2, ceil_mode=True), nn.Conv2d(256, 512, 1))
        self.jpu = fastfcn.Jpu()
        self.head = fastfcn.EncHead(classes, jpu=True, laterals=True)
        self.lateral = resnets.conv_norm_relu(256, 512, 1)
        self.head.connect = nn.ModuleList([nn.Identity(), resnets.conv_norm_relu(512, 512, 1)])

    def forward(self, images: Tensor) -> Tensor:
        c2 = self.net.layer1(self.stem(images))
        c3 = self.net.layer2(c2)
        c4 = self.net.layer3(c3)
        x = self.jpu(c3, c4, self.net.layer4(c4))
        return fastfcn.resize(self.head(fastfcn.resize(self.lateral(c2), c3), c3, x)[0], images)


# Models of one shape only, with 21 classes.
FIXED = {
    "fcn32s-alexnet": original_fcn.fcn_alexnet,
    "fcn32s-googlenet": original_fcn.fcn_googlenet,
    "fusion-vgg19": original_fcn.Fusion,
}


def network(name: str, classes: int) -> nn.Module:
    if name in FIXED and classes == CLASSES:
        return FIXED[name]()
    if name == "fastfcn-resnet50vd":
        return PaddleFastFcn(classes)
    head, _, backbone = name.rpartition("-")
    if head in ("fcn", "deeplabv3"):
        return Torchvision(name, classes)
    if head in JPU_HEADS | DILATED_HEADS and backbone == "resnet50":
        kind = (JPU_HEADS | DILATED_HEADS)[head]
        return fastfcn.FastFcn(kind, head in JPU_HEADS, classes=classes, deep_stem=False)
    if head in ("unet", "deconv"):
        return (resnets.Unet if head == "unet" else resnets.Deconv)(backbone, classes)
    if head in ("fcn32s", "fcn16s", "fcn8s", "fcn4s"):
        stride = int(head[3:-1])
        if backbone == "vgg16":
            return original_fcn.fcn_vgg16(stride, classes=classes)
        return resnets.SkipFcn(backbone, classes, stride)
    raise ValueError(f"{name} has no twin in PyTorch here")


def lean(model: nn.Module) -> nn.Module:
    for path, module in list(model.named_modules()):
        if isinstance(module, fastfcn.Encoding):
            model.set_submodule(path, EncodingByProducts())
    return model


def predicting(model: nn.Module) -> nn.Module:
    if isinstance(model, Torchvision):
        model.whole.aux_classifier = None
    return model.eval()


def build(name: str, classes: int) -> nn.Module:
    """With seeded random weights, ready to predict."""
    model = predicting(lean(network(name, classes)))
    randomise(model, model, IMAGENET)
    return model.requires_grad_(False)
