"""Regroups the columns of heater scans, so that selection keeps or drops profiles or steps in place of sensors."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from calibration.data.channels import Channel
from calibration.data.heater import HeaterProfile

HeaterUnit = Literal["profile", "step"]


def named_profiles(channels: Sequence[Channel]) -> dict[str, HeaterProfile]:
    """The distinct heater profiles, under their own names or else as `profile1`, `profile2` and so on."""
    profiles: dict[str, HeaterProfile] = {}
    for heater in dict.fromkeys(channel.heater for channel in channels if channel.heater):
        if not any(heater.matches(known) for known in profiles.values()):
            profiles[heater.name if heater.name not in ("", *profiles) else f"profile{len(profiles) + 1}"] = heater
    return profiles


def regroup(channels: Sequence[Channel], unit: HeaterUnit) -> tuple[Channel, ...]:
    """Give each column the `sensor` of its profile (`heater_354`), or of its step in it (`heater_354_step3`)."""
    profiles = named_profiles(channels)

    def regrouped(channel: Channel) -> Channel:
        if not channel.heater:
            return channel
        name = next(name for name, profile in profiles.items() if channel.heater.matches(profile))
        return replace(channel, sensor=name if unit == "profile" else f"{name}_step{channel.step}")

    return tuple(map(regrouped, channels))
