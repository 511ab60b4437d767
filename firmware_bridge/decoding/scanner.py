"""Gathers the rows of heater steps into scans. Streams and files go through it alike."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.cells import Cell, Row, identifier
from firmware_bridge.limits import MAX_COLUMNS
from firmware_bridge.schema import names
from firmware_bridge.schema.scans import BOSCH_STEPS, ScanColumns, is_bosch_resistance, is_bosch_step
from firmware_bridge.schema.units import unit_named

PATIENCE_SCANS = 32
"""A sensor that has not finished a scan while another finished this many is not waited for."""
MAX_HELD_ROWS = 2**16
MAX_STEPS = 256

Description = dict[str, dict[str, Any]]
"""Each channel's name, with its role, unit, sensor, step and heater profile."""


class Scan(NamedTuple):
    values: tuple[float, ...]
    channels: Description
    row: Row
    """The row that completed it."""
    tick: float
    arrival_s: float | None


class Scanner:
    """Learns the sensors, their steps and the steps' lengths from the first scan, whose rows it holds meanwhile.

    A frame is complete once every sensor has finished a scan since the last frame. So the slowest sensor sets the pace,
    and faster ones give their latest scan. A step whose row was lost is NaN; of several rows of one step, the last
    counts. After a reset of the board it learns again, since the firmware may have changed.

    Args:
        scan: The columns that make a scan.
        columns: The names of a row's cells.
        units: The unit that the device prints after a column's values.
        tick_s: The length of a tick of the clock, or 0 if there is none.
        sensors: Sensors to wait for, where they are known.
    """

    def __init__(
        self, scan: ScanColumns, columns: Sequence[str], units: dict[str, str], tick_s: float, sensors: Row = ()
    ) -> None:
        if not scan.gas:
            raise LayoutError(f"none of the columns {', '.join(columns)} is a gas reading to gather into scans")
        self.channels: Description = {}
        self._scan, self._units, self._tick_s, self._expected = scan, units, tick_s, sensors
        self._step, self._sensor = (columns.index(name) if name else None for name in (scan.step, scan.sensor))
        self._gas, self._climate, self._validity = (
            [columns.index(name) for name in listed] for listed in (scan.gas, scan.climate.values(), scan.validity)
        )
        self._sensors: dict[Cell, _Sensor] = {}
        self._bosch = is_bosch_step(scan.step)
        self.restart()

    @property
    def learning(self) -> bool:
        return bool(self._held)

    @property
    def holding(self) -> bool:
        """Whether rows that were taken are in no frame yet."""
        return self.learning or any(sensor.rows or sensor.finished for sensor in self._sensors.values())

    def restart(self) -> None:
        """Forget the scans in progress, and learn again."""
        self._logs: dict[Cell, _StepLog] | None = {sensor: _StepLog(self._bosch) for sensor in self._expected}
        self._held: list[tuple[Row, float, float | None]] = []
        self._unknown_steps: set[tuple[Cell, Cell]] = set()

    def add(self, row: Row, tick: float, arrival_s: float | None = None) -> list[Scan]:
        """Take a row whose gas and climate cells are numbers, and return the scans that it completes."""
        for flag in self._validity:
            if not row[flag]:
                return []
        name = 0.0 if self._sensor is None else row[self._sensor]
        step = 0.0 if self._step is None else row[self._step]
        if name != name or step != step:
            return []
        if self._logs is not None:
            return self._learn(self._logs, name, step, (row, tick, arrival_s))
        sensor = self._sensors.get(name)
        if sensor is None or (index := sensor.indices.get(step)) is None:
            if (name, step) not in self._unknown_steps:  # once may be a garbled line
                self._unknown_steps = {*list(self._unknown_steps)[:MAX_STEPS], (name, step)}
                return []
        elif tick >= sensor.tick:
            sensor.tick = tick
            return self._frame(sensor, row, tick, arrival_s) if sensor.add(index, row) else []
        self.restart()
        return self.add(row, tick, arrival_s)

    def finish(self) -> list[Scan]:
        """No more rows will come: return the scans among those held, if they show the steps."""
        logs = self._logs or {}
        if logs and all(len(log.seen) == 1 for log in logs.values()) and not self._bosch:
            for log in logs.values():  # the heater never stepped, so each row is a frame
                log.rounds = 1
        return self._settle(logs) if any(log.rounds for log in logs.values()) else []

    def _learn(
        self, logs: "dict[Cell, _StepLog]", name: Cell, step: Cell, held: tuple[Row, float, float | None]
    ) -> list[Scan]:
        log = logs.get(name) or logs.setdefault(name, _StepLog(self._bosch))
        if log.runs and held[1] < log.runs[-1][1]:
            self.restart()
            return self.add(*held)
        self._held.append(held)
        log.add(step, held[1], one_step=self._step is None)
        if len(log.seen) > MAX_STEPS or len(logs) > MAX_COLUMNS or len(self._held) > MAX_HELD_ROWS:
            raise LayoutError(
                f"{self._scan.step or self._scan.sensor} does not go through the same values again and again, so the "
                "rows are no heater scans. Under [layout] in the profile, list it in ignore or correct scan_step."
            )
        ready = log.rounds > PATIENCE_SCANS or (log.sure and all(each.sure for each in logs.values()))
        return self._settle(logs) if ready else []

    def _settle(self, logs: "dict[Cell, _StepLog]") -> list[Scan]:
        found = {name: logs[name].sensor(self._tick_s) for name in logs if logs[name].rounds}
        if found.keys() <= self._sensors.keys():  # a sensor that has died keeps its columns
            found = {name: _Sensor(s.steps, s.durations_s, s.lingers) for name, s in self._sensors.items()} | found
        self._sensors = {name: found[name] for name in sorted(found, key=_natural)}
        self.channels = self._describe()
        if len(self.channels) > MAX_COLUMNS:
            raise LayoutError(f"a scan can have at most {MAX_COLUMNS} readings, not {len(self.channels)}")
        held, self._held, self._logs = self._held, [], None
        known = (item for item in held if self._sensor is None or item[0][self._sensor] in found)
        return [scan for item in known for scan in self.add(*item)]

    def _describe(self) -> Description:
        channels: Description = {}
        for name, sensor in self._sensors.items():
            for gas in self._scan.gas:
                bosch = is_bosch_resistance(gas)
                unit = unit_named(self._units.get(gas, ""), "gas") or names.unit_of(gas, "gas") or bosch * "ohm"
                common = {"role": "gas", "unit": unit or None, "part": names.part_of(gas) or bosch * "BME688" or None}
                if len(sensor.steps) == 1:
                    channels[self._scan.channel_name(identifier(name), gas, None)[0]] = common
                    continue
                for step in range(len(sensor.steps)):
                    channel, owner = self._scan.channel_name(identifier(name), gas, step)
                    channels[channel] = common | {"sensor": owner, "step": step}
                    channels[channel]["heater"] = {"durations_s": sensor.durations_s}
        return channels | {role: {"role": role} for role in self._scan.climate}

    def _frame(self, sensor: "_Sensor", row: Row, tick: float, arrival_s: float | None) -> list[Scan]:
        sensors = self._sensors.values()
        if sensor.finished <= PATIENCE_SCANS and not all(each.finished or each.absent for each in sensors):
            return []
        values: list[Any] = []
        rows: list[Any] = []
        for each in sensors:
            scan = each.latest if each.finished else {}
            steps = [scan.get(step) for step in range(len(each.steps))]
            values += [own[gas] if own else math.nan for gas in self._gas for own in steps]
            rows += scan.values()
            each.absent, each.finished = not each.finished, 0
        for column in self._climate:
            known = [value for own in rows if (value := own[column]) == value]
            values.append(math.fsum(known) / len(known) if known else math.nan)
        return [Scan(tuple(values), self.channels, row, tick, arrival_s)]


