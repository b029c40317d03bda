"""Jobs on files, which run in this process."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from fcnseg import _core
from fcnseg._events import Listener, Progress
from fcnseg._options import (
    FileOptions,
    Inference,
    Precision,
    StrPath,
    split_file_options,
    to_compute,
    to_inference,
)


def evaluate(
    model: StrPath,
    data: StrPath,
    *,
    split: str | None = None,
    report: StrPath | None = None,
    overwrite: bool = False,
    threads: int = 0,
    precision: Precision = "f32",
    progress: Progress | None = None,
    **options: Unpack[Inference],
) -> dict[str, Any]:
    """Scores a model on a data set, and returns what `fcnseg eval --json` prints."""
    inference, compute = to_inference(options), to_compute(threads, precision)
    return json.loads(
        _core.evaluate(
            os.fspath(model), data, split, inference, compute, report, overwrite, Listener(progress)
        )
    )


def predict_files(
    model: StrPath,
    inputs: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    recursive: bool = False,
    stitch: bool = False,
    overwrite: bool = False,
    threads: int = 0,
    precision: Precision = "f32",
    progress: Progress | None = None,
    **options: Unpack[FileOptions],
) -> list[Path]:
    """Does what `fcnseg predict` does, and returns the masks.

    If some inputs fail, it finishes the others and then raises an Error that lists them.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    outputs, inference = split_file_options(options)
    compute = to_compute(threads, precision)
    masks, failures = _core.predict_files(
        os.fspath(model),
        paths,
        out,
        outputs,
        inference,
        recursive,
        stitch,
        overwrite,
        compute,
        Listener(progress),
    )
    if failures:
        raise _core.Error("\n".join(failures))
    return masks
