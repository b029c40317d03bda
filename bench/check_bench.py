"""Times `fcnseg check` against a threaded Pillow + NumPy script that does the same work.

    check_bench.py speed DATA IMAGES MASKS [IMAGES MASKS ...]
    check_bench.py memory

For `speed`, IMAGES and MASKS are folders under DATA whose files pair by stem. Both sides read
every image to its end, look for copies, compare sizes and count each mask's values; the counts must
agree. fcnseg computes a JPEG's pixels only where it may be a copy.

They take turns, and the peer's time leaves out starting Python, while fcnseg's is that of
the whole process.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

PROGRAM = Path(__file__).parent.parent / "build/bin/fcnseg"


def examine(pair: tuple[Path, Path]) -> tuple[int, dict[int, int]]:
    with Image.open(pair[0]) as image, Image.open(pair[1]) as mask:
        if image.size != mask.size:
            raise ValueError(f"{pair[1]} differs in size from its image")
        checksum = zlib.crc32(image.tobytes())
        # Pillow's own counts take a fraction of the time of np.bincount or np.unique.
        if mask.format == "JPEG":
            counts = np.array(mask.convert("L").histogram()).reshape(2, 128).sum(1)
        elif mask.mode in ("L", "P"):
            counts = np.array(mask.histogram())
        else:
            colours = mask.getcolors(4096) or []
            return checksum, {hash(colour): count for count, colour in colours}
        return checksum, {int(value): int(counts[value]) for value in np.flatnonzero(counts)}


def run_peer(folders: list[Path], threads: int) -> tuple[int, list[int]]:
    pairs = []
    for images, masks in zip(folders[::2], folders[1::2], strict=True):
        by_stem = {file.stem: file for file in masks.iterdir()}
        lists = images.parent / "ImageSets/Segmentation"
        if lists.exists():
            stems = [(lists / f"{split}.txt").read_text().split() for split in ("train", "val")]
            by_stem = {stem: by_stem[stem] for stem in stems[0] + stems[1]}
        pairs += [(file, by_stem[file.stem]) for file in images.iterdir() if file.stem in by_stem]
    totals: Counter[int] = Counter()
    pictures: Counter[int] = Counter()
    with ThreadPoolExecutor(threads) as pool:
        for checksum, counts in pool.map(examine, pairs):
            pictures[checksum] += 1
            totals.update(counts)
    return len(pairs), sorted(totals.values())


def run_check(data: Path, threads: int) -> tuple[int, list[int]]:
    command = [str(PROGRAM), "check", str(data), "--json", "--threads", str(threads)]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    counts = [entry["pixels"] for entry in report["classes"]] + [report["ignored_pixels"]]
    return sum(report["splits"].values()), sorted(filter(None, counts))


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def speed(data: Path, folders: list[Path], threads: int, turns: int) -> None:
    sides: dict[str, Callable[[], object]] = {"fcnseg": lambda: run_check(data, threads)}
    sides[f"peer, {threads} threads"] = lambda: run_peer(folders, threads)
    sides[f"peer, {2 * threads} threads"] = lambda: run_peer(folders, 2 * threads)
    pairs, ours = run_check(data, threads)
    peer_pairs, theirs = run_peer(folders, threads)
    # The two round a JPEG mask's greys differently.
    if pairs != peer_pairs or len(ours) != len(theirs) or not np.allclose(ours, theirs, rtol=1e-4):
        raise SystemExit(f"The counts differ: {pairs} pairs, {ours}; {peer_pairs} pairs, {theirs}")

    walls: dict[str, list[float]] = {name: [] for name in sides}
    cpu = dict.fromkeys(sides, 0.0)
    for _ in range(turns):
        for name, side in sides.items():
            start, start_cpu = time.perf_counter(), cpu_seconds()
            side()
            walls[name].append(time.perf_counter() - start)
            cpu[name] += cpu_seconds() - start_cpu
    rates = {name: pairs / statistics.median(times) for name, times in walls.items()}
    for name, rate in rates.items():
        print(
            f"{name:18} {rate:7.0f} pairs/s {1e3 * cpu[name] / turns / pairs:7.2f} ms of CPU a pair"
        )
    ratio = rates.pop("fcnseg") / max(rates.values())
    print(f"{pairs} pairs, median of {turns} turns: {ratio:.2f}x the better peer")


def link_pairs(root: Path, pairs: int, side: int) -> None:
    """Links to 100 distinct pairs, which spares the disk and changes nothing for the reader."""
    random = np.random.default_rng(0)
    for folder, suffix, shape, top in [
        ("images", "jpg", (8, 8, 3), 256),
        ("masks", "png", (8, 8), 21),
    ]:
        (root / folder).mkdir()
        for i in range(pairs):
            file = root / folder / f"{i}.{suffix}"
            if i >= 100:
                file.hardlink_to(file.with_stem(str(i % 100)))
                continue
            blocks = Image.fromarray(random.integers(0, top, shape, np.uint8))
            blocks.resize((side, side), Image.Resampling.NEAREST).save(file)


def memory(threads: int) -> None:
    for pairs, side in [(3_000, 128), (30_000, 128), (30_000, 512)]:
        with tempfile.TemporaryDirectory() as folder:
            link_pairs(Path(folder), pairs, side)
            start = time.perf_counter()
            command = [str(PROGRAM), "check", folder, "--threads", str(threads)]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            if status != 0:
                raise SystemExit("fcnseg check failed")
            seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1024
            print(f"{pairs:6} pairs of {side}x{side}: {megabytes:4.0f} MB, {seconds:5.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("test", choices=["speed", "memory"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--turns", type=int, default=9)
    options = parser.parse_args()
    if options.test == "memory":
        memory(options.threads)
    elif options.folders and len(options.folders) % 2 == 0:
        folders = [options.data / folder for folder in options.folders]
        speed(options.data, folders, options.threads, options.turns)
    else:
        parser.error("speed needs DATA, and a folder of masks for each folder of images")


if __name__ == "__main__":
    main()
