"""What the first values of a column say about it."""

import math
import operator
import statistics
from collections.abc import Sequence
from itertools import pairwise

from firmware_bridge.schema.units import SECONDS_PER_TICK, ClockUnit

SURE_ROWS = 12
"""So many steady steps do not come from a sensor by chance."""

LONG_ROWS = 200
"""No sensor climbs at one pace for so long."""

_ADC_COUNTS = 2**16
_READ_DELAY_S = 0.15
"""How much later than another a line may reach us."""


class ColumnSample:
    """The first cells of one column: floats, NaN where missing, or text. A live source also gives their arrival."""

    def __init__(self, cells: Sequence[float | str], arrivals_s: Sequence[float | None] = ()) -> None:
        self.cells = cells
        self.numbers = [value for value in cells if isinstance(value, float) and value == value]
        self.texts = [value for value in cells if isinstance(value, str)]
        self.is_text = len(self.texts) > len(self.numbers)
        self.whole = all(map(float.is_integer, self.numbers))
        self.steps = list(map(operator.sub, self.numbers[1:], self.numbers))
        self.step = statistics.median_high(self.steps) if self.steps else 0.0
        known_s = [arrival_s for arrival_s in arrivals_s if arrival_s is not None]
        watched_s = known_s[-1] - known_s[0] if len(known_s) > 2 else 0.0
        self.watched_s = watched_s if watched_s > 2 * _READ_DELAY_S else 0.0

    def _share_near(self, step: float, tolerance: float) -> float:
        return sum(abs(each - step) <= tolerance for each in self.steps) / max(1, len(self.steps))

    def _is_rare(self, steps: int) -> bool:
        return steps <= (len(self.steps) + 4) / 8

    @property
    def rises(self) -> bool:
        """Whether it goes up at every row, but for a rare fall that is large enough to be a reset or a wrap."""
        falls = [step for step in self.steps if step <= 0]
        return self.step > 0 and self._is_rare(len(falls)) and all(f < -2 * self.step or f == 0 for f in falls)

    @property
    def steady(self) -> bool:
        """Whether it rises in equal steps, but for a little jitter."""
        jitter = 0.02 * self.step + (1 if self.whole and self.step >= 10 else 0)
        return self.rises and self._share_near(self.step, jitter) >= 0.7

    @property
    def counts(self) -> bool:
        """Whether it numbers the rows."""
        if not (self.whole and self.rises and self._share_near(1, 0) >= 0.6):
            return False
        return self._exact or not self._in_sensor_range or len(self.numbers) >= LONG_ROWS

    @property
    def counts_down(self) -> bool:
        return -self.step in (1, 2, 5, 10, 30, 60, 1000) and self._share_near(self.step, 0) >= 0.7

    @property
    def keeps_pace(self) -> bool:
        """Whether it rises as a clock does. Where the host has watched it, jitter is left to `follows_host`."""
        return len(self.steps) >= 3 and (self.steady or (self._jitters and not self.watched_s))

    @property
    def keeps_time(self) -> bool:
        """Whether this is a clock, and not a sensor that is warming up or responding."""
        if self.follows_host and (self.whole or self.steady):
            return True
        if not self.keeps_pace:
            return False
        if not self._in_sensor_range or len(self.numbers) >= LONG_ROWS:
            return True
        # A sensor may creep steadily too, but not by exactly a round part of a second.
        mantissa = self.step / 10 ** math.floor(math.log10(min(self.step, 1e300)))
        is_round = any(0.99 < mantissa / round_step < 1.1 for round_step in (1, 2, 2.5, 5, 10))
        return is_round and (self.step >= 10 and self._exact if self.whole else self.step >= 0.049 and self.steady)

    @property
    def _exact(self) -> bool:
        return self._is_rare(sum(step != self.step for step in self.steps))

    @property
    def _in_sensor_range(self) -> bool:
        """Whether the column neither starts from nothing, nor is too large or too fast for a reading."""
        if 0 <= self.numbers[0] <= (5 if self.whole else 20) * self.step:
            return False
        return max(self.numbers) < _ADC_COUNTS and self.step < 100 if self.whole else self.numbers[0] < 1e6

    @property
    def _jitters(self) -> bool:
        """Whether it rises unevenly but does not level off, as a sensor's response would."""
        steps = [step for step in self.steps if abs(step - self.step) <= 0.4 * self.step]
        if len(self.cells) < SURE_ROWS or not self.rises or len(steps) < max(2, 0.8 * len(self.steps)):
            return False
        half = len(steps) // 2
        slowing = abs(statistics.median(steps[:half]) - statistics.median(steps[half:]))
        scatter = statistics.median(abs(after - before) for before, after in pairwise(steps))
        return slowing < min(0.2 * self.step, 2 * scatter + 0.02 * self.step)

    @property
    def unit_by_arrival(self) -> ClockUnit | None:
        """The unit in which this column roughly keeps time with the host."""
        if not self.watched_s or not self.rises or min(self.steps) < 0:
            return None
        units: tuple[ClockUnit, ...] = ("s", "ms", "us")
        return next((u for u in units if 0.75 < sum(self.steps) * SECONDS_PER_TICK[u] / self.watched_s < 1.33), None)

    @property
    def follows_host(self) -> bool:
        """Whether it has advanced by as much as the host's clock."""
        if not (unit := self.unit_by_arrival):
            return False
        apart_s = abs(sum(self.steps) * SECONDS_PER_TICK[unit] - self.watched_s)
        return apart_s <= _READ_DELAY_S + 0.02 * self.watched_s + self.whole * SECONDS_PER_TICK[unit] / 2

    def change(self, rows: int) -> float:
        """The usual difference between values that are so many rows apart."""
        pairs = zip(self.numbers, self.numbers[rows:], strict=False)
        return statistics.median(abs(after - before) for before, after in pairs)

    @property
    def jumps(self) -> bool:
        """Whether neighbouring rows differ by more than one sensor's readings do."""
        flicker = 4 if self.whole else 0  # the last counts of an ADC
        return bool(self.steps) and self.change(1) > flicker + 0.05 * abs(statistics.median(self.numbers))

    @property
    def cycle_rows(self) -> int | None:
        """After how many rows the values come round again, where rows take turns between sensors or heater steps."""
        if len(self.numbers) < SURE_ROWS or not self.jumps:
            return None
        lags, from_row_to_row = range(2, min(32, len(self.numbers) // 2) + 1), self.change(1)
        return next((lag for lag in lags if 4 * self.change(lag) < from_row_to_row), None)
