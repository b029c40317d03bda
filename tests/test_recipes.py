"""Config files, ours and PaddleSeg's, and the choice of splits."""

import io
import json
import os
import pickle
import re
import tarfile

import numpy as np
import pytest
from checkpoints import Tensors
from helpers import ROOT, error_of, make_pairs, run, run_json, save, scene
from runs import SMALL, last_weights, metrics

TINY = [*SMALL, "--iters", 1, "--batch", 2]


def settings(folder):
    return dict(re.findall(r"^(\w+): (.*)$", (folder / "config.yaml").read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for split, seeds in {"train": range(6), "val": range(6, 9), "test": range(9, 11)}.items():
        for seed in seeds:
            image, labels = scene(seed, 40 + seed, 32 + seed % 3)
            save(root / f"{split}/images/{seed}.png", image)
            save(root / f"{split}/masks/{seed}.png", labels)
    return root


def test_every_setting_is_written_down_and_repeats_the_run(data, tmp_path):
    (tmp_path / "mine.yaml").write_text("""
base: fcn32s-sampled
model: fcn-resnet18
output_stride: 32
weights: none
iters: 4
val_every: 3
lr: 1e-6
class_weights: [1, 2, 3]
mean: [10, 20, 30]
channel_order: bgr
freeze: 1
augment: [ResizeStepScaling, {type: RandomRotation, max_rotation: 5}, RandomDistort]
""")
    first, second = tmp_path / "first", tmp_path / "second"
    train = ["train", data, "--threads", 1, "--config"]
    said = run(*train, tmp_path / "mine.yaml", "--out", first).stderr
    assert "(BGR - [30, 20, 10])" in said
    assert "4 whole images" in said
    assert [line["iteration"] for line in metrics(first)] == [3, 4]
    assert 0.5 < metrics(first)[0]["loss"] < 10  # For each pixel, though it is summed.
    run(*train, first / "config.yaml", "--out", second)
    assert (first / "model.safetensors").read_bytes() == (second / "model.safetensors").read_bytes()
    assert (first / "config.yaml").read_text() == (second / "config.yaml").read_text()


@pytest.mark.parametrize("recipe", sorted(file.stem for file in ROOT.glob("recipes/*.yaml")))
def test_each_recipe_takes_a_step_on_a_small_model(data, tmp_path, recipe):
    result = run_json(
        "train", data, "--out", tmp_path, "--config", recipe, *TINY, "--accumulate", 1
    )
    assert result["iterations"] == 1
    assert settings(tmp_path)["dice"] == "0"
    assert f"`{recipe}`" in (ROOT / "docs/recipes.md").read_text()


def test_frozen_stages_stay_as_they_were(data, tmp_path):
    options = [*SMALL, "--freeze", 2, "--freeze-norms"]
    for steps in (1, 3):
        run("train", data, "--out", tmp_path / str(steps), *options, "--iters", steps)
    first, last = last_weights(tmp_path / "1"), last_weights(tmp_path / "3")
    moved = {name for name in first if (first[name] != last[name]).any()}
    assert {"backbone.layer2.0.conv1.weight", "backbone.layer4.1.conv2.weight"} <= moved
    fixed = re.compile(r"backbone\.(conv1|layer1|.*bn\d|.*downsample\.1)")
    assert not [name for name in moved if fixed.match(name)]


def test_the_default_model_takes_the_backbone_of_its_weights(data, tmp_path):
    first, options = tmp_path / "first", ["--iters", 1, "--crop", "32x32", "--threads", 1]
    run("train", data, "--out", first, *options, "--model", "fcn8s-resnet34", "--weights", "none")
    for name, weights, backbone in [("second", first, "resnet34"), ("third", "None", "resnet18")]:
        run("train", data, "--out", tmp_path / name, *options, "--weights", weights)
        assert settings(tmp_path / name)["model"] == f"unet-{backbone}+scores"


def test_python_and_the_manual_know_every_option():
    options = set(re.findall(r"^ +--([a-z-]+)", run("train", "--help").stdout, re.MULTILINE))
    python = (ROOT / "python/fcnseg/_training.py").read_text()
    manual = (ROOT / "docs/commands.md").read_text() + (ROOT / "docs/recipes.md").read_text()
    assert len(options) > 40
    for option in options - {"out", "json", "progress", "help"}:
        key = option.replace("-", "_")
        assert f"    {key}: " in python
        assert (
            f"`{key}`" in manual or f"--{option}" in manual or key in ("gpus", "checkpoint_every")
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--config", "fcn32"], "Did you mean 'fcn32s'?"),
        (["--class-weights", "1,2"], "class_weights has 2 numbers for 3 classes"),
        (["--loss-weights", "1,0.4"], "loss_weights has 2 numbers for 1 output"),
        (["--augment", "RandomFlip"], "'RandomFlip' is not supported"),
        (["--train-split", "trian"], "has no split 'trian'.\nDid you mean 'train'?"),
        (["--train-split", "trainval", "--val-split", "val"], "cannot both train and validate"),
        (["--fold", "1/7"], "6 pictures cannot make 7 folds"),
    ],
)
def test_settings_that_do_not_fit_are_refused(data, tmp_path, options, message):
    status = 1 if options[0] == "--config" or "trian" in options else 2
    assert message in error_of("train", data, "--out", tmp_path, *TINY, *options, status=status)


@pytest.mark.parametrize(
    ("options", "trained", "held_out", "scored"),
    [
        (["--train-split", "trainval"], 7, 2, "the part held out in training"),
        (["--fold", "2/3"], 4, 2, "the part held out in training"),
        (["--train-split", "trainval", "--val-split", "test"], 9, 2, "the part held out"),
        (["--val-fraction", 0.5], 6, 3, "the val split"),
    ],
)
def test_eval_scores_what_the_run_held_out(data, tmp_path, options, trained, held_out, scored):
    folder = tmp_path / "run"
    done = run("train", data, "--out", folder, *TINY, *options, "--json")
    assert f"{trained} images to train on and {held_out} to validate on" in done.stderr
    assert ("--val-fraction is not used" in done.stderr) == ("--val-fraction" in options)
    scores = run_json("eval", folder, data, "--threads", 1)
    assert (scores["images"], scores["training_images"]) == (held_out, 0)
    assert scored in scores["protocol"]
    assert scores["miou"] == json.loads(done.stdout)["best_miou"]
    run("predict", folder, *data.glob("*/images/*"), "--out", tmp_path / "masks", "--threads", 1)
    assert run_json("eval", "--predictions", tmp_path / "masks", data)["miou"] == scores["miou"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("dataset.yaml", "ignore: 9\nclases: [a, b]", "Did you mean 'classes'?"),
        ("data.yaml", "names: [a]\nvall: images", "Did you mean 'val'?"),
    ],
)
def test_a_misspelt_key_gets_the_nearest(tmp_path, name, text, message):
    make_pairs(tmp_path)
    (tmp_path / name).write_text(text)
    error = error_of("check", tmp_path / name)
    assert "line 2" in error
    assert message in error


