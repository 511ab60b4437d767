"""All that the gateway knows of a model. A classifier, a regressor and an inverse Volterra model fill this contract."""

from collections.abc import Sequence
from typing import Protocol

from calibration.arrays import Floats
from calibration.data.channels import Channel
from enose.model.live.status import Status


class Engine(Protocol):
    """A model running on the stream of one nose, in constant memory. Methods return the changes of status, in order."""

    @property
    def status(self) -> Status | None:
        """The latest status; None before the first."""

    def add(self, time_s: Floats | float, readings: Floats) -> list[Status]:
        """Take in one sample, or times (n,) and readings (n, channels). The size of the batches makes no difference."""

    def finish(self) -> list[Status]:
        """Decide on what is still pending, because the stream has ended."""

    def silence(self) -> list[Status]:
        """Report a fault, because no frame has come for too long. The next frames end it."""

    def restart(self) -> None:
        """Allow for a reset of the board: its heaters have cooled, and must settle again."""

    def mark_clean_air(self) -> list[Status]:
        """Take the present air as the baseline, on the user's word. A model with no baseline does nothing."""

    def take_over(self, previous: "Engine") -> None:
        """Carry on from the engine of the model that this one replaces, keeping its baseline where the inputs agree."""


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
