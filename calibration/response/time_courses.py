"""Responses over time, on one grid, for plots."""

from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset
from calibration.features.extraction import exposure_baseline
from calibration.features.recipes import candidate_recipes
from calibration.response.responses import sensor_means

POINTS = 160
MAX_EXPOSURES = 40


def response_time_courses(dataset: Dataset, members: Sequence[Ints]) -> tuple[Floats, list[Floats]]:
    """Seconds from the onset, and for each set of rows a sample of ln(R / R0) as (exposures, times, sensors).

    NaN is outside a recording. A sensor with several columns gets their mean.
    """
    recipe = candidate_recipes(dataset)[0]
    to_levels = recipe.levels(dataset.channels)
    samples = [[dataset.exposures[row] for row in rows[:: len(rows) // MAX_EXPOSURES + 1]] for rows in members]
    first_s, last_s = np.median([e.recording.time_s[[0, -1]] - e.start_s for each in samples for e in each], axis=0)
    grid_s = np.linspace(max(first_s, -last_s / 3), last_s, POINTS)
    mean = sensor_means(dataset)
    courses = [np.full((len(sample), POINTS, len(recipe.inputs)), np.nan) for sample in samples]
    for sample, course in zip(samples, courses, strict=True):
        for exposure, curves in zip(sample, course, strict=True):
            levels = to_levels(exposure.recording.readings)
            age_s = exposure.recording.time_s - exposure.start_s
            for i, change in enumerate((levels - exposure_baseline(exposure, levels, recipe.baseline_s)).T):
                known = change == change
                curves[:, i] = np.interp(grid_s, age_s[known], change[known], left=np.nan, right=np.nan)
    return grid_s, [course @ mean for course in courses]
