"""Training runs that tests start, interrupt and look into."""

import contextlib
import json
import os
import shutil
import signal
import struct
import subprocess
import time

import numpy as np
from helpers import PROGRAM, ROOT, save

FIXTURE = ROOT / "tests/fixtures/checkpoint-1.safetensors"
FIXTURE_STEP, FIXTURE_BUDGET = 3, 300
SMALL = ["--weights", "none", "--model", "fcn8s-resnet18", "--crop", "32x32", "--threads", 1]
PATIENCE = 300  # Seconds. Only a failure takes them.


def make_fixture_data(folder):
    """The twelve pairs that FIXTURE was trained on. Nothing random, so they never change."""
    y, x = np.mgrid[:16, :20]
    colours = np.array([[90, 90, 90], [160, 60, 60], [60, 160, 60]])
    for number in range(12):
        labels = ((x + number) // 7 + y // 9) % 3
        noise = (x * 37 + y * 101 + number * 53)[..., None] * np.array([3, 5, 7]) % 89
        split = "train" if number < 9 else "val"
        save(folder / f"{split}/images/{number}.png", (colours[labels] + noise).astype(np.uint8))
        save(folder / f"{split}/masks/{number}.png", labels.astype(np.uint8))
    return folder


def make_fixture_run(folder):
    """A run of a network with 300 parameters, stopped after FIXTURE_STEP steps."""
    (folder / "checkpoints").mkdir(parents=True)
    shutil.copy(FIXTURE, folder / f"checkpoints/step-{FIXTURE_STEP:09}.safetensors")
    return folder


def checkpoints(run):
    return {int(f.stem[5:]): f for f in sorted(run.glob("checkpoints/step-*.safetensors"))}


def last_step(run):
    return max(checkpoints(run), default=-1)


def tensors(file):
    data = file.read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    return {
        name: np.frombuffer(data[8 + length + begin : 8 + length + end], np.float32)
        for name, entry in json.loads(data[8 : 8 + length]).items()
        if name != "__metadata__"
        for begin, end in [entry["data_offsets"]]
    }


def last_weights(run):
    return tensors(checkpoints(run)[last_step(run)])


def metrics(run):
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [{key: value for key, value in line.items() if key != "seconds"} for line in lines]


def ending(run):
    """All that an interruption must not change."""
    weights = {name: values.tobytes() for name, values in last_weights(run).items()}
    return last_step(run), weights, (run / "model.safetensors").read_bytes(), metrics(run)


@contextlib.contextmanager
def started(*arguments, prefix=()):
    """The program, in a process group of its own that is gone afterwards."""
    command = list(map(str, [*prefix, PROGRAM, *arguments]))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None or condition(), process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def finish(process, status=0):
    out, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, out + errors
    return out, errors
