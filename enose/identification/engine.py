"""Runs a Volterra model on a stream. Its values are those of `VolterraModel.apply` at the same times."""

import math
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.channels import Channel
from calibration.features.activity import ActivityLimits, ActivityWatch
from calibration.volterra.basis import Laguerre
from calibration.volterra.series import Ensemble
from calibration.volterra.streaming import RunningEnsemble
from calibration.volterra.timeline import GAP_INTERVALS, LONGEST_GAP
from calibration.wording import listed
from enose.model.contract import Engine
from enose.model.live.channel_watch import ChannelWatch, Limits
from enose.model.live.status import Problem, Status

REPORT_S = 0.5
SNAP = 0.02
"""A sample this share of a step from the even clock is on it."""
STRAY, FAR = 0.7, 1.5
"""Distances from the middle of an input's fitted range, in widths of it. Past the first, values are withheld.
Past the second, a reading is not valid."""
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


def input_limits(low: Floats, high: Floats, used: Bools, step_s: float) -> list[Limits]:
    """Return the limits of each input, given the ends of its fitted range."""
    least, most = (low + high) / 2 + np.outer([-FAR, FAR], high - low)
    ends = np.where(low > 0, [np.maximum(least, low / RESCALED), np.minimum(most, high * RESCALED)], [least, most])
    times_s = PATIENCE_STEPS * step_s, max(FLAT_S, FLAT_STEPS * step_s)
    return [Limits(*times_s, *own) for own in np.where(used, ends, [[-np.inf], [np.inf]]).T.tolist()]


class LiveVolterra(Engine):
    """A status has the time that its values are about, which is earlier than the readings by the dead time."""

    def __init__(
        self,
        ranges: Mapping[str, tuple[float, float]],
        outputs: Mapping[str, Ensemble],
        interval_s: float | None,
        activity: ActivityLimits | None,
        channels: Sequence[Channel],
    ) -> None:
        self._interval_s, self._activity = interval_s, ActivityWatch(activity) if activity else None
        self._outputs = {name: RunningEnsemble(output, len(ranges)) for name, output in outputs.items()}
        self._lag = max(0, *(-output.delay for output in outputs.values()))
        # Outputs with a shorter dead time wait here for the others, so that a status is about one moment.
        self._waiting = {name: deque[float](maxlen=self._lag + out.delay + 1) for name, out in outputs.items()}
        self._times_s = deque[float](maxlen=self._lag + 1)
        self._low, self._high = np.array(list(ranges.values())).T
        self._used = used_inputs(list(outputs.values()), len(ranges))
        limits = input_limits(self._low, self._high, self._used, step_s := interval_s or 1.0)
        self._watch = ChannelWatch(dict(zip(ranges, limits, strict=True)), step_s, channels)
        super().__init__(self._watch.names, channels)
        self._last_s = self._due_s = -math.inf
        self._last = np.full(len(ranges), np.nan)

    def silence(self) -> list[Status]:
        faults: dict[str, Problem] = dict.fromkeys(self._names, "silent")
        return self._report(Status(max(self.status.time, 0.0) if self.status else 0.0, "fault", faults=faults))

    def _take(self, times_s: list[float], readings: Floats) -> list[Status]:
        (held, faulty), columns = self._watch.add(np.array(times_s), readings), self._watch.columns
        changes: list[Status] = []
        for row, (now_s, inputs) in enumerate(zip(times_s, self._watch.valid(readings[:, columns]), strict=True)):
            faults = self._faults(now_s, held[row, columns], self._watch.faults(row, "rescaled") if faulty[row] else {})
            for step in self._even_steps(now_s, inputs):
                changes += self._step(*step, faults)
            self._last_s, self._last = now_s, inputs
        return changes

    def _faults(self, now_s: float, held: Floats, faults: dict[str, Problem]) -> dict[str, Problem]:
        """Return the faults of the inputs that are used: those of the watch, or else any dead sensors."""
        if 2 * list(faults.values()).count("flat") >= len(held):  # still air on a quiet ADC
            faults = {name: problem for name, problem in faults.items() if problem != "flat"}
        if self._activity and not faults and np.isfinite(held).all():
            faults = {self._names[k]: "unresponsive" for k in self._activity.add(now_s, held)}
        return {name: problem for name, problem in faults.items() if self._used[self._names.index(name)]}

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

    def _step(self, time_s: float, inputs: Floats, faults: dict[str, Problem]) -> list[Status]:
        self._times_s.append(time_s)
        for name, output in self._outputs.items():
            self._waiting[name].append(output.add(inputs))
        about_s, values = self._times_s[0], {name: waiting[0] for name, waiting in self._waiting.items()}
        if faults:
            advice = f"Check the wiring and the scale of {listed(faults, 4)}, or run `enose identify` on this board."
            return self._report(Status(about_s, "fault", faults=faults, attention=(advice,)))
        strayed = self._used & (np.abs(inputs - (self._low + self._high) / 2) > STRAY * (self._high - self._low))
        if names := [self._names[k] for k in np.flatnonzero(strayed)]:
            advice = f"{listed(names, 4)} left the fitted range, so values are withheld."
            return self._report(Status(about_s, "unrecognised", attention=(advice,)))
        last = self.status if self.status and self.status.values else None
        if len(self._times_s) <= self._lag or any(map(math.isnan, values.values())):
            return [] if last else self._report(Status(about_s, "warming-up"))
        if last and about_s - last.time < (1 - SNAP) * REPORT_S:
            return []
        return self._report(Status(about_s, "measuring", values=values), anyway=True)
