"""The sensitivity matrix: the size of each sensor's response to each gas, and how well that is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from calibration.data.labels import by_label
from calibration.errors import InputError
from calibration.response.concentration import LogLinearFit, dosed_rows, log_responses
from calibration.response.responses import CLEAR_OF_NOISE, Responses


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """The size of each sensor's response to each gas."""

    gases: tuple[str, ...]
    sensors: tuple[str, ...]
    values: Floats
    """|ln(R / R0)|, a row for each gas."""
    error: Floats
    """The standard error of each value; NaN for a gas with one exposure."""
    reference_ppm: float | None
    gas_ppm: tuple[float | None, ...]
    """Where each row was read off its curves: the reference, or the nearest that the gas reached. None for a mean."""
    weak: dict[str, str]
    """Sensors that do not clear their noise, and why. Scaled to sum 1, such a column would pass for selective."""

    def usable(self) -> Self:
        """The matrix without its weak sensors."""
        kept = [j for j, sensor in enumerate(self.sensors) if sensor not in self.weak]
        sensors = tuple(self.sensors[j] for j in kept)
        return replace(self, sensors=sensors, values=self.values[:, kept], error=self.error[:, kept], weak={})


def sensitivity_matrix(
    responses: Responses, rows: Sequence[int] | np.ndarray | None = None, reference_ppm: float | None = None
) -> Sensitivity:
    """Compute the matrix from the labelled exposures among `rows`.

    A gas recorded at several concentrations is read off its curves at `reference_ppm`, so that dosing does not pass
    for selectivity; by default, at a concentration that as many gases as possible reached.
    """
    if reference_ppm is not None and not (math.isfinite(reference_ppm) and reference_ppm > 0):
        raise InputError(f"the reference concentration must be a positive number of ppm, not {reference_ppm}.")
    responses = responses if rows is None else responses.take(rows)
    present = np.unique(responses.labels[responses.labels >= 0])
    if len(present) == 0:
        raise InputError("no exposure has a label, so there are no gases to compare.")
    members = [np.flatnonzero(responses.labels == label) for label in present]
    dosed = [own[dosed_rows(responses.ppm[own])] for own in members]
    ranges = {i: (responses.ppm[own].min(), responses.ppm[own].max()) for i, own in enumerate(dosed) if len(own)}
    reference = (reference_ppm or _shared_ppm(list(ranges.values()))) if ranges else None
    reached = {i: float(np.clip(reference, *span)) for i, span in ranges.items() if reference}
    gas_ppm = tuple(map(reached.get, range(len(present))))
    logs = log_responses(responses) if ranges else responses.change
    values, error = np.empty((2, len(present), len(responses.sensors)))
    for i, (own, on_curve, ppm) in enumerate(zip(members, dosed, gas_ppm, strict=True)):
        sizes = np.abs(responses.change[own])
        values[i] = sizes.mean(axis=0)
        error[i] = _standard_error(np.full(len(own), 1 / len(own)), sizes - values[i], responses.groups[own], 1)
        if ppm is not None:
            lines = LogLinearFit.fit(responses.ppm[on_curve], logs[on_curve])
            value = lines.intercept + lines.slope * math.log(ppm)
            spread = _standard_error(lines.weights_at(ppm), lines.residuals, responses.groups[on_curve], 2)
            value = np.abs(value) if responses.logarithmic else np.exp(value)
            spread = spread if responses.logarithmic else value * spread
            np.copyto(values[i], value, where=np.isfinite(value))
            np.copyto(error[i], spread, where=np.isfinite(value))
    gases = tuple(responses.gases[label] for label in present)
    return Sensitivity(gases, responses.sensors, values, error, reference, gas_ppm, weak_sensors(responses))


def _shared_ppm(ranges: list[tuple[float, float]]) -> float:
    """The middle, on a log scale, of the stretch that most of the ranges cover; a round number if one fits."""
    low, high = np.array(ranges).T
    covering = (low[:, None] >= low) & (low[:, None] <= high)
    best = covering.sum(axis=1).argmax()
    start, stop = float(low[best]), float(high[covering[best]].min())
    middle = math.sqrt(start * stop)
    return next((ppm for digits in (1, 2) if start <= (ppm := float(f"{middle:.{digits}g}")) <= stop), middle)


def _standard_error(weights: Floats, residuals: Floats, groups: Ints, fitted: int) -> Floats:
    """Return the standard error of a weighted sum of exposures, after `fitted` parameters were estimated.

    Exposures of one day or bottle err together, so the error between groups is taken where it is the larger.
    """
    if len(weights) <= fitted:
        return np.full(residuals.shape[1], np.nan)
    variance = (weights @ weights) * np.einsum("ij,ij->j", residuals, residuals) / (len(weights) - fitted)
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    if 1 < len(starts) < len(groups):
        sums = np.add.reduceat(weights[order, None] * residuals[order], starts)
        variance = np.maximum(variance, (sums**2).sum(axis=0) * len(starts) / (len(starts) - 1))
    return np.sqrt(variance)


def largest_response(responses: Responses) -> Floats:
    """Each sensor's mean response to the label that moves it most."""
    return np.max([np.abs(change).mean(axis=0) for change in by_label(responses.change, responses.labels)], axis=0)


def signal_to_noise(responses: Responses) -> Floats:
    """Each sensor's largest response over its noise; NaN where that is not known."""
    noise = responses.typical_noise
    return largest_response(responses) / np.where(noise > 0, noise, np.nan)


def weak_sensors(responses: Responses) -> dict[str, str]:
    """The sensors that no gas moves both clear of their noise and consistently one way, each with the reason."""
    ratio = signal_to_noise(responses)
    consistent = np.any([_moves_one_way(change) for change in by_label(responses.change, responses.labels)], axis=0)
    return {
        responses.sensors[j]: (
            f"at most {ratio[j]:.2g} times its noise"
            if ratio[j] < CLEAR_OF_NOISE
            else "no gas moves it consistently one way"
        )
        for j in np.flatnonzero((ratio < CLEAR_OF_NOISE) | ~consistent)
    }


def _moves_one_way(change: Floats) -> Bools:
    one_sign = (change.min(axis=0) > 0) | (change.max(axis=0) < 0)
    return one_sign | (np.abs(change.mean(axis=0)) * math.sqrt(len(change) - 1) > CLEAR_OF_NOISE * change.std(axis=0))
