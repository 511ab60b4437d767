"""Concentration curves: the power law R / R0 = a c^b of each gas and sensor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats
from calibration.response.responses import Responses

MIN_EXPOSURES = 3
MIN_SPAN = 1.2
"""The highest concentration over the lowest; below this, a slope is mostly dosing error."""
SIGMAS = 3.0
"""For a slope to be real, and for a response to be detected."""
_MAX_EXPONENT = 700.0
"""Beyond this, exp() leaves the range of a float."""


class Curve(msgspec.Struct, frozen=True, kw_only=True):
    """R / R0 = a ppm^b, which holds from `low_ppm` to `high_ppm`."""

    gas: str
    sensor: str
    a: float
    b: float
    r2: float
    rmse: float
    """Of ln(R / R0)."""
    low_ppm: float
    high_ppm: float
    detection_ppm: float | None
    """Where the curve is three standard deviations of noise from the baseline; None if it has no real slope."""
    count: int

    def change_at(self, ppm: Floats | float) -> Floats:
        """Return ln(R / R0) at this concentration."""
        return math.log(self.a) + self.b * np.log(ppm)


@dataclass(frozen=True, eq=False)
class LogLinearFit:
    """Least-squares lines of each column of `change` on ln ppm."""

    log_ppm: Floats
    intercept: Floats
    slope: Floats
    residuals: Floats

    @classmethod
    def fit(cls, ppm: Floats, change: Floats) -> "LogLinearFit":
        log_ppm = np.log(ppm)
        centred = log_ppm - log_ppm.mean()
        slope = centred @ change / (centred @ centred)
        intercept = change.mean(axis=0) - slope * log_ppm.mean()
        return cls(log_ppm, intercept, slope, change - intercept - np.outer(log_ppm, slope))

    def weights_at(self, ppm: float) -> Floats:
        """What each exposure contributes to the lines' values at this concentration."""
        centred = self.log_ppm - self.log_ppm.mean()
        return 1 / len(centred) + (math.log(ppm) - self.log_ppm.mean()) * centred / (centred @ centred)


def dosed_rows(ppm: Floats) -> Bools:
    """Mark the exposures of one gas that have a concentration; none, if they are too few or too alike for a curve."""
    dosed = np.isfinite(ppm) & (ppm > 0)
    return dosed & (dosed.sum() >= MIN_EXPOSURES and ppm[dosed].max() >= MIN_SPAN * ppm[dosed].min())


def _gas_curves(
    gas: str, sensors: Sequence[str], ppm: Floats, change: Floats, noise: Floats | None
) -> tuple[Curve, ...]:
    """Fit a curve to each column of `change`, which is ln(R / R0). The fit's scatter stands in for unknown noise."""
    if not (dosed := dosed_rows(ppm)).any():
        return ()
    ppm, change = ppm[dosed], change[dosed]
    lines = LogLinearFit.fit(ppm, change)
    unexplained, total = (lines.residuals**2).sum(axis=0), change.var(axis=0) * len(ppm)
    rmse = np.sqrt(unexplained / (len(ppm) - 2))
    noise = rmse if noise is None else np.where(noise > 0, noise, rmse)
    sloped = np.abs(lines.slope) > SIGMAS * rmse / (lines.log_ppm.std() * math.sqrt(len(ppm))) + 1e-9
    with np.errstate(all="ignore"):
        r2 = np.where(total > 0, 1 - unexplained / total, 0.0)
        detection_ppm = np.exp((np.copysign(SIGMAS * noise, lines.slope) - lines.intercept) / lines.slope)
    return tuple(
        Curve(
            gas=gas,
            sensor=sensor,
            a=math.exp(lines.intercept[j]),
            b=float(lines.slope[j]),
            r2=float(r2[j]),
            rmse=float(rmse[j]),
            low_ppm=float(ppm.min()),
            high_ppm=float(ppm.max()),
            detection_ppm=float(detection_ppm[j]) if sloped[j] and np.isfinite(detection_ppm[j]) else None,
            count=len(ppm),
        )
        for j, sensor in enumerate(sensors)
        if abs(lines.intercept[j]) < _MAX_EXPONENT
    )


def log_responses(responses: Responses) -> Floats:
    """Return the responses on a logarithmic scale, on which a power law is a line. A plain value of 0 gives NaN."""
    if responses.logarithmic:
        return responses.change
    size = np.abs(responses.change)
    return np.log(np.where(size > 0, size, np.nan))


def fit_curves(responses: Responses) -> tuple[Curve, ...]:
    """Fit the curves of every gas that was recorded at several concentrations."""
    change, noise = log_responses(responses), responses.typical_noise if responses.logarithmic else None
    curves: list[Curve] = []
    for label, gas in enumerate(responses.gases):
        own = responses.labels == label
        curves += _gas_curves(gas, responses.sensors, responses.ppm[own], change[own], noise)
    return tuple(curves)
