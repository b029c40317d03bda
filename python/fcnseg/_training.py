"""Training runs in the program fcnseg-torch: two copies of LibTorch cannot share a process."""

import json
import os
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from fcnseg import _core
from fcnseg._events import Listener, Progress
from fcnseg._options import Precision, Size, StrPath, require_known

_BAD_USAGE = 2
_SEPARATORS = {"crop": "x", "fold": "/"}

Numbers = float | Sequence[float] | Literal["auto"]


class TrainOptions(TypedDict, total=False):
    model: str
    output_stride: int
    weights: StrPath
    only: Sequence[str]
    epochs: float
    iters: int
    time: float | str
    scale: float
    long_side: int
    short_side: int
    crop: Size
    batch: int
    accumulate: int
    optimizer: Literal["adamw", "sgd", "adam"]
    lr: float
    weight_decay: float
    val_fraction: float
    seed: int
    train_split: Sequence[str]
    val_split: str
    fold: str | tuple[int, int]
    val_every: int
    whole_images: bool
    augment: str | Sequence[str | Mapping[str, Any]]
    mean: Numbers
    std: Numbers
    channel_order: Literal["auto", "rgb", "bgr"]
    momentum: float
    decay_on: Literal["filters", "all"]
    backbone_lr_factor: float
    head_lr_factor: float
    aux_lr_factor: float
    bias_lr_factor: float
    freeze: int
    freeze_norms: bool
    schedule: Literal["poly", "constant"]
    power: float
    end_lr: float
    warmup: float
    warmup_iters: int
    warmup_start: float
    class_weights: Literal["auto", "none", "balanced"] | Sequence[float]
    loss_reduction: Literal["mean", "pixels", "sum"]
    loss_weights: Numbers
    loss_sampling: float
    ohem_threshold: Numbers
    ohem_min_kept: int
    dice: float
    config: StrPath
    resume: StrPath
    checkpoint_every: float | str
    threads: int
    precision: Precision
    device: Literal["cpu", "cuda"]
    gpus: int


def _find_program() -> str:
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    program = shutil.which("fcnseg-torch", path=os.pathsep.join(folders))
    if program is None:
        raise _core.Error(
            "training needs the program fcnseg-torch, which is not on PATH.\n"
            "Install fcnseg's conda package, or build it from source."
        )
    return program


def _as_argument(name: str, value: object) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = list(value)
        separator = _SEPARATORS.get(name, ",")
        value = json.dumps(items) if name == "augment" else separator.join(map(str, items))
    return f"--{name.replace('_', '-')}={value}"


def _relay(lines: Iterable[str], listener: Listener) -> str:
    """Passes on the program's events, and returns whatever else it said."""
    rest = []
    for line in lines:
        if not line.startswith('{"event":'):
            rest.append(line.strip())
            continue
        event = json.loads(line)
        if event["event"] == "progress":
            listener.progress(event["task"], event["fraction"])
        elif event["event"] == "note":
            listener.note(event["text"])
        elif event["event"] == "warning":
            listener.warn(event["text"])
        else:
            rest.append(event["text"])
    return "\n".join(rest)


def train(
    data: StrPath | None = None,
    out: StrPath | None = None,
    *,
    progress: Progress | None = None,
    **options: Unpack[TrainOptions],
) -> dict[str, Any]:
    """Trains on the folder `data` into the new folder `out`, or carries on the run `resume`.

    Returns what `fcnseg train --json` prints, with `model` as a Path.
    """
    require_known(options, TrainOptions.__annotations__)
    given = {"out": out, **options}
    command = [_find_program(), "train", "--json", "--progress=json"]
    command += [_as_argument(name, value) for name, value in given.items() if value is not None]
    if data is not None:
        command += ["--", os.fspath(data)]
    # In a group of its own, it hears of Ctrl-C once, from here, and so has time to save.
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        process_group=0,
    ) as process:
        try:
            complaint = _relay(process.stderr or (), Listener(progress, depth=2))
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
        printed = process.communicate()[0]
    if process.returncode != 0:
        kind = _core.OptionError if process.returncode == _BAD_USAGE else _core.Error
        raise kind(complaint or f"fcnseg-torch ended with the status {process.returncode}")
    result = json.loads(printed)
    return {**result, "model": Path(result["model"])}
