"""Trains several models on one data set with one budget, and tabulates their scores and speed."""

import argparse
import tempfile
from pathlib import Path

from steps import fcnseg


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `train`.")
    parser.add_argument("data")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--split", default="val", help="the split to score")
    parser.add_argument("--size", default="480x360", help="the size at which to time prediction")
    arguments, training = parser.parse_known_args()

    print("| Model | Mean IoU | Pixel accuracy | Step, ms | Prediction, ms | IoU by class |")
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            run = Path(folder) / "run"
            trained = fcnseg("train", arguments.data, "--out", run, "--model", model, *training)
            scores = fcnseg("eval", run, arguments.data, "--split", arguments.split)
            timed = fcnseg("bench", run, "--size", arguments.size)
        by_class = ", ".join(f"{c['name']} {c['iou'] or 0:.2f}" for c in scores["classes"])
        figures = f"{scores['miou']:.3f} | {scores['pixel_accuracy']:.3f}"
        times = f"{trained['median_step_ms']:.0f} | {timed['median_ms']:.1f}"
        print(f"| `{model}` | {figures} | {times} | {by_class} |", flush=True)


if __name__ == "__main__":
    main()
