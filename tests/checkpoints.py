"""Checkpoints of random weights, written out from the origins' lists of keys."""

import json
import pickle
import struct

import numpy as np


def read_safetensors(path):
    data = path.read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    header = json.loads(data[8 : 8 + length])
    header.pop("__metadata__", None)
    return {
        name: np.frombuffer(data[8 + length :][slice(*entry["data_offsets"])], "<f4").reshape(
            entry["shape"]
        )
        for name, entry in header.items()
    }


def write_safetensors(path, tensors):
    header, end = {}, 0
    for name, values in tensors.items():
        header[name] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": [end, end + values.nbytes],
        }
        end += values.nbytes
    text = json.dumps(header).encode()
    path.write_bytes(
        struct.pack("<Q", len(text)) + text + b"".join(v.tobytes() for v in tensors.values())
    )
    return path


class Tensors(dict):
    def __init__(self, statistics=("running_mean", "running_var")):
        super().__init__()
        self.statistics = statistics
        self.random = np.random.default_rng(0)

    def draw(self, name, shape, spread, centre=0):
        self[name] = centre + spread * (2 * self.random.random(shape, np.float32) - 1)

    def conv(self, name, outputs, inputs, kernel=1, bias=False):
        self.draw(f"{name}.weight", (outputs, inputs, kernel, kernel), (3 / inputs) ** 0.5 / kernel)
        if bias:
            self.draw(f"{name}.bias", outputs, 0.1)

    def norm(self, name, width):
        for part, centre in zip(("weight", "bias", *self.statistics), (1, 0, 0, 1), strict=True):
            self.draw(f"{name}.{part}", width, 0.1, centre)


def torchvision_fcn_resnet18(classes):
    t = Tensors()
    t.conv("backbone.conv1", 64, 3, 7)
    t.norm("backbone.bn1", 64)
    inputs = 64
    for stage, width in enumerate((64, 128, 256, 512), start=1):
        for block in (f"backbone.layer{stage}.0", f"backbone.layer{stage}.1"):
            if inputs != width:
                t.conv(f"{block}.downsample.0", width, inputs)
                t.norm(f"{block}.downsample.1", width)
            for layer in (1, 2):
                t.conv(f"{block}.conv{layer}", width, inputs, 3)
                t.norm(f"{block}.bn{layer}", width)
                inputs = width
    t.conv("classifier.0", 128, 512, 3)
    t.norm("classifier.1", 128)
    t.conv("classifier.4", classes, 128, bias=True)
    return dict(t)


def mmseg_fcn_resnet50(classes):
    t = Tensors()
    t.conv("backbone.conv1", 64, 3, 7)
    t.norm("backbone.bn1", inputs := 64)
    for stage, depth in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        t.conv(f"backbone.layer{stage + 1}.0.downsample.0", 4 * width, inputs)
        t.norm(f"backbone.layer{stage + 1}.0.downsample.1", 4 * width)
        for block in (f"backbone.layer{stage + 1}.{index}" for index in range(depth)):
            for layer, outputs, kernel in ((1, width, 1), (2, width, 3), (3, 4 * width, 1)):
                t.conv(f"{block}.conv{layer}", outputs, inputs, kernel)
                t.norm(f"{block}.bn{layer}", inputs := outputs)
    for name, channels in (("convs.0", 2048), ("convs.1", 512), ("conv_cat", 2560)):
        t.conv(f"decode_head.{name}.conv", 512, channels, 3)
        t.norm(f"decode_head.{name}.bn", 512)
    t.conv("decode_head.conv_seg", classes, 512, bias=True)
    return dict(t)


def paddleseg_fastfcn(classes=150):
    """The bytes of a .pdparams file."""
    t = Tensors(("_mean", "_variance"))

    def layer(name, outputs, inputs, kernel=1, bias=False):
        t.conv(f"{name}._conv", outputs, inputs, kernel, bias)
        t.norm(f"{name}._batch_norm", outputs)

    for number, (outputs, inputs) in enumerate([(32, 3), (32, 32), (64, 32)], start=1):
        layer(f"backbone.conv1_{number}", outputs, inputs, 3)
    inputs = 64
    for stage, depth in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        layer(f"backbone.bb_{stage}_0.short", 4 * width, inputs)
        for block in range(depth):
            layer(f"backbone.bb_{stage}_{block}.conv0", width, inputs)
            layer(f"backbone.bb_{stage}_{block}.conv1", width, width, 3)
            layer(f"backbone.bb_{stage}_{block}.conv2", inputs := 4 * width, width)
    for number in (3, 4, 5):
        layer(f"jpu_layer.conv{number}", 512, 64 << number, 3)
    for number in (1, 2, 3, 4):
        layer(f"jpu_layer.dilation{number}.depthwise_conv", 1536, 1, 3)
        layer(f"jpu_layer.dilation{number}.piontwise_conv", 512, 1536)
    layer("bottleneck", 512, 2048)
    layer("lateral_convs.0", 512, 256)
    layer("lateral_convs.1", 512, 512)
    layer("fusion", 512, 1536, 3)
    layer("enc_module.encoding_project", 512, 512, bias=True)
    t.draw("enc_module.encoding.0.codewords", (32, 512), 0.01)
    t.draw("enc_module.encoding.0.scale", 32, 0.5, -0.5)
    t.norm("enc_module.encoding.1", 32)
    for name, outputs in (("enc_module.fc.0", 512), ("se_layer", classes)):
        t.draw(f"{name}.weight", (512, outputs), 0.05)
        t.draw(f"{name}.bias", outputs, 0.1)
    t.conv("cls_seg", classes, 512, bias=True)
    layer("fcn_head.conv_bn_relu", 512, 1024, 3, bias=True)
    t.conv("fcn_head.conv", classes, 512, bias=True)
    return pickle.dumps(dict(t) | {"StructuredToParameterName@@": {"cls_seg.bias": "b_0"}}, 4)
