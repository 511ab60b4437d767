"""Listens to a device for long enough to know what it sends."""

import threading
import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from calibration.wording import counted
from enose.acquire.channel_faults import FaultFinder
from enose.acquire.events import Gap, Samples
from enose.acquire.feed import EXPLAIN_AFTER_S, Feed
from enose.acquire.sources import Device, SourceLike
from enose.errors import InputError
from enose.io.profile import Profile
from enose.progress import Progress, silent
from firmware_bridge.transports.serial_port import SerialSource

ENOUGH_FRAMES, ENOUGH_S = 5, 2.0
SILENCE_S, PAUSE_S = 15.0, 65.0
"""How long to wait for anything at all, and then for more: some boards send one frame a minute."""
SLEEP_S = 300.0
"""How long to wait for the rest of a heater scan, since a duty cycle can sleep for minutes."""
ENOUGH_PAUSES = 8
"""A device that has sent this many times, and given no frame, will give none."""
BAUD_SEARCH_S = 30.0
"""While noise keeps arriving: time enough to try every usual rate."""


class Probe(msgspec.Struct, frozen=True, kw_only=True):
    """What a device sends. `first`, `last` and `ohms` line up with `channels`, and are NaN where unknown."""

    source: str
    channels: list[str]
    frames: int
    first: list[float]
    last: list[float]
    ohms: list[float]
    rate_hz: float | None
    time_base: str
    baud: int | None
    gaps: int
    skipped: dict[str, int]
    device: str
    other_devices: list[str]
    warnings: list[str]
    profile: Profile
    """All that was found, fit to save."""


def probe_source(
    source: SourceLike,
    device: Device = None,
    *,
    duration_s: float | None = None,
    stop: threading.Event | None = None,
    progress: Progress = silent,
    say: Callable[[str], None] = lambda text: None,
) -> Probe:
    """Read a file to its end, or a live source for `duration_s` or else until it is understood.

    `say` is told why, if the first frame is long in coming.
    """
    feed = Feed(source, device, one_device=True, duration_s=duration_s, stop=stop)
    first = last = checks = None
    explained = False
    span_s, intervals, after_gap = 0.0, 0, False
    with feed.opened():
        began_s = time.monotonic()
        for event in feed:
            if isinstance(event, Samples):
                since_s = event.time_s[0] if last is None or after_gap else last.time_s[-1]
                span_s += event.time_s[-1] - since_s
                intervals += len(event.time_s) - (last is None or after_gap)
                if first is None or checks is None or event.channels is not first.channels:
                    first, checks = event, FaultFinder(event.channels)
                checks.add(event)
                last, after_gap = event, False
            after_gap |= isinstance(event, Gap)
            listened_s = time.monotonic() - began_s
            progress(f"Listening: {counted(feed.health.frames, 'frame')}", int(listened_s), int(duration_s or 0))
            if duration_s is None and not feed.is_stored and _heard_enough(feed, listened_s):
                feed.stop.set()
            elif listened_s > EXPLAIN_AFTER_S and not (last or explained or feed.stop.is_set()):
                explained = True
                say(f"{feed.explain_wait()} Still listening; Ctrl-C stops.")
    if first is None or last is None or checks is None:
        raise InputError(feed.explain())
    decoder = feed.decoders[first.device]
    rate_hz = float(f"{intervals / span_s:.4g}") if span_s > 0 and decoder.time_base != "assumed" else None
    profile, link, port = feed.profile, feed.profile.link, feed.source
    if isinstance(port, SerialSource):
        link = replace(link, baud=port.baud, usb_id=port.identity.usb_id if port.identity else link.usb_id)
    return Probe(
        source=feed.name,
        channels=[channel.name for channel in first.channels],
        frames=feed.health.frames,
        first=first.readings[0].tolist(),
        last=last.readings[-1].tolist(),
        ohms=checks.ohms().tolist(),
        rate_hz=rate_hz,
        time_base=decoder.time_base,
        baud=link.baud,
        gaps=feed.health.gaps,
        skipped=dict(feed.skipped),
        device=first.device,
        other_devices=feed.others,
        warnings=decoder.warnings + [fault.problem for fault in checks.faults().values()],
        # A measured rate is not saved: counting frames by it would drift, and would hide every pause.
        profile=replace(profile, link=link, layout=decoder.layout or profile.layout, channels=first.channels),
    )


def _heard_enough(feed: Feed, listened_s: float) -> bool:
    health = feed.health
    if health.frames:
        return listened_s >= ENOUGH_S and (health.frames >= ENOUGH_FRAMES or listened_s >= EXPLAIN_AFTER_S)
    if feed.awaits_scan:
        return feed.receiver.silent_s >= SLEEP_S
    searching = isinstance(feed.source, SerialSource) and feed.source.searching
    patience_s = max(BAUD_SEARCH_S if searching else EXPLAIN_AFTER_S, ENOUGH_PAUSES * feed.receiver.longest_pause_s)
    return listened_s >= patience_s or feed.receiver.silent_s >= (PAUSE_S if feed.receiver.has_heard else SILENCE_S)
