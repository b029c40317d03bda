"""Times steps of training, ours and PyTorch's, each in a process of its own."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

PROGRAM = os.environ.get("FCNSEG", str(Path(__file__).parent.parent / "build/bin/fcnseg"))
DISTINCT_PICTURES = 32


@dataclass
class Case:
    model: str
    classes: int
    side: int
    batch: int
    steps: int
    device: str
    precision: str
    rehearsal: bool = False


class Cost(NamedTuple):
    ms: float  # The mean over the last two thirds of the steps. A median would hide waits for data.
    peak_mb: float


def command(*arguments: object) -> list[str]:
    return [PROGRAM, *map(str, arguments), "--json"]


def fcnseg(*arguments: object) -> dict[str, Any]:
    return json.loads(subprocess.check_output(command(*arguments)))


def make_data(folder: Path, case: Case) -> Path:
    """JPEG files a little larger than a crop; so many that only the last step is validated."""
    random = np.random.default_rng(0)
    size = (case.side * 4 // 3, case.side * 9 // 8)
    counts = {"train": case.steps * case.batch * 3 // 5, "val": 2}
    for split, count in counts.items():
        images, masks = folder / split / "images", folder / split / "masks"
        images.mkdir(parents=True)
        masks.mkdir()
        for number in range(count):
            image, mask = images / f"{number}.jpg", masks / f"{number}.png"
            if number >= DISTINCT_PICTURES:
                image.hardlink_to(images / f"{number % DISTINCT_PICTURES}.jpg")
                mask.hardlink_to(masks / f"{number % DISTINCT_PICTURES}.png")
                continue
            colours = random.integers(0, 256, (size[1] // 4, size[0] // 4, 3), np.uint8)
            Image.fromarray(colours).resize(size).save(image, quality=90)
            labels = random.integers(0, case.classes, (6, 8), np.uint8)
            Image.fromarray(labels).resize(size, Image.Resampling.NEAREST).save(mask)
    (folder / "dataset.yaml").write_text(f"classes: {[f'c{n}' for n in range(case.classes)]}")
    return folder


def measure(arguments: list[str], case: Case) -> Cost:
    """Of a program that reports its progress as `--progress json` does."""
    marks, lines = [], []
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        for line in process.stderr or []:
            lines.append(line.decode())
            if b'"Training"' in line and (done := json.loads(line)["fraction"]) >= 1 / 3:
                marks.append((done * case.steps, time.perf_counter()))
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or len(marks) < 2:
        sys.exit("Training failed, or was too short to time:\n" + "".join(lines[-5:]))
    ms = 1e3 * (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0])
    return Cost(ms, usage.ru_maxrss * 1024 / 1e6)


def ours(case: Case, data: Path, run: Path) -> Cost:
    arguments = command(
        *("train", data, "--out", run, "--model", case.model, "--weights", "none", "--lr", 1e-4),
        *("--crop", case.side, "--batch", case.batch, "--iters", case.steps, "--scale", 1),
        *("--device", case.device, "--precision", case.precision, "--dice", 0),
        *("--checkpoint-every", "1h", "--progress", "json"),
    )
    return measure(arguments, case)


def pytorch(case: Case, data: Path, compiled: bool) -> Cost:
    script = Path(__file__).with_name("torch_peer.py")
    # Huge pages spare PyTorch most of the page faults of its fresh maps.
    program = ["env", "THP_MEM_ALLOC_ENABLE=1", sys.executable, str(script)]
    return measure([*program, json.dumps([asdict(case), str(data), compiled])], case)