ADE20K = """
batch_size: 4
iters: 80000
train_dataset:
  type: ADE20K
  dataset_root: data/ADEChallengeData2016/
  mode: train
  transforms: [{type: RandomPaddingCrop, crop_size: [512, 512]}, {type: Normalize}]
val_dataset:
  type: ADE20K
  dataset_root: data/ADEChallengeData2016/
  mode: val
  transforms: [{type: Normalize}]
optimizer: {type: sgd, momentum: 0.9, weight_decay: 4.0e-5}
lr_scheduler: {type: PolynomialDecay, learning_rate: 0.01, end_lr: 0, power: 0.9}
loss: {types: [{type: CrossEntropyLoss}], coef: [1]}
"""
FASTFCN = """
_base_: ../_base_/ade20k.yml
iters: 120000
train_dataset:
  transforms:
    - {type: ResizeStepScaling, min_scale_factor: 0.5, max_scale_factor: 2.0, scale_step_size: 0.25}
    - {type: RandomPaddingCrop, crop_size: [480, 480], im_padding_value: [0, 0, 0]}
    - type: RandomHorizontalFlip
    - {type: RandomDistort, brightness_range: 0.4, contrast_range: 0.4, saturation_range: 0.4}
    - type: Normalize
model:
  type: FastFCN
  backbone: {type: ResNet50_vd, output_stride: 8, pretrained: "SERVER/resnet50_vd.tar.gz"}
  num_codes: 32
  mid_channels: 512
  use_jpu: True
  aux_loss: True
  use_se_loss: True
  add_lateral: True
loss:
  types: [{type: CrossEntropyLoss}, {type: CrossEntropyLoss}, {type: SECrossEntropyLoss}]
  coef: [1, 0.4, 0.2]
"""


def paddle_resnet50_vd():
    t = Tensors(("_mean", "_variance"))

    def layer(name, outputs, inputs, kernel):
        t.conv(f"{name}._conv", outputs, inputs, kernel)
        t.norm(f"{name}._batch_norm", outputs)

    for number, widths in enumerate([(32, 3), (32, 32), (64, 32)], 1):
        layer(f"conv1_{number}", *widths, 3)
    inputs = 64
    for stage, depth in enumerate([3, 4, 6, 3]):
        width = 64 << stage
        layer(f"bb_{stage}_0.short", 4 * width, inputs, 1)
        for block in range(depth):
            layer(f"bb_{stage}_{block}.conv0", width, inputs, 1)
            layer(f"bb_{stage}_{block}.conv1", width, width, 3)
            layer(f"bb_{stage}_{block}.conv2", inputs := 4 * width, width, 1)
    return dict(t)


