"""Converts a PyTorch network for each peer. Shapes are fixed, which lets the engines plan best."""

import functools
import subprocess
import sys
import warnings
from pathlib import Path

import onnx
from onnx import TensorProto, helper
from origins.reference import IMAGENET
from peers import ENDINGS, Array, Setting

import torch
from torch import Tensor, nn


class Normalised(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model
        self.mean = nn.Buffer(torch.tensor(IMAGENET.mean).view(1, 3, 1, 1))
        self.gain = nn.Buffer(1 / torch.tensor(IMAGENET.deviation).view(1, 3, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        return self.model((image - self.mean) * self.gain)


def quietly(command: list[str | Path], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stdout + done.stderr)


def add_ending(graph: onnx.GraphProto, ending: str) -> None:
    """Puts one of the ENDINGS after the graph's logits."""
    if ending == ENDINGS[0]:
        node = helper.make_node("ArgMax", ["logits"], ["end"], axis=1, keepdims=0)
        end = helper.make_tensor_value_info("end", TensorProto.INT64, [None] * 3)
    elif ending == ENDINGS[2]:
        node = helper.make_node("Transpose", ["logits"], ["end"], perm=(0, 2, 3, 1))
        end = helper.make_tensor_value_info("end", TensorProto.FLOAT, [None] * 4)
    else:
        return
    graph.node.append(node)
    graph.output[0].CopyFrom(end)


class PeerFiles:
    def __init__(self, model: nn.Module, pixels: Array, folder: Path) -> None:
        self.model = Normalised(model).eval()
        self.image = torch.from_numpy(pixels).permute(0, 3, 1, 2).float().contiguous()
        self.folder = folder

    def labels(self) -> Array:
        return self.model(self.image).argmax(1).numpy()

    def file_for(self, setting: Setting) -> Path:
        if setting.engine in ("ncnn", "MNN"):
            return self.ncnn if setting.engine == "ncnn" else self.mnn
        return self.from_pixels(setting.ending)

    @functools.cached_property
    def plain(self) -> Path:
        file = self.folder / "plain.onnx"
        with warnings.catch_warnings(action="ignore"):
            names = {"input_names": ["image"], "output_names": ["logits"]}
            torch.onnx.export(self.model, (self.image,), file, verbose=False, **names)
        return file

    def from_pixels(self, ending: str) -> Path:
        """The plain network between 8-bit pixels and one of the ENDINGS. They share its weights."""
        model = onnx.load(self.plain, load_external_data=False)
        graph = model.graph
        shape = (1, *self.image.shape[2:], 3)
        graph.input[0].CopyFrom(helper.make_tensor_value_info("pixels", TensorProto.UINT8, shape))
        graph.node.insert(
            0, helper.make_node("Transpose", ["pixels"], ["planes"], perm=(0, 3, 1, 2))
        )
        graph.node.insert(1, helper.make_node("Cast", ["planes"], ["image"], to=TensorProto.FLOAT))
        add_ending(graph, ending)
        file = self.folder / f"ending{ENDINGS.index(ending)}.onnx"
        onnx.save(model, file)
        return file

    @functools.cached_property
    def ncnn(self) -> Path:
        import pnnx

        shape = ",".join(map(str, self.image.shape))
        program = Path(pnnx.__file__).parent / "pnnx"
        quietly([program, self.plain.name, f"inputshape=[{shape}]", "fp16=0"], self.folder)
        return self.folder / "plain.ncnn.param"

    @functools.cached_property
    def mnn(self) -> Path:
        # The converter itself: the `mnnconvert` command around it reports each use to its makers.
        convert = "import sys, _tools; _tools.mnnconvert(sys.argv)"
        options = ["-f", "ONNX", "--modelFile", self.plain.name, "--MNNModel", "net.mnn"]
        quietly([sys.executable, "-c", convert, *options], self.folder)
        return self.folder / "net.mnn"
