"""`info`, and what the catalog's options do through the program."""

import numpy as np
from helpers import error_of, make_pairs, run, run_json


def test_every_listed_model_can_be_described():
    catalog = run_json("info")
    assert {"fcn32s-alexnet", "fusion-vgg19", "fastfcn-resnet50vd"} <= set(catalog["models"])
    for name in catalog["models"][::7]:
        layers = run_json("info", name, "--size", "97x61", "--classes", 5)["layers"]
        assert [x for x in layers if not x["training_only"]][-1]["shape"] == [5, 61, 97]


def test_the_layers_of_fcn8s_match_worked_values():
    info = run_json("info", "fcn8s-vgg16", "--size", "500x500")
    layers = {layer["name"]: layer for layer in info["layers"]}
    assert [layers[name]["shape"][1] for name in ("score_pool3", "score_pool4", "score_fr")] == [
        88,
        44,
        16,
    ]
    fc6 = layers["backbone.fc6"]
    assert (fc6["stride"], fc6["receptive_field"]) == (32, 404)
    assert fc6["parameters"] == 4096 * (512 * 49 + 1)
    assert fc6["flops"] == 2 * 16 * 16 * 4096 * 512 * 49


def test_holes_are_warned_of():
    assert "leave holes" in run("info", "fcn-resnet50").stderr
    assert run_json("info", "fcn-resnet50+rates=1,2,3")["warnings"] == []
    assert "441 of the 625" in run_json("info", "fcn-resnet50+rates=1,2,9")["warnings"][0]


def test_a_network_without_weights_cannot_predict(tmp_path):
    assert "fcn-resnet50-coco" in error_of("predict", "fcn-resnet50", tmp_path, "--out", tmp_path)


def test_stitching_computes_every_pixel(trained, tmp_path):
    make_pairs(tmp_path / "data")
    options = ["--model", "fcn-resnet18", "--weights", "none", "--iters", 2, "--batch", 2]
    run("train", tmp_path / "data", "--out", tmp_path / "run", *options)
    image = tmp_path / "data/images/0.png"
    run(
        "predict",
        tmp_path / "run",
        image,
        "--out",
        tmp_path / "dense",
        "--stitch",
        "--probabilities",
    )
    logits = np.log(np.load(tmp_path / "dense/0.npy"))
    # Upsampled scores would be straight lines between every eighth pixel.
    assert np.mean(np.abs(np.diff(logits[0] - logits[1], 2)) > 1e-6) > 0.9
    assert "cannot be stitched" in error_of(
        "predict", trained.run, image, "--out", tmp_path, "--stitch"
    )
