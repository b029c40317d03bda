"""Runs the program, and makes the files that it is run on with Pillow."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parent.parent
PROGRAM = os.environ.get("FCNSEG", str(ROOT / "build/bin/fcnseg"))
# A model that calls each pixel grey, red or green by its colour, so that its masks are known.
BY_COLOUR = ROOT / "tests/fixtures/version-1.safetensors"
COLOURS = np.array([[90, 90, 90], [200, 40, 40], [40, 200, 40]], np.uint8)
QUICK = ["--weights", "none", "--iters", "1", "--batch", "2", "--crop", "32x32"]


def run(*arguments, status=0, env=None):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)], capture_output=True, text=True, errors="replace", env=env
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_json(*arguments, status=0):
    return json.loads(run(*arguments, "--json", status=status).stdout)


def error_of(*arguments, status=1, env=None):
    return run(*arguments, status=status, env=env).stderr


def save(path, pixels, palette=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(np.array(palette, np.uint8).tobytes())
    image.save(path, **options)
    return path


def read(path):
    return np.array(Image.open(path))


def scene(seed, width=64, height=48):
    """A noisy picture with a red box (class 1) and a green one (class 2), and its labels."""
    random = np.random.default_rng(seed)
    labels = np.zeros((height, width), np.uint8)
    for label in (1, 2):
        x = random.integers(2, width // 4) + (label - 1) * (width // 2 - 3)
        y = random.integers(2, height // 2)
        labels[y : y + height // 3, x : x + width // 4] = label
    return (COLOURS[labels] + random.integers(0, 50, (height, width, 3))).astype(np.uint8), labels


def make_pairs(root, seeds=range(4), images="images/{}.png", masks="masks/{}.png", write=save):
    """Writes a pair for each seed, its mask through `write`, and counts each class's pixels."""
    counts = np.zeros(3, int)
    for seed in seeds:
        image, labels = scene(seed)
        save(root / images.format(seed), image)
        write(root / masks.format(seed), labels)
        counts += np.bincount(labels.ravel())
    return counts.tolist()


def as_values(values, dtype=np.uint8, **options):
    """A `write` for make_pairs that stores each class as its value or colour."""
    return lambda path, labels: save(path, np.array(values, dtype)[labels], **options)


def pixels(data):
    return [entry["pixels"] for entry in run_json("check", data)["classes"]]


def named_pixels(data):
    report = run_json("check", data)
    return {c["name"]: c["pixels"] for c in report["classes"]}, report["ignored_pixels"]


def messages(data, status=0):
    return "\n".join(p["message"] for p in run_json("check", data, status=status)["problems"])


def agreement(expected, data):
    """The share of the data's pixels that have the class numbers of the masks in `expected`."""
    options = ["--values", "numbers", "--split", "all"]
    return run_json("eval", "--predictions", expected, data, *options)["pixel_accuracy"]


def decode_alike(file, pixels, scratch):
    """Whether the program finds exactly these pixels in the file, as `check` does for copies."""
    save(scratch / "images/twin.tif", pixels)
    shutil.copy(file, scratch / f"images/file{file.suffix}")
    for name, label in {"twin": 0, "file": 1}.items():
        save(scratch / f"masks/{name}.png", np.full(pixels.shape[:2], label, np.uint8))
    return "is the same picture as" in messages(scratch)
