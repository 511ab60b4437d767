"""Live settings for a model that has none stored, as those of format 1 do not. It decides on its window."""

import numpy as np

from calibration.data.labels import is_clean_air
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.recipes import LEVEL
from calibration.features.running import sizes_of
from calibration.features.tracking_fit import THRESHOLD, air_settings, portable
from calibration.response.drift import Reference
from enose.model.live.settings import LiveSettings, repeats_windows

WEAK = 0.7
"""Of the mean response to the weakest smell."""
LEAST_SHARE = 0.5
"""Of the least mean share. The reference does not keep single exposures."""


def window_settings(
    recipe: Recipe, onset: Thresholds, reference: Reference, classes: tuple[str, ...], interval_s: float
) -> LiveSettings:
    """Return live settings from the baselines and mean responses that the model keeps for `inspect`."""
    tick_s, blanks = interval_s or recipe.step_s, tuple(filter(is_clean_air, classes))
    if recipe.features == LEVEL:
        return LiveSettings(tick_s=tick_s, evidence="window", blanks=blanks)
    responses = np.array(reference.response)[:, [reference.sensors.index(i.channel.owner) for i in recipe.inputs]]
    blank = np.array([name in blanks for name in classes])
    clear = ~blank & (np.abs(responses) > onset.onset).any(axis=1)
    smells = responses[clear] if clear.any() else responses
    clean, spreads, sizes = np.array(reference.baseline), np.array(reference.baseline_spread), sizes_of(smells)
    weak = WEAK * float(sizes.min())
    # The threshold is lower than usual, since the window was learnt from early onsets.
    air = air_settings(onset, clean, spreads, smells, float(np.median(sizes)), weak, THRESHOLD / 2 * weak)
    return LiveSettings(
        tick_s=tick_s,
        air=air,
        evidence="windows" if repeats_windows(recipe) else "window",
        blanks=blanks,
        blank_size=max(3 * float(sizes_of(responses[blank]).max(initial=0.0)), air.reach),
        least_share=tuple((LEAST_SHARE * np.abs(smells / (sizes[:, None] + 1e-12)).min(axis=0)).tolist()),
        scatter=air.spread,
        portable=portable({name: row for name, row in zip(classes, responses, strict=True) if name not in blanks}),
    )
