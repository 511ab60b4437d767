"""The one definition of baseline and features, for training, prediction and the gateway.

The window after an onset is cut into time steps, and each step's mean level less the baseline is its *change*. Every
feature is a running sum or extreme of those changes, so it is causal, needs constant memory and does not depend on the
sample rate. `feature_table` takes whole recordings and `Window` one sample at a time, with the same result.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure
from calibration.data.levels import Input, Levels, find_columns
from calibration.errors import InputError
from calibration.features.compensation import Compensation
from calibration.features.summaries import FEATURES, summarise

MAX_STEPS = 40
STEP_SLACK = 0.01
"""A sample this share of a step early counts as on time, so that the rounding of a clock does not move it."""


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    """Everything needed to turn raw readings into features. With no steps, the data is a table of features already."""

    inputs: tuple[Input, ...]
    features: tuple[str, ...] = ("level",)
    steps: int = 0
    step_s: float = 0.0
    baseline_s: float = 0.0
    compensation: Compensation | None = None
    decorrelate: bool = False
    """Whether the scaler that is fitted to these features should decorrelate those of each sensor."""
    interpolate: bool = False
    """Whether a step of a recording holds the mean of a smooth curve through the samples. That is the same at any
    sample rate and whichever rows are lost. The samples' own mean, which a `Window` keeps, lags by half an interval."""

    def __post_init__(self) -> None:
        if not self.inputs or not self.features or not set(self.features) <= set(FEATURES):
            raise InputError(f"a recipe needs inputs, and features from {', '.join(FEATURES)}")
        timed = 0 < self.steps <= MAX_STEPS and 0 < self.step_s < math.inf and 0 < self.baseline_s < math.inf
        if not (self.features == ("level",) if self.tabular else timed):
            raise InputError(
                f"a recipe needs positive times and 1 to {MAX_STEPS} steps, or else no steps and one level"
            )
        if self.compensation and len(self.compensation.coefficients) != len(self.inputs):
            raise InputError("humidity compensation needs one row of coefficients for each input")

    @property
    def tabular(self) -> bool:
        return self.steps == 0

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(source.channel.owner for source in self.inputs))

    @property
    def window_s(self) -> float:
        return self.steps * self.step_s

    @property
    def edges_s(self) -> Floats:
        """Where each step starts and the last one ends, after the onset."""
        return (np.arange(self.steps + 1) - STEP_SLACK) * self.step_s

    def with_inputs(self, kept: Iterable[int]) -> Self:
        """The same recipe for these inputs only. Compensation is fitted afterwards, so there must be none yet."""
        return msgspec.structs.replace(self, inputs=tuple(self.inputs[i] for i in kept))

    def levels(self, channels: Sequence[Channel]) -> Callable[[Floats], Floats]:
        """A function from readings (..., channels) to compensated levels (..., inputs)."""
        plain, compensation = Levels(self.inputs, channels), self.compensation
        if compensation is None:
            return plain
        climate = find_columns([compensation.humidity, compensation.temperature], channels)
        return lambda readings: plain(readings) - compensation.effect(readings[..., climate])


def _sums_and_counts(levels: Floats) -> Floats:
    """(n, 2 * inputs): each known level beside a 1, and zeros for each unknown one."""
    known = levels == levels
    return np.concatenate([np.where(known, levels, 0.0), known], axis=1)


