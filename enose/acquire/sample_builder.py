"""Gives one device's frames their channels, and turns them into arrays."""

import time
from collections.abc import Sequence
from itertools import starmap
from operator import attrgetter
from struct import Struct

import msgspec
import numpy as np
from msgspec.structs import replace

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.data.heater import HeaterProfile, same_heating
from enose.acquire.events import Gap, Samples
from enose.errors import InputError
from enose.io.profile import Profile
from enose.io.roles import guess_channel
from firmware_bridge.decoder import Decoder
from firmware_bridge.decoding.scanner import Description
from firmware_bridge.frames import Frame
from firmware_bridge.schema.missing import MISSING_CODES, OVERLOAD, is_missing_code
from firmware_bridge.schema.names import names_a_sensor, role_of
from firmware_bridge.schema.roles import reading_role
from firmware_bridge.schema.units import role_by_unit, unit_named

SILENCE_S, SILENCE_PAUSES = 2.0, 5
"""With no clock on the wire, a pause this long, and this many times the usual one, is a gap."""
READ_SLACK_S = 0.06
"""Frames that come in one read arrived within this long."""


def declarations(profile: Profile) -> list[tuple[str, str, str | None]]:
    """List the profile's channels for the decoder, which drops those to `ignore`.

    An altitude or a battery level is no input to a model, but saving a profile must not stop it from being recorded.
    """
    layout = profile.layout
    kept = {name for name in layout.measured if "ignore" in (role_of(name), role_by_unit(layout.units.get(name, "")))}
    return [(c.name, "gas" if c.role == "ignore" and c.name in kept else c.role, c.unit) for c in profile.channels]


def channels_of(decoder: Decoder, profile: Profile) -> tuple[Channel, ...]:
    """Describe each value of a frame. The profile is believed first, then the device, then the column's name."""
    listed = {channel.name.casefold(): channel for channel in profile.channels} | {c.name: c for c in profile.channels}
    channels = []
    for name in decoder.channels:
        sent = _as_sent(decoder, name)
        own = listed.get(name) or listed.get(name.casefold()) or sent
        if not own.circuit and own.unit in (None, sent.unit):
            own = replace(own, unit=sent.unit, circuit=sent.circuit)
        if sent.heater and not (own.heater and same_heating(own.heater, sent.heater)):  # what is measured is true
            own = replace(own, sensor=sent.sensor, step=sent.step, heater=sent.heater)
        channels.append(own if own.part or not sent.part else replace(own, part=sent.part))
    return tuple(channels)


def _as_sent(decoder: Decoder, name: str) -> Channel:
    channel = guess_channel(name)
    if channel.role != reading_role(name):  # the decoder has seen that it is no clock or counter
        channel = Channel(name=name, role=reading_role(name))
    if unit := decoder.units.get(name):
        if channel.role == "gas" and not names_a_sensor(name):
            channel = replace(channel, role=role_by_unit(unit))
        channel = replace(channel, unit=unit_named(unit, channel.role) or unit)
    try:
        return msgspec.convert(msgspec.to_builtins(channel) | decoder.described.get(name, {}), Channel)
    except msgspec.ValidationError as error:
        raise InputError(f"the firmware's header describes {name!r} wrongly: {error}. Correct the sketch.") from None


def _as_measured(channels: tuple[Channel, ...], scan: Description) -> tuple[Channel, ...]:
    """The channels with the heater profiles that were measured, where they differ. Otherwise, the same tuple."""
    heaters = [msgspec.convert(fields.get("heater"), HeaterProfile | None) for fields in scan.values()]
    if all(map(same_heating, (channel.heater for channel in channels), heaters)):
        return channels
    return tuple(replace(channel, heater=heater) for channel, heater in zip(channels, heaters, strict=True))


class SampleBuilder:
    """Builds `Samples` from one device's frames."""

    def __init__(self, decoder: Decoder, profile: Profile, live: bool, last_s: float = 0.0) -> None:
        self.decoder, self._profile, self._live = decoder, profile, live
        self.channels = channels_of(decoder, profile)
        self._scan: Description | None = None
        self.scans = any(channel.heater for channel in self.channels)
        """Whether frames are heater scans, between which the sensors may sleep."""
        self._pack = Struct(f"{len(self.channels)}d").pack
        self._lowest = np.full(len(self.channels), np.nan)
        self._last_s = last_s
        self._arrival_s: float | None = None
        self._usual_pause_s: float | None = None

    def silence_before(self, frame: Frame) -> Gap | None:
        """Return the gap before a frame, if only its time of arrival shows one."""
        if self.scans or self.decoder.time_base == "clock" or frame.arrival_s is None or self._arrival_s is None:
            return None
        pause_s, usual_s = frame.arrival_s - self._arrival_s, self._usual_pause_s
        if usual_s is None:
            self._usual_pause_s = pause_s
            return None
        # It rises in steps, so that one outage does not hide the next, and falls slowly, for devices that burst.
        self._usual_pause_s = max(0.98 * usual_s, min(pause_s, 3 * usual_s + SILENCE_S))
        if pause_s > max(SILENCE_S, SILENCE_PAUSES * usual_s):
            return Gap(frame.device, f"silent for {pause_s:.3g} s")
        return None

    def samples(self, frames: Sequence[Frame]) -> Samples:
        if (scan := frames[0].scan) and scan is not self._scan:
            self._scan, self.channels = scan, _as_measured(self.channels, scan)
        time_s = np.array([frame.time_s for frame in frames], dtype=float)
        packed = bytearray().join(starmap(self._pack, map(attrgetter("values"), frames)))
        readings = np.frombuffer(packed).reshape(len(frames), -1)
        if not 0 <= readings.min() <= readings.max() < OVERLOAD:
            self._blank_missing(readings)
        if self.decoder.time_base == "arrival" and len({frame.time_s for frame in frames}) < len(frames):
            self._spread(time_s)
        self._last_s, self._arrival_s = time_s[-1], frames[-1].arrival_s
        unix_s = time_s + (time.time() - time_s[-1]) if self._live else np.full(len(frames), time.time())
        return Samples(frames[0].device, self.channels, time_s, readings, unix_s)

    def _blank_missing(self, readings: Floats) -> None:
        """Replace overloads and loggers' codes by NaN, judging a code by the lowest reading so far."""
        readings[np.abs(readings) > OVERLOAD] = np.nan
        coded = (readings[..., None] == MISSING_CODES).any(axis=-1)
        self._lowest = np.fmin(self._lowest, np.fmin.reduce(np.where(coded, np.nan, readings)))
        for row, column in zip(*coded.nonzero(), strict=True):
            if is_missing_code(readings[row, column], self._lowest[column]):
                readings[row, column] = np.nan

    def _spread(self, arrival_s: Floats) -> None:
        """Space the frames of each read evenly over the time in which they came."""
        reads_s, starts, counts = np.unique(arrival_s, return_index=True, return_counts=True)
        spans_s = np.minimum(READ_SLACK_S, np.diff(reads_s, prepend=self._last_s))
        later = np.repeat(starts + counts - 1, counts) - np.arange(len(arrival_s))
        arrival_s -= later * np.repeat(spans_s / counts, counts)
