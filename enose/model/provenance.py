"""What a model learnt from, kept so that those exposures are never passed off as a test."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from calibration.arrays import Bools
from calibration.data.channels import Channel
from calibration.data.exposures import Dataset
from calibration.data.levels import find_columns
from calibration.features.extraction import Recipe
from enose.model.bounds import Number
from firmware_bridge.schema.placeholders import channel_placeholders

_DIGEST_BYTES = 6
MAX_KEPT = 20_000
"""Recalibration forgets the oldest exposures and groups beyond this many, or beyond as many as training had."""


class Provenance(msgspec.Struct, frozen=True):
    """The groups, digests and timing of a model's training exposures."""

    groups: tuple[str, ...] = ()
    digests: bytes = b""
    """Six bytes for each exposure."""
    shortest_s: Number = 0.0
    """From the onset to the last sample."""
    clean_air: bool = False
    """Whether most exposures had clean air before a known onset."""
    interval_s: Number = 0.0
    """The usual time from one sample to the next; 0 for a table."""
    unnamed: tuple[str, ...] = ()
    """If the files had no header, what their columns were called, in order and without clocks and counters."""

    @property
    def rate_hz(self) -> float:
        """The best guess for readings that come with no clock or rate."""
        return 1 / self.interval_s if self.interval_s > 0 else 1.0

    def named(self, channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
        """Return a stream's channels, named by position if neither it nor the training files have a header."""
        if tuple(channel.name for channel in channels) != channel_placeholders(len(self.unnamed)):
            return channels
        return tuple(msgspec.structs.replace(c, name=name) for c, name in zip(channels, self.unnamed, strict=True))

    @classmethod
    def of(cls, dataset: Dataset, recipe: Recipe) -> "Provenance":
        aired = sum(exposure.onset_s is not None and exposure.clean_air.stop > 0 for exposure in dataset.exposures)
        shortest_s = 0.0 if dataset.tabular else min(e.duration_s for e in dataset.exposures)
        clocks = (exposure.recording.time_s for exposure in dataset.exposures)
        interval_s = float(np.median([(time_s[-1] - time_s[0]) / max(len(time_s) - 1, 1) for time_s in clocks]))
        aired_mostly = 2 * aired > len(dataset.exposures)
        names = tuple(channel.name for channel in dataset.channels if channel.role not in ("time", "sequence"))
        unnamed = names if all(name.startswith("column_") for name in names) else ()
        fresh = cls(shortest_s=shortest_s, clean_air=aired_mostly, interval_s=interval_s, unnamed=unnamed)
        return fresh.including(dataset, recipe)

    def including(self, dataset: Dataset, recipe: Recipe) -> "Provenance":
        groups = {exposure.group for exposure in dataset.exposures if exposure.group is not None}
        digests = self.digests + b"".join(exposure_digests(dataset, [i.channel.name for i in recipe.inputs]))
        room = max(MAX_KEPT, len(self.digests) // _DIGEST_BYTES, len(dataset.exposures))
        kept = tuple(dict.fromkeys([*self.groups, *sorted(groups)]))[-room:]
        return msgspec.structs.replace(self, groups=kept, digests=digests[-room * _DIGEST_BYTES :])

    def ends_in(self, dataset: Dataset, recipe: Recipe) -> bool:
        """Return whether the exposure that the model learnt last is one of these."""
        return bool(msgspec.structs.replace(self, digests=self.digests[-_DIGEST_BYTES:]).holds(dataset, recipe).any())

    def holds(self, dataset: Dataset, recipe: Recipe) -> Bools:
        """Return, for each exposure, whether the model learnt from its readings, under whatever name."""
        names = [source.channel.name for source in recipe.inputs]
        held = among_digests(self.digests, dataset, names)
        # A long run was learnt in windows, the first of which is within a sample or two of the shortest.
        exposures = () if dataset.tabular else dataset.exposures
        rows = [row for row, e in enumerate(exposures) if e.duration_s > 2 * self.shortest_s + self.interval_s]
        for extra in (0.5, 1.5, 2.5) if rows else ():
            window_s = self.shortest_s + extra * self.interval_s
            firsts = tuple(replace(e, end_s=e.start_s + window_s) for e in dataset.take(rows).exposures)
            held[rows] |= among_digests(self.digests, replace(dataset, exposures=firsts), names)
        return held


def among_digests(joined: bytes, dataset: Dataset, channels: Sequence[str]) -> Bools:
    """Return, for each exposure, whether it is among the `exposure_digests` that were stored end to end."""
    known = {joined[start : start + _DIGEST_BYTES] for start in range(0, len(joined), _DIGEST_BYTES)}
    return np.array([digest in known for digest in exposure_digests(dataset, channels)], dtype=bool)


def exposure_digests(dataset: Dataset, channels: Sequence[str]) -> list[bytes]:
    """Return a short hash of each exposure's readings of these channels."""
    columns = np.array(find_columns(channels, dataset.channels))
    # Single precision, so that a copy saved with other last digits is still known.
    readings = (e.recording.readings[e.exposed].take(columns, axis=1).astype("<f4") for e in dataset.exposures)
    with np.errstate(over="ignore"):
        return [hashlib.blake2b(values.tobytes(), digest_size=_DIGEST_BYTES).digest() for values in readings]
