"""Which way a model runs, and which dead times it may have."""

import math
import re
from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats
from calibration.volterra.series import MAX_DELAY
from calibration.volterra.tuning import Tuner
from enose.errors import InputError
from enose.identification.model import Direction

INVERSE_WAIT_S = 20.0
"""An inverse model only gains by waiting, but its use is to be early. So its dead time has this cap by default."""
_SEARCHED_S, _SEARCHED_STEPS = 120.0, 100
_CONCENTRATION = re.compile(r"pp[mb]|^conc", re.IGNORECASE)


def direction_by_name(inputs: Sequence[str], outputs: Sequence[str]) -> Direction | None:
    """Tell the direction from which side is named as a concentration; None if both are, or neither."""
    causes, effects = (any(map(_CONCENTRATION.search, names)) for names in (inputs, outputs))
    return None if causes == effects else "forward" if causes else "inverse"


def to_steps(seconds: float, interval_s: float, available: int) -> int:
    if not 0 <= seconds / interval_s <= min(MAX_DELAY, available / 3):
        raise InputError(
            f"a dead time must be from 0 to {min(MAX_DELAY, available // 3) * interval_s:g} s here, not {seconds:g} s: "
            f"the limits are {MAX_DELAY:,} samples and a third of the fitting stretch"
        )
    return round(seconds / interval_s)


def longest_searched(interval_s: float, available: int) -> int:
    return min(max(_SEARCHED_STEPS, math.ceil(_SEARCHED_S / interval_s)), available // 10, MAX_DELAY)


def inverse_wait(sensors: Floats, concentrations: Floats, interval_s: float, longest: int) -> int:
    """The default cap in steps: `INVERSE_WAIT_S`, or more where the gas takes about that long to reach the sensors."""
    wait = max(3, math.floor(INVERSE_WAIT_S / interval_s + 1e-3))
    if wait >= longest:
        return longest
    delays = range(longest + 1)
    tuner = Tuner(concentrations, delays, order=1)
    asked = sensors.T[:: math.ceil(sensors.shape[1] / 5)]
    arrival = float(np.median([tuner.choose(sensor, delays).structures[0].delay for sensor in asked]))
    return min(longest, max(wait, math.ceil(1.25 * arrival) + 2))
