"""The library inside a host process that forks, closes descriptors and replaces model files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import BY_COLOUR, PROGRAM, QUICK, make_pairs, run

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(PROGRAM).parent.parent / "python")}

FORK_BESIDE_PREDICTION = """
import multiprocessing, sys, threading
import numpy as np, fcnseg

image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
model = fcnseg.load(sys.argv[1], threads=2)
stop = threading.Event()

def predict_until_stopped():
    while not stop.is_set():
        if sys.argv[2] == "arrays":
            model.predict(image, progress=lambda *_: None)
        elif sys.argv[2] == "scores":
            fcnseg.evaluate(sys.argv[1], sys.argv[3] + "/..")
        else:
            fcnseg.predict_files(sys.argv[1], sys.argv[3], sys.argv[4], overwrite=True)

def predict_in_child(results):
    global model
    labels = model.predict(image)
    # The new model's threads reuse the handles of those that the old one lost in the fork.
    other = fcnseg.load(sys.argv[1], threads=2)
    other.predict(image)
    del model
    results.put(labels)

threads = [threading.Thread(target=predict_until_stopped) for _ in range(2)]
for thread in threads:
    thread.daemon = True
    thread.start()
context = multiprocessing.get_context("fork")
results = context.Queue()
children = [context.Process(target=predict_in_child, args=[results], daemon=True) for _ in range(6)]
for child in children:
    child.start()
    stop.wait(0.01)
stop.set()
for child in children:
    assert (results.get(timeout=120) == model.predict(image)).all()
for worker in children + threads:
    worker.join()
assert [child.exitcode for child in children] == [0] * 6
"""

LOG_TO_CLOSED_DESCRIPTORS = """
import contextlib, os, sys, fcnseg

def log(*_):
    for descriptor in range(3):
        with contextlib.suppress(OSError):
            os.write(descriptor, b"a log line")

os.closerange(0, 3)
fcnseg.predict_files(*sys.argv[1:], measure=True, probabilities=True, progress=log)
"""

REPLACE_MODEL_FILE = """
import os, sys
import numpy as np, fcnseg

image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
expected = fcnseg.load(sys.argv[1]).probabilities(image)
overwritten, truncated = fcnseg.load(sys.argv[1]), fcnseg.load(sys.argv[1])
with open(sys.argv[1], "r+b") as file:
    file.write(bytes(os.path.getsize(sys.argv[1])))
assert (overwritten.probabilities(image) == expected).all()
os.truncate(sys.argv[1], 0)
assert (truncated.probabilities(image) == expected).all()
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Images, and a model that is large enough to be memory-mapped and to use its threads."""
    root = tmp_path_factory.mktemp("host")
    make_pairs(root / "data", range(8))
    run("train", root / "data", "--out", root / "run", *QUICK)
    return root


def run_script(script, *arguments):
    subprocess.run(
        [sys.executable, "-c", script, *arguments], env=ENVIRONMENT, check=True, timeout=600
    )


@pytest.mark.parametrize("work", ["arrays", "files", "scores"])
def test_fork_beside_a_predicting_thread(root, tmp_path, work):
    run_script(FORK_BESIDE_PREDICTION, root / "run", work, root / "data/images", tmp_path)


def test_log_lines_do_not_reach_results(root, tmp_path):
    run_script(LOG_TO_CLOSED_DESCRIPTORS, BY_COLOUR, root / "data/images", tmp_path)
    assert len(list(tmp_path.iterdir())) == 2 * 8 + 2
    assert not [file for file in tmp_path.iterdir() if b"a log line" in file.read_bytes()]


def test_loaded_model_is_independent_of_its_file(root, tmp_path):
    run_script(REPLACE_MODEL_FILE, shutil.copy(root / "run/model.safetensors", tmp_path))
