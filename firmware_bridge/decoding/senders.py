"""Sorts the messages on one topic by their clock and counter: into repeats, and into the boards that sent them.

Two boards with one sketch and no name differ only in these stamps. A stamp that does not follow on is therefore held.
If the known boards all speak again, it was another board's; if one falls silent, that one was reset or had an outage.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from msgspec.json import encode

from firmware_bridge.decoding.timeline import StampedRow
from firmware_bridge.formats.cells import Row
from firmware_bridge.formats.family import Skip
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.placeholders import is_placeholder
from firmware_bridge.schema.sample import SURE_ROWS, ColumnSample
from firmware_bridge.schema.units import SECONDS_PER_TICK

MAX_SENDERS = 16
IN_FLIGHT = 32
"""A message comes again, or late, within so many of its sender's. Clients keep about 20 unacknowledged."""
_SURE_MESSAGES = 3
_MOST_HELD = 1024
_SLACK_S, _SLACK_PERIODS, _SLACK_COUNTS, _LONGEST_PERIOD_S = 2.0, 4, 8, 120.0
"""How far a stamp may be ahead and still follow on."""
_LEAST_UNNAMED_STEP = 50
_BURST_S = 0.05
_FINE_TICKS = 4
"""A clock with fewer ticks in a period may give two true frames one stamp."""


class _Sender:
    def __init__(self, first: StampedRow, serial: int, period: float) -> None:
        self.last, self.period = first, period
        self.first_tick, self.first_serial = first.tick, serial
        self.serial, self.messages = serial, 1
        self.index = -1
        """Its place among the known senders; -1 while it is only suspected."""
        self.is_near = self.repeats_ticks = False

    def take(self, item: StampedRow, serial: int) -> None:
        if (step := item.tick - self.last.tick) > 0:
            self.period += (min(step, 2 * self.period) - self.period) / 4 if self.period else step
        else:
            self.repeats_ticks = True
        self.last, self.serial = item, serial
        self.messages += 1


