"""The columns of heater scans under other names: by profile or step for selection, or as a model knows them."""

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


def named_as(trained: Sequence[Channel], channels: Sequence[Channel]) -> tuple[Channel, ...]:
    """Rename a lone sensor's `step0` and so on as one sensor of a kit that a model was trained on, or the reverse."""
    ours, theirs = ({c.name.rpartition("step")[0] for c in each if c.heater} for each in (trained, channels))
    if len(ours) != 1 or len(theirs) != 1 or "" not in ours ^ theirs:
        return tuple(channels)
    (prefix,) = ours
    return tuple(replace(c, name=f"{prefix}step{c.step}") if c.heater else c for c in channels)
