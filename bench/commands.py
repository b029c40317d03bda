"""Times whole runs of `fcnseg predict`, files to files, beside script.py on each of two peers."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from peer_files import add_ending
from peers import ENDINGS
from PIL import Image

PROGRAM = Path(__file__).parent.parent / "build/bin/fcnseg"
SCRIPT = Path(__file__).with_name("script.py")
Command = list[str | Path]


def masks_in(folder: Path) -> list[np.ndarray]:
    return [np.asarray(Image.open(file)) for file in sorted(folder.glob("*.png"))]


def compare(model: Path, images: list[Path], threads: str, rounds: int, folder: Path) -> None:
    out = folder / "out"
    commands: dict[str, Command] = {
        "fcnseg": [PROGRAM, "predict", model, *images, "--out", out, "--threads", threads]
    }
    subprocess.run([PROGRAM, "export", model, "--out", folder / "model.onnx"], check=True)
    for number, ending in enumerate((ENDINGS[0], ENDINGS[2])):
        network = onnx.load(folder / "model.onnx")
        add_ending(network.graph, ending)
        onnx.save(network, file := folder / f"{number}.onnx")
        for engine in ("onnxruntime", "openvino"):
            command: Command = [sys.executable, SCRIPT, engine, file, out, threads, *images]
            commands[f"{engine}, {ending}"] = command

    times: dict[str, list[float]] = {name: [] for name in commands}
    ours: list[np.ndarray] = []
    for _ in range(rounds):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times[name].append(time.perf_counter() - start)
            masks = masks_in(out)
            ours = ours or masks
            if np.mean([np.mean(a == b) for a, b in zip(masks, ours, strict=True)]) < 0.999:
                raise RuntimeError(f"{name} does not give fcnseg's masks")
            shutil.rmtree(out)

    medians = {name: statistics.median(own) for name, own in times.items()}
    print(f"{len(images)} images of {len({mask.shape for mask in ours})} sizes: median seconds")
    for name, own in times.items():
        print(f"  {name:<42} {medians[name]:>7.3f} ({min(own):.3f} to {max(own):.3f})")
    own_time = medians.pop("fcnseg")
    print(f"  fcnseg is {min(medians.values()) / own_time:.2f}x as fast as the fastest script")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("images", type=Path, help="a JPEG file, or a folder of them")
    parser.add_argument("--most", type=int, default=200, help="images to take from the folder")
    parser.add_argument("--threads", default=str(len(os.sched_getaffinity(0))))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    path = arguments.images
    images = sorted(path.glob("*.jpg"))[: arguments.most] if path.is_dir() else [path]
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments.model, images, arguments.threads, arguments.rounds, Path(folder))


if __name__ == "__main__":
    main()