class _Sensor:
    """The scan that one sensor is going through. If it `lingers`, a step has several rows."""

    def __init__(self, steps: Sequence[Cell], durations_s: tuple[float, ...], lingers: bool) -> None:
        self.steps, self.durations_s, self.lingers = steps, durations_s, lingers
        self.indices = {step: index for index, step in enumerate(steps)}
        self.rows: dict[int, Row] = {}
        self.latest: dict[int, Row] = {}
        self.finished = 0
        """Its scans since the last frame."""
        self.absent = False
        self.tick = -math.inf
        self._last: int | None = None

    def add(self, index: int, row: Row) -> bool:
        """Take the row of a step, and return whether a scan has ended. One that was joined midway does not count."""
        last, final = self._last, len(self.steps) - 1
        if last is None and index:
            return False
        self._last = index
        if ended := bool(self.rows) and last is not None and index < last:
            self.latest, self.rows = self.rows, {}
        if index != last or self.rows or not final:
            self.rows[index] = row
        if index == final and self.rows and not self.lingers:
            self.latest, self.rows, ended = self.rows, {}, True
        self.finished += ended
        return ended


class _StepLog:
    """The steps that one sensor has gone through so far."""

    def __init__(self, bosch: bool) -> None:
        self.runs: list[tuple[Cell, float]] = []
        """Each step in turn, with the tick of its last row."""
        self.seen: Counter[Cell] = Counter()
        self.rounds = 0
        """About how many times it has been seen to go through all of its steps."""
        self._bosch, self._rows = bosch, 0

    def add(self, step: Cell, tick: float, *, one_step: bool) -> None:
        self._rows += 1
        if self.runs and self.runs[-1][0] == step:
            self.runs.pop()
        else:
            self.seen[step] += 1
        self.runs.append((step, tick))
        if len(self.seen) == 1:  # a BME68x in forced mode stays at step 0
            self.rounds = self._rows - 1 if one_step else (self._rows - 1) // 2 if self._bosch and step == 0 else 0
        elif self._lingers:  # a step's length is known only once the next has begun
            self.rounds = max(len(self.runs) - 2, 0) // len(self.seen)
        else:
            from_first_to_last = self._bosch and self.runs[0][0] == 0 and BOSCH_STEPS - 1 in self.seen
            self.rounds = max(max(self.seen.values()) - 1, from_first_to_last)

    @property
    def sure(self) -> bool:
        """Whether the steps are known. A BME68x nearly always has ten, so with fewer, a row may have been lost."""
        return self.rounds > (self._bosch and len(self.seen) > 1 and BOSCH_STEPS - 1 not in self.seen)

    @property
    def _lingers(self) -> bool:
        return len(self.seen) > 1 and self._rows > len(self.runs)

    def sensor(self, tick_s: float) -> _Sensor:
        """Settle the steps. Numbered ones go in order, with any that were missed; others in turn, from the lowest."""
        steps = list(self.seen)
        numbers = [int(step) for step in steps if isinstance(step, float | int) and step == int(step)]
        if len(numbers) == len(steps) and max(numbers) - min(numbers) < 2 * len(steps):
            steps = list(range(0 if self._bosch else min(numbers), max(numbers) + 1))
        else:
            first = steps.index(min(steps, key=_natural))
            steps = steps[first:] + steps[:first]
        closed = self.runs[:-1] if self._lingers else self.runs
        ticks = {(before, after): end - start for (before, start), (after, end) in pairwise(closed)}
        before_first = steps[-1] if self._lingers else math.nan  # without rows in between, the wait may hold a sleep
        durations_s = tuple(round(ticks.get(pair, 0) * tick_s, 3) for pair in pairwise([before_first, *steps]))
        return _Sensor(steps, durations_s, self._lingers)


def _natural(cell: Cell) -> tuple[float, str]:
    return (math.inf, cell) if isinstance(cell, str) else (cell, "")
