from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcnseg._events import Listener
from fcnseg._options import StrPath

__version__: str

class Error(RuntimeError): ...
class OptionError(Error, ValueError): ...

class Compute:
    def __init__(self, threads: int, fast: bool, /) -> None: ...

class Inference:
    def __init__(self, **options: object) -> None: ...

class Outputs: ...

class Segmenter:
    def __init__(self, model: StrPath, compute: Compute, listener: Listener, /) -> None: ...
    def class_names(self) -> list[str]: ...
    def class_colours(self) -> list[tuple[int, int, int]]: ...
    def segment(
        self,
        image: NDArray[Any],
        bgr: bool,
        inference: Inference,
        probabilities: bool,
        listener: Listener,
        /,
    ) -> tuple[NDArray[np.uint16], NDArray[np.float32]]: ...

def evaluate(
    model: StrPath,
    data: StrPath,
    split: str | None,
    inference: Inference,
    compute: Compute,
    report: StrPath | None,
    overwrite: bool,
    listener: Listener,
) -> str: ...
def predict_files(
    model: StrPath,
    inputs: Sequence[StrPath],
    out: StrPath,
    outputs: Outputs,
    inference: Inference,
    recursive: bool,
    stitch: bool,
    overwrite: bool,
    compute: Compute,
    listener: Listener,
    /,
) -> tuple[list[Path], list[str]]: ...