def _means(totals: Floats) -> Floats:
    sums, counts = totals[..., : totals.shape[-1] // 2], totals[..., totals.shape[-1] // 2 :]
    return sums / np.where(counts > 0, counts, np.nan)


def _totals_before(edges_s: Floats, time_s: Floats, levels: Floats) -> Floats:
    running = np.zeros((len(levels) + 1, 2 * levels.shape[1]))
    _sums_and_counts(levels).cumsum(axis=0, out=running[1:])
    return running[time_s.searchsorted(edges_s)]


def _integrals_before(edges_s: Floats, time_s: Floats, levels: Floats) -> Floats:
    """As `_totals_before`, with the area under a curve through the known samples, and the time that it covers."""
    if (known := levels == levels).all():
        return _area_and_span(edges_s, time_s, levels)
    totals = np.zeros((len(edges_s), 2, levels.shape[1]))
    for i in np.flatnonzero(known.any(axis=0)):
        totals[..., i] = _area_and_span(edges_s, time_s[known[:, i]], levels[known[:, i], i, None])
    return totals.reshape(len(edges_s), -1)


def _area_and_span(edges_s: Floats, time_s: Floats, levels: Floats) -> Floats:
    """The curve is a cubic Hermite spline, whose slope at a sample is that of the chord between its neighbours."""
    needed = time_s.searchsorted(edges_s[-1], side="right") + 2  # later samples shape no part of the curve that counts
    time_s, levels = time_s[:needed], levels[:needed]
    edges_s = np.minimum(np.maximum(edges_s, time_s[0]), time_s[-1])
    padded_s, padded = (np.concatenate([each[:1], each, each[-1:]]) for each in (time_s, levels))
    slopes = (padded[2:] - padded[:-2]) / np.maximum(padded_s[2:] - padded_s[:-2], 1e-9)[:, None]
    gaps_s, rises = (padded_s[2:] - time_s)[:, None], padded[2:] - levels
    start, end = gaps_s * slopes, gaps_s * np.concatenate([slopes[1:], slopes[-1:]])
    wholes = gaps_s * (levels + rises / 2 + (start - end) / 12)
    k = time_s.searchsorted(edges_s, side="right") - 1
    # Within an edge's gap, the level is its first one plus start u + bend u^2 + twist u^3, for u from 0 to 1.
    into_s, start, end, rises = (edges_s - time_s[k])[:, None], start[k], end[k], rises[k]
    bend, twist, u = 3 * rises - 2 * start - end, start + end - 2 * rises, into_s / np.maximum(gaps_s[k], 1e-9)
    areas = (
        wholes.cumsum(axis=0)[k] - wholes[k] + into_s * (levels[k] + u * (start / 2 + u * (bend / 3 + u * twist / 4)))
    )
    return np.concatenate([areas, (edges_s - edges_s[0])[:, None].repeat(levels.shape[1], 1)], axis=1)


class Window:
    """The mean level in each time step after an onset."""

    def __init__(self, recipe: Recipe, onset_s: float, baseline: Floats) -> None:
        self._features, self._edges_s, self.baseline = recipe.features, onset_s + recipe.edges_s, baseline
        self._before = np.zeros((recipe.steps + 1, 2 * len(baseline)))
        self.end_s = float(self._edges_s[-1])
        """The window is complete once a sample of this time or later has come."""

    def add(self, time_s: float, levels: Floats) -> None:
        """Take in one sample. One that is outside the window is passed over."""
        self._before[self._edges_s.searchsorted(time_s, side="right") :] += _sums_and_counts(levels[None])

    def features(self) -> Floats:
        """Return the features (inputs, features) of the samples so far."""
        changes = _means(self._before[1:] - self._before[:-1]) - self.baseline
        return summarise(changes[None], self.baseline[None], self._features)[0]


def exposure_baseline(exposure: Exposure, levels: Floats, baseline_s: float) -> Floats:
    """The mean level in clean air, each sample weighted by exp(-age / baseline_s); with none, the first sample."""
    air, level = exposure.clean_air, np.full(levels.shape[1], np.nan)
    if air.stop:
        time_s = exposure.recording.time_s[air]
        level = _means(np.exp((time_s - time_s[-1]) / baseline_s) @ _sums_and_counts(levels[air]))
    if (unknown := np.isnan(level)).any():
        level[unknown] = levels[(levels == levels).argmax(axis=0), np.arange(levels.shape[1])][unknown]
    return level


def feature_table(dataset: Dataset, recipe: Recipe) -> Floats:
    """Features (exposures, inputs, features); NaN for an input with no valid reading in the window."""
    return feature_tables(dataset, [recipe])[0]


def feature_tables(dataset: Dataset, recipes: Sequence[Recipe]) -> list[Floats]:
    """`feature_table` for each recipe in one pass. Those for time series may differ only in window and features."""
    first = recipes[0]
    if first.tabular:
        readings = np.concatenate([e.recording.readings for e in dataset.exposures])
        return [recipe.levels(dataset.channels)(readings)[..., None] for recipe in recipes]
    tables = [np.empty((len(dataset.exposures), len(first.inputs), len(recipe.features))) for recipe in recipes]
    for rows, baselines, changes in _changes(dataset, recipes):
        for table, recipe, own in zip(tables, recipes, changes, strict=True):
            table[rows] = summarise(own, baselines, recipe.features)
    return tables


def step_changes(dataset: Dataset, recipe: Recipe) -> Floats:
    """Each step's level less the baseline, (exposures, steps, inputs); NaN for a step with no sample."""
    return np.concatenate([changes for _, _, (changes,) in _changes(dataset, [recipe])])


def _changes(dataset: Dataset, recipes: Sequence[Recipe]) -> Iterator[tuple[slice, Floats, list[Floats]]]:
    """For each block of exposures: its rows, its baselines, and its changes under each recipe."""
    first = recipes[0]
    to_levels, ways = first.levels(dataset.channels), {recipe.interpolate for recipe in recipes}
    edges_s, places = np.unique(np.concatenate([recipe.edges_s for recipe in recipes]), return_inverse=True)
    edges_of = np.split(places, np.cumsum([recipe.steps + 1 for recipe in recipes])[:-1])
    block = 1024 // len(first.inputs) + 1  # exposures summarised at once: few calls, and arrays that stay in the cache
    for start in range(0, len(dataset.exposures), block):
        baselines, before = [], {way: list[Floats]() for way in ways}
        for exposure in dataset.exposures[start : start + block]:
            rows, at_s = exposure.exposed, exposure.start_s + edges_s
            time_s, readings = exposure.recording.time_s[: rows.stop], exposure.recording.readings
            levels = to_levels(readings[: min(time_s.searchsorted(at_s[-1], "right") + 2, rows.stop)])
            if np.isnan(levels[-2:]).any():  # the curve needs two known samples past the last edge
                levels = to_levels(readings[: rows.stop])
            time_s = time_s[: len(levels)]
            baselines.append(exposure_baseline(exposure, levels, first.baseline_s))
            for interpolate, totals in before.items():
                if interpolate:  # from the last sample of clean air, which holds until the onset
                    since = max(rows.start - 1, 0)
                    totals.append(_integrals_before(at_s, np.maximum(time_s[since:], exposure.start_s), levels[since:]))
                else:
                    totals.append(_totals_before(at_s, time_s[rows], levels[rows]))
        baseline, stacked = np.array(baselines), {way: np.array(totals) for way, totals in before.items()}
        changes = [
            _means(np.diff(stacked[recipe.interpolate][:, edges], axis=1)) - baseline[:, None]
            for recipe, edges in zip(recipes, edges_of, strict=True)
        ]
        yield slice(start, start + block), baseline, changes
