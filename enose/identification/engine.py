"""Runs a Volterra model on a stream. Its values are those of `VolterraModel.apply` at the same times."""

import math
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.channels import Channel
from calibration.data.levels import find_columns
from calibration.volterra.basis import Laguerre
from calibration.volterra.series import Ensemble
from calibration.volterra.streaming import RunningEnsemble
from calibration.volterra.timeline import GAP_INTERVALS, LONGEST_GAP
from calibration.wording import listed
from enose.errors import InputError
from enose.model.contract import Engine
from enose.model.live.status import Problem, Status

REPORT_S = 0.5
SNAP = 0.02
"""A sample this share of a step from the even clock is on it."""
STRAY, FAR = 0.7, 1.5
"""Distances from the middle of an input's fitted range, in widths of it. Past the second, values are withheld."""
RESCALED = 3.0
"""An input that was always positive is on another scale if it is this factor outside its range."""
PATIENCE_STEPS = 10
"""A reading may be missing or out of range for this long before that is a fault."""
FLAT_S, FLAT_STEPS = 600.0, 100
"""An input that has not changed for both is stuck, if most others have."""


def used_inputs(outputs: Sequence[Ensemble], inputs: int) -> Bools:
    """Return which inputs have a weight. Tuning gives none to a sensor that disagrees with the rest."""
    bases = (series.basis for output in outputs for series in output.series)
    return np.any([np.any(b.mixing, axis=0) if isinstance(b, Laguerre) else [True] * inputs for b in bases], axis=0)


class LiveVolterra:
    """A status has the time that its values are about, which is earlier than the readings by the dead time."""

    def __init__(
        self,
        ranges: Mapping[str, tuple[float, float]],
        outputs: Mapping[str, Ensemble],
        interval_s: float | None,
        channels: Sequence[Channel],
    ) -> None:
        self._names, self._columns, self._interval_s = list(ranges), find_columns(list(ranges), channels), interval_s
        self._outputs = {name: RunningEnsemble(output, len(ranges)) for name, output in outputs.items()}
        self._lag = max(0, *(-output.delay for output in outputs.values()))
        # Outputs with a shorter dead time wait here for the others, so that a status is about one moment.
        self._waiting = {name: deque[float](maxlen=self._lag + out.delay + 1) for name, out in outputs.items()}
        self._times_s = deque[float](maxlen=self._lag + 1)
        self._low, self._high = np.array(list(ranges.values())).T
        self._used = used_inputs(list(outputs.values()), len(ranges))
        self._bad_steps, self._still_steps = np.zeros((2, len(ranges)), int)
        self._last_s = self._due_s = self._reported_s = -math.inf
        self._last = self._last_step = np.full(len(ranges), np.nan)
        self.status: Status | None = None

    def add(self, time_s: Floats | float, readings: Floats) -> list[Status]:
        changes: list[Status] = []
        for now_s, inputs in zip(
            np.atleast_1d(time_s).tolist(), np.atleast_2d(readings)[:, self._columns], strict=True
        ):
            if now_s < self._last_s:
                raise InputError(f"time goes back by {self._last_s - now_s:g} s at {now_s:g} s. Give samples in order.")
            for step in self._even_steps(now_s, inputs):
                changes += self._step(*step)
            self._last_s, self._last = now_s, inputs
        return changes

    def finish(self) -> list[Status]:
        return []

    def silence(self) -> list[Status]:
        return self._report(Status(max(self._reported_s, 0.0), "fault", faults=dict.fromkeys(self._names, "silent")))

    def restart(self) -> None:
        """Do nothing: the filters cross the gap of a reset like any other."""

    def mark_clean_air(self) -> list[Status]:
        return []

    def take_over(self, previous: Engine) -> None:
        """Do nothing: there is no baseline, and another model's filters mean something else."""

    def _even_steps(self, now_s: float, inputs: Floats) -> list[tuple[float, Floats]]:
        """Return the steps of the model's even clock up to this sample, with their interpolated inputs."""
        interval_s, waited_s = self._interval_s, now_s - self._last_s
        if interval_s is None:
            return [(now_s, inputs)]
        self._due_s = now_s if math.isinf(waited_s) else max(self._due_s, now_s - LONGEST_GAP * interval_s)
        steps = []
        while (early_s := now_s - self._due_s) >= -SNAP * interval_s:
            if early_s <= SNAP * interval_s:
                self._due_s, between = now_s, inputs
            elif waited_s > GAP_INTERVALS * interval_s:
                between = inputs * np.nan
            else:
                between = inputs + (self._last - inputs) * (early_s / waited_s)
            steps.append((self._due_s, between))
            self._due_s += interval_s
        return steps

    def _step(self, time_s: float, inputs: Floats) -> list[Status]:
        off = np.abs(inputs - (self._low + self._high) / 2) / (self._high - self._low)
        rescaled = (self._low > 0) & ((inputs < self._low / RESCALED) | (inputs > self._high * RESCALED))
        bad = self._used & (~(off <= FAR) | rescaled)
        self._bad_steps = (self._bad_steps + 1) * bad
        self._still_steps, self._last_step = (self._still_steps + 1) * (inputs == self._last_step), inputs
        self._times_s.append(time_s)
        for name, output in self._outputs.items():
            self._waiting[name].append(output.add(np.where(bad, np.nan, inputs)))
        about_s, values = self._times_s[0], {name: waiting[0] for name, waiting in self._waiting.items()}
        if faults := self._faults(inputs):
            advice = f"Check the wiring and the scale of {listed(faults, 4)}, or run `enose identify` on this board."
            return self._report(Status(about_s, "fault", faults=faults, attention=(advice,)))
        if len(self._times_s) <= self._lag or any(map(math.isnan, values.values())):
            return [] if self.status and self.status.values else self._report(Status(about_s, "warming-up"))
        if about_s - self._reported_s < (1 - SNAP) * REPORT_S and self.status and self.status.values:
            return []
        strayed = [self._names[k] for k in np.flatnonzero(self._used & (off > STRAY))]
        attention = (f"{listed(strayed, 4)} left the fitted range, so the values are extrapolated.",) if strayed else ()
        return self._report(Status(about_s, "measuring", values=values, attention=attention))

    def _faults(self, inputs: Floats) -> dict[str, Problem]:
        flat = self._still_steps > max(FLAT_STEPS, FLAT_S / (self._interval_s or 1.0))
        stuck = np.flatnonzero(self._used & flat & (2 * flat.sum() < len(flat)))
        faults: dict[str, Problem] = {self._names[k]: "flat" for k in stuck}
        for k in np.flatnonzero(self._bad_steps > PATIENCE_STEPS):
            faults[self._names[k]] = "missing" if np.isnan(inputs[k]) else "rescaled"
        return faults

    def _report(self, status: Status) -> list[Status]:
        old, self.status = self.status, status
        if old and not status.values and (old.state, old.faults) == (status.state, status.faults):
            return []
        self._reported_s = status.time
        return [status]
