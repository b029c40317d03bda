"""`--device cuda`. Most of these need a GPU and FCNSEG_TEST_DEVICE=cuda; `cpu` rehearses them."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import PROGRAM, QUICK, error_of, read, run, run_json
from runs import (
    FIXTURE_BUDGET,
    FIXTURE_STEP,
    finish,
    last_step,
    make_fixture_data,
    make_fixture_run,
    started,
    wait_until,
)

DEVICE = os.environ.get("FCNSEG_TEST_DEVICE")
on_device = pytest.mark.skipif(not DEVICE, reason="FCNSEG_TEST_DEVICE is not set")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return make_fixture_data(tmp_path_factory.mktemp("data"))


@pytest.mark.parametrize("verb", ["train", "eval", "predict", "bench"])
def test_without_a_gpu_the_message_has_the_remedy(data, tmp_path, verb):
    model = next(make_fixture_run(tmp_path / "run").rglob("*.safetensors"))
    arguments = {
        "train": [data, "--out", tmp_path / "out", *QUICK],
        "eval": [model, data],
        "predict": [model, data / "val/images", "--out", tmp_path / "out"],
        "bench": [model, "--size", "8x8"],
    }[verb]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    error = error_of(verb, *arguments, "--device", "cuda", env=hidden)
    assert "GPU" in error and "Use --device cpu" in error
    assert not (tmp_path / "out").exists()


def test_the_plain_program_links_neither_libtorch_nor_mpi():
    plain, trainer = (Path(PROGRAM + suffix).read_bytes() for suffix in ("", "-torch"))
    assert b"libtorch_cpu.so" in trainer and b"libtorch_cpu.so" not in plain
    assert b"libmpi.so" not in plain + trainer


@on_device
def test_checkpoints_and_models_move_between_devices(data, tmp_path):
    folder = make_fixture_run(tmp_path / "run")
    resume = ["train", data, "--resume", folder]
    with started(*resume, "--device", DEVICE, "--checkpoint-every", "0s") as process:
        wait_until(lambda: last_step(folder) > FIXTURE_STEP + 20, process)
        process.terminate()
        finish(process, 143)
    result = run_json(*resume, "--device", "cpu")
    assert result["iterations"] == FIXTURE_BUDGET and result["best_miou"] > 0.8
    scores = run_json("eval", folder, data, "--device", DEVICE)
    assert scores["miou"] == pytest.approx(result["best_miou"], abs=0.005)


@on_device
def test_a_real_model_learns_predicts_and_is_timed(trained, tmp_path):
    folder = tmp_path / "run"
    options = ["--weights", "none", "--iters", 80, "--precision", "fast", "--device", DEVICE]
    result = run_json("train", trained.data, "--out", folder, *options)
    assert result["best_miou"] > 0.85
    on_cpu = run_json("eval", folder, trained.data)["miou"]
    assert on_cpu == pytest.approx(result["best_miou"], abs=0.001)

    outputs = [tmp_path / "expected", tmp_path / "actual"]
    for device, out in zip(["cpu", DEVICE], outputs, strict=True):
        images = trained.data / "images"
        run("predict", folder, images, "--out", out, "--probabilities", "--device", device)
    for file in outputs[0].glob("*.npy"):
        np.testing.assert_allclose(np.load(outputs[1] / file.name), np.load(file), atol=1e-3)
    assert np.mean(read(outputs[0] / "0.png") == read(outputs[1] / "0.png")) > 0.999
    assert run_json("bench", folder, "--size", "64x48", "--device", DEVICE)["median_ms"] > 0


@pytest.mark.skipif(DEVICE != "cuda", reason="needs a GPU")
def test_running_out_of_gpu_memory_has_a_remedy(data, tmp_path):
    huge = ["--model", "fcn-resnet101", "--crop", "2048x2048", "--batch", 24, "--iters", 1]
    error = error_of("train", data, "--out", tmp_path, "--weights", "none", *huge)
    assert "the GPU ran out of memory" in error and "--accumulate 2" in error
