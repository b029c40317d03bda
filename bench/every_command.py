"""Times each command once on a small and a large input, made from CamVid's folder.

Usage: .deps/env/bin/python bench/every_command.py CAMVID MODEL, with a model of its classes.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

PROGRAM = Path(__file__).parent.parent / "build/bin/fcnseg"
Words = Sequence[object]


def seconds(words: Words) -> str:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run([PROGRAM, *map(str, words)], cwd=folder, check=True, capture_output=True)
        return f"{time.perf_counter() - start:.2f}"


def first_pairs(camvid: Path, count: int, folder: Path) -> Path:
    for part, source in (("images", "train"), ("masks", "trainannot")):
        (folder / part).mkdir(parents=True)
        for file in sorted((camvid / source).iterdir())[:count]:
            (folder / part / file.name).symlink_to(file)
    (folder / "dataset.yaml").write_text("ignore: [11]")
    return folder


def mosaic(frames: list[Path], side: int, file: Path) -> Path:
    pixels = [np.asarray(Image.open(frame)) for frame in frames[: side * side]]
    rows = [np.hstack(pixels[i : i + side]) for i in range(0, side * side, side)]
    Image.fromarray(np.vstack(rows)).save(file, quality=93)
    return file


def main(camvid: Path, model: Path, scratch: Path) -> None:
    sets = [first_pairs(camvid, count, scratch / str(count)) for count in (36, 360)]
    frames = sorted((camvid / "val").iterdir())
    images = [mosaic(frames, side, scratch / f"{side}.jpg") for side in (1, 8)]
    outputs = "--overlay --cutout --only car --confidence --measure --labelme --geojson"
    rows: dict[str, list[Words]] = {
        "check": [["check", data] for data in sets],
        "train --epochs 1": [["train", data, "--out", "run", "--epochs", 1] for data in sets],
        "eval": [["eval", model, data, "--split", "all"] for data in sets],
        "eval --predictions": [
            ["eval", "--predictions", data / "masks", data, "--values", "data"] for data in sets
        ],
    }
    for options in ("", "--precision fast", "--flip", "--refine", "--probabilities", outputs):
        rows[f"predict {options}"] = [
            ["predict", model, image, "--out", "out", *options.split()] for image in images
        ]
    rows["info"] = [["info", name] for name in (model, "fcn8s-vgg16")]
    rows["export"] = [["export", model, "--out", "model.onnx"]]
    rows["demo"] = [["demo", "--out", "demo"]]
    for name, commands in rows.items():
        print(f"| `{name.strip()}` | {' | '.join(map(seconds, commands))} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(name))
