"""Whole-window evidence: the model's own classifier, on the recipe's window."""

import math
from collections.abc import Callable

import numpy as np

from calibration.arrays import Floats
from calibration.features.extraction import Recipe, Window
from enose.model.decision.classifier import Decision

FIRST_LOOK = 7.5
"""In steps. From then on, a window that may give early verdicts gives one at each step."""
ENOUGH = 0.75
"""The share of its window that an exposure needs for a decision, when the stream ends first."""


class WindowJudge:
    """One window, which is filled tick by tick."""

    def __init__(
        self, recipe: Recipe, decide: Callable[[Floats], Decision], now_s: float, baseline: Floats, early: bool
    ) -> None:
        self._window, self._decide = Window(recipe, now_s, baseline), decide
        self._step_s, self._enough_s = recipe.step_s, now_s + ENOUGH * recipe.window_s
        self._look_s = now_s + FIRST_LOOK * recipe.step_s if early else math.inf
        self.baseline = baseline
        self._time_s, self.full = now_s, False

    def add(self, time_s: float, levels: Floats) -> Decision | None:
        """Take in one tick. Return a decision if the window is `full`, or an early verdict is due."""
        self._window.add(np.array([time_s]), levels[None])
        self._time_s, self.full = time_s, time_s >= self._window.end_s
        if not self.full and time_s < self._look_s:
            return None
        self._look_s += self._step_s
        return self._decide(self._window.features())

    def finish(self) -> Decision | None:
        """Return the decision on a window that is nearly full."""
        return self._decide(self._window.features()) if self._time_s >= self._enough_s else None
