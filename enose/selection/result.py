"""What a selection found, as it is stored in selection.json and printed by --json."""

from typing import ClassVar

import msgspec

from calibration.data.exposures import Rejection
from enose.errors import InputError
from enose.io.stored import Document
from enose.model.estimate import Controls, HeldOut


class Member(msgspec.Struct, frozen=True, kw_only=True):
    """One candidate array."""

    sensors: tuple[str, ...]
    sensor_entropy: float
    gas_entropy: float
    accuracy: float | None = None
    """Held out by group on the folds that ranked the candidates. The best of many runs high: it is not the estimate."""
    on_entropy_front: bool = True
    price: float | None = None
    power_mw: float | None = None


class Chosen(msgspec.Struct, frozen=True, kw_only=True):
    """A line of the parts list."""

    sensor: str
    part: str | None = None
    price: float | None = None
    power_mw: float | None = None
    loss_if_failed: float | None = None
    """The accuracy lost by retraining on the other chosen sensors, on the ranking folds."""


class SizeEstimate(msgspec.Struct, frozen=True):
    """The nested accuracy of choosing the best array of one size."""

    size: int
    accuracy: float


class Selection(Document, frozen=True, kw_only=True):
    FORMAT: ClassVar[str] = "enose-selection"

    sensors: tuple[str, ...]
    exact: bool
    """Every subset was scored, or shown to be hopeless."""
    held_out: HeldOut | None = None
    """Of the whole selection, repeated inside outer folds. None from a matrix alone, or after an interruption."""
    controls: Controls | None = None
    front: tuple[Member, ...]
    warnings: tuple[str, ...] = ()
    parts: tuple[Chosen, ...]
    by_size: tuple[SizeEstimate, ...] = ()
    chosen_share: dict[str, float] = msgspec.field(default_factory=dict)
    """For each usable sensor, the share of the outer folds that chose it."""
    rejected: tuple[Rejection, ...] = ()
    objective: str
    algorithm: str
    evaluations: int
    """Subsets scored on the whole data. The outer folds each score about as many again."""
    seed: int
    window_s: float | None = None
    """As asked for; None where it is tuned."""
    data_digest: str | None = None

    def __post_init__(self) -> None:
        if not self.sensors:
            raise InputError("a selection needs at least one sensor")
