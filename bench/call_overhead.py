#!/usr/bin/env python3
"""Times a call from C++ and one from Python by turns with `fcnseg bench`.

Usage: PYTHONPATH=build/python bench/call_overhead.py MODEL WxH...
"""

import json
import statistics
import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path

import fcnseg
import numpy as np

PROGRAM = Path(__file__).parent.parent / "build/bin/fcnseg"
TURNS = 5


def compare(model: str, size: str) -> None:
    width, height = map(int, size.split("x"))
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    runs = max(7, 4_000_000 // (width * height + 20_000))
    command = [str(PROGRAM), "bench", model, "--size", size, "--runs", str(runs), "--json"]
    program = [f"{PROGRAM}-call-bench", model, str(width), str(height), str(runs)]
    turns = []
    for _ in range(TURNS):
        bench = json.loads(subprocess.check_output(command))["median_ms"]
        cpp = float(subprocess.check_output(program))
        predict = partial(fcnseg.load(model).predict, image, size=(width, height))
        python = 1000 * statistics.median(timeit.repeat(predict, number=1, repeat=runs + 2)[2:])
        turns.append((bench, cpp, python))
    bench, cpp, python = map(statistics.median, zip(*turns, strict=True))
    print(
        f"{size}: bench {bench:.2f} ms, C++ {cpp:.2f} ms ({cpp / bench - 1:+.1%}), "
        f"Python {python:.2f} ms ({python / bench - 1:+.1%})"
    )


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        compare(sys.argv[1], argument)
