"""From arrays to arrays."""

import os
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fcnseg import _core
from fcnseg._events import Listener, Progress
from fcnseg._options import Inference, Precision, StrPath, to_compute, to_inference

_MOST_BANDS = 512


def _as_pixels(image: ArrayLike) -> NDArray[Any]:
    """Height x width x channels, copied only if the pixels of a row do not lie side by side."""
    if isinstance(image, str | os.PathLike) or image is None:
        raise TypeError(f"expected an array, not {image!r}; for files there is predict_files")
    # Pillow would give a palette's indices, or inks, as if they were colours.
    if getattr(image, "mode", None) in ("1", "P", "PA", "LA", "CMYK", "YCbCr", "HSV", "LAB"):
        image = image.convert("RGB")  # type: ignore[union-attr]
    pixels = np.asarray(image)
    if pixels.dtype.newbyteorder("=") not in (np.uint8, np.uint16, np.float32):
        raise TypeError(
            f"expected samples of uint8, uint16 or float32, not {pixels.dtype}. "
            "Give the type and range of the training images: for photos, uint8 from 0 to 255"
        )
    shape = pixels.shape
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.size == 0 or pixels.shape[2] > _MOST_BANDS:
        raise _core.OptionError(
            f"expected the shape (height, width, channels) or (height, width), not {shape}"
        )
    row = pixels[0]
    if row.flags.c_contiguous and abs(pixels.strides[0]) >= row.nbytes and pixels.flags.aligned:
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


class Model:
    """A loaded model. Any number of threads may predict with it at once."""

    def __init__(self, segmenter: _core.Segmenter) -> None:
        if not isinstance(segmenter, _core.Segmenter):
            raise TypeError("a Model comes from fcnseg.load")
        self._segmenter = segmenter
        self.classes: list[str] = segmenter.class_names()
        """The name of each class number."""
        self.colours: NDArray[np.uint8] = np.array(segmenter.class_colours(), np.uint8)
        """Classes x 3, so that `model.colours[labels]` is an RGB picture."""

    def __repr__(self) -> str:
        return f"<fcnseg.Model of {len(self.classes)} classes>"

    def predict(
        self,
        image: ArrayLike,
        *,
        bgr: bool = False,
        progress: Progress | None = None,
        **options: Unpack[Inference],
    ) -> NDArray[np.uint8 | np.uint16]:
        """The class number of each pixel: uint8, or uint16 above 256 classes.

        `image` is height x width x channels, in RGB order unless `bgr`, which suits OpenCV's.
        """
        labels = self._segmenter.segment(
            _as_pixels(image), bgr, to_inference(options), False, Listener(progress)
        )[0]
        return labels.astype(np.uint8) if len(self.classes) <= 256 else labels

    def probabilities(
        self,
        image: ArrayLike,
        *,
        bgr: bool = False,
        progress: Progress | None = None,
        **options: Unpack[Inference],
    ) -> NDArray[np.float32]:
        """Classes x height x width. The arguments are those of `predict`."""
        return self._segmenter.segment(
            _as_pixels(image), bgr, to_inference(options), True, Listener(progress)
        )[1]


def load(
    model: StrPath,
    *,
    threads: int = 0,
    precision: Precision = "f32",
    progress: Progress | None = None,
) -> Model:
    """Opens a run folder, a model file or a published model. 0 threads means one on each core."""
    return Model(_core.Segmenter(model, to_compute(threads, precision), Listener(progress)))
