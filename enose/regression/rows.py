"""The rows that a regressor learns from or is applied to: a table's own, or the ticks of recordings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.channels import match_names
from calibration.data.exposures import Dataset, Exposure
from calibration.features.extraction import Recipe, feature_table
from calibration.features.onset_fit import filled
from calibration.features.running import in_ticks, running_levels
from calibration.features.tracking import holds
from calibration.features.tracking_fit import Trace
from enose.model.live.settings import LiveSettings


class Rows(NamedTuple):
    features: Floats
    """(rows, inputs, features), as the live engine computes them."""
    targets: Floats
    """(rows, targets); NaN where the data does not give one."""
    exposures: Ints
    time_s: Floats
    """On the clock of each row's recording."""


def rows_of(dataset: Dataset, recipe: Recipe, live: LiveSettings | None, targets: Sequence[str]) -> Rows:
    """Return the rows of a data set for a regressor with this recipe and these live settings."""
    columns = match_names(targets, [channel.name for channel in dataset.channels])
    parts = []
    for row, (time_s, features) in enumerate(_ticks(dataset, recipe, live)):
        truth = _targets_at(dataset.exposures[row], time_s, targets, columns)
        parts.append((features, truth, np.full(len(time_s), row), time_s))
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _ticks(dataset: Dataset, recipe: Recipe, live: LiveSettings | None) -> Iterator[tuple[Floats, Floats]]:
    """Yield the times and features of each exposure's rows."""
    if live is None:
        clocks = (exposure.recording.time_s for exposure in dataset.exposures)
        yield from zip(clocks, feature_table(dataset, recipe)[:, None], strict=True)
        return
    to_levels = recipe.levels(dataset.channels)
    for exposure in dataset.exposures:
        levels = filled(to_levels(exposure.recording.readings))
        if live.air:
            trace = Trace.of(exposure, levels, live.tick_s, recipe.baseline_s)
            heading = trace.heading(live.air)
            features, steady = np.stack([heading, trace.response], axis=-1), holds(heading, trace.response)
            risen = trace.time_s >= min(live.air.rise_s, trace.time_s[-1])
            kept = risen & steady if (risen & steady).any() else risen
            yield trace.time_s[kept] + exposure.start_s, features[kept]
        else:
            stop = exposure.exposed.stop
            time_s, ticks = in_ticks(exposure.recording.time_s[:stop], levels[:stop], live.tick_s)
            exposed = time_s >= min(exposure.start_s, time_s[-1])
            yield time_s[exposed], running_levels(time_s, ticks, live.memory_s)[exposed]


def _targets_at(exposure: Exposure, time_s: Floats, names: Sequence[str], columns: list[int]) -> Floats:
    """Return each target at these times. One with no column is the exposure's concentration, or else NaN."""
    rows = exposure.recording.time_s.searchsorted(time_s + 1e-6).clip(1) - 1
    own = np.array([exposure.concentration_ppm if name == "concentration_ppm" else None for name in names], float)
    return np.where(np.array(columns) >= 0, exposure.recording.readings[np.ix_(rows, columns)], own)
