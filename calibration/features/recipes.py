"""The recipes worth trying on a data set. Tuning chooses among them inside the training folds."""

import math

import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import Dataset
from calibration.data.labels import label_medians
from calibration.data.levels import Input, ResistanceConverter
from calibration.errors import InputError
from calibration.features.extraction import MAX_STEPS, Recipe

SHAPE = ("first_quarter", "last_quarter", "early_rise", "late_rise")
"""For a controlled sniff: how far and how fast each sensor moves."""
ACTIVITY = ("mean_slope", "typical_slope", "mean_bend", "typical_bend")
"""For a source in open air, whose plume comes and goes: how restless each sensor is."""
LEVEL = ("level",)
"""Only for recordings with no clean air, where the nose may be in the smell from the first sample."""

WINDOW_SHARES = (1 / 2, 1 / 4, 1 / 8, 1)
"""Of a usual exposure, in order of preference: half decides well before the end, and little hangs on the onset."""
MIN_STEPS = 8


def choose_inputs(dataset: Dataset, knee_share: float = 1 / 20) -> tuple[Input, ...]:
    """Each gas channel with its scale. A knee is `knee_share` of the channel's typical reading."""
    some = dataset.exposures[:: len(dataset.exposures) // 2000 + 1]
    sample = np.concatenate([e.recording.readings[:: len(e.recording.time_s) // 16 + 1] for e in some])
    inputs = []
    for channel, size in zip(
        dataset.channels, np.abs(ResistanceConverter(dataset.channels).valid(sample)).T, strict=True
    ):
        if channel.role == "gas":
            nonzero = size[size > 0]
            knee = float(np.median(nonzero)) * knee_share if len(nonzero) else 1.0
            inputs.append(Input(channel, None if channel.gives_resistance else knee))
    return tuple(inputs)


def candidate_recipes(dataset: Dataset, window_s: float | None = None) -> list[Recipe]:
    """Recipes for a screened data set, in order of preference, the plainest features first."""
    inputs = choose_inputs(dataset)
    if dataset.tabular:
        if window_s is not None:
            raise InputError("this data has one row an exposure, so it has no time to take a window of. Drop --window.")
        return [Recipe(inputs=scales, decorrelate=True) for scales in (inputs, choose_inputs(dataset, knee_share=1000))]
    timing = np.array([_timing(e.recording.time_s, e.start_s, e.exposed) for e in dataset.exposures])
    labels, air_s, lengths_s = dataset.encode_labels()[1], float(np.median(timing[:, 0])), timing[:, 1]
    labels = np.unique(labels, return_inverse=True)[1]
    interval_s = float(label_medians(timing[:, 2], labels).max())  # so that every label fills every step
    longest_s = _longest_window(lengths_s, labels)
    if window_s is None:
        samples = max(round(longest_s / interval_s), 1)
        counts = dict.fromkeys(max(round(samples * share), min(MIN_STEPS, samples)) for share in WINDOW_SHARES)
        windows_s = [count // _per_step(count) * _per_step(count) * interval_s for count in counts]
    elif interval_s * 0.99 <= window_s <= longest_s + 1.01 * interval_s:
        windows_s = [window_s]
    else:
        raise InputError(
            f"--window {window_s:g} does not fit these exposures. It must be at least one sample ({interval_s:.3g} s), "
            f"and at most {longest_s:.4g} s: beyond that, too many have ended."
        )
    baseline_s = max(min(air_s / 4, longest_s / 10), interval_s)
    extreme = "lowest" if _responses_fall(dataset, inputs) else "highest"
    # The activity features are near copies of one another, so decorrelating them would bring out only noise.
    families = [(SHAPE, True), ((*ACTIVITY, extreme), False)] + [(LEVEL, True)] * (air_s == 0)
    return [
        Recipe(
            inputs=inputs,
            features=features,
            decorrelate=decorrelate,
            interpolate=features == SHAPE,
            steps=steps,
            step_s=span_s / steps,
            baseline_s=baseline_s,
        )
        for features, decorrelate in families
        for span_s, steps in ((span_s, _steps(span_s / interval_s)) for span_s in windows_s)
    ]


def _timing(time_s: Floats, start_s: float, exposed: slice) -> tuple[float, float, float]:
    """Seconds of clean air, of exposure, and between samples."""
    gaps = np.sort(np.diff(time_s[exposed][:64]))
    # Frames can arrive in bursts with one time stamp; then only the mean interval means anything.
    usual = gaps[len(gaps) // 2] if len(gaps) and gaps[0] > 0 else (time_s[-1] - time_s[0]) / max(len(time_s) - 1, 1)
    return max(start_s - time_s[0], 0.0), time_s[exposed.stop - 1] - start_s + usual, usual or 1.0


def _per_step(samples: int) -> int:
    """Steps hold a whole number of samples, or the count's flicker would pass for a bend."""
    return math.ceil(samples / MAX_STEPS)


def _steps(samples: float) -> int:
    count = max(round(samples), 1)
    return round(count / _per_step(count))


def _longest_window(lengths_s: Floats, labels: np.ndarray) -> float:
    """At most the median length; less if the exposures that end inside it would give their label away."""
    counts = np.bincount(labels)
    for percentile in (50, 25, 10):
        window_s = float(np.percentile(lengths_s, percentile))
        covered = np.minimum(lengths_s / window_s, 1.0)
        means = np.bincount(labels, covered) / counts
        between = counts @ (means - covered.mean()) ** 2 / max(len(counts) - 1, 1)
        within = ((covered - means[labels]) ** 2).sum() / max(len(labels) - len(counts), 1)
        if between <= 3 * within + 1e-12:  # Fisher's F
            return window_s
    return float(lengths_s.min())


def _responses_fall(dataset: Dataset, inputs: tuple[Input, ...]) -> bool:
    """Whether smells mostly lower the levels, as they do a resistance, or raise them, as they do a load voltage."""
    to_levels, total = Recipe(inputs=inputs).levels(dataset.channels), 0.0
    for exposure in dataset.exposures[:: len(dataset.exposures) // 100 + 1]:
        rows = exposure.exposed
        first, middle = to_levels(exposure.recording.readings[[0, (rows.start + rows.stop) // 2]])
        total += float(np.nansum(np.sign(middle - first)))
    return total <= 0
