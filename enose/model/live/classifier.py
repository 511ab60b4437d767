"""The live classifier: raw readings in, changes of state out, in constant memory."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.extraction import Baseline, Window
from calibration.features.onset import Detector, Phase, Thresholds
from enose.errors import InputError
from enose.model.contract import Engine
from enose.model.live.channel_watch import ChannelWatch
from enose.model.live.status import State, Status

if TYPE_CHECKING:
    from enose.model.model import Model

HOLE_INTERVALS = 5
"""A wait for the next sample is a hole if it is this many times the wait before, and longer than `track_s`."""
ENOUGH = 0.75
"""The share of its window that an exposure needs for a decision, when the stream ends first."""

_IDLE: dict[Phase, State] = {
    Phase.WARMING_UP: "warming-up",
    Phase.CLEAN_AIR: "clean-air",
    Phase.RESPONDING: "recovering",  # a fault spoilt this exposure, so all that is left is to wait it out
    Phase.RECOVERING: "recovering",
}


def live_thresholds(model: "Model") -> Thresholds:
    """The model's detector settings, or the reason why it cannot run on a stream."""
    if model.onset is None:
        raise InputError(
            "this model was trained on a table of ready-made features, so it cannot compute them from a live stream. "
            "Use `enose predict` on such tables, or train on time series such as those of `enose record`."
        )
    return model.onset


_Sum = TypeVar("_Sum", Baseline, Window)


class _Batched(Generic[_Sum]):
    """A Baseline or a Window takes 64 samples in about the time of one, so samples wait here until it is needed."""

    def __init__(self, sums: _Sum, since_s: float) -> None:
        self.sums: _Sum = sums
        self.since_s = since_s
        self._waiting: list[tuple[float, Floats]] = []

    def add(self, time_s: float, levels: Floats) -> None:
        self._waiting.append((time_s, levels))
        if len(self._waiting) == 64:
            self.up_to_date()

    def up_to_date(self) -> _Sum:
        if self._waiting:
            self.sums.add(*map(np.array, zip(*self._waiting, strict=True)))
            self._waiting.clear()
        return self.sums


