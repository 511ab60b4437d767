"""Recordings, the exposures in them, and a data set of exposures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.channels import Channel, Role, match_names
from calibration.data.heater_groups import HeaterUnit, regroup
from calibration.data.labels import encode
from calibration.errors import InputError
from calibration.wording import listed

DAY_S = 86400.0


@dataclass(frozen=True, slots=True, eq=False)
class Recording:
    """Raw readings, one row a sample and one column a channel. A missing reading is NaN."""

    source: str
    time_s: Floats
    """Never decreasing."""
    readings: Floats
    cut_from: str | None = None
    """The source of the continuous recording, if this is a part of one."""
    epoch_s: float | None = None
    """The Unix time at which `time_s` is 0, if a clock, a path or a manifest gives the date."""

    @property
    def origin(self) -> str:
        """The source of the whole continuous recording."""
        return self.cut_from or self.source


@dataclass(frozen=True, slots=True, eq=False)
class Exposure:
    """One sniff. Its recording holds this exposure alone: any clean air before it, and any recovery after."""

    recording: Recording
    label: str | None = None
    group: str | None = None
    """What must be held out together: a day, a bottle, a batch."""
    onset_s: float | None = None
    """What precedes it is clean air. Without it, the exposure starts at the first sample."""
    end_s: float | None = None
    concentration_ppm: float | None = None

    @property
    def source(self) -> str:
        return self.recording.source

    @property
    def start_s(self) -> float:
        return float(self.recording.time_s[0]) if self.onset_s is None else self.onset_s

    @property
    def unix_s(self) -> float | None:
        """When the exposure started, as closely as the files say; often only the day is known."""
        return None if self.recording.epoch_s is None else self.recording.epoch_s + self.start_s

    @property
    def clean_air(self) -> slice:
        """The rows before the onset; there may be none."""
        return slice(0, int(self.recording.time_s.searchsorted(self.start_s)))

    @property
    def exposed(self) -> slice:
        """The rows from the onset to the end."""
        time_s = self.recording.time_s
        stop = len(time_s) if self.end_s is None else int(time_s.searchsorted(self.end_s, side="right"))
        return slice(self.clean_air.stop, stop)

    @property
    def duration_s(self) -> float:
        """The time from the onset to the last exposed sample; 0 if there is none."""
        time_s = self.recording.time_s
        stop = self.exposed.stop if len(time_s) else 0
        return max(float(time_s[stop - 1]) - self.start_s, 0.0) if stop else 0.0


class Rejection(msgspec.Struct, frozen=True):
    """Something that was read but is not used, and why."""

    kind: Literal["file", "exposure", "channel"]
    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """Exposures whose readings all have the same columns."""

    channels: tuple[Channel, ...]
    exposures: tuple[Exposure, ...]
    tabular: bool = False
    """Each exposure is one row of ready-made features, not a time series."""
    group_name: str = "group"
    """What a group is, in the singular: "day", "batch"."""
    notes: tuple[str, ...] = ()
    """Each guess and fallback made on the way, as a sentence for the user."""
    rejected: tuple[Rejection, ...] = ()
    label_advice: str | None = None
    """How to give labels, where the reader found none."""
    stretches: bool = False
    """The groups are only successive stretches of one recording, not separate occasions."""

    @property
    def gas_channels(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.role == "gas")

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(channel.owner for channel in self.gas_channels))

    def columns(self, *roles: Role) -> list[int]:
        """Return the indices of the channels that have one of these roles."""
        return [column for column, channel in enumerate(self.channels) if channel.role in roles]

    def encode_labels(self) -> tuple[tuple[str, ...], Ints]:
        """Return the sorted labels, and each exposure's index among them (-1 if it has none)."""
        return encode(exposure.label for exposure in self.exposures)

    def take(self, rows: Iterable[int] | np.ndarray) -> Self:
        """Return the data set with only these exposures."""
        return replace(self, exposures=tuple(self.exposures[row] for row in rows))

    def without_channels(self, names: Iterable[str]) -> Self:
        """Return the data set with these columns given the role `ignore`."""
        gone = set(names)
        channels = tuple(msgspec.structs.replace(c, role="ignore") if c.name in gone else c for c in self.channels)
        return replace(self, channels=channels)

    def with_sensors(self, names: Iterable[str]) -> Self:
        """Return the data set with every other gas sensor ignored. Heater profiles or steps may be named instead."""
        names, sensors = list(names), self.sensors
        for unit in get_args(HeaterUnit) if -1 in match_names(names, sensors) else ():
            regrouped = replace(self, channels=regroup(self.channels, unit))
            if -1 not in match_names(names, regrouped.sensors):
                return regrouped.with_sensors(names)
        wanted = {sensors[k] for k in find_sensors(names, sensors, self.rejected)}
        return self.without_channels(channel.name for channel in self.gas_channels if channel.owner not in wanted)


def find_sensors(names: Iterable[str], sensors: Sequence[str], rejected: Sequence[Rejection] = ()) -> list[int]:
    """Return the index of each name in `sensors`; raise `InputError`, with any reason in `rejected`, for one absent."""
    names = list(names)
    found = match_names(names, sensors)
    if -1 in found:
        name = names[found.index(-1)]
        why = [r.reason for r in rejected if r.kind == "channel" and r.name.casefold() == name.casefold()]
        problem = f"sensor {name!r} cannot be used: {why[0]}" if why else f"the data has no sensor {name!r}"
        raise InputError(f"{problem}. Choose from {listed(sensors, 32)}.")
    return found
