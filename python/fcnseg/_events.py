"""Where a job's notes, warnings and progress go."""

import logging
import warnings
from collections.abc import Callable

Progress = Callable[[str, float], object]
"""Gets a task's name and the fraction that is done. What it raises stops the job."""


class Listener:
    def __init__(self, progress: Progress | None, depth: int = 1) -> None:
        """`depth` is how many of the package's calls lie between the user's and these methods."""
        self._depth = depth
        self.progress: Progress = progress or (lambda _task, _fraction: None)

    def note(self, text: str) -> None:
        logging.getLogger("fcnseg").info("%s", text)

    def warn(self, text: str) -> None:
        warnings.warn(text, stacklevel=self._depth + 2)