class LiveClassifier:
    """Classifies the stream of one nose. How the stream is cut into batches makes no difference.

    Args:
        model: A model trained on time series.
        channels: The columns of the readings that `add` will be given. They are matched to the model's by name.
    """

    def __init__(self, model: "Model", channels: Sequence[Channel]) -> None:
        self._model, self._channels, self._thresholds = model, channels, live_thresholds(model)
        self._to_levels = model.recipe.levels(channels)
        self.status: Status | None = None
        self._time_s, self._interval_s = math.nan, math.inf
        self._watch = ChannelWatch(model.recipe, self._thresholds, channels)
        self.restart()

    def restart(self) -> None:
        """Warm up again, as after a reset of the board."""
        self._detector = Detector(self._thresholds)
        self._air: _Batched[Baseline] | None = None  # since the levels became steady
        self._baseline: Floats | None = None  # of the latest exposure that began in clean air
        self._window: _Batched[Window] | None = None
        self._verdict_until_s: float | None = None

    def add(self, time_s: Floats | float, readings: Floats) -> list[Status]:
        """Take in one sample, or times (n,) and readings (n, channels). Returns the changes of state, in order."""
        time_s, readings = np.atleast_1d(time_s), np.atleast_2d(readings)
        if readings.shape != (len(time_s), len(self._channels)):
            raise InputError(f"expected {len(time_s)} rows of {len(self._channels)} readings, not {readings.shape}")
        if not len(time_s):
            return []
        held, faulty = self._watch.add(time_s, readings)
        levels = self._to_levels(readings)
        held_levels = levels if held is readings else self._to_levels(held)
        complete = np.asarray(np.isfinite(held_levels).all(axis=1))
        changes = []
        for row, now_s in enumerate(time_s.tolist()):
            self._check_clock(now_s)
            if complete[row]:
                self._detect(now_s, levels[row], held_levels[row])
            if faulty[row]:
                changes += self._fault(row)
            elif self._window is None:
                changes += self._rest()
            elif now_s < self._window.sums.end_s:
                self._window.add(now_s, levels[row])
                changes += self._enter("sampling")
            else:
                changes += self._decide(self._window, row)
        return changes

    def finish(self) -> list[Status]:
        """The stream has ended: decide on an exposure whose window is nearly full."""
        if self._window is None or self._time_s - self._window.since_s < ENOUGH * self._model.recipe.window_s:
            return []
        return self._decide(self._window, -1)

    def silence(self) -> list[Status]:
        """No frame has come for too long. Whatever the air did meanwhile, the nose must warm up again."""
        self.restart()
        return self._report(Status(self._time_s, "fault", faults=dict.fromkeys(self._watch.names, "silent")))

    def mark_clean_air(self) -> list[Status]:
        """Take the present air as the baseline, once it is steady."""
        self.restart()
        return self._enter("warming-up") if self.status else []

    def take_over(self, previous: Engine) -> None:
        """Keep the baseline of the engine that this one replaces, if it measured the same levels."""
        if isinstance(previous, LiveClassifier):
            old, new = previous._model.recipe, self._model.recipe
            if (old.inputs, old.compensation) == (new.inputs, new.compensation):
                self._detector, self._air, self._baseline = previous._detector, previous._air, previous._baseline

    def _check_clock(self, now_s: float) -> None:
        interval_s, self._time_s = now_s - self._time_s, now_s
        if interval_s < 0:
            raise InputError(f"time goes back by {-interval_s:g} s at {now_s:g} s. Give samples in their order.")
        if interval_s > self._thresholds.track_s and interval_s > HOLE_INTERVALS * self._interval_s:
            self.restart()
        if interval_s > 0:
            self._interval_s = interval_s

    def _detect(self, now_s: float, levels: Floats, held_levels: Floats) -> None:
        detector, recipe = self._detector, self._model.recipe
        before, phase = detector.phase, detector.add(now_s, held_levels)
        if phase is Phase.RESPONDING:
            if before is Phase.CLEAN_AIR and self._air is not None:
                self._baseline = self._air.up_to_date().level
            if before is not Phase.RESPONDING and self._window is None:
                # A sensor that has not recovered heads for the same level, so the last clean air is still its baseline.
                baseline = detector.anchor if self._baseline is None else self._baseline
                self._window = _Batched(Window(recipe, now_s, baseline), now_s)
            return
        if phase is Phase.CLEAN_AIR:
            self._baseline = None
        if self._air is None or self._air.since_s != detector.steady_since_s:
            self._air = _Batched(Baseline(len(levels), recipe.baseline_s), detector.steady_since_s)
        elif before is Phase.RESPONDING and self._window is not None and self._window.since_s == detector.onset_s:
            self._window = None  # the air was never unsteady: the detector took a glitch for an onset
        self._air.add(now_s, levels)

    def _fault(self, row: int) -> list[Status]:
        self._window = self._verdict_until_s = None
        if self._detector.phase is not Phase.RESPONDING:
            self.restart()  # the channel will come back at another level, and that is no onset
        return self._report(Status(self._time_s, "fault", faults=self._watch.faults(row)))

    def _rest(self) -> list[Status]:
        """A verdict stands while the response does, and long enough to be read even if that is over already."""
        phase, until_s = self._detector.phase, self._verdict_until_s
        if until_s is not None and (phase is Phase.RESPONDING or self._time_s < until_s):
            return []
        self._verdict_until_s = None
        return self._enter(_IDLE[phase])

    def _decide(self, window: _Batched[Window], row: int) -> list[Status]:
        now_s, features = self._time_s, window.up_to_date().features()
        self._window, self._verdict_until_s = None, now_s + self._thresholds.track_s
        faults = self._watch.unmoved(row, now_s - window.since_s)
        faults |= {self._watch.names[i]: "missing" for i in np.flatnonzero(np.isnan(features).any(axis=1))}
        if faults:
            return self._report(Status(now_s, "fault", faults=faults))
        decision = self._model.decide(features)
        if decision.recognised:
            return self._report(Status(now_s, "detected", decision.label, decision.confidence, decision.ppm))
        return self._report(Status(now_s, "unrecognised", nearest=decision.label))

    def _enter(self, state: State) -> list[Status]:
        return [] if self.status and self.status.state == state else self._report(Status(self._time_s, state))

    def _report(self, status: Status) -> list[Status]:
        if self.status and (status.state, status.faults) == (self.status.state, self.status.faults):
            return []
        self.status = status
        return [status]
