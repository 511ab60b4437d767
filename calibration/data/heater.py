"""The heater profile of a temperature-modulated sensor."""

import math

import msgspec

from calibration.errors import InputError

MAX_STEPS = 256
JITTER_S, JITTER_SHARE = 0.5, 0.05
"""How far the measured length of a step may be off. The Bosch kit polls every 0.14 s, and at times late."""
SLEEP_SCANS = 12
"""A stream does not state its duty cycle, so a sleep of up to this many scan lengths is always taken as normal."""
UNTIMED_SCAN_S = 30.0
"""Stands in for the length of a scan where the device sends no clock."""


class HeaterProfile(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The steps through which a sensor's heater goes in one scan.

    A kit file states it all. From a stream only the durations can be measured, and not the first, which holds any
    sleep between scans.
    """

    durations_s: tuple[float, ...]
    """The length of each step; 0 where it is not known."""
    celsius: tuple[float, ...] = ()
    """The temperature of each step, if known."""
    sleep_s: float = 0.0
    """The pause of the duty cycle, if known."""
    name: str = ""

    def __post_init__(self) -> None:
        if not 1 < len(self.durations_s) <= MAX_STEPS or len(self.celsius) not in (0, len(self.durations_s)):
            raise InputError(f"a heater profile needs 2 to {MAX_STEPS} durations_s, and as many celsius or none")
        if not all(0 <= value < math.inf for value in (*self.durations_s, *self.celsius, self.sleep_s)):
            raise InputError("the times and temperatures of a heater profile must be numbers of 0 or more")

    @property
    def scan_s(self) -> float:
        return sum(self.durations_s)

    @property
    def silence_s(self) -> float:
        """The longest wait for a scan that is still normal."""
        scan_s = self.scan_s or UNTIMED_SCAN_S
        return max(self.sleep_s, SLEEP_SCANS * scan_s) + 4 * scan_s

    def matches(self, other: "HeaterProfile") -> bool:
        """Whether the two may be the same profile, going by what is known of both."""
        if len(self.durations_s) != len(other.durations_s):
            return False
        if self.celsius and other.celsius:
            pairs = zip((*self.celsius, *self.durations_s), (*other.celsius, *other.durations_s), strict=True)
            return all(math.isclose(a, b, rel_tol=1e-3) for a, b in pairs if a and b)
        known = [(a, b) for a, b in zip(self.durations_s, other.durations_s, strict=True) if a and b]
        totals = [(sum(a for a, _ in known), sum(b for _, b in known))]
        return all(abs(a - b) <= JITTER_S + JITTER_SHARE * max(a, b) for a, b in known + totals)

    def __str__(self) -> str:
        steps = ", ".join(f"{duration_s:.3g}" if duration_s else "?" for duration_s in self.durations_s) + " s"
        heat = f" at {', '.join(f'{celsius:g}' for celsius in self.celsius)} C" if self.celsius else ""
        return f"{self.name} ({steps}{heat})" if self.name else f"steps of {steps}{heat}"


def same_heating(first: HeaterProfile | None, second: HeaterProfile | None) -> bool:
    """False only if both profiles are known, and differ."""
    return first is None or second is None or first.matches(second)
