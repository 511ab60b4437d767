"""Notices two nameless boards on one topic whose stamps cannot tell them apart: their readings take turns."""

import math
from collections.abc import Sequence
from functools import partial

from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.cells import Row
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names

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
    """Refuses frames in which most gas channels keep jumping between the same two levels.

    One board does that only if its heater or valve switches at every message. A counter, or a column that switches
    with the levels, shows that. Three levels or more are not judged, since a heater scan looks just the same.
    """

    def __init__(self, layout: Layout) -> None:
        gas = [index for index, name in enumerate(layout.channels) if names.role_of(name) == "gas"]
        self._gas = gas if len(gas) > 1 and not (layout.sequence or layout.single_board) else []
        self._phases = [index for index, name in enumerate(layout.columns) if _is_phase(name)]
        self._row: Row = ()
        self._level: list[float] = []
        self._other_level: list[float] = []
        self._run = self._other_run = self._score = 0

    def check(self, values: Sequence[float], row: Row, device: str) -> None:
        """Take a frame's values and its last row, or raise MixedBoards."""
        readings = [values[index] for index in self._gas]
        if 2 * sum(map(_is_close, readings, self._level)) >= len(self._level):
            self._run += 1
        else:
            is_turn = self._is_turn(readings) and all(row[index] == self._row[index] for index in self._phases)
            self._score = max(0, self._score + (1 if is_turn else -_PENALTY))
            self._other_level, self._other_run, self._run = self._level, self._run, 1
        self._level, self._row = readings, row
        if self._score >= _SURE_TURNS:
            raise MixedBoards(
                f"the readings on {device} take turns between two levels, as from two boards, so the latest frames mix "
                'them. Give each board its own topic, or a field "id". Or under [layout] in the profile, name the '
                "field that tells them apart (device_key) or numbers heater steps (scan_step); if it is one board and "
                "sends no such field, set single_board = true."
            )

    def _is_turn(self, readings: list[float]) -> bool:
        """Whether a jump goes back to the level before, after as many messages as two boards would send."""
        levels = zip(readings, self._level, self._other_level, strict=False)
        misses = [abs(new - other) for new, last, other in levels if _CONTRAST * abs(new - other) < abs(new - last)]
        shorter, longer = sorted((self._run, self._other_run))
        # Exact repeats may be the flicker of one ADC count, magnified. They count only in strict alternation.
        return 2 * len(misses) > len(readings) and shorter == 1 and longer <= (_LONGEST_TURN if any(misses) else 1)
