"""Tells a live nose that has fallen silent from one that is only slow."""

from collections.abc import Sequence

from calibration.data.channels import Channel

MIN_SILENCE_S = 5.0
SILENT_INTERVALS = 4
"""A nose is silent after this many of its usual waits, and never sooner than `MIN_SILENCE_S`."""


class SilenceWatch:
    """Learns how long one nose usually waits between frames. Times are on a monotonic clock.

    Args:
        channels: Those with a heater profile allow for the sleep of its duty cycle.
        heard_s: When the wait for the next frames began.
        interval_s: A wait that is known to be usual, such as the time between samples in training.
    """

    def __init__(self, channels: Sequence[Channel], heard_s: float, interval_s: float = 0.0) -> None:
        self.heard_s = heard_s
        self._wait_s = 0.0
        """The longest recent wait for frames, which may come in bursts."""
        self.expect(channels, interval_s)

    def expect(self, channels: Sequence[Channel], interval_s: float) -> None:
        """Replace what was known beforehand, and keep what has been learnt."""
        self._sleep_s = max((channel.heater.silence_s for channel in channels if channel.heater), default=0.0)
        self._interval_s = interval_s

    @property
    def patience_s(self) -> float:
        """How long the nose may be quiet."""
        return max(MIN_SILENCE_S, SILENT_INTERVALS * max(self._wait_s, self._interval_s), self._sleep_s)

    def hear(self, now_s: float) -> None:
        """Note that frames have come. An outage is not the usual wait, unless it keeps happening."""
        waited_s = min(now_s - self.heard_s, self.patience_s / 2)
        self.heard_s, self._wait_s = now_s, max(waited_s, 0.9 * self._wait_s)

    def is_silent(self, now_s: float) -> bool:
        return now_s - self.heard_s > self.patience_s
