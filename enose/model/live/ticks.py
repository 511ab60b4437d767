"""What every live engine does first: check the samples, watch for faulty channels, and average the levels in ticks."""

import abc
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.running import TICK_SHARE
from enose.errors import InputError
from enose.model.live.channel_watch import ChannelWatch
from enose.model.live.status import Problem, Status

ALL_RAILED = "Every sensor is out of range. Check the supply. If the scale has changed, give the units with --device."


class TickEngine(abc.ABC):
    """The base of an `Engine` that decides once a tick. A subclass writes `_tick` and `restart`."""

    def __init__(self, recipe: Recipe, thresholds: Thresholds, tick_s: float, channels: Sequence[Channel]) -> None:
        self._to_levels, self._width, self._inputs = recipe.levels(channels), len(channels), len(recipe.inputs)
        self._watch = ChannelWatch(recipe, thresholds, channels)
        self.status: Status | None = None
        self._least_tick_s = TICK_SHARE * tick_s
        self._time_s, self._due_s = -math.inf, -math.inf
        self._waiting_s: list[float] = []
        self._waiting: list[Floats] = []  # batches of readings that have not been looked at
        self._samples: list[Floats] = []  # batches of levels in the tick under way
        self._readings = np.full(len(channels), np.nan)  # the latest
        self._faulty = False

    @abc.abstractmethod
    def _tick(self, time_s: float, levels: Floats) -> Status | None:
        """Take in the mean levels of one tick, all finite. Return the status if it has changed."""

    @abc.abstractmethod
    def restart(self) -> None:
        """Allow for a reset of the board, or for a channel that comes back after a fault."""

    def add(self, time_s: Floats | float, readings: Floats) -> list[Status]:
        """Take in one sample, or times (n,) and readings (n, channels). Returns the changes of status, in order."""
        time_s, readings = np.atleast_1d(time_s), np.atleast_2d(readings)
        if readings.shape != (len(time_s), self._width):
            raise InputError(f"expected {len(time_s)} rows of {self._width} readings, not {readings.shape}")
        times_s = time_s.tolist()
        if not times_s:
            return []
        if times_s[0] < self._time_s or times_s != sorted(times_s):
            _refuse_disorder([self._time_s, *times_s])
        self._time_s = times_s[-1]
        self._waiting_s += times_s
        self._waiting.append(readings.copy())
        # A batch costs little more than one sample, so samples wait while they can bring neither a tick nor a fault.
        if self._time_s < self._due_s and self._time_s < self._watch.sound_until_s:
            return []
        return self._catch_up()

    def _catch_up(self) -> list[Status]:
        """Take in the samples that are waiting."""
        times_s, batches, self._waiting_s, self._waiting = self._waiting_s, self._waiting, [], []
        if not batches:
            return []
        held, faulty = self._watch.add(np.array(times_s), batches[0] if len(batches) == 1 else np.concatenate(batches))
        levels, self._readings = self._to_levels(held), held[-1].copy()
        usable = (np.logical_and.reduce(np.isfinite(levels), 1) & ~faulty).tolist()
        changes: list[Status] = []
        first = 0  # of the rows that are not yet in a tick
        for row, now_s in enumerate(times_s):
            if usable[row] and now_s < self._due_s:
                continue
            self._time_s, status = now_s, None
            if usable[row]:
                self._due_s, self._faulty = now_s + self._least_tick_s, False
                status = self._tick(now_s, self._mean_with(levels[first : row + 1]))
            elif faulty[row]:
                status = self._fault(now_s, self._watch.faults(row))
            else:
                self._samples += [levels[first:row]] * (first < row)
                status = None if self.status else Status(now_s, "warming-up")
            first = row + 1
            if status:
                changes += self._report(status)
        self._time_s = times_s[-1]
        if first < len(levels):
            self._samples.append(levels[first:].copy())
        return changes

    def _mean_with(self, levels: Floats) -> Floats:
        """Return the mean of the tick that ends with these samples."""
        if self._samples:
            levels, self._samples = np.concatenate([*self._samples, levels]), []
        return levels[0] if len(levels) == 1 else np.add.reduce(levels) / float(len(levels))

    def finish(self) -> list[Status]:
        """Decide on what is still pending, because the stream has ended."""
        return []

    def silence(self) -> list[Status]:
        """Report a fault, because no frame has come for too long."""
        changes = self._catch_up()
        faults: dict[str, Problem] = dict.fromkeys(self._watch.names, "silent")
        return changes + self._report(self._fault(max(self._time_s, 0.0), faults))

    def _fault(self, now_s: float, faults: dict[str, Problem]) -> Status | None:
        """Drop the tick under way. Return the status unless it is the present one."""
        self._samples.clear()
        self._faulty, self._due_s = True, -math.inf
        self.restart()
        if self.status and self.status.faults == faults:
            return None
        all_railed = list(faults.values()).count("railed") >= max(self._inputs, 2)
        return Status(now_s, "fault", faults=faults, attention=(ALL_RAILED,) * all_railed)

    def _report(self, status: Status | None) -> list[Status]:
        if status is None:
            return []
        self.status = status
        return [status]


def _refuse_disorder(times_s: list[float]) -> None:
    for before_s, now_s in pairwise(times_s):
        if now_s < before_s:
            raise InputError(f"time goes back by {before_s - now_s:g} s at {now_s:g} s. Give samples in order.")