def as_tar_gz(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=0) as archive:
        for name, contents in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return packed.getvalue()


def write_paddle_configs(root, address):
    for name, text in {"_base_/ade20k.yml": ADE20K, "fastfcn/fastfcn.yml": FASTFCN}.items():
        file = root / "configs" / name
        file.parent.mkdir(parents=True)
        file.write_text(text.replace("SERVER", address))
    return file


def test_paddlesegs_fastfcn_config_trains(tmp_path, server):
    ade = tmp_path / "data/ADEChallengeData2016"
    for seed in range(5):
        image, labels = scene(seed, 40, 32)
        name = f"validation/ADE_val_{seed:08}" if seed == 4 else f"training/ADE_train_{seed:08}"
        save(ade / f"images/{name}.jpg", image)
        save(ade / f"annotations/{name}.png", np.array([0, 3, 150], np.uint8)[labels])
    backbone = paddle_resnet50_vd()
    server.files["/resnet50_vd.tar.gz"] = as_tar_gz(
        {"r/._model.pdparams": b"macOS", "r/model.pdparams": pickle.dumps(backbone, 4)}
    )
    config, folder = write_paddle_configs(tmp_path, server.url), tmp_path / "run"
    small = ["--iters", 2, "--crop", "24x24", "--lr", 1e-6, "--threads", 1]
    env = {**os.environ, "FCNSEG_CACHE": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
    said = run("train", "--config", config, "--out", folder, *small, env=env).stderr
    assert "a global batch of 4" in said
    assert "150 classes" in said
    expected = {"model": "fastfcn-resnet50vd", "batch": "4", "weight_decay": "4e-05", "warmup": "0"}
    assert settings(folder).items() >= expected.items()
    assert metrics(folder)[0]["lr"] == pytest.approx(1e-6 * 0.5**0.9)
    moved = (
        last_weights(folder)["backbone.conv1.0.weight"] - backbone["conv1_1._conv.weight"].ravel()
    )
    assert 0 < abs(moved).max() < 0.01


@pytest.mark.parametrize(
    ("files", "cut", "message"),
    [
        ({"notes.txt": b"x"}, 0, "the archive holds none"),
        ({"a.pth": b"x", "b.pth": b"x"}, 0, "holds several"),
        ({"a.pth": b"x"}, 20, "cut short"),
    ],
)
def test_a_faulty_archive_is_refused(tmp_path, files, cut, message):
    packed = as_tar_gz(files)
    (tmp_path / "w.tar.gz").write_bytes(packed[: len(packed) - cut])
    assert message in error_of("import", tmp_path / "w.tar.gz", "--out", tmp_path / "m.safetensors")


def test_a_paddleseg_config_describes_its_data(tmp_path):
    make_pairs(tmp_path / "mine", range(5))
    for name, seeds in {"fold_a.txt": range(3), "fold_b.txt": [3], "train.txt": range(5)}.items():
        lines = [f"images/{seed}.png masks/{seed}.png\n" for seed in seeds]
        (tmp_path / "mine" / name).write_text("".join(lines))
    shared = "type: Dataset, dataset_root: mine, num_classes: 4"
    (tmp_path / "config.yml").write_text(
        f"train_dataset: {{{shared}, train_path: mine/fold_a.txt}}\n"
        f"val_dataset: {{{shared}, val_path: mine/fold_b.txt}}\n"
    )
    report = run_json("check", tmp_path / "config.yml")
    assert (report["splits"], len(report["classes"])) == ({"train": 3, "val": 1}, 4)


@pytest.mark.parametrize(("mode", "trained"), [("train", 2), ("trainaug", 3)])
def test_a_paddleseg_config_chooses_vocs_extra_masks(tmp_path, mode, trained):
    voc = tmp_path / "VOCdevkit/VOC2012"
    make_pairs(voc, range(3), "JPEGImages/{}.jpg", "SegmentationClass/{}.png")
    make_pairs(voc, range(4), "JPEGImages/{}.jpg", "SegmentationClassAug/{}.png")
    (voc / "ImageSets/Segmentation").mkdir(parents=True)
    for name, stems in {"train": "0\n1\n", "val": "2\n", "aug": "3\n"}.items():
        (voc / f"ImageSets/Segmentation/{name}.txt").write_text(stems)
    config = tmp_path / "config.yml"
    config.write_text(f"train_dataset: {{type: PascalVOC, dataset_root: VOCdevkit, mode: {mode}}}")
    report = run_json("check", config)
    assert (report["splits"], len(report["classes"])) == ({"train": trained, "val": 1}, 21)
