"""Runs a fitted series on a stream, one step at a time and in constant memory, with the results of `predict`."""

import math

import numpy as np

from calibration.arrays import Floats
from calibration.volterra.basis import Laguerre, rescale
from calibration.volterra.series import Ensemble, Series
from calibration.volterra.terms import evaluate, to_tensor


class RunningSeries:
    """The states x of one series in state-space form: x(t) = x(t-1) A' + v(t) b', with a row for each channel v."""

    def __init__(self, series: Series, inputs: int) -> None:
        basis = self._basis = series.basis
        self._tensor = to_tensor(np.array([series.offset, *series.kernel]), basis.state_count(inputs), series.order)
        self._states: Floats | None = None
        self._last = np.empty(0)
        self._missed = 0
        if isinstance(basis, Laguerre):
            # Lk(t) = a Lk(t-1) + L(k-1)(t-1) - a L(k-1)(t), solved for the states at t.
            shift = np.eye(basis.size, k=-1)
            solved = np.linalg.inv(np.eye(basis.size) + basis.pole * shift)
            self._transition = (solved @ (basis.pole * np.eye(basis.size) + shift)).T
            self._gain = solved[:, 0] * math.sqrt(1 - basis.pole**2)
            self._mixing, self._centre = np.array(basis.mixing), np.array(basis.centre)

    def add(self, inputs: Floats) -> float:
        """Take in the inputs of the next step, NaN if missing. Returns the output, or NaN if they do not tell it."""
        states = self._filter(inputs, self._basis) if isinstance(self._basis, Laguerre) else self._shift(inputs)
        return math.nan if states is None else float(evaluate(self._tensor, states.reshape(-1, 1))[0])

    def _shift(self, inputs: Floats) -> Floats:
        older = np.full((len(inputs), self._basis.size), np.nan) if self._states is None else self._states
        self._states = np.column_stack([inputs, older[:, :-1]])
        return self._states

    def _filter(self, inputs: Floats, basis: Laguerre) -> Floats | None:
        channels = self._mixing @ (rescale(inputs, basis.scale) - self._centre)
        if not np.isfinite(channels).all():
            self._missed += 1
            return None
        if self._states is None:
            self._states = np.outer(channels, np.full(basis.size, math.sqrt(1 - basis.pole**2) / (1 - basis.pole)))
        else:
            for left in range(min(self._missed, basis.span), -1, -1):  # a gap is crossed on a straight line
                crossed = channels + (self._last - channels) * (left / (self._missed + 1)) if left else channels
                self._states = self._states @ self._transition + crossed[:, None] * self._gain
        self._last, self._missed = channels, 0
        return self._states


class RunningEnsemble:
    def __init__(self, ensemble: Ensemble, inputs: int) -> None:
        self._series, self._floor = [RunningSeries(series, inputs) for series in ensemble.series], ensemble.floor

    def add(self, inputs: Floats) -> float:
        """Take in the inputs of step t, and return the output at step t + delay."""
        mean = sum(series.add(inputs) for series in self._series) / len(self._series)
        return mean if self._floor is None or math.isnan(mean) else max(mean, self._floor)
