"""What every live engine does first: check the samples, watch for faulty channels, and average the levels in ticks."""

import abc
import math
from collections.abc import Sequence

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
        self._samples: list[Floats] = []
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
        if not len(time_s):
            return []
        held, faulty = self._watch.add(time_s, readings)
        levels = self._to_levels(held)
        self._readings = held[-1].copy()
        complete = np.asarray(np.isfinite(levels).all(axis=1)).tolist()
        changes, samples = [], self._samples
        for row, (now_s, fault) in enumerate(zip(time_s.tolist(), faulty.tolist(), strict=True)):
            if now_s < self._time_s:
                raise InputError(f"time goes back by {self._time_s - now_s:g} s at {now_s:g} s. Give samples in order.")
            self._time_s, status = now_s, None
            if fault:
                status = self._fault(now_s, self._watch.faults(row))
            elif complete[row]:
                samples.append(levels[row])
                if now_s >= self._due_s:
                    mean = samples[0] if len(samples) == 1 else np.add.reduce(samples) / len(samples)
                    samples.clear()
                    self._due_s, self._faulty = now_s + self._least_tick_s, False
                    status = self._tick(now_s, mean)
            elif self.status is None:
                status = Status(now_s, "warming-up")
            if status:
                changes += self._report(status)
        return changes

    def finish(self) -> list[Status]:
        """Decide on what is still pending, because the stream has ended."""
        return []

    def silence(self) -> list[Status]:
        """Report a fault, because no frame has come for too long."""
        return self._report(self._fault(max(self._time_s, 0.0), dict.fromkeys(self._watch.names, "silent")))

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
