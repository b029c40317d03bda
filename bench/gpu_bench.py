"""Training and prediction on a GPU, beside PyTorch. docs/gpu.md gives the method."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import steps
import torch_peer
from steps import Case, fcnseg

import torch

MOST_POINTS_APART = 1.5


def prediction_ms(case: Case) -> float:
    options = ["--size", case.side, "--classes", case.classes, "--runs", case.steps]
    result = fcnseg("bench", case.model, *options, "--device", case.device, "--precision", "fast")
    return result["median_ms"]


def compare_speed(cases: list[Case], modes: list[bool], folder: Path) -> None:
    print("| Model | Task | fcnseg, ms | PyTorch eager | Ratio | Compiled | Ratio |")
    print("|---|---|---|---|---|---|---|")

    def report(case: Case, task: str, ours: float, peers: list[float]) -> None:
        cells = "".join(f" {peer:.2f} | {peer / ours:.2f}x |" for peer in peers)
        print(f"| `{case.model}` | {task} | {ours:.2f} |{cells}")
        torch.compiler.reset()
        torch.cuda.empty_cache()

    for case in cases:
        data, size = steps.make_data(folder / case.model, case), f"{case.side}x{case.side}"
        ours = steps.ours(case, data, folder / f"{case.model}-run").ms
        peers = [steps.pytorch(case, data, compiled).ms for compiled in modes]
        report(case, f"a step of {case.batch} x {size}", ours, peers)
        ours = prediction_ms(case)
        report(case, f"predicting {size}", ours, [torch_peer.prediction_ms(case, c) for c in modes])


def compare_accuracy(data: Path, recipe: list[object], device: str, folder: Path) -> None:
    scores = []
    for number, each in enumerate((device, "cpu")):
        run = folder / f"run{number}"
        fcnseg("train", data, "--out", run, *recipe, "--device", each)
        scores.append(100 * fcnseg("eval", run, data, "--split", "test")["miou"])
        print(f"Trained on {each}: test mIoU {scores[-1]:.2f}")
    if abs(scores[0] - scores[1]) > MOST_POINTS_APART:
        sys.exit(f"These are over {MOST_POINTS_APART} points apart.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", type=Path, metavar="DATA", help="compare scores, not speed")
    parser.add_argument("--weights", default="none", help="for --accuracy to start from")
    parser.add_argument("--models", nargs="+", default=["unet-resnet18", "fastfcn-resnet50"])
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile")
    parser.add_argument("--rehearse", action="store_true", help="tiny, on the CPU: no measurement")
    args = parser.parse_args()
    device = "cpu" if args.rehearse else "cuda"
    name = "a rehearsal on the CPU" if args.rehearse else torch.cuda.get_device_name()
    print(f"{name}; {len(os.sched_getaffinity(0))} cores; PyTorch {torch.__version__}")

    with tempfile.TemporaryDirectory() as folder:
        if args.accuracy:
            budget = ["--iters", 2] if args.rehearse else ["--epochs", 8]
            recipe = ["--weights", args.weights, *budget]
            return compare_accuracy(args.accuracy, recipe, device, Path(folder))
        cases = []
        for model in args.models:
            classes, side = (150, 480) if model.startswith("fastfcn") else (11, 320)
            sizes = (32, 2, 12) if args.rehearse else (side, 16, 240)
            cases.append(Case(model, classes, *sizes, device, "fast", args.rehearse))
        compare_speed(cases, [False] if args.eager else [False, True], Path(folder))


if __name__ == "__main__":
    main()
