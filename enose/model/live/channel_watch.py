"""Notices when a channel that the model needs goes missing, sits at a rail or stops moving."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.channels import Channel
from calibration.data.levels import OVERFLOW, Levels, find_columns
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from enose.model.live.status import Problem

PATIENCE = 0.5
"""How long a channel may give no valid reading, as a share of the detector's `track_s`."""
CLIMATE_PATIENCE_S = 60.0
"""Humidity sensors are often read less often than the gas sensors, and humidity moves slowly."""
STILL_STEP = 1 / 8
"""Of `track_s`: the most that one repeated reading adds to the time for which a channel has been still."""


class Limits(NamedTuple):
    """What a sound channel does. A valid reading lies strictly between `low` and `high`, and is not `full_scale`."""

    patience_s: float
    """How long it may give no valid reading."""
    flat_s: float = np.inf
    """How long it may stay the same."""
    low: float = -np.inf
    high: float = np.inf
    full_scale: float = np.nan


def channel_limits(recipe: Recipe, thresholds: Thresholds, channels: Sequence[Channel]) -> dict[str, Limits]:
    """Return the limits of the recipe's inputs and then, if it compensates for them, of humidity and temperature."""
    meter, patience_s = Levels(recipe.inputs, channels).meter, PATIENCE * thresholds.track_s
    floor, full_scale = np.array([thresholds.floor, thresholds.full_scale], dtype=float)  # None becomes NaN
    rows = np.column_stack([thresholds.flat_s, np.fmax(meter.low, floor), meter.high, full_scale]).tolist()
    limits = {source.channel.name: Limits(patience_s, *row) for source, row in zip(recipe.inputs, rows, strict=True)}
    climate = [recipe.compensation.humidity, recipe.compensation.temperature] if recipe.compensation else []
    return limits | dict.fromkeys(climate, Limits(CLIMATE_PATIENCE_S))


class ChannelWatch:
    """Watches the channels that `limits` names. One repeated reading counts as still for at most `longest_step_s`."""

    def __init__(self, limits: Mapping[str, Limits], longest_step_s: float, channels: Sequence[Channel]) -> None:
        self.columns = np.array(find_columns(list(limits), channels))
        self.names = [channels[column].name for column in self.columns]
        self._patience_s, self._flat_s, self._low, self._high, self._full_scale = np.array([*limits.values()]).T.copy()
        self._longest_step_s, self._time_s = longest_step_s, np.nan
        self._held = np.full(len(self.columns), np.nan)
        self._valid_s = self._changed_s = np.full(len(self.columns), np.nan)
        self.sound_until_s = -np.inf
        """No channel can be faulty before this time, whatever it reads."""
        # About the latest batch: a row for each sample.
        self._readings = self._invalid_for_s = self._still_for_s = np.empty((0, len(self.columns)))

    def valid(self, own: Floats) -> Floats:
        """Return the readings of the watched columns, with NaN for each that is not valid."""
        inside = (own > self._low) & (own < self._high) & (own != self._full_scale)
        return np.where(inside & ((own < OVERFLOW[0]) | (own > OVERFLOW[1])), own, np.nan)

    def add(self, time_s: Floats, readings: Floats) -> tuple[Floats, Bools]:
        """Return the readings with each invalid one replaced by the last valid one, and which samples have a fault."""
        if np.isnan(self._valid_s[0]):
            self._valid_s = self._changed_s = np.full(len(self.columns), time_s[0])
            self._time_s = time_s[0]
        self._readings, now_s = readings[:, self.columns], time_s[:, None]
        held = np.concatenate([self._held[None], self.valid(self._readings)])
        known = np.isfinite(held)
        if not known[1:].all():
            latest = np.maximum.accumulate(known * np.arange(len(held))[:, None])
            held, readings = np.take_along_axis(held, latest, axis=0), readings.copy()
            readings[:, self.columns] = held[1:]
        valid_s = np.maximum.accumulate(np.where(known[1:], now_s, self._valid_s))
        # Time in which no sample came does not show that a channel was still.
        steps_s = time_s - np.concatenate([[self._time_s], time_s[:-1]])
        unseen_s = np.maximum(steps_s - self._longest_step_s, 0.0).cumsum()
        seen_s, self._time_s = now_s - unseen_s[:, None], time_s[-1]
        # A channel that comes back with the reading that it left with has not been flat meanwhile.
        changed = (held[1:] != held[:-1]) | (now_s - valid_s > self._patience_s)
        changed_s = np.maximum.accumulate(np.where(changed, seen_s, self._changed_s))
        self._held, self._valid_s, self._changed_s = held[-1], valid_s[-1], changed_s[-1] + unseen_s[-1]
        self._invalid_for_s, self._still_for_s = now_s - valid_s, seen_s - changed_s
        faulty = (self._invalid_for_s > self._patience_s) | (self._still_for_s > self._flat_s)
        self.sound_until_s = min(np.minimum(self._valid_s + self._patience_s, self._changed_s + self._flat_s).tolist())
        return readings, np.logical_or.reduce(faulty, 1)

    def faults(self, row: int, out_of_range: Problem = "railed") -> dict[str, Problem]:
        """Return what is wrong at this sample of the latest batch."""
        found: dict[str, Problem] = {}
        for column, name in enumerate(self.names):
            if self._invalid_for_s[row, column] > self._patience_s[column]:
                found[name] = out_of_range if np.isfinite(self._readings[row, column]) else "missing"
            elif self._still_for_s[row, column] > self._flat_s[column]:
                found[name] = "flat"
        return found
