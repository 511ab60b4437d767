"""Checks an exposure the moment it ends, while it can still be redone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.data.exposures import Exposure
from calibration.data.labels import is_clean_air
from calibration.quality.faults import find_faults
from enose.acquire.steadiness import TOLERANCE

MAX_HOLE_SHARE = 0.2
"""The longest share of an exposure that may pass without a frame."""
RESPONSE_NOISES, RESPONSE_FLOOR = 5.0, 0.01
"""A response is a change of level above this many times the scatter in clean air, and above the floor."""


@dataclass(frozen=True)
class ExposureCheck:
    faults: list[str]
    """Why it cannot be used."""
    doubts: list[str]
    """Why it may be better done again."""
    change: Floats
    """Each gas channel's largest change of level, with its sign."""


def check_exposure(
    exposure: Exposure, channels: Sequence[Channel], levels: Floats, interruptions: Sequence[str], steady: bool
) -> ExposureCheck:
    """Check for faults, holes and a missing response.

    `levels` has a column for each gas channel, and `steady` is whether they were steady at the onset.
    """
    fatal = [fault for fault in find_faults(exposure, channels) if fault.fatal]
    faults = [*(f"the stream broke ({reason})" for reason in interruptions), *(str(f) for f in fatal if not f.channel)]
    # One bad sensor is dropped when the data is read. Refusing every exposure for it would lose the good ones.
    doubts = [str(fault) for fault in fatal if fault.channel]
    if len(doubts) == levels.shape[1]:
        faults.append("no gas channel is usable")

    known, air, exposed = np.ma.masked_invalid(levels), exposure.clean_air, exposure.exposed
    changes = np.ma.filled(known[exposed] - known[air].mean(axis=0), 0.0)
    # The tail of a recovery passes in and out of being steady, and moves too little to matter.
    if not steady and np.ma.filled(np.ma.ptp(known[air], axis=0), 0.0).max() > TOLERANCE:
        doubts.append("the air before it was not steady")
    threshold: Floats | float
    if any(channel.heater for channel in channels):  # a duty cycle has holes, and its scans differ from one another
        change, threshold = changes[min(1, len(changes) - 1) :].mean(axis=0), 2 * TOLERANCE
    else:
        faults += [] if interruptions else _holes(exposure)
        rise, fall = changes.max(axis=0, initial=0.0), changes.min(axis=0, initial=0.0)
        change = np.where(rise > -fall, rise, fall)
        threshold = np.maximum(RESPONSE_NOISES * np.ma.filled(known[air].std(axis=0), 0.0), RESPONSE_FLOOR)
    if not (np.abs(change) > threshold).any() and not is_clean_air(exposure.label):
        doubts.append("no sensor responded")
    return ExposureCheck(faults, doubts, change)


def _holes(exposure: Exposure) -> list[str]:
    time_s, exposed = exposure.recording.time_s, exposure.exposed
    pauses_s = np.diff(time_s[max(exposed.start - 1, 0) : exposed.stop])
    hole_s = pauses_s.max(initial=0.0)
    too_long = hole_s > max(MAX_HOLE_SHARE * pauses_s.sum(), 3 * np.median(np.diff(time_s)))
    return [f"no frame came for {hole_s:.3g} s"] if too_long else []
