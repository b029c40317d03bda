"""Keyword arguments, which are the program's options with _ for -."""

import operator
import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, TypedDict

import numpy as np

from fcnseg import _core

StrPath = str | os.PathLike[str]
Size = int | tuple[int, int]
"""The side of a square, or (width, height)."""
Precision = Literal["f32", "fast"]


class Inference(TypedDict, total=False):
    size: Size | None
    flip: bool
    flip_vertical: bool
    scales: Sequence[float]
    window: Size | None
    stride: Size | None
    protocol: Literal["fcnseg", "torchvision", "mmsegmentation", "paddleseg-2.4"]
    refine: bool
    memory: int


class FileOptions(Inference, total=False):
    values: Literal["numbers", "data", "colours"]
    overlay: bool
    cutout: bool
    confidence: bool
    probabilities: bool
    labelme: bool
    geojson: bool
    wgs84: bool
    measure: bool
    only: Sequence[str]
    min_pixels: int
    simplify: float


def require_known(options: Mapping[str, Any], known: Mapping[str, object]) -> None:
    for name in options:
        if name not in known:
            raise TypeError(f"there is no option '{name}'; choose from: {', '.join(known)}")


def to_compute(threads: int, precision: Precision) -> _core.Compute:
    if precision not in ("f32", "fast"):
        raise _core.OptionError(f"the precision must be 'f32' or 'fast', not {precision!r}")
    return _core.Compute(operator.index(threads), precision == "fast")


def _as_core_value(name: str, value: object) -> object:
    if FileOptions.__annotations__[name] is bool and isinstance(value, Integral | np.bool_):
        return bool(value)
    if name in ("size", "window", "stride") and isinstance(value, Integral):
        return (value, value)
    if name == "scales" and isinstance(value, Real):
        return [value]
    if name == "only" and isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value


def _wrong_type(name: str, value: object) -> TypeError:
    kind = FileOptions.__annotations__[name]
    wanted = kind.__name__ if isinstance(kind, type) else kind
    return TypeError(f"the option '{name}' takes {wanted}, not {value!r}")


def to_inference(options: Mapping[str, Any]) -> _core.Inference:
    require_known(options, Inference.__annotations__)
    values = {name: _as_core_value(name, value) for name, value in options.items()}
    # One by one, since the binding's own complaint does not say which is wrong.
    for name, value in values.items():
        try:
            _core.Inference(**{name: value})
        except TypeError:
            raise _wrong_type(name, value) from None
    return _core.Inference(**values)


def split_file_options(options: Mapping[str, Any]) -> tuple[_core.Outputs, _core.Inference]:
    require_known(options, FileOptions.__annotations__)
    outputs, inference = _core.Outputs(), {}
    for name, value in options.items():
        if name in Inference.__annotations__:
            inference[name] = value
            continue
        try:
            setattr(outputs, name, _as_core_value(name, value))
        except TypeError:
            raise _wrong_type(name, value) from None
    return outputs, to_inference(inference)
