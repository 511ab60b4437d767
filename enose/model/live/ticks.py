"""The front end of the live classifier and regressor: faulty channels, ticks, the baseline and the board."""

import abc
import math
from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.activity import ActivityWatch
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.running import TICK_SHARE, RunningLevels
from calibration.features.tracking import Air, AirTracker
from enose.model.contract import Engine
from enose.model.live.board_check import BoardCheck
from enose.model.live.channel_watch import STILL_STEP, ChannelWatch, channel_limits
from enose.model.live.settings import LiveSettings
from enose.model.live.status import Problem, Status

CHECK_S = 60.0
"""How often clean air is compared with that of training, and of the last few days."""
ALL_RAILED = "Every sensor is out of range. Check the supply. If the scale has changed, give the units with --device."


class TickEngine(Engine):
    """An `Engine` that averages the levels in ticks, and decides on each."""

    def __init__(self, recipe: Recipe, thresholds: Thresholds, live: LiveSettings, channels: Sequence[Channel]) -> None:
        limits = channel_limits(recipe, thresholds, channels)
        self._watch = ChannelWatch(limits, STILL_STEP * thresholds.track_s, channels)
        super().__init__(self._watch.names, channels)
        self._recipe, self._live, self._to_levels = recipe, live, recipe.levels(channels)
        self._gas_names = self._names[: len(recipe.inputs)]
        self._tracker, self._running = AirTracker(live.air) if live.air else None, RunningLevels(live.memory_s)
        self._activity = ActivityWatch(thresholds.activity) if thresholds.activity and not live.air else None
        self._check = BoardCheck(live, recipe.inputs, self._gas_names)
        self._due_s = self._checked_s = -math.inf
        self._waiting_s: list[float] = []
        self._waiting: list[Floats] = []  # batches of readings that have not been looked at
        self._samples: list[Floats] = []  # batches of levels in the tick under way
        self._readings = np.full(len(channels), np.nan)  # the latest
        self._faulty = False

    @abc.abstractmethod
    def _tick(self, time_s: float, levels: Floats) -> list[Status]:
        """Take in the mean levels of one tick, all finite."""

    @abc.abstractmethod
    def _report_clean_air(self) -> list[Status]:
        """Forget the present smell, which the user has called clean air."""

    def restart(self) -> None:
        if self._tracker and self._check.board in ("swapped", "rescaled"):  # that may just have been mended
            self._tracker, self._check.board = AirTracker(self._tracker.settings), "unknown"
        elif self._tracker:
            self._tracker.reheat()

    def mark_clean_air(self) -> list[Status]:
        if (tracker := self._tracker) is None:
            return []
        tracker.mark_clean(at_once := tracker.phase != "warming-up" and not self._faulty)
        if not at_once:
            return []
        self._check.check_baseline(tracker)
        return self._report_clean_air()

    def take_over(self, previous: Engine) -> None:
        if not isinstance(previous, TickEngine) or previous._gas_names != self._gas_names:
            return
        previous._catch_up()
        if (previous._live.memory_s, previous._recipe) == (self._live.memory_s, self._recipe):
            self._running = previous._running
        # Another knee or compensation gives other levels for the same air, so the baseline moves with them.
        shift = self._to_levels(previous._readings) - previous._to_levels(previous._readings)
        if self._tracker and previous._tracker and np.isfinite(shift).all():
            self._tracker.take_over(previous._tracker, shift)
            self._time_s, self._due_s = previous._time_s, previous._due_s
            if self._tracker.phase != "warming-up":
                self._check.check_baseline(self._tracker)

    def silence(self) -> list[Status]:
        return self._catch_up() + self._fault(max(self._time_s, 0.0), dict.fromkeys(self._names, "silent"))

    def _follow_air(self, tracker: AirTracker, now_s: float, levels: Floats, named: bool, lasting: bool = False) -> Air:
        """Give a tick to the tracker, and check its baseline whenever the air clears and every `CHECK_S` after."""
        before, phase = tracker.phase, tracker.add(now_s, levels, named, lasting)
        if phase == "clean" and (before != "clean" or now_s - self._checked_s >= CHECK_S):
            tracker.review_baseline(now_s - self._checked_s if before == "clean" else 0.0)
            self._checked_s = now_s
            self._check.check_baseline(tracker)
        return phase

    def _take(self, times_s: list[float], readings: Floats) -> list[Status]:
        self._waiting_s += times_s
        self._waiting.append(readings)
        # A batch costs little more than one sample, so samples wait while they can bring neither a tick nor a fault.
        if times_s[-1] < self._due_s and times_s[-1] < self._watch.sound_until_s:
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
            self._time_s = now_s
            if usable[row]:
                self._due_s, self._faulty = now_s + TICK_SHARE * self._live.tick_s, False
                mean = self._mean_with(levels[first : row + 1]) if first < row or self._samples else levels[row]
                if self._activity and (dead := self._activity.add(now_s, mean)):
                    changes += self._fault(now_s, {self._names[k]: "unresponsive" for k in dead})
                else:
                    changes += self._tick(now_s, mean)
            elif faulty[row]:
                changes += self._fault(now_s, self._watch.faults(row))
            else:
                self._samples += [levels[first:row]] * (first < row)
                changes += [] if self.status else self._report(Status(now_s, "warming-up"))
            first = row + 1
        self._time_s = times_s[-1]
        if first < len(levels):
            self._samples.append(levels[first:].copy())
        return changes

    def _mean_with(self, levels: Floats) -> Floats:
        """Return the mean of the tick that ends with these samples."""
        if self._samples:
            levels, self._samples = np.concatenate([*self._samples, levels]), []
        return np.add.reduce(levels) / float(len(levels))

    def _fault(self, now_s: float, faults: dict[str, Problem]) -> list[Status]:
        """Drop the tick under way, and report the faults."""
        self._samples, self._faulty, self._due_s = [], True, -math.inf
        self.restart()
        all_railed = list(faults.values()).count("railed") >= max(len(self._gas_names), 2)
        return self._report(Status(now_s, "fault", faults=faults, attention=(ALL_RAILED,) * all_railed))
