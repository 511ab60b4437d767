"""All that the gateway knows of a model. A classifier, a regressor and an inverse Volterra model fill this contract."""

import abc
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from enose.errors import InputError
from enose.model.live.status import Status


class Engine(abc.ABC):
    """A model running on the stream of one nose, in constant memory. Methods return the changes of status, in order.

    Args:
        names: The channels that the model needs.
        channels: The columns of the readings that `add` will be given.
    """

    def __init__(self, names: Sequence[str], channels: Sequence[Channel]) -> None:
        self._names, self._width, self._time_s = list(names), len(channels), -math.inf
        self.status: Status | None = None
        """The latest; None before the first."""

    def add(self, time_s: Floats | float, readings: Floats) -> list[Status]:
        """Take in one sample, or times (n,) and readings (n, channels). The size of the batches makes no difference."""
        times_s = [float(time_s)] if isinstance(time_s, float) else np.ravel(time_s).tolist()
        readings = np.array(readings, float, ndmin=2)  # a copy, since it may be kept
        if readings.shape != (len(times_s), self._width):
            raise InputError(f"expected {len(times_s)} rows of {self._width} readings, not {readings.shape}")
        for before_s, now_s in pairwise([self._time_s, *times_s]):
            if now_s < before_s:
                raise InputError(f"time goes back by {before_s - now_s:g} s at {now_s:g} s. Give samples in order.")
        if not times_s:
            return []
        changes, self._time_s = self._take(times_s, readings), times_s[-1]
        return changes

    @abc.abstractmethod
    def _take(self, times_s: list[float], readings: Floats) -> list[Status]:
        """Take in one or more samples that have been checked."""

    def finish(self) -> list[Status]:
        """Decide on what is still pending, because the stream has ended."""
        return []

    def silence(self) -> list[Status]:
        """Report a fault, because no frame has come for too long. The next frames end it."""
        return self._report(Status(max(self._time_s, 0.0), "fault", faults=dict.fromkeys(self._names, "silent")))

    def restart(self) -> None:  # noqa: B027
        """Allow for a reset of the board: its heaters have cooled, and must settle again."""

    def mark_clean_air(self) -> list[Status]:
        """Take the present air as the baseline, on the user's word. A model with no baseline does nothing."""
        return []

    def take_over(self, previous: "Engine") -> None:  # noqa: B027
        """Carry on from the engine of the model that this one replaces, keeping its baseline where the inputs agree."""

    def _report(self, status: Status, anyway: bool = False) -> list[Status]:
        """Make this the status if it is the first, if more than its numbers differ, or `anyway`."""
        if not anyway and self.status and self.status.summary == status.summary:
            return []
        self.status = status
        return [status]


class LiveModel(Protocol):
    """A model that can run on a stream."""

    @property
    def channels(self) -> tuple[Channel, ...]:
        """The channels that a stream must have, matched by name."""

    @property
    def labels(self) -> tuple[str, ...]:
        """What `Status.label` can be; empty for a model of numbers."""

    @property
    def value_names(self) -> tuple[str, ...]:
        """The keys of `Status.values`; empty for a classifier."""

    @property
    def rate_hz(self) -> float:
        """The sample rate of training, which is assumed for a stream that has no clock."""

    def check_live(self) -> None:
        """Raise `InputError`, with the cure, if this model cannot run on any stream."""

    def start(self, channels: Sequence[Channel]) -> Engine:
        """A new engine for a stream with these channels. Raises `InputError` if they do not fit the model."""
