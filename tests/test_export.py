"""Exported models in ONNX Runtime, against `predict`."""

import json

import numpy as np
import onnxruntime
import pytest
from checkpoints import torchvision_fcn_resnet18, write_safetensors
from helpers import make_pairs, run, save, scene

onnxruntime.disable_telemetry_events()


def assert_agrees(model, folder, sizes, *options):
    run("export", model, "--out", folder / "model.onnx", *options)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    for width, height in sizes:
        images = [scene(seed, 256, 256)[0][:height, :width] for seed in (0, 1)]
        files = [
            save(folder / f"{width}x{height}/{i}.png", image) for i, image in enumerate(images)
        ]
        native = ["--size", f"{width}x{height}"] if options else []
        run("predict", model, *files, "--out", files[0].parent / "out", "--probabilities", *native)
        expected = np.stack([np.load(files[0].parent / f"out/{i}.npy") for i in (0, 1)])

        batch = np.stack(images).transpose(0, 3, 1, 2).astype(np.float32)
        (logits,) = session.run(["logits"], {"image": batch})
        powers = np.exp(logits - logits.max(1, keepdims=True))
        np.testing.assert_allclose(powers / powers.sum(1, keepdims=True), expected, atol=1e-4)
    return session


def test_a_trained_model_keeps_its_class_names(trained, tmp_path):
    session = assert_agrees(trained.run, tmp_path, [(60, 44), (200, 131)])
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [
        "grey",
        "red",
        "green",
    ]
    assert session.get_inputs()[0].shape == ["batch", 3, "height", "width"]


@pytest.mark.parametrize(
    "resolution", [("--scale", 0.5), ("--scale", 1.5), ("--long-side", 64), ("--short-side", 40)]
)
def test_the_working_resolution_is_inside(tmp_path, resolution):
    checkpoint = write_safetensors(tmp_path / "theirs.safetensors", torchvision_fcn_resnet18(4))
    run(
        "import",
        checkpoint,
        "--out",
        tmp_path / "model",
        "--normalisation",
        "paddleseg",
        *resolution,
    )
    assert_agrees(tmp_path / "model", tmp_path, [(128, 96), (251, 173), (33, 21), (250, 3), (1, 1)])


@pytest.mark.parametrize(
    "model",
    [
        "deconv-resnet18",
        "fastfcn-resnet18+laterals",
        "jpu-psp-resnet18+mmseg",
        "deeplabv3-resnet18",
        "fcn8s-googlenet",
        "fcn16s-googlenet+learned",
        "fcn4s-resnet50vd",
    ],
)
def test_each_kind_of_layer(tmp_path, model):
    make_pairs(tmp_path / "data")
    options = ["--model", model, "--weights", "none", "--iters", 3, "--batch", 2]
    run("train", tmp_path / "data", "--out", tmp_path / "run", *options)
    assert_agrees(tmp_path / "run", tmp_path, [(67, 45), (9, 130)], "--native-size")
