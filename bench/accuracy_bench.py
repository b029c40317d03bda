"""`train --time` with no other option, beside a tuned U-Net in PyTorch that has twice the time."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from steps import fcnseg

VOID = 255
Pairs = Iterator[tuple[str, Path, np.ndarray]]  # The split, the image and its labels.


def camvid(root: Path) -> Pairs:
    for split in ("train", "val", "test"):
        for image in (root / split).iterdir():
            labels = np.asarray(Image.open(root / f"{split}annot" / f"{image.stem}.png"))
            yield split, image, np.where(labels == 11, VOID, labels)


def bag(root: Path) -> Pairs:
    for number, image in enumerate(sorted((root / "bag_data").iterdir())):
        mask = Image.open(root / "bag_data_msk" / image.name).convert("L")
        yield "train" if number % 5 else "val", image, np.asarray(mask) < 128


def voc(root: Path) -> Pairs:
    year = root / "VOCdevkit/VOC2012"
    for split in ("train", "val"):
        for name in (year / f"ImageSets/Segmentation/{split}.txt").read_text().split():
            labels = np.asarray(Image.open(year / f"SegmentationClass/{name}.png"))
            yield split, year / f"JPEGImages/{name}.jpg", labels


class DataSet(NamedTuple):
    pairs: Callable[[Path], Pairs]
    classes: int
    peer_options: str  # What suited a plain U-Net best, on validation.


DATA_SETS = {
    "camvid": DataSet(camvid, 11, "--dice 1"),
    "bag": DataSet(bag, 2, "--dice 1"),
    "voc": DataSet(voc, 21, "--encoder-lr 1e-4"),
}


def plain_copy(source: Path, folder: Path) -> Path:
    """Both sides read this, so that they have the same splits and labels."""
    data_set = DATA_SETS[source.name]
    for split, image, labels in data_set.pairs(source):
        for part in ("images", "masks"):
            (folder / split / part).mkdir(parents=True, exist_ok=True)
        (folder / split / "images" / image.name).symlink_to(image.resolve())
        Image.fromarray(labels.astype(np.uint8)).save(folder / split / f"masks/{image.stem}.png")
    (folder / "dataset.yaml").write_text(f"classes: {[f'c{n}' for n in range(data_set.classes)]}")
    return folder


def sizes_of(run: Path) -> list[str]:
    """The peer's step costs about twice ours, so our sizes suit its time too."""
    config = dict(re.findall(r"^(\w+): (\d+)", (run / "config.yaml").read_text(), re.MULTILINE))
    return [
        f"--{key.replace('_', '-')}={config[key]}" for key in ("crop", "long_side") if key in config
    ]


def compare(source: Path, seconds: float, folder: Path) -> str:
    data_set, data = DATA_SETS[source.name], plain_copy(source, folder / "data")
    split = "test" if (data / "test").exists() else "val"
    start = time.monotonic()
    steps = fcnseg("train", data, "--out", folder / "run", "--time", seconds)["iterations"]
    taken = time.monotonic() - start
    ours = fcnseg("eval", folder / "run", data, "--split", split)["miou"]

    peer = [
        sys.executable,
        Path(__file__).with_name("unet_peer.py"),
        data,
        "--out",
        folder / "peer",
    ]
    peer += [
        "--classes",
        data_set.classes,
        "--seconds",
        2 * seconds,
        *data_set.peer_options.split(),
    ]
    peer += sizes_of(folder / "run")
    environment = os.environ | {"THP_MEM_ALLOC_ENABLE": "1"}
    peer_steps = int(subprocess.check_output([str(each) for each in peer], env=environment))
    theirs = fcnseg("eval", "--predictions", folder / "peer" / split, data, "--split", split)[
        "miou"
    ]
    return f"{split} | {ours:.3f} | {steps} | {taken:.0f} | {theirs:.3f} | {peer_steps}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help=f"folders named {', '.join(DATA_SETS)}")
    parser.add_argument("--seconds", type=float, default=300, help="fcnseg's budget")
    args = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores")
    print("| Data | Split | fcnseg's mIoU | Steps | Seconds | The peer's mIoU | Steps |")
    for source in args.data:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {source.name} | {compare(source, args.seconds, Path(folder))} |", flush=True)


if __name__ == "__main__":
    main()
