"""Semantic segmentation with fully convolutional networks.

fcnseg.train("my-data", "runs/first")
fcnseg.evaluate("runs/first", "my-data")["miou"]
labels = fcnseg.load("runs/first").predict(image)
"""

from fcnseg._core import Error, OptionError, __version__
from fcnseg._jobs import evaluate, predict_files
from fcnseg._model import Model, load
from fcnseg._training import train

__all__ = [
    "Error",
    "Model",
    "OptionError",
    "__version__",
    "evaluate",
    "load",
    "predict_files",
    "train",
]
