"""The fitted model of one output, and what it says of the sensor's speed."""

from dataclasses import dataclass

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.errors import InputError
from calibration.volterra.basis import Basis
from calibration.volterra.terms import MAX_ORDER, MAX_TERMS, evaluate, term_count, to_tensor

MAX_DELAY = 2000
_EVALUATED_AT_ONCE = 2048


class Structure(msgspec.Struct, frozen=True, kw_only=True):
    """All of a series but its coefficients."""

    basis: Basis
    order: int
    delay: int = 0
    """The output at step t + delay follows from the inputs up to t. Negative in an inverse model, which has to wait."""

    def terms(self, inputs: int) -> int:
        """The length of the kernel vector. Refuses one past the limit."""
        if not 1 <= self.order <= MAX_ORDER:
            raise InputError(f"the order must be from 1 to {MAX_ORDER}, not {self.order}")
        count = term_count(self.basis.state_count(inputs), self.order)
        if count > MAX_TERMS:
            raise InputError(
                f"order {self.order} with a memory of {self.basis.size} on {inputs} input(s) has {count:,} terms; the "
                f"limit is {MAX_TERMS:,}. Lower the order or the memory, or give no memory: Laguerre filters then "
                "span a long one with few terms."
            )
        return count


class Series(Structure, frozen=True, kw_only=True):
    offset: float
    kernel: tuple[float, ...]

    def predict(self, inputs: Floats) -> Floats:
        """The output at each step of (steps, inputs) on an even clock; NaN where the inputs do not tell."""
        steps = np.flatnonzero(self.basis.known(inputs))
        steps = steps[(steps + self.delay >= 0) & (steps + self.delay < len(inputs))]
        coefficients = np.array([self.offset, *self.kernel])
        tensor = to_tensor(coefficients, self.basis.state_count(inputs.shape[1]), self.order)
        output, done = np.full(len(inputs), np.nan), 0
        for block in self.basis.states(inputs, steps):
            for start in range(0, block.shape[1], _EVALUATED_AT_ONCE):
                values = evaluate(tensor, block[:, start : start + _EVALUATED_AT_ONCE])
                output[steps[done : done + len(values)] + self.delay] = values
                done += len(values)
        return output


class Ensemble(msgspec.Struct, frozen=True, kw_only=True):
    """The model of one output: the mean of its series, which share a dead time. Mostly there is one."""

    series: tuple[Series, ...]
    floor: float | None = None
    """No estimate is lower: 0 for a concentration."""

    def __post_init__(self) -> None:
        if len({series.delay for series in self.series}) != 1 or abs(self.delay) > MAX_DELAY:
            raise InputError(f"an output needs series that share one dead time of at most {MAX_DELAY:,} steps")

    @property
    def delay(self) -> int:
        return self.series[0].delay

    def predict(self, inputs: Floats) -> Floats:
        mean = np.mean([series.predict(inputs) for series in self.series], axis=0)
        return mean if self.floor is None else np.maximum(mean, self.floor)

    def step_response(self, before: Floats, after: Floats) -> Floats:
        """The output until it has settled: element 0 is its level at the inputs `before`, which change at element 1."""
        rest = max(series.basis.size for series in self.series) + abs(self.delay)
        settling = max(series.basis.span for series in self.series) + abs(self.delay)
        return self.predict(np.repeat([before, after], [rest, settling], axis=0))[rest - 1 :]


@dataclass(frozen=True)
class StepTimes:
    change: float
    """Of the settled output."""
    response_s: float
    recovery_s: float


def step_times(model: Ensemble, low: Floats, high: Floats, interval_s: float) -> StepTimes:
    """t90 of a step from `low` to `high` and back: from the step, so the dead time counts, to 90% of the change."""
    rise, fall = model.step_response(low, high), model.step_response(high, low)
    return StepTimes(float(rise[-1] - rise[0]), _steps_to_90(rise) * interval_s, _steps_to_90(fall) * interval_s)


def _steps_to_90(response: Floats) -> float:
    if response[-1] == response[0]:
        return 0.0
    share = (response - response[0]) / (response[-1] - response[0])
    past = int(np.argmax(share >= 0.9))
    return max(0.0, float(past - 1 - (share[past] - 0.9) / (share[past] - share[past - 1])))
