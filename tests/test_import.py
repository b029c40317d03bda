"""`import`, and the published models, which come from a server on loopback."""

import hashlib
import os

import numpy as np
import pytest
from checkpoints import (
    Tensors,
    paddleseg_fastfcn,
    read_safetensors,
    torchvision_fcn_resnet18,
    write_safetensors,
)
from helpers import error_of, make_pairs, read, run, run_json, save, scene

CONFIG = "fastfcn_resnet50_os8_ade20k_480x480_120k"
PADDLE = f"/bj.bcebos.com/paddleseg/dygraph/ade20k/{CONFIG}/model.pdparams"
TORCHVISION = "/download.pytorch.org/models/fcn_resnet50_coco-1167a1af.pth"


@pytest.fixture(scope="module")
def tensors():
    return torchvision_fcn_resnet18(21)


@pytest.fixture(scope="module")
def pdparams():
    return paddleseg_fastfcn()


@pytest.fixture
def checkpoint(tensors, tmp_path):
    return write_safetensors(tmp_path / "theirs.safetensors", tensors)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new/ours.safetensors"


@pytest.fixture
def env(server, tmp_path):
    direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    return direct | {"FCNSEG_MIRROR": server.url, "FCNSEG_CACHE": str(tmp_path / "cache")}


def test_what_weights_cannot_tell_is_assumed_and_printed(checkpoint, tensors, out):
    printed = run("import", checkpoint, "--out", out).stdout
    for words in (
        "fcn-resnet18+no-aux",
        "torchvision",
        "output stride 32",
        "aeroplane",
        "short side 520",
    ):
        assert words in printed
    stored = read_safetensors(out)
    assert stored.keys() == tensors.keys()
    assert all(np.array_equal(stored[name], tensors[name]) for name in tensors)


def test_options_set_what_would_be_assumed(checkpoint, out):
    names = [f"thing {i}" for i in range(21)]
    options = ["--output-stride", 16, "--classes", ", ".join(names), "--normalisation", "Caffe"]
    assert (
        run_json("import", checkpoint, "--out", out, *options, "--long-side", 99)["assumed"] == []
    )
    info = run_json("info", out)
    assert info["class_names"] == names
    assert (info["resolution"], info["normalisation"][:4]) == ("long side 99", "(BGR")
    assert max(layer["stride"] for layer in info["layers"]) == 16
    assert "21 classes" in error_of(
        "import", checkpoint, "--out", out, "--overwrite", "--classes", "a,b", status=2
    )


@pytest.mark.parametrize(
    ("name", "values", "fault"),
    [
        ("backbone.layer3.1.bn2.running_var", None, "is missing"),
        ("classifier.1.running_var", np.full(128, -1), "holds a negative variance"),
        ("classifier.4.bias", None, "is missing"),
        ("classifier.5.weight", np.ones(3), "is not a part"),
        ("backbone.layer1.0.conv1.weight", np.ones((64, 64, 1, 9)), "has shape [64, 64, 1, 9]"),
        ("classifier.1.bias", np.full(128, np.nan), "holds values that are not finite"),
    ],
)
def test_a_faulty_tensor_is_named(tensors, tmp_path, out, name, values, fault):
    changed = {key: value for key, value in tensors.items() if key != name}
    changed |= {} if values is None else {name: values.astype(np.float32)}
    file = write_safetensors(tmp_path / "faulty.safetensors", changed)
    assert f"{name} {fault}" in error_of("import", file, "--out", out)
    assert not out.parent.exists()


def test_an_auxiliary_head_for_the_old_classes_is_left_out(tmp_path, out):
    auxiliary = Tensors()
    auxiliary.conv("aux_classifier.0", 64, 256, 3)
    auxiliary.norm("aux_classifier.1", 64)
    auxiliary.conv("aux_classifier.4", 21, 64, bias=True)
    file = write_safetensors(tmp_path / "tuned", torchvision_fcn_resnet18(2) | auxiliary)
    assert "Left out" in run("import", file, "--out", out).stderr
    assert run_json("info", out)["classes"] == 2


def test_a_wrapper_may_hold_more_than_the_model(tensors, tmp_path, out):
    wrapped = {f"{copy}.{name}": x for name, x in tensors.items() for copy in ("net", "net_ema")}
    file = write_safetensors(tmp_path / "last.ckpt", wrapped | {"loss.weight": np.ones(21, "f4")})
    assert "Left out: loss, net_ema" in run("import", file, "--out", out).stderr.replace(
        " and", ","
    )