class Senders:
    """Sorts a topic's messages. `values` picks a row's readings; `period` is the clock's usual step in ticks, or 0."""

    def __init__(self, layout: Layout, values: Callable[[Row], Sequence[Any]], skip: Skip, period: float) -> None:
        self._values, self._skip, self._period = values, skip, period
        self._tick_s = SECONDS_PER_TICK[layout.clock_unit or "s"] * bool(layout.clock)
        self._counted = bool(layout.sequence)
        self._splits = not (layout.pivot_index or layout.scans or layout.family in ("block", "topics"))
        self._known: list[_Sender] = []
        self._suspected: list[_Sender] = []
        self._recent: deque[StampedRow] = deque(maxlen=IN_FLIGHT)
        self._serial = 0
        self.held: list[tuple[_Sender, StampedRow]] = []

    def add(self, item: StampedRow) -> list[tuple[int, StampedRow]]:
        """Take a message, and return those whose senders are now known, each after its sender's index."""
        self._serial += 1
        everyone = self._known + self._suspected
        following = [sender for sender in everyone if self._follows(sender, item)]
        advances = following and (self._counted or item.tick > following[0].last.tick)
        if not advances and self._is_repeat(item, following):
            self._skip("duplicate")
            return []
        self._recent.append(item)
        if not everyone:
            sender = _Sender(item, self._serial, self._period)
            self._confirm(sender)
        elif following or not self._splits:
            sender = self._most_alike(following, item) if following else everyone[0]
            sender.take(item, self._serial)
        else:
            sender = _Sender(item, self._serial, self._known[0].period)
            sender.is_near = any(self._could_be_late(known, item) for known in self._known)
            self._suspected.append(sender)
        if not self._suspected:
            return [(sender.index, item)]
        self.held.append((sender, item))
        if len(self.held) >= _MOST_HELD or len(everyone) >= MAX_SENDERS:
            self._splits = len(everyone) < MAX_SENDERS  # stamps that never follow on tell nothing
            return self.flush()
        for suspect in list(self._suspected):
            self._judge(suspect)
        return [] if self._suspected else self.flush()

    def flush(self) -> list[tuple[int, StampedRow]]:
        """Give up waiting, and return what is held."""
        for suspect in list(self._suspected):
            self._merge(suspect, self._silent_since(suspect) or self._known)
        held, self.held = self.held, []
        return [(sender.index, item) for sender, item in held]

    def _follows(self, sender: _Sender, item: StampedRow) -> bool:
        last = sender.last
        counts = item.number - last.number if self._counted else math.nan
        if not self._tick_s:
            slack = 1 if sender.serial == 1 and self._may_be_ahead(item) else _SLACK_COUNTS
            return not (counts < 1 or counts > slack)
        step_s, period_s = (item.tick - last.tick) * self._tick_s, sender.period * self._tick_s
        if period_s and 0 <= step_s <= max(_SLACK_S, _SLACK_PERIODS * period_s):
            return not (counts < 1 or counts > _SLACK_COUNTS + 2 * step_s / period_s)
        waited_s = (item.line.arrival_s or 0.0) - (last.line.arrival_s or 0.0)
        if max(item.tick, last.tick) * self._tick_s < waited_s - _SLACK_S:  # it sleeps, and restarts for each message
            return True
        unknown = not period_s and waited_s < _BURST_S and step_s <= _LONGEST_PERIOD_S
        return step_s >= 0 and not counts < 1 and (unknown or abs(step_s - waited_s) <= _SLACK_S + 0.02 * waited_s)

    def _may_be_ahead(self, item: StampedRow) -> bool:
        """Whether a count soon after the very first may be that of a second board, and show no loss."""
        return self._serial == 2 or any(item.number > suspect.last.number for suspect in self._suspected)

    def _is_repeat(self, item: StampedRow, following: list[_Sender]) -> bool:
        """Whether this very message came before, with a stamp that no second reading could have."""
        for sender in following:
            is_fine = sender.period >= _FINE_TICKS or (sender.period and item.tick % 1)
            if sender.repeats_ticks or not is_fine:
                return False
        alike = (seen for seen in self._recent if seen.tick == item.tick and seen.number == item.number)
        return any(encode(seen.row) == encode(item.row) for seen in alike)

    def _could_be_late(self, sender: _Sender, item: StampedRow) -> bool:
        if self._counted:
            return 0 <= sender.last.number - item.number <= IN_FLIGHT
        return 0 <= sender.last.tick - item.tick <= IN_FLIGHT * sender.period

    def _most_alike(self, senders: list[_Sender], item: StampedRow) -> _Sender:
        """Return the sender whose last readings differ least from these, by the sum of their relative changes."""

        def distance(sender: _Sender) -> float:
            pairs = zip(self._values(sender.last.row), self._values(item.row), strict=True)
            return sum(abs(a - b) / (abs(a) + abs(b)) for a, b in pairs if abs(a - b) > 0)

        return min(senders, key=distance) if senders[1:] else senders[0]

    def _silent_since(self, suspect: _Sender) -> list[_Sender]:
        return [sender for sender in self._known if sender.serial < suspect.first_serial]

    def _judge(self, suspect: _Sender) -> None:
        silent, sure = self._silent_since(suspect), suspect.messages >= _SURE_MESSAGES
        if not silent and (sure or not suspect.is_near):
            self._confirm(suspect)
        elif silent and sure and suspect.last.tick - suspect.first_tick >= 1.5 * min(s.period for s in silent):
            self._merge(suspect, silent)
        elif not sure and sum(s.index >= 0 for s, _ in self.held) > _SLACK_PERIODS * len(self._known):
            self._merge(suspect, silent or self._known)

    def _confirm(self, sender: _Sender) -> None:
        self._suspected = [other for other in self._suspected if other is not sender]
        sender.index = len(self._known)
        self._known.append(sender)
        self._recent = deque(self._recent, maxlen=IN_FLIGHT * len(self._known))

    def _merge(self, suspect: _Sender, choices: list[_Sender]) -> None:
        """Give the suspect's messages to the sender that reads most alike."""
        sender = self._most_alike(choices, suspect.last)
        self._suspected.remove(suspect)
        suspect.index = sender.index
        if sender.serial < suspect.serial:
            sender.last, sender.serial, sender.period = suspect.last, suspect.serial, suspect.period


def rows_of_one_sender(columns: Mapping[str, ColumnSample]) -> list[int] | None:
    """Return the rows of one board if several's stamps are interleaved; none if it is too early to tell; else None."""
    undecided = False
    for index, (name, sample) in enumerate(columns.items()):
        kind, stamps = names.kind_of(name), sample.numbers
        unnamed = not index and is_placeholder(name)
        if len(stamps) < len(sample.cells) or not (kind in ("time", "sequence") or unnamed):
            continue
        least_step = 1e-9 if kind == "sequence" else 0.0
        setbacks = sum(after - before < least_step for before, after in pairwise(stamps))
        if setbacks <= _SURE_MESSAGES and 5 * setbacks < max(1, len(stamps) - 1):
            continue
        runs: list[list[int]] = []
        for row, stamp in enumerate(stamps[:_MOST_HELD]):
            below = [run for run in runs if stamp - stamps[run[-1]] >= least_step]
            if below:
                max(below, key=lambda run: stamps[run[-1]]).append(row)
            else:
                runs.append([row])
        rows = runs[-1] if len(runs[-1]) > _SURE_MESSAGES else runs[-2:][0]
        own = ColumnSample([stamps[row] for row in rows])
        if rows[-1] - rows[0] >= len(rows) and (
            own.keeps_time and own.step >= _LEAST_UNNAMED_STEP if unnamed else own.keeps_pace
        ):
            return rows
        undecided |= len(stamps) < SURE_ROWS and (sample.jumps or not unnamed)
    return [] if undecided else None
