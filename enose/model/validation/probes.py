"""Features of what each recording holds apart from its smell. If they tell the labels, a model could learn that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.channels import Channel
from calibration.data.exposures import Dataset
from calibration.data.labels import label_medians
from calibration.data.levels import Input, find_columns
from calibration.features.extraction import Recipe, feature_tables

MIN_STEPS = 4
"""Clean air that fills fewer steps of a window is too short to test."""
AIR_SHARE = 0.75
"""Of the clean air, at most this much is taken for the window. The rest gives its baseline."""


def clean_air_features(dataset: Dataset, labels: Ints, recipes: Sequence[Recipe]) -> list[Floats | None]:
    """Return each recipe's features of a window that ends at the onset; None where there is too little clean air.

    They show noise, a drifting baseline and an onset that is marked late. Every class can fill the window.
    """
    air_s = np.array([e.start_s - e.recording.time_s[0] for e in dataset.exposures])
    longest_s = AIR_SHARE * label_medians(air_s, labels).min()
    by_window: dict[float, dict[int, Recipe]] = defaultdict(dict)
    for k, recipe in enumerate(recipes):
        if (steps := min(recipe.steps, int(longest_s / recipe.step_s))) >= MIN_STEPS:
            by_window[steps * recipe.step_s][k] = msgspec.structs.replace(recipe, steps=steps)
    tables: list[Floats | None] = [None] * len(recipes)
    for window_s, shortened in by_window.items():
        rows = np.flatnonzero(air_s >= window_s)
        exposures = tuple(
            replace(e, onset_s=e.start_s - window_s, end_s=float(np.nextafter(e.start_s, -np.inf)))
            for e in dataset.take(rows).exposures
        )
        found = feature_tables(replace(dataset, exposures=exposures), list(shortened.values()))
        for k, table in zip(shortened, found, strict=True):
            whole = np.full((len(labels), *table.shape[1:]), np.nan)
            whole[rows] = table
            tables[k] = filled_with_means(whole)
    return tables


def sampling_features(
    dataset: Dataset, recipes: Sequence[Recipe], changes: Floats, step_s: float
) -> list[Floats | None]:
    """Return each recipe's features of one and the same response, read at the times of each exposure's own samples.

    They show the sample rate, lost rows and a recording that ends early. The response is a first-order lag, as large
    and as fast as the median of the `changes` (exposures, steps, inputs), whose steps last `step_s`. Where all
    exposures were sampled alike there is nothing to show, and the features are None.
    """
    clocks = {(e.recording.time_s[e.exposed] - e.start_s).round(6).tobytes() for e in dataset.exposures}
    if len(clocks) == 1 and np.isfinite(changes).all():
        return [None] * len(recipes)
    usual = np.median(filled_with_means(changes), axis=0)
    sizes, amplitude = np.linalg.norm(usual, axis=1), usual[np.linalg.norm(usual, axis=1).argmax()]
    rise_s = step_s * (1 + float(np.argmax(sizes >= 0.63 * sizes.max())))
    channels = tuple(Channel(name=source.channel.name, unit="ohm") for source in recipes[0].inputs)
    columns, exposures = find_columns([channel.name for channel in channels], dataset.channels), []
    for e in dataset.exposures:
        since_s = np.maximum(e.recording.time_s - e.start_s - step_s / 2, 0.0)[:, None]
        lost = np.isnan(e.recording.readings[:, columns])
        ohms = np.where(lost, np.nan, np.exp(-np.expm1(-since_s / rise_s) * amplitude))
        exposures.append(replace(e, recording=replace(e.recording, readings=ohms)))
    plain = [msgspec.structs.replace(r, inputs=tuple(Input(c, None) for c in channels)) for r in recipes]
    return list(map(filled_with_means, feature_tables(Dataset(channels, tuple(exposures)), plain)))


def filled_with_means(table: Floats) -> Floats:
    """Return the table with each NaN replaced by the mean of the other exposures there."""
    known = np.isfinite(table)
    return np.where(known, table, np.where(known, table, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1))
