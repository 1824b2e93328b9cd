"""How late an arm answers, as measured on its way home, where nothing should hold it back."""

import statistics
from collections import deque

import numpy as np

from imitate.core.spec import Array

FEWEST_SAMPLES, MOST_SAMPLES = 3, 64
OUT_OF_PACE = 0.25
"""The share of a step by which the arm's own motion may differ from it."""


class Latency:
    """An arm that keeps pace with its target, a distance behind, is late by that distance over
    their speed. One that is blocked does not keep pace, and so cannot pass for late."""

    def __init__(self) -> None:
        self._samples = deque[float](maxlen=MOST_SAMPLES)

    def note(self, asked: Array, moved: Array, behind: Array, seconds: float) -> None:
        """Over `seconds`, the target moved by `asked` and the arm by `moved`, ending `behind`."""
        if np.linalg.norm(moved - asked) < OUT_OF_PACE * np.linalg.norm(asked):
            self._samples.append(float(behind @ asked / (asked @ asked)) * seconds)

    @property
    def seconds(self) -> float:
        """0 until it is known."""
        return statistics.median(self._samples) if len(self._samples) >= FEWEST_SAMPLES else 0.0
