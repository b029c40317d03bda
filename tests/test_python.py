"""The Python package, against the program."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import BY_COLOUR, PROGRAM, make_pairs, read, run, run_json, save, scene
from PIL import Image

PACKAGES = Path(PROGRAM).parent.parent / "python"
sys.path.insert(0, str(PACKAGES))
import fcnseg  # noqa: E402

IMAGE, LABELS = scene(0)
QUICK = {"weights": "none", "batch": 2, "crop": (32, 32)}


@pytest.fixture(scope="module")
def model():
    return fcnseg.load(BY_COLOUR)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(PROGRAM).parent))
    make_pairs(tmp_path / "data")
    return tmp_path / "data"


def test_arrays_of_any_layout(model):
    assert model.classes == ["grey", "red", "green"]
    assert model.predict(IMAGE).dtype == np.uint8
    assert model.colours[model.predict(IMAGE)].shape == IMAGE.shape
    for view in (
        np.s_[:],
        np.s_[::-1],
        np.s_[:, ::-1],
        np.s_[3:30:2, 5:50],
        np.s_[:1],
        np.s_[:, :1],
    ):
        np.testing.assert_array_equal(model.predict(IMAGE[view]), LABELS[view])
    twins = [
        np.asfortranarray(IMAGE),
        np.dstack([IMAGE, LABELS]),
        (IMAGE * np.uint16(257)).astype(">u2"),
        Image.fromarray(IMAGE).quantize(),
    ]
    for twin in twins:
        np.testing.assert_array_equal(model.predict(twin), LABELS)
    np.testing.assert_array_equal(model.predict(IMAGE[..., ::-1].copy(), bgr=True), LABELS)
    assert (model.predict(np.broadcast_to(IMAGE[20], (4, 64, 3))) == LABELS[20]).all()
    assert not model.predict(IMAGE[..., 0]).any()


def test_options_are_the_programs(model, tmp_path):
    options = ["--flip", "--scales", "0.5,1", "--window", 40, "--stride", "30x20", "--refine"]
    image = save(tmp_path / "a.png", IMAGE)
    run("predict", BY_COLOUR, image, "--out", tmp_path / "out", "--probabilities", *options)
    ours = model.probabilities(
        IMAGE, flip=True, scales=(0.5, 1), window=40, stride=(30, 20), refine=True
    )
    np.testing.assert_array_equal(ours, np.load(tmp_path / "out/a.npy"))


@pytest.mark.parametrize(
    ("image", "options", "kind", "message"),
    [
        (IMAGE / 255, {}, TypeError, "uint8, uint16 or float32, not float64"),
        (IMAGE.astype(np.float32), {}, ValueError, "the model's images are 8-bit"),
        (IMAGE[None], {}, ValueError, r"\(height, width, channels\)"),
        (IMAGE[:0], {}, ValueError, r"not \(0, 64, 3\)"),
        (IMAGE.transpose(2, 0, 1), {}, ValueError, "channels last"),
        (IMAGE[..., :2], {}, ValueError, "2 bands, but"),
        ("a.png", {}, TypeError, "predict_files"),
        (IMAGE, {"flips": True}, TypeError, "no option 'flips'"),
        (IMAGE, {"size": "64x64"}, TypeError, r"'size' takes int \| tuple"),
        (IMAGE, {"size": (0, 4)}, ValueError, "is not a size"),
        (IMAGE, {"protocol": "caffe"}, ValueError, "Choose from"),
    ],
)
def test_errors_say_what_was_expected(model, image, options, kind, message):
    with pytest.raises(kind, match=message):
        model.predict(image, **options)


def test_other_threads_run_during_a_prediction(model):
    worker = threading.Thread(target=model.predict, args=(np.tile(IMAGE, (30, 30, 1)),))
    ticks = [time.perf_counter()]
    worker.start()
    while worker.is_alive():
        time.sleep(0)
        ticks.append(time.perf_counter())
    assert len(ticks) > 20


@pytest.mark.parametrize("options", ["", "memory=1, progress=lambda *_: time.sleep(0)"])
def test_python_exits_quietly_while_daemon_threads_predict(options):
    script = f"""
import fcnseg, numpy, sys, threading, time
model, began = fcnseg.load(sys.argv[1]), threading.Event()
def serve():
    while True:
        model.predict(numpy.zeros((200, 200), "u1"), {options})
        began.set()
