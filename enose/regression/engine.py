"""The live regressor: raw readings in, values out, at most about once a second and in constant memory."""

from collections.abc import Sequence

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.channels import Channel
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.running import TICK_SHARE, RunningLevels
from calibration.features.tracking import Air, AirSettings, AirTracker, Smoother, size_of
from enose.model.contract import Engine
from enose.model.live.board_check import BoardCheck
from enose.model.live.engine import HOLDING
from enose.model.live.settings import LiveSettings
from enose.model.live.status import State, Status
from enose.model.live.ticks import TickEngine
from enose.regression.svr import Svr

REPORT_S = 1.0
MAX_RESIDUE = 0.3
"""The share of a response that may be left from an earlier smell."""
OUT_OF_REACH = (
    "The readings are unlike those of training, so values are withheld. Check the sensors and their scale, "
    "or train on recordings like these too."
)


def response_features(response: Floats, slope: Floats, air: AirSettings) -> tuple[Floats, Bools]:
    """Return the features (..., inputs, 2) of responses, and whether each is rising or holding, and so can be measured.

    The features are where the response is heading, and the response itself.
    """
    heading = response + np.array(air.lag_s) * slope
    holds = (heading * response).sum(axis=-1) >= HOLDING * (response * response).sum(axis=-1)
    return np.stack([heading, response], axis=-1), holds


class LiveRegressor(TickEngine):
    """Measures all the time or, if it was trained on smells in clean air, while one is present."""

    def __init__(
        self,
        names: tuple[str, ...],
        svr: Svr,
        recipe: Recipe,
        onset: Thresholds,
        live: LiveSettings,
        channels: Sequence[Channel],
    ) -> None:
        super().__init__(recipe, onset, live.tick_s, channels)
        self._names, self._svr, self._live, self._recipe = names, svr, live, recipe
        self._running = RunningLevels(live.memory_s)
        self._tracker = AirTracker(live.air) if live.air else None
        self._smooth: Smoother | None = None
        self._check = BoardCheck(live, recipe.inputs, self._watch.names)

    def restart(self) -> None:
        if self._tracker:
            self._tracker.reheat()

    def mark_clean_air(self) -> list[Status]:
        tracker, smooth = self._tracker, self._smooth
        if tracker is None or smooth is None or self._faulty:
            return []
        tracker.vouched, tracker.doubted = True, False
        tracker.adopt(smooth.time_s, smooth.level)
        self._check.check_baseline(tracker)
        return self._report(self._status(self._time_s, "clean-air"))

    def take_over(self, previous: Engine) -> None:
        if not isinstance(previous, LiveRegressor) or previous._recipe.inputs != self._recipe.inputs:
            return
        if previous._live.memory_s == self._live.memory_s:
            self._running = previous._running
        if self._tracker and previous._tracker:
            self._tracker.take_over(previous._tracker, np.zeros(self._inputs))
            self._smooth, self._time_s, self._due_s = previous._smooth, previous._time_s, previous._due_s

    def _tick(self, time_s: float, levels: Floats) -> Status | None:
        if (tracker := self._tracker) is None:
            return self._measure(time_s, self._running.add(time_s, levels))
        air, before = tracker.settings, tracker.phase
        if self._smooth is None:
            self._smooth = Smoother(air.smooth_s, time_s, levels)
        else:
            self._smooth.add(time_s, levels)
        phase = tracker.add(self._smooth, self.status is not None and self.status.state == "measuring")
        if (phase is Air.CLEAN) != (before is Air.CLEAN):
            self._check.check_baseline(tracker)
        if phase is Air.WARMING_UP or phase is Air.REHEATING:
            return self._status(time_s, "warming-up")
        if self._check.board == "rescaled":
            return self._status(time_s, "fault")
        if phase is Air.CLEAN:
            return self._status(time_s, "unrecognised" if tracker.doubted else "clean-air")
        if phase is Air.FADING:
            return self._status(time_s, "recovering")
        if self._check.board in ("other", "swapped") or size_of(tracker.residue) > MAX_RESIDUE * tracker.size:
            return self._status(time_s, "unrecognised" if self._check.attention else "sampling")
        if time_s - tracker.since_s < air.rise_s:
            return self._status(time_s, "sampling")
        features, holds = response_features(tracker.response - self._smooth.step / 2, self._smooth.slope, air)
        return self._measure(time_s, features) if holds else None

    def _measure(self, time_s: float, features: Floats) -> Status | None:
        if self.status and self.status.values and time_s - self.status.time < TICK_SHARE * REPORT_S:
            return None
        values, novelty = self._svr.estimate(features[None])
        if novelty[0] > 1:
            return self._status(time_s, "unrecognised", OUT_OF_REACH)
        return Status(time_s, "measuring", values=dict(zip(self._names, values[0].tolist(), strict=True)))

    def _status(self, time_s: float, state: State, *attention: str) -> Status | None:
        attention, old = self._check.attention or attention, self.status
        if old and (old.state, old.attention) == (state, attention):
            return None
        return Status(time_s, state, faults=self._check.faults if state == "fault" else {}, attention=attention)
