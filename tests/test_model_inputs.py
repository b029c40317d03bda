"""A model's normalization, threshold and pooling window are its own, wherever it runs."""

import json
import math
import pickle

import numpy as np
import onnxruntime
import pytest
import tifffile
from checkpoints import mmseg_fcn_resnet50, torchvision_fcn_resnet18, write_safetensors
from helpers import QUICK, error_of, make_pairs, read, run, save, scene

onnxruntime.disable_telemetry_events()

MMSEG_0_CONFIG = """
img_norm_cfg = dict(
    mean=[103.5, 116.25, 123.5], std=[1.0, 1.0, 1.0], to_rgb=False)
model = dict(
    type='EncoderDecoder',
    decode_head=dict(
        type='FCNHead',
        sampler=dict(type='OHEM(', threshold=0.9),
        out_channels=1))
"""
MMSEG_1_CONFIG = """
model = dict(
    auxiliary_head=dict(threshold=0.1),
    data_preprocessor=dict(
        bgr_to_rgb=True,
        mean=[
            10.0,
            20.0,
            30.0,
        ],
        std=(2, 4, 8)),
    decode_head=dict(out_channels=1, threshold=0.7, type='FCNHead'))
"""


def read_normalization(model_file):
    data = model_file.read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    stored = json.loads(header["__metadata__"]["fcnseg.model"])["preprocessing"]
    return [stored[key] for key in ("channel_order", "mean", "deviation")]


@pytest.mark.parametrize(
    ("config", "threshold", "normalization"),
    [
        (MMSEG_0_CONFIG, 0.3, [[2, 1, 0], [103.5, 116.25, 123.5], [1, 1, 1]]),
        (MMSEG_1_CONFIG, 0.7, [[0, 1, 2], [10, 20, 30], [2, 4, 8]]),
    ],
    ids=["version 0", "version 1"],
)
def test_mmseg_threshold_and_normalization_are_kept(tmp_path, config, threshold, normalization):
    tensors = mmseg_fcn_resnet50(1)
    tensors["decode_head.conv_seg.weight"] *= 0
    image = save(tmp_path / "a.png", scene(0)[0])
    for label, probability in enumerate((threshold - 0.01, threshold + 0.01)):
        tensors["decode_head.conv_seg.bias"][0] = math.log(probability / (1 - probability))
        checkpoint = {"meta": {"cfg": config}, "state_dict": tensors}
        (tmp_path / "theirs").write_bytes(pickle.dumps(checkpoint, 4))
        run("import", tmp_path / "theirs", "--out", tmp_path / "ours", "--scale", 1, "--overwrite")
        run("predict", tmp_path / "ours", image, "--out", tmp_path / f"{label}")
        assert (read(tmp_path / f"{label}/a.png") == label).all()
    assert read_normalization(tmp_path / "ours") == normalization


@pytest.fixture
def train_from_backbone(tmp_path):
    """The command that trains from a classifier in `tmp_path / "backbone"`."""
    make_pairs(tmp_path / "data")
    tensors = {
        name.removeprefix("backbone."): values
        for name, values in torchvision_fcn_resnet18(2).items()
        if name.startswith("backbone.")
    }
    (tmp_path / "backbone").mkdir()
    weights = write_safetensors(tmp_path / "backbone/model.safetensors", tensors)
    options = [*QUICK[2:], "--model", "fcn32s-resnet18", "--out", tmp_path / "run"]
    return ["train", tmp_path / "data", *options, "--weights", weights]


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("config.json", {"pretrained_cfg": {"mean": [0.5] * 3, "std": [0.2, 0.4, 1]}}),
        ("preprocessor_config.json", {"image_mean": 0.5, "image_std": [0.2, 0.4, 1]}),
    ],
)
def test_a_backbone_is_normalized_as_its_config_says(tmp_path, train_from_backbone, name, config):
    (tmp_path / "backbone" / name).write_text(json.dumps(config))
    run(*train_from_backbone)
    expected = [[0, 1, 2], [127.5] * 3, [51, 102, 255]]
    assert read_normalization(tmp_path / "run/model.safetensors") == expected


def test_a_repository_gives_its_config_too(tmp_path, train_from_backbone, server):
    weights = train_from_backbone.pop()
    server.files = {
        "/owner/name/resolve/v2/model.safetensors": weights.read_bytes(),
        "/owner/name/resolve/v2/config.json": b'{"pretrained_cfg": {"mean": [0], "std": [1]}}',
    }
    env = {"HF_HOME": str(tmp_path / "home"), "HF_ENDPOINT": server.url}
    run(*train_from_backbone, "owner/name@v2", env=env)
    expected = [[0, 1, 2], [0] * 3, [255] * 3]
    assert read_normalization(tmp_path / "run/model.safetensors") == expected


def test_an_invalid_normalization_is_refused(tmp_path, train_from_backbone):
    (tmp_path / "backbone/config.json").write_text('{"mean": [0.5], "std": [0]}')
    assert "config.json: has mean [0.5] and std [0]" in error_of(*train_from_backbone)


def test_onnx_fills_missing_samples_as_predict_does(tmp_path):
    (tmp_path / "data/images").mkdir(parents=True)
    for seed in range(4):
        image, labels = scene(seed)
        tifffile.imwrite(
            tmp_path / f"data/images/{seed}.tif", image / np.float32(3), photometric="rgb"
        )
        save(tmp_path / f"data/masks/{seed}.png", labels)
    run("train", tmp_path / "data", "--out", tmp_path / "run", "--scale", 0.7, *QUICK)
    mean = np.float32(read_normalization(tmp_path / "run/model.safetensors")[1])
    image = image / np.float32(3)
    is_missing = np.random.default_rng(0).random(image.shape) < [0.2, 0.2, 0]
    gaps = np.where(
        is_missing, np.resize(np.float32([np.nan, np.inf, -3e38, np.nan]), image.shape), image
    )
    for name, samples in {"gaps": gaps, "filled": np.where(is_missing, mean, image)}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", samples, photometric="rgb")
    run(
        "predict",
        tmp_path / "run",
        *tmp_path.glob("*.tif"),
        "--out",
        tmp_path / "out",
        "--probabilities",
    )
    expected = np.load(tmp_path / "out/filled.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out/gaps.npy"), expected)

    run("export", tmp_path / "run", "--out", tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    powers = np.exp(session.run(["logits"], {"image": gaps.transpose(2, 0, 1)[None]})[0][0])
    np.testing.assert_allclose(powers / powers.sum(0), expected, atol=1e-4)


def test_a_pooling_head_is_not_tiled_to_fit_less_memory(tmp_path):
    make_pairs(tmp_path / "data")
    run(
        "train",
        tmp_path / "data",
        "--out",
        tmp_path / "run",
        "--model",
        "deeplabv3-resnet18",
        "--output-stride",
        32,
        *QUICK,
    )
    image = save(tmp_path / "a.png", scene(0, 1200, 96)[0])
    predict = ["predict", tmp_path / "run", image, "--size", "1200x96", "--out"]
    assert "head that pools globally" in error_of(*predict, tmp_path / "tiled", "--memory", 1)
    run(*predict, tmp_path / "windows", "--memory", 1, "--window", 64)
