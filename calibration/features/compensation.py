"""The part of a sensor's level that is humidity and temperature, not gas."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.errors import InputError

FOLDS = 5
MIN_RECORDINGS = 6
MIN_EXPLAINED = 0.2
"""The share of an input's held-out variance in clean air that the climate must account for."""
LEAST_SWING = np.array([0.1, 0.05, 1.0])
"""Of each term, in % and degrees: less than this is the climate sensor's noise."""
BLOCKS = 4
"""Each stretch of clean air is averaged in this many parts."""


class Compensation(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """Per input, a h + b t + c h t, where h and t are humidity and temperature less their centres."""

    humidity: str
    temperature: str
    centre: tuple[float, float]
    coefficients: tuple[tuple[float, float, float], ...]

    def __post_init__(self) -> None:
        if not (np.abs([*self.centre, *self._matrix.flat]) < 1e9).all():
            raise InputError("the compensation's numbers are out of range")

    @cached_property
    def _matrix(self) -> Floats:
        return np.array(self.coefficients).T

    def effect(self, climate: Floats) -> Floats:
        """What to take off the levels, for `climate` of shape (..., 2): humidity, temperature."""
        return climate_terms(climate - self.centre) @ self._matrix


def climate_terms(centred: Floats) -> Floats:
    return np.concatenate([centred, centred[..., :1] * centred[..., 1:]], axis=-1)


class CleanAir(NamedTuple):
    """A few means over the clean air before one exposure."""

    group: int
    climate: Floats
    levels: Floats

    @classmethod
    def of(cls, group: int, climate: Floats, levels: Floats) -> "CleanAir":
        """From samples; any with a missing value is passed over."""
        samples = np.hstack([climate, levels])
        samples = samples[np.isfinite(samples).all(axis=1)]
        starts = np.unique(np.arange(min(BLOCKS, len(samples))) * max(len(samples) // BLOCKS, 1))
        means = np.add.reduceat(samples, starts) / np.diff(starts, append=len(samples))[:, None]
        return cls(group, means[:, :2], means[:, 2:])


def fit_compensation(airs: Sequence[CleanAir], humidity: str, temperature: str) -> Compensation | None:
    """Least squares on clean air, for each input where that predicts held-out groups; None if it does so for none.

    Sensors also drift from day to day, which would pass for climate. So changes within a group are tried first, and
    differences between groups only where those say nothing.
    """
    airs = [air for air in airs if len(air.climate)]
    if len(airs) < MIN_RECORDINGS:
        return None
    climate, levels = np.concatenate([a.climate for a in airs]), np.concatenate([a.levels for a in airs])
    groups = np.unique([a.group for a in airs for _ in a.climate], return_inverse=True)[1]
    centre = climate.mean(axis=0)
    terms = climate_terms(climate - centre)
    # In one group alone, later recordings stand in for another.
    folds = groups % FOLDS if groups.max() else np.arange(len(groups)) * FOLDS // len(groups)
    for blocks in (groups, np.zeros_like(groups)):
        coefficients = _useful_fit(_less_means(terms, blocks), _less_means(levels, blocks), folds)
        if coefficients.any():
            return Compensation(
                humidity=humidity,
                temperature=temperature,
                centre=(float(centre[0]), float(centre[1])),
                coefficients=tuple((a, b, c) for a, b, c in coefficients.T.tolist()),
            )
    return None


def _less_means(values: Floats, blocks: Ints) -> Floats:
    sums = np.zeros((blocks.max() + 1, values.shape[1]))
    np.add.at(sums, blocks, values)
    return values - (sums / np.bincount(blocks)[:, None])[blocks]


def _useful_fit(terms: Floats, levels: Floats, folds: Ints) -> Floats:
    left = np.zeros(levels.shape[1])
    for fold in np.unique(folds):
        test = folds == fold
        left += ((levels[test] - terms[test] @ _solve(terms[~test], levels[~test])) ** 2).sum(axis=0)
    return np.where(left < (1 - MIN_EXPLAINED) * (levels**2).sum(axis=0) - 1e-12, _solve(terms, levels), 0.0)


def _solve(terms: Floats, levels: Floats) -> Floats:
    # Without the ridge, a term that hardly varied in training could get a huge coefficient.
    ridge = len(terms) * np.diag(LEAST_SWING**2) + 1e-3 * np.diag((terms**2).sum(axis=0))
    return np.linalg.solve(terms.T @ terms + ridge, terms.T @ levels)
