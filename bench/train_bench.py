"""A step of training on the CPU, beside PyTorch. docs/performance.md gives the method."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from statistics import geometric_mean

import steps
from steps import Case, Cost

# Classes, the crop's side and the batch.
SHAPES = {
    "deconv-resnet34": (2, 320, 4),
    "fcn-resnet50": (21, 320, 2),
    "jpu-fcn-resnet50": (150, 480, 2),
    "unet-resnet18": (11, 320, 4),
}


def compare(case: Case, modes: list[bool], rounds: int) -> list[Cost]:
    """Ours and then each mode of PyTorch, by turns. Gives the fastest run of each."""
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        data, run = steps.make_data(Path(folder) / "data", case), Path(folder) / "run"
        for _ in range(rounds):
            runs.append([steps.ours(case, data, run)])
            runs[-1] += [steps.pytorch(case, data, compiled) for compiled in modes]
            shutil.rmtree(run)
    return [min(costs) for costs in zip(*runs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=SHAPES, default=list(SHAPES)[:3])
    parser.add_argument("--precision", choices=["f32", "fast"], default="f32")
    parser.add_argument("--steps", type=int, default=9)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile")
    args = parser.parse_args()
    modes = [False] if args.eager else [False, True]

    print(f"{len(os.sched_getaffinity(0))} cores, {args.precision}; ms (peak MB)")
    print("| Model | Batch | fcnseg | PyTorch eager | Compiled | Ratio to the faster |")
    ratios = []
    for model in args.models:
        case = Case(model, *SHAPES[model], args.steps, "cpu", args.precision)
        costs = compare(case, modes, args.rounds)
        ratios.append(min(costs[1:]).ms / costs[0].ms)
        cells = " | ".join(f"{cost.ms:.0f} ({cost.peak_mb:.0f})" for cost in costs)
        shape = f"{case.batch} x {case.side}x{case.side}"
        print(f"| `{model}` | {shape} | {cells} | {ratios[-1]:.2f}x |", flush=True)
    print(f"Geometric mean: {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
