"""How each sensor behaved in training, and whether it still does."""

import math
from typing import Annotated, Literal

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.errors import InputError
from calibration.response.concentration import LogLinearFit, dosed_rows

TOLERANCE = 0.25
"""A baseline or a response may move by this share, or by what training itself showed, before it has drifted."""
DEAD = 0.1
"""The share of its old response below which a sensor is dead."""
SIGMAS = 3.0

_Number = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
_Row = tuple[_Number, ...]


class Reference(msgspec.Struct, frozen=True, kw_only=True):
    """The baselines and responses of a model's training data."""

    baseline: _Row
    """The median clean-air level of each input; empty for feature tables."""
    baseline_spread: _Row
    sensors: tuple[str, ...]
    response: tuple[_Row, ...]
    """The mean ln(R / R0) of each class and sensor."""
    log_ppm: tuple[_Number | None, ...]
    """The mean ln ppm of each class, where doses varied."""
    slope: tuple[_Row, ...]
    """Of the response against ln ppm."""
    scatter: _Row
    """Of one exposure about the expected response, as a share of it."""

    def __post_init__(self) -> None:
        widths = {len(row) for row in (*self.response, *self.slope, self.scatter)}
        heights = {len(self.response), len(self.log_ppm), len(self.slope)}
        if widths != {len(self.sensors)} or len(heights) > 1 or len(self.baseline_spread) != len(self.baseline):
            raise InputError("the reference's tables must fit its channels, sensors and classes")

    def expected(self, labels: Ints, ppm: Floats) -> Floats:
        """The responses (exposures, sensors) that these gases and doses gave in training."""
        dose = np.log(np.where(ppm > 0, ppm, np.nan)) - np.array(self.log_ppm, dtype=float)[labels]
        return np.array(self.response)[labels] + np.nan_to_num(dose)[:, None] * np.array(self.slope)[labels]


class SensorHealth(msgspec.Struct, frozen=True):
    """One sensor, compared with how it behaved in training."""

    sensor: str
    state: Literal["ok", "drifted", "dead", "missing"]
    baseline_ratio: float | None
    """Now over then, for the clean-air resistance (or reading)."""
    response_ratio: float | None
    """Now over then, for ln(R / R0) in the same gases."""
    detail: str


def fit_reference(baselines: Floats, sensors: tuple[str, ...], change: Floats, labels: Ints, ppm: Floats) -> Reference:
    """Summarise baselines (exposures, inputs) and responses (exposures, sensors). Every class must occur."""
    change = np.nan_to_num(change).clip(-1e12, 1e12)
    response, slope = np.zeros((2, labels.max() + 1, len(sensors)))
    log_ppm: list[float | None] = []
    seen, left_out = [], []
    for label in range(len(response)):
        own = np.flatnonzero(labels == label)
        if len(dosed := own[dosed_rows(ppm[own])]):
            lines, own = LogLinearFit.fit(ppm[dosed], change[dosed]), dosed
            slope[label], residuals = lines.slope, lines.residuals
        else:
            residuals = change[own] - change[own].mean(axis=0)
        response[label] = change[own].mean(axis=0)
        log_ppm.append(float(np.log(ppm[dosed]).mean()) if len(dosed) else None)
        # What a fit without each exposure would have expected of it, taking all leverages as equal.
        seen.append(change[own])
        left_out.append(change[own] - residuals * len(own) / max(len(own) - 1 - bool(len(dosed)), 1))
    change, expected = np.concatenate(seen), np.concatenate(left_out)
    # Means of a few noisy exposures overstate what new ones will do, which would read as a loss of sensitivity.
    shrinkage = ((change * expected).sum(axis=0) / ((expected**2).sum(axis=0) + 1e-12)).clip(0, 1)
    expected = shrinkage * expected
    scatter = np.sqrt(((change - expected) ** 2).sum(axis=0) / ((expected**2).sum(axis=0) + 1e-12))
    return Reference(
        baseline=tuple(np.median(baselines, axis=0).tolist()),
        baseline_spread=tuple(baselines.std(axis=0).tolist()),
        sensors=sensors,
        response=tuple(map(tuple, (shrinkage * response).tolist())),
        log_ppm=tuple(log_ppm),
        slope=tuple(map(tuple, (shrinkage * slope).tolist())),
        scatter=tuple(scatter.tolist()),
    )


def response_ratio(change: Floats, expected: Floats, scatter: float, usual_size: float) -> tuple[float, float] | None:
    """One sensor's gain against training, with its standard error; None if these gases should hardly move it."""
    weight = float(expected @ expected)
    error = scatter * usual_size / math.sqrt(weight) if weight > 0 else math.inf
    return (float(change @ expected) / weight, error) if error < 1 / SIGMAS else None


def assess_sensor(
    sensor: str, shift: tuple[float, float] | None, gain: tuple[float, float] | None, dose: float
) -> SensorHealth:
    """Say whether a sensor is as it was, drifted or dead.

    `shift` is the move of the baseline level and its spread in training, and `gain` is from `response_ratio`.
    `dose` is the part of the gain that all sensors share, where nothing says that the concentrations were the same.
    """
    baseline_ratio = None if shift is None else math.exp(min(shift[0], 700.0))
    ratio = None if gain is None else gain[0]
    findings = []
    if shift and abs(shift[0]) > max(math.log1p(TOLERANCE), SIGMAS * shift[1]):
        findings.append(f"its clean-air level is {baseline_ratio:.2g} times what it was")
    if gain and abs(gain[0]) < DEAD * dose:
        return SensorHealth(sensor, "dead", baseline_ratio, ratio, f"gives {abs(gain[0]):.0%} of its old response")
    if gain and abs(gain[0] / dose - 1) > max(TOLERANCE, SIGMAS * gain[1]):
        others = "" if dose == 1 else f", against {dose:.2g} for the array"
        findings.append(f"its response is {gain[0]:.2g} times what it was{others}")
    if findings:
        return SensorHealth(sensor, "drifted", baseline_ratio, ratio, ", and ".join(findings))
    detail = "as in training" if gain else "gives readings; these exposures do not test its response"
    return SensorHealth(sensor, "ok", baseline_ratio, ratio, detail)
