"""Notices two nameless boards on one topic whose stamps cannot tell them apart: their readings take turns."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from firmware_bridge.errors import LayoutError
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.placeholders import is_placeholder
from firmware_bridge.schema.scans import is_bosch_step

_SURE_TURNS, _PENALTY = 24, 4
"""Each turn scores 1, and any other jump costs the penalty, so readings that flicker at random never add up."""
_LONGEST_TURN = 4
_CONTRAST = 5
"""A reading has come back to a level if it is this many times nearer to it than to the last reading."""
_is_close = partial(math.isclose, rel_tol=0.05)
_is_phase = names.matcher(r".*\b(?:heater|heating|step|phase|stage|state|mode|valve|pump|pwm|duty|setpoint)\b.*")


class MixedBoards(LayoutError):
    """The frames of one device seem to come from two."""


class AlternationWatch:
    """Refuses frames in which most gas channels keep jumping between two levels, or scans whose steps interleave.

    One board gives two levels only if its heater or valve switches at every message. A counter, or a column that
    switches with the levels, shows that. More levels are not refused, since a heater scan looks just the same.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._gas = [index for index, name in enumerate(layout.channels) if names.role_of(name) == "gas"]
        unnamed = all(map(is_placeholder, layout.channels))  # then some may be stamps or climate
        self._most = math.inf if layout.sequence or layout.single_board else max(2, (len(self._gas) - unnamed) // 2 + 1)
        self._phases = [index for index, name in enumerate(layout.columns) if _is_phase(name)]
        self._level: list[float] = []
        self._other_level: list[float] = []
        self._phase: list[Any] = []
        self._steps: list[Any] = [math.nan, math.nan]
        self._run = self._other_run = self._score = self._jumps = 0

    def check(self, values: Sequence[float], row: Sequence[Any], device: str) -> bool:
        """Take a frame's values and its last row. Return whether they have long jumped at every frame, or raise."""
        readings, phase = [values[index] for index in self._gas], [row[index] for index in self._phases]
        if len(self._level) - sum(map(_is_close, readings, self._level)) < self._most:
            self._run, self._jumps = self._run + 1, 0
        else:
            self._count(phase == self._phase and self._is_turn(readings), device)
            self._other_level, self._other_run, self._run = self._level, self._run, 1
            self._jumps += phase == self._phase
        self._level, self._phase = readings, phase
        return self._jumps > 2 * _SURE_TURNS

    def check_step(self, values: Sequence[float], step: Any, device: str) -> None:
        """Take a row of one sensor's scan, and raise if the steps keep following the row before the last."""
        readings, (earlier, last) = [values[index] for index in self._gas], self._steps
        if isinstance(step, float) and not self._layout.single_board:
            # Boards that are in step give each step twice, with other readings, which a BME68x does not.
            twice = is_bosch_step(self._layout.scan_step) and not all(map(_is_close, readings, self._level))
            self._count(step == earlier + 1 and (twice or step - last not in (0, 1)), device)
            self._steps, self._level = [last, step], readings

    def _count(self, is_turn: bool, device: str) -> None:
        self._score = max(0, self._score + (1 if is_turn else -_PENALTY))
        if self._score >= _SURE_TURNS:
            raise MixedBoards(
                f"the readings on {device} take turns, as from two boards, so the latest frames mix them. Give each "
                'board its own topic or a field "id", and start a new log. Or under [layout] in the profile, name the '
                "field of the board (device_key) or heater step (scan_step); for one board, set single_board = true."
            )

    def _is_turn(self, readings: list[float]) -> bool:
        """Whether a jump goes back to the level before, after as many messages as two boards would send."""
        levels = zip(readings, self._level, self._other_level, strict=False)
        misses = [abs(new - other) for new, last, other in levels if _CONTRAST * abs(new - other) < abs(new - last)]
        shorter, longer = sorted((self._run, self._other_run))
        # Exact repeats may be the flicker of one ADC count, magnified. They count only in strict alternation.
        return len(misses) >= self._most and shorter == 1 and longer <= (_LONGEST_TURN if any(misses) else 1)
