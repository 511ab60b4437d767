"""The states of a series, which are its memory of the inputs: plain lags, or the outputs of Laguerre filters."""

import math
from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from calibration.arrays import Bools, Floats, Ints
from calibration.errors import InputError

Scale = Literal["linear", "sqrt", "log"]

_BLOCK_VALUES = 2**19
_RESTING = 5


class Lags(msgspec.Struct, frozen=True, tag="lags", tag_field="kind"):
    """The states are u(t), u(t-1), ..., u(t-size+1) of the first input, then of the second, in the inputs' units."""

    size: int

    def __post_init__(self) -> None:
        if self.size < 1:
            raise InputError(f"the memory must be at least 1 sample, not {self.size}")

    def state_count(self, inputs: int) -> int:
        return inputs * self.size

    @property
    def span(self) -> int:
        """The steps after which an input is forgotten."""
        return self.size

    def known(self, inputs: Floats) -> Bools:
        """The steps at which there are states."""
        present = np.concatenate([np.zeros(self.size, np.int64), np.cumsum(np.isfinite(inputs).all(axis=1))])
        return present[self.size :] - present[: -self.size] == self.size

    def settled(self, inputs: Floats, warm_up: int) -> Bools:
        """The steps at which the states do not depend on assumed initial conditions."""
        return self.known(inputs)

    def impulse_responses(self, weights: Floats) -> Floats:
        """(inputs, lags): what a weighted sum of the states does after a unit pulse of each input."""
        return weights.reshape(-1, self.size)

    def states(self, inputs: Floats, steps: Ints) -> Iterator[Floats]:
        """(states, steps) in consecutive blocks, at ascending known `steps`."""
        count = self.state_count(inputs.shape[1])
        length = max(1, _BLOCK_VALUES // count)
        for start in range(0, len(steps), length):
            windows = sliding_window_view(inputs, self.size, axis=0)[:, :, ::-1]
            yield windows[steps[start : start + length] - (self.size - 1)].reshape(-1, count).T


class Laguerre(msgspec.Struct, frozen=True, tag="laguerre", tag_field="kind"):
    """Each channel v = mixing (scale(u) - centre) passes through `size` filters with the pole a:

    L0(z) = sqrt(1 - a^2) / (1 - a/z),   Lk(z) = L(k-1)(z) (1/z - a) / (1 - a/z).

    The filters start as if the first input had always been there. They cross a gap on a straight line.
    """

    size: int
    pole: float
    scale: Scale
    centre: tuple[float, ...]
    mixing: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        if self.size < 1 or not 0 <= self.pole < 1:
            raise InputError("a Laguerre basis needs at least one filter, and a pole from 0 up to 1")
        if not self.mixing or any(len(row) != len(self.centre) for row in self.mixing):
            raise InputError("each row of the mixing matrix needs one weight for each input")

    def state_count(self, inputs: int) -> int:
        if inputs != len(self.centre):
            raise InputError(f"the basis takes {len(self.centre)} inputs, not {inputs}")
        return len(self.mixing) * self.size

    @property
    def span(self) -> int:
        return math.ceil((3 * self.size + 10) / (1 - self.pole))

    def known(self, inputs: Floats) -> Bools:
        return np.logical_and.reduce(np.isfinite(inputs) & (inputs > (0 if self.scale == "log" else -np.inf)), axis=1)

    def settled(self, inputs: Floats, warm_up: int) -> Bools:
        """The known steps, less up to `warm_up` steps at the start and after each gap: fewer if either is short."""
        settled = self.known(inputs)
        starts, ends = np.flatnonzero(np.diff(settled, prepend=False, append=False)).reshape(-1, 2).T
        gaps = starts - np.concatenate([[-warm_up], ends])[:-1]
        if len(gaps) and len(inputs) > _RESTING and (inputs[:_RESTING] == np.fmin.reduce(inputs)).all():
            gaps[0] = 0  # a start in clean air: the filters' guess is right, and the first step may be the only one
        for start, affordable in zip(starts, np.minimum((ends - starts) // 10, 10 * gaps), strict=True):
            settled[start : start + min(affordable, warm_up)] = False
        return settled

    def impulse_responses(self, weights: Floats) -> Floats:
        pulse = np.zeros((self.span // 2 + 1, 1))
        pulse[1] = 1.0
        bank = Laguerre(self.size, self.pole, "linear", (0.0,), ((1.0,),))
        responses = np.hstack(list(bank.states(pulse, np.arange(1, len(pulse)))))
        return np.array(self.mixing).T @ weights.reshape(-1, self.size) @ responses

    def states(self, inputs: Floats, steps: Ints) -> Iterator[Floats]:
        from scipy.signal import lfilter

        if not len(steps):
            return
        channels = interpolate_gaps((np.array(self.mixing) @ (rescale(inputs, self.scale) - self.centre).T).T).T
        pole, gain = self.pole, math.sqrt(1 - self.pole**2)
        level = channels[:, :1] * gain / (1 - pole)
        carried = [pole * level] + [(1 + pole) * level] * (self.size - 1)
        length = max(1, _BLOCK_VALUES // (len(channels) * self.size))
        for start in range(0, steps[-1] + 1, length):
            wanted = steps[slice(*np.searchsorted(steps, [start, start + length]))] - start
            signal = channels[:, start : start + length]
            block = np.empty((len(channels), self.size, len(wanted)))
            for k in range(self.size):
                signal, carried[k] = lfilter([-pole, 1.0] if k else [gain], [1.0, -pole], signal, zi=carried[k])
                block[:, k] = signal[:, wanted]
            if len(wanted):
                yield block.reshape(-1, len(wanted))


Basis = Lags | Laguerre


def rescale(inputs: Floats, scale: Scale) -> Floats:
    """Apply the scale. MOX sensors follow power laws, which need fewer terms after a root or a logarithm."""
    if scale == "sqrt":
        return np.copysign(np.sqrt(np.abs(inputs)), inputs)
    if scale == "log":
        return np.log(np.where(inputs > 0, inputs, np.nan))
    return inputs


def interpolate_gaps(columns: Floats) -> Floats:
    """Each column with straight lines across its missing values."""
    present = np.isfinite(columns)
    if present.all():
        return columns
    steps = np.arange(len(columns))
    return np.column_stack([np.interp(steps, steps[has], c[has]) for c, has in zip(columns.T, present.T, strict=True)])
