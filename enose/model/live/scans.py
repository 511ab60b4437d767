"""The live engine for heater scans: one decision a scan, the same as `predict` gives for it."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.data.heater_groups import named_as
from calibration.data.labels import is_clean_air
from calibration.data.levels import Levels
from calibration.features.extraction import Recipe
from enose.errors import InputError
from enose.model.contract import Engine
from enose.model.decision.classifier import Classifier, Decision
from enose.model.live.status import Problem, Status
from enose.model.live.upkeep import Upkeep

MIN_CORRELATION, MISMATCHED_SCANS = 0.8, 5
"""Bosch's sketches print no heater temperatures, but those set the shape of a scan. In public BME688 and BME690 data,
scans correlate above 0.85 with their profile's mean whatever the smell, bar single ones, and below 0.61 with another's.
"""
MIN_STEPS, MIN_SPAN = 5, 2.0
"""With fewer steps, or a narrower span of their levels, a smell could change the shape as much."""


class ScanClassifier(Engine):
    """Classifies each scan on its own, so it has no baseline to learn, and a sleep between scans does not matter.

    A scan with an invalid reading is passed over, and the second in a row is a fault.
    """

    def __init__(self, recipe: Recipe, classifier: Classifier, channels: Sequence[Channel]) -> None:
        super().__init__([source.channel.name for source in recipe.inputs], channels)
        self._upkeep = Upkeep(classifier, recipe.sensors)
        self._to_levels = Levels(recipe.inputs, named_as([source.channel for source in recipe.inputs], channels))
        self._mean, owners = np.array(classifier.svm.scaler.mean), np.array([i.channel.owner for i in recipe.inputs])
        steps = {owner: np.flatnonzero(owners == owner) for owner in owners.tolist()}
        self._steps = {o: k for o, k in steps.items() if len(k) >= MIN_STEPS and np.ptp(self._mean[k]) >= MIN_SPAN}
        self._after_invalid, self._mismatches = False, dict.fromkeys(self._steps, 0)

    def _take(self, times_s: list[float], readings: Floats) -> list[Status]:
        changes = []
        for now_s, raw, levels in zip(times_s, readings, self._to_levels(readings), strict=True):
            if not len(invalid := np.flatnonzero(~np.isfinite(levels))):
                changes += self._judge(now_s, levels)
            elif self._after_invalid:
                missing = np.isnan(raw[self._to_levels.columns])
                faults: dict[str, Problem] = {self._names[k]: "missing" if missing[k] else "railed" for k in invalid}
                changes += self._report(Status(now_s, "fault", faults=faults))
            self._after_invalid = bool(len(invalid))
        return changes

    def restart(self) -> None:
        self._after_invalid = False
        self._mismatches = dict.fromkeys(self._steps, 0)

    def _judge(self, now_s: float, levels: Floats) -> list[Status]:
        """Report each change of state or of the nearest class. It counts as one smell."""
        self._check_heater_profiles(levels)
        status, old = _status(now_s, decision := self._upkeep.decide(levels)), self.status
        if old and (old.state, old.label, old.nearest) == (status.state, status.label, status.nearest):
            return []
        self._upkeep.review(decision)
        return self._report(replace(status, ask=self._upkeep.ask, attention=self._upkeep.attention), anyway=True)

    def _check_heater_profiles(self, levels: Floats) -> None:
        """Refuse a sensor if none of its first scans since a start or reset has the shape that it had in training."""
        for sensor in list(self._mismatches):
            steps = self._steps[sensor]
            self._mismatches[sensor] += 1
            if np.ptp(levels[steps]) and np.corrcoef(levels[steps], self._mean[steps])[0, 1] >= MIN_CORRELATION:
                del self._mismatches[sensor]
            elif self._mismatches[sensor] >= MISMATCHED_SCANS:
                raise InputError(
                    f"the resistances of {sensor} do not rise and fall from step to step as in training, so its heater "
                    "runs at other temperatures. Set the model's heater profile, or train on this one."
                )


def _status(time_s: float, decision: Decision) -> Status:
    if not decision.recognised:
        return Status(time_s, "unrecognised", nearest=decision.label)
    if is_clean_air(decision.label):
        return Status(time_s, "clean-air")
    return Status(time_s, "detected", decision.label, decision.confidence, decision.ppm)
