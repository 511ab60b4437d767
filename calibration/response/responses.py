"""How far each sensor moves in each exposure, and how much it wavers with no gas at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset, Exposure
from calibration.data.labels import encode, is_clean_air
from calibration.data.levels import ResistanceConverter
from calibration.features.extraction import Recipe, exposure_baseline
from calibration.features.recipes import candidate_recipes
from calibration.quality.faults import extremes
from calibration.wording import listed

CLEAR_OF_NOISE = 3.0
"""A response counts from this many standard deviations of the noise."""
PARTS = 5
"""An exposure is cut into this many parts, and its response is the mean of the one furthest from the baseline."""
MIN_AIR_SAMPLES = 8
MAX_NOISE_SAMPLES = 5000

OF_RESISTANCE, OF_READINGS = "ln(R / R0)", "ln(reading / baseline)"


@dataclass(frozen=True, eq=False)
class Responses:
    """A row for each exposure of a data set, and a column for each physical sensor."""

    sensors: tuple[str, ...]
    change: Floats
    """ln(R / R0), with its sign."""
    noise: Floats
    """The standard deviation of one sample, on the same scale; NaN where the data cannot tell."""
    baseline: Floats
    """ln R0; NaN in a table."""
    gases: tuple[str, ...]
    labels: Ints
    """Indices into `gases`; -1 for an exposure without a label."""
    groups: Ints
    """An exposure without a group is its own."""
    ppm: Floats
    scale: str = OF_RESISTANCE
    """What `change` is, for axes and headings. Where the resistance is not known, something else stands in."""
    logarithmic: bool = True
    """False for a table of plain values, whose `change` is not a logarithm."""
    air_label: int | None = None
    """The class that serves as the baseline of a table with no other."""
    notes: tuple[str, ...] = ()

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        """These exposures alone. Where a class is the baseline, only its rows among these count."""
        change, noise, labels = self.change[rows], self.noise[rows], self.labels[rows]
        if self.air_label is not None and len(air := change[labels == self.air_label]):
            change = change - np.median(air, axis=0)
            noise = np.broadcast_to(air.std(axis=0, ddof=1) if len(air) > 2 else np.nan, change.shape)
        baseline, groups, ppm = self.baseline[rows], self.groups[rows], self.ppm[rows]
        return replace(self, change=change, noise=noise, baseline=baseline, labels=labels, groups=groups, ppm=ppm)

    @property
    def typical_noise(self) -> Floats:
        """Each sensor's median noise."""
        return np.median(self.noise[:: len(self.noise) // 500 + 1], axis=0)


def measure_responses(dataset: Dataset) -> Responses:
    """Measure the responses of a screened data set. `Responses.take` gives those of any rows."""
    gases, labels = dataset.encode_labels()
    named_groups, groups = encode(exposure.group for exposure in dataset.exposures)
    groups = np.where(groups < 0, len(named_groups) + np.arange(len(groups)), groups)
    ppm = np.array([exposure.concentration_ppm for exposure in dataset.exposures], dtype=float)
    unmeasured = np.broadcast_to(np.nan, (len(labels), len(dataset.sensors)))
    responses = Responses(dataset.sensors, unmeasured, unmeasured, unmeasured, gases, labels, groups, ppm)
    return _of_table(dataset, responses) if dataset.tabular else _of_time_series(dataset, responses)


def _of_time_series(dataset: Dataset, responses: Responses) -> Responses:
    recipe = candidate_recipes(dataset)[0]
    to_levels = recipe.levels(dataset.channels)
    change, noise, baseline = np.empty((3, len(dataset.exposures), len(recipe.inputs)))
    for row, exposure in enumerate(dataset.exposures):
        levels = to_levels(exposure.recording.readings)
        baseline[row] = exposure_baseline(exposure, levels, recipe.baseline_s)
        change[row] = _largest_part(levels[exposure.exposed] - baseline[row])
        noise[row] = _noise(exposure, levels, recipe)
    scale = OF_RESISTANCE if all(channel.gives_resistance for channel in dataset.gas_channels) else OF_READINGS
    if len(recipe.inputs) > len(dataset.sensors):
        # A sensor's heater steps may move in opposite directions, and must not cancel.
        mean = sensor_means(dataset)
        change, noise, baseline = np.copysign(np.abs(change) @ mean, change @ mean), noise @ mean, baseline @ mean
    return replace(responses, change=change, noise=noise, baseline=baseline, scale=scale)


def sensor_means(dataset: Dataset) -> Floats:
    """The matrix (gas channels, sensors) that averages the columns of each sensor."""
    owned = np.array([channel.owner for channel in dataset.gas_channels])[:, None] == np.array(dataset.sensors)
    return owned / owned.sum(axis=0)


def part_means(values: Floats, parts: int) -> Floats:
    """The means of equal runs of rows, passing over NaN; fewer than `parts` if there are fewer rows."""
    parts = min(parts, len(values))
    starts = np.arange(parts) * len(values) // parts
    known = values == values
    counts = np.add.reduceat(known, starts, dtype=float)
    return np.add.reduceat(np.where(known, values, 0.0), starts) / np.where(counts > 0, counts, np.nan)


def _largest_part(changes: Floats) -> Floats:
    low, high = extremes(part_means(changes, PARTS))
    return np.where(high > -low, high, low)


def _noise(exposure: Exposure, levels: Floats, recipe: Recipe) -> Floats:
    """The scatter of the clean air that makes the baseline; with too little of it, the roughness of the whole curve."""
    time_s, known = exposure.recording.time_s, ~np.isnan(levels)
    parts = [(time_s, levels)] if known.all() else [(time_s[k], levels[k, i, None]) for i, k in enumerate(known.T)]
    return np.concatenate([_scatter(t, part, exposure.start_s, recipe.baseline_s) for t, part in parts])


def _scatter(time_s: Floats, levels: Floats, onset_s: float, baseline_s: float) -> Floats:
    recent, onset = time_s.searchsorted([onset_s - 3 * baseline_s, onset_s])
    levels = levels[: onset + MAX_NOISE_SAMPLES]
    steps = levels[1:] - levels[:-1]
    if onset >= MIN_AIR_SAMPLES:
        scatter = levels[min(recent, onset - MIN_AIR_SAMPLES) : onset].std(axis=0, ddof=1)
    elif len(levels) >= MIN_AIR_SAMPLES:
        # Second differences of white noise have a median size of 0.6745 sqrt(6) sigma, and a slope adds nothing.
        scatter = np.median(np.abs(steps[1:] - steps[:-1]), axis=0) / (0.6745 * 6**0.5)
    else:
        return np.zeros(levels.shape[1])
    # On a coarse ADC clean air can be constant, yet a change of one count is no signal.
    resolution = np.abs(steps).min(axis=0, where=steps != 0, initial=np.inf)
    return np.maximum(scatter, np.where(np.isfinite(resolution), resolution / 2, 0.0))


def _of_table(dataset: Dataset, responses: Responses) -> Responses:
    """Measure the responses of a table, which has no baselines, by the first of these that applies.

    The log of a `ratio` column; the log ratio to the median of a clean-air label, whose scatter is the noise;
    ln(R / R0) with the 95th percentile as R0; the value itself.
    """
    gas = dataset.columns("gas")
    readings = np.concatenate([exposure.recording.readings for exposure in dataset.exposures])
    if ratios := _first_of_each_sensor(dataset, [c for c in gas if dataset.channels[c].unit == "ratio"]):
        lacking = [sensor for sensor in dataset.sensors if sensor not in ratios]
        notes = (f"The responses leave out sensors with no usable ratio column: {listed(lacking)}.",) if lacking else ()
        change = np.log(readings[:, list(ratios.values())])
        responses = replace(responses, sensors=tuple(ratios), scale="ln(ratio)", notes=notes)
        return replace(responses, change=change, noise=change * np.nan, baseline=change * np.nan)
    air = next((label for label, name in enumerate(responses.gases) if is_clean_air(name)), None)
    if resistive := all(channel.gives_resistance for channel in dataset.gas_channels):
        change = np.log(ResistanceConverter(dataset.gas_channels).ohms(readings[:, gas])) @ sensor_means(dataset)
    else:
        change = readings[:, list(_first_of_each_sensor(dataset, gas).values())]
        if air is not None and (change > 0).all():
            change, responses = np.log(change), replace(responses, scale=OF_READINGS)
        else:
            responses = replace(responses, scale="value", logarithmic=False)
    if air is not None:
        note = f"responses are taken against the median of {responses.gases[air]!r}, and its scatter is the noise."
    elif resistive:
        change = change - np.quantile(change, 0.95, axis=0)
        note = "each sensor's highest resistances (95th percentile) stand in for R0."
    else:
        note = (
            'its values are taken to be responses already. If they are raw readings, add rows labelled "air"; if they '
            'are R/R0, give them unit = "ratio" in device.toml.'
        )
    notes = (f"The table has no baselines, so {note}",)
    return replace(responses, change=change, air_label=air, notes=notes).take(np.arange(len(change)))


def _first_of_each_sensor(dataset: Dataset, columns: list[int]) -> dict[str, int]:
    first: dict[str, int] = {}
    for column in columns:
        first.setdefault(dataset.channels[column].owner, column)
    return first
