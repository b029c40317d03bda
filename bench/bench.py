"""Times fcnseg beside ONNX Runtime, OpenVINO, ncnn and MNN, taking turns within one run."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import twins
from peer_files import PeerFiles
from peers import ENDINGS, UNTIMED, Array, Setting

PROGRAM = Path(__file__).parent.parent / "build/bin/fcnseg"
CATALOG = """unet-resnet18 deconv-resnet34 fcn32s-alexnet fcn32s-googlenet fastfcn-resnet50
    jpu-fcn-resnet50 jpu-psp-resnet50 jpu-aspp-resnet50 fcn-resnet50 deeplabv3-resnet50
    pspnet-resnet50 encnet-resnet50 fastfcn-resnet50vd fcn32s-vgg16 fcn16s-vgg16 fcn8s-vgg16
    fcn4s-vgg16 fusion-vgg19""".split()  # noqa: SIM905
LISTS = {
    "main": [
        "fcn-resnet50:520x520:21",
        "fcn8s-vgg16:500x375:21",
        "jpu-fcn-resnet50:480x480:150",
        "deconv-resnet34:320x320:2",
    ],
    "small": [f"{name}:97x61:21" for name in CATALOG],
    "large": [f"{name}:2048x1024:21" for name in CATALOG],
    # Only to report: nothing is tuned on these.
    "unseen": [
        "unet-resnet50:641x427:5",
        "deeplabv3-resnet101:353x289:19",
        "fcn8s-resnet34:1280x720:7",
        "jpu-psp-resnet50:400x600:59",
        "fcn16s-vgg16:224x224:3",
    ],
}
# Idle worker threads spin for a while, and would slow whoever is next.
PAUSE_SECONDS = 0.3
# How much of random weights' labels must be PyTorch's, for a peer to count as running the network.
LEAST_AGREEMENT = {"f32": 0.995, "bf16": 0.5}

Turn = dict[str, Any]  # With median_ms and peak_memory_mb.


@dataclass(frozen=True)
class Case:
    model: str
    size: str
    classes: str
    threads: int


class Contender(Protocol):
    name: str
    precision: str
    note: str

    def turn(self) -> Turn: ...


class Ours:
    name = "fcnseg"
    note = ""

    def __init__(self, case: Case, precision: str) -> None:
        self.precision = precision
        self.command = [str(PROGRAM), "bench", case.model, "--size", case.size, "--json"]
        self.command += ["--classes", case.classes, "--threads", str(case.threads)]
        self.command += ["--precision", precision, "--profile"]

    def turn(self) -> Turn:
        return json.loads(subprocess.check_output(self.command, stderr=subprocess.DEVNULL))


class Peer:
    def __init__(self, setting: Setting, files: PeerFiles, threads: int, expected: Array) -> None:
        self.name, self.precision, self.note = setting.engine, setting.precision, setting.ending
        labels = files.folder / "labels.npy"
        command = [sys.executable, str(Path(__file__).with_name("peers.py"))]
        command += [self.name, self.precision, self.note, str(files.file_for(setting))]
        command += [str(files.folder / "pixels.npy"), str(labels), str(threads)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.first = self.turn()
        agreement = np.mean(np.load(labels) == expected)
        if agreement < LEAST_AGREEMENT[self.precision]:
            self.close()
            raise RuntimeError(f"{setting} gives {agreement:.1%} of PyTorch's labels")

    def turn(self) -> Turn:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write("\n")
        if line := self.process.stdout.readline():
            return json.loads(line)
        raise RuntimeError(f"{self.name} ended with status {self.process.wait()}")

    def close(self) -> None:
        self.process.communicate()


class Peers:
    """Starts each peer with its fastest ending, found once for each shape of output."""

    def __init__(self, engines: list[str], precisions: list[str]) -> None:
        narrow = "fast" in precisions and "avx512_bf16" in Path("/proc/cpuinfo").read_text()
        self.kinds = [(engine, "f32") for engine in engines]
        # The others' packages have no 16-bit convolutions on x86.
        self.kinds += [(e, "bf16") for e in engines if narrow and e in ("OpenVINO", "ncnn")]
        self.best_endings: dict[tuple[str, ...], str] = {}

    def start(self, case: Case, files: PeerFiles, stack: ExitStack) -> list[Peer]:
        expected = files.labels()
        peers = []
        for engine, precision in self.kinds:
            key = (engine, precision, case.size, case.classes)
            endings = [UNTIMED] if engine in ("ncnn", "MNN") else list(ENDINGS)
            tried = [
                Peer(Setting(engine, precision, ending), files, case.threads, expected)
                for ending in ([self.best_endings[key]] if key in self.best_endings else endings)
            ]
            best, *others = sorted(tried, key=lambda peer: peer.first["median_ms"])
            for peer in others:
                peer.close()
            stack.callback(best.close)
            self.best_endings[key] = best.note
            peers.append(best)
        return peers


def print_profile(turn: Turn) -> None:
    """The layers that take over 2% of the time, and the rest by kernel."""
    rows: dict[tuple[str, str], list[float]] = {}
    for layer in turn["layers"]:
        name = layer["name"] if layer["median_ms"] > 0.02 * turn["median_ms"] else "(smaller ones)"
        row = rows.setdefault((name, layer["kernel"]), [0, 0])
        row[0] += layer["median_ms"]
        row[1] += layer["kernel_gflop"]
    print(f"  {turn['precision']} by layer, against a peak of {turn['peak_gflops']:.0f} GFLOP/s:")
    for (name, kernel), (ms, gflop) in sorted(rows.items(), key=lambda row: -row[1][0]):
        share = f"{1000 * gflop / ms / turn['peak_gflops']:.0%}" if gflop else ""
        if ms > 0.005 * turn["median_ms"]:
            print(f"    {name:<32} {kernel:<14} {ms:>8.2f} ms {share:>5}")


def run_case(case: Case, peers: Peers, precisions: list[str], rounds: int) -> dict[str, float]:
    """Gives the ratio to the fastest peer, for each of our precisions."""
    width, height = map(int, case.size.split("x"))
    pixels = np.random.default_rng(0).integers(0, 256, (1, height, width, 3), dtype=np.uint8)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        np.save(folder / "pixels.npy", pixels)
        files = PeerFiles(twins.build(case.model, int(case.classes)), pixels, folder)
        contenders: list[Contender] = [Ours(case, precision) for precision in precisions]
        contenders += peers.start(case, files, stack)
        turns: dict[Contender, list[Turn]] = {contender: [] for contender in contenders}
        for _ in range(rounds):
            for contender in contenders:
                time.sleep(PAUSE_SECONDS)
                turns[contender].append(contender.turn())

    print(
        f"\n{case.model} at {case.size}, {case.classes} classes: ms (range of turns), peak memory"
    )
    medians = {}
    for contender, own in turns.items():
        times = [turn["median_ms"] for turn in own]
        medians[contender] = statistics.median(times)
        spread = f"({min(times):.1f} to {max(times):.1f})"
        print(
            f"  {contender.name:<13} {contender.precision:<5}{medians[contender]:>8.1f} "
            f"{spread:<19}{own[-1]['peak_memory_mb']:>6.0f} MB  {contender.note}"
        )
    ratios = {}
    for ours in contenders[: len(precisions)]:
        rivals = contenders[len(precisions) :]
        allowed = [peer for peer in rivals if ours.precision == "fast" or peer.precision == "f32"]
        ratios[ours.precision] = min(medians[peer] for peer in allowed) / medians[ours]
        print(f"  {ours.precision} is {ratios[ours.precision]:.2f}x as fast as the fastest peer")
        print_profile(turns[ours][-1])
    sys.stdout.flush()
    return ratios


def describe_machine(threads: int) -> str:
    text = Path("/proc/cpuinfo").read_text()
    names = [line.split(": ")[1] for line in text.splitlines() if line.startswith("model name")]
    flags = [flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx512_bf16") if flag in text]
    versions = [f"{name} {version(name)}" for name in ("onnxruntime", "openvino", "ncnn", "MNN")]
    return ", ".join([*names[:1], *flags, f"{threads} threads", *versions])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cases_help = f"NAME:WxH:CLASSES, or a list: {', '.join(LISTS)}"
    parser.add_argument("cases", nargs="*", default=["main"], help=cases_help)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--precisions", default="f32,fast")
    parser.add_argument("--peers", default="ONNX Runtime,OpenVINO,ncnn,MNN")
    arguments = parser.parse_args()
    precisions = arguments.precisions.split(",")
    peers = Peers(arguments.peers.split(","), precisions)
    print(describe_machine(arguments.threads), flush=True)
    ratios = []
    for word in arguments.cases:
        for text in LISTS.get(word, [word]):
            model, size, classes = text.split(":")
            case = Case(model, size, classes, arguments.threads)
            ratios.append(run_case(case, peers, precisions, arguments.rounds))
    for precision in precisions:
        own = [ratio[precision] for ratio in ratios]
        mean = statistics.geometric_mean(own)
        print(f"\n{precision}: geometric mean {mean:.2f}x, least {min(own):.2f}x", end="")
    print()


if __name__ == "__main__":
    main()
