"""The live regressor: raw readings in, values out, at most about once a second and in constant memory."""

from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.running import TICK_SHARE
from calibration.features.tracking import holds, size_of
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


class LiveRegressor(TickEngine):
    """Measures all the time or, if it was trained on smells in clean air, while one is present.

    A smell's features are where each response is heading, and the response itself. A fading one is not measured.
    """

    def __init__(
        self,
        names: tuple[str, ...],
        svr: Svr,
        recipe: Recipe,
        onset: Thresholds,
        live: LiveSettings,
        channels: Sequence[Channel],
    ) -> None:
        super().__init__(recipe, onset, live, channels)
        self._value_names, self._svr = names, svr

    def _report_clean_air(self) -> list[Status]:
        return self._status(self._time_s, "clean-air")

    def _tick(self, time_s: float, levels: Floats) -> list[Status]:
        if (tracker := self._tracker) is None:
            return self._measure(time_s, self._running.add(time_s, levels))
        phase = self._follow_air(tracker, time_s, levels, self.status is not None and self.status.state == "measuring")
        if phase in ("warming-up", "reheating"):
            return self._status(time_s, "warming-up")
        if self._check.board == "rescaled":
            return self._status(time_s, "fault")
        if phase == "clean":
            return self._status(time_s, "unrecognised" if tracker.doubted else "clean-air")
        if phase == "fading":
            return self._status(time_s, "recovering")
        if self._check.board in ("other", "swapped") or size_of(tracker.residue) > MAX_RESIDUE * tracker.size:
            return self._status(time_s, "unrecognised" if self._check.attention else "sampling")
        if time_s - tracker.since_s < tracker.settings.rise_s:
            return self._status(time_s, "sampling")
        heading, response = tracker.heading(), tracker.response - tracker.step / 2
        return self._measure(time_s, np.stack([heading, response], axis=-1)) if holds(heading, response) else []

    def _measure(self, time_s: float, features: Floats) -> list[Status]:
        if self.status and self.status.values and time_s - self.status.time < TICK_SHARE * REPORT_S:
            return []
        values, novelty = self._svr.estimate(features[None])
        if novelty[0] > 1:
            return self._status(time_s, "unrecognised", OUT_OF_REACH)
        named = dict(zip(self._value_names, values[0].tolist(), strict=True))
        return self._report(Status(time_s, "measuring", values=named), anyway=True)

    def _status(self, time_s: float, state: State, *attention: str) -> list[Status]:
        faults = self._check.faults if state == "fault" else {}
        return self._report(Status(time_s, state, faults=faults, attention=self._check.attention or attention))