def test_one_sigmoid_score_becomes_two_classes(tmp_path, out):
    binary = torchvision_fcn_resnet18(1)
    run("import", write_safetensors(tmp_path / "binary", binary), "--out", out)
    for name in ("classifier.4.weight", "classifier.4.bias"):
        background, foreground = read_safetensors(out)[name]
        assert not background.any() and np.array_equal(foreground, binary[name][0])


def test_other_files_are_refused(checkpoint, trained, tmp_path, out):
    vit = write_safetensors(
        tmp_path / "vit.safetensors", {"blocks.0.attn.qkv": np.ones(3, np.float32)}
    )
    assert "blocks.0.attn.qkv" in error_of("import", vit, "--out", out)
    assert "layer1.2" in error_of("import", checkpoint, "--out", out, "--model", "fcn-resnet34")
    assert "already" in error_of("import", trained.run / "model.safetensors", "--out", out)
    assert "fcnseg import" in error_of("predict", checkpoint, trained.data / "images", "--out", out)
    for contents in (b"", b"version https://git-lfs", checkpoint.read_bytes()[:-1]):
        (tmp_path / "bad.pth").write_bytes(contents)
        assert "bad.pth" in error_of("import", tmp_path / "bad.pth", "--out", out)


def test_nothing_is_replaced_unasked(checkpoint, out):
    run("import", checkpoint, "--out", out)
    assert "--overwrite" in error_of("import", checkpoint, "--out", out)
    run("import", checkpoint, "--out", out, "--overwrite")
    assert "is the input" in error_of("import", checkpoint, "--out", checkpoint, "--overwrite")
    assert "is the input" in error_of("export", out, "--out", out, "--overwrite")


def test_paddlesegs_fastfcn_imports_whole(pdparams, tmp_path, out):
    (tmp_path / "model.pdparams").write_bytes(pdparams)
    report = run_json("import", tmp_path / "model.pdparams", "--out", out)
    assert (report["model"], report["tensors"]) == ("fastfcn-resnet50vd", 376)
    assert report["classes"][:3] == ["wall", "building", "sky"]
    assert len(read_safetensors(out)) == 376


def test_a_checkpoint_is_fine_tuned_to_other_classes(checkpoint, tensors, tmp_path):
    make_pairs(tmp_path / "data")
    options = ["--model", "fcn-resnet18", "--weights", checkpoint, "--iters", 1, "--lr", 1e-12]
    notes = run("train", tmp_path / "data", "--out", tmp_path / "run", *options).stderr
    assert "afresh: classifier.4, aux_classifier" in notes
    tuned = read_safetensors(tmp_path / "run/model.safetensors")
    np.testing.assert_allclose(
        tuned["classifier.0.weight"], tensors["classifier.0.weight"], atol=1e-8
    )


@pytest.mark.parametrize("algorithm", ["sha256", "sha1"])
def test_an_address_is_checked_against_its_digest(server, env, checkpoint, out, algorithm):
    del env["FCNSEG_MIRROR"]
    server.files["/m.safetensors"] = body = checkpoint.read_bytes()
    address = f"{server.url}/m.safetensors#{algorithm}="
    assert "checksum" in error_of("import", address + "00000000", "--out", out, env=env)
    run("import", address + hashlib.new(algorithm, body).hexdigest()[:8], "--out", out, env=env)


def test_a_published_model_is_fetched_once(server, env, pdparams, tmp_path):
    server.files[PADDLE] = pdparams
    photo = save(tmp_path / "photo.jpg", scene(0, 97, 61)[0])
    name = "fastfcn-resnet50vd-ade20k"
    for folder in ("first", "second"):
        run("predict", name, photo, "--out", tmp_path / folder, env=env)
    assert server.requests == [PADDLE]
    assert read(tmp_path / "second/photo.png").shape == (61, 97)
    (cached,) = (tmp_path / "cache").iterdir()

    cached.write_bytes(cached.read_bytes()[:-9])
    assert "short side at most 512" in run("info", name, env=env).stdout
    assert server.requests == [PADDLE, PADDLE]


@pytest.mark.parametrize(
    ("name", "path", "fault"),
    [
        ("fcn-resnet50-coco", TORCHVISION, "checksum"),
        ("fastfcn-resnet50vd-ade20k", PADDLE, "is missing"),
    ],
)
def test_a_wrong_download_is_not_kept(server, env, checkpoint, tmp_path, name, path, fault):
    assert "404" in error_of("info", name, env=env)
    server.files[path] = checkpoint.read_bytes()
    assert fault in error_of("info", name, env=env)
    assert list((tmp_path / "cache").iterdir()) == []