for _ in range(3):
    threading.Thread(target=serve, daemon=True).start()
began.wait()
"""
    done = subprocess.run(
        [sys.executable, "-c", script, BY_COLOUR],
        env={**os.environ, "PYTHONPATH": str(PACKAGES)},
        capture_output=True,
        timeout=100,
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_wide_samples_that_are_missing_or_rescaled(data, tmp_path):
    for image in (data / "images").iterdir():
        save(image, read(image)[..., 0] * np.uint16(200))
    model = fcnseg.load(fcnseg.train(data, tmp_path / "run", iters=1, **QUICK)["model"])
    floats = IMAGE[..., 0] * np.float32(200)
    gaps = [np.where(LABELS == 1, np.float32(gap), floats) for gap in (np.nan, np.inf, -3e38)]
    for image in gaps[1:]:
        np.testing.assert_allclose(
            model.probabilities(image), model.probabilities(gaps[0]), equal_nan=False
        )
    with pytest.raises(fcnseg.Error, match="on another scale than the training images"):
        model.predict(floats / 65535)


def test_train_evaluate_and_predict_files(data, tmp_path, caplog, capfd):
    tasks = set()
    with caplog.at_level(logging.INFO, "fcnseg"):
        result = fcnseg.train(
            data, tmp_path / "run", iters=2, progress=lambda task, _: tasks.add(task), **QUICK
        )
    assert result["iterations"] == 2 and "Training" in tasks and "to train on" in caplog.text
    assert fcnseg.evaluate(result["model"], data) == run_json("eval", result["model"], data)
    with pytest.warns(UserWarning, match="was trained on 3 of these 4"):
        fcnseg.evaluate(result["model"], data, split="all", report=tmp_path / "scores.html")
    assert "trained on 3" in (tmp_path / "scores.html").read_text()

    masks = fcnseg.predict_files(
        BY_COLOUR, data / "images", tmp_path / "out", cutout=True, only="red"
    )
    np.testing.assert_array_equal(read(masks[0]), LABELS)
    np.testing.assert_array_equal(read(tmp_path / "out/0.cutout.png")[..., 3] > 0, LABELS == 1)
    assert capfd.readouterr() == ("", "")


def test_failures_are_exceptions(data, tmp_path, monkeypatch):
    with pytest.raises(fcnseg.Error, match="no such model"):
        fcnseg.load(tmp_path / "missing\udcff")
    with pytest.raises(fcnseg.Error, match=r"gone\.png"):
        fcnseg.predict_files(BY_COLOUR, [data / "images/0.png", "gone.png"], tmp_path / "out")
    assert (tmp_path / "out/0.png").exists()
    with pytest.raises(fcnseg.OptionError, match="Give a whole number"):
        fcnseg.train(data, tmp_path / "run", iters="many")
    with pytest.raises(fcnseg.Error, match="not an empty folder"):
        fcnseg.train(data, tmp_path / "out", iters=1, **QUICK)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path))
    with pytest.raises(fcnseg.Error, match="needs the program fcnseg-torch"):
        fcnseg.train(data, tmp_path / "run")


def test_what_progress_raises_stops_the_job(data):
    calls = []

    def stop(task, _fraction):
        calls.append(task)
        raise KeyError

    with pytest.raises(KeyError):
        fcnseg.evaluate(BY_COLOUR, data, progress=stop)
    assert calls == ["Reading"]


@pytest.mark.parametrize(
    "job",
    [
        "load(model).predict(numpy.zeros((9000, 9000), 'u1'), memory=9, flip=True, progress=say)",
        "train(data, out, iters=10**6, weights='none', progress=say)",
    ],
)
def test_ctrl_c(data, tmp_path, job):
    script = f"""
import fcnseg, numpy, sys
_, model, data, out = sys.argv
say = lambda task, fraction: task == "Reading" or print(fraction, flush=True)
fcnseg.{job}
"""
    with subprocess.Popen(
        [sys.executable, "-c", script, BY_COLOUR, data, tmp_path / "run"],
        env={**os.environ, "PYTHONPATH": str(PACKAGES)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        fractions, errors = process.communicate(timeout=100)
    assert errors.rstrip().endswith("KeyboardInterrupt")
    assert "1.0" not in fractions.split()
