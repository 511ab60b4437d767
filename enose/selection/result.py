"""What a selection found, as it is stored in selection.json and printed by --json."""

import msgspec

from calibration.data.exposures import Rejection
from enose.model.learning.sensor_choice import SensorChoice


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
    unknown_rejected: float | None = None
    """The share of synthetic unknown smells that it rejects."""
    accuracy_if_failed: float | None = None
    """`accuracy` after retraining without the sensor that it can least spare."""


class Chosen(msgspec.Struct, frozen=True, kw_only=True):
    """A line of the parts list."""

    sensor: str
    part: str | None = None
    price: float | None = None
    power_mw: float | None = None
    loss_if_failed: float | None = None
    """The accuracy lost by retraining on the other chosen sensors, on the ranking folds."""
    substitutes: tuple[str, ...] = ()
    """Sensors that could take its place with no clear loss, the best first."""


class SizeEstimate(msgspec.Struct, frozen=True):
    """How the best array of one size does. Only `accuracy` is nested; the others are those of its `Member`."""

    size: int
    accuracy: float
    unknown_rejected: float | None = None
    accuracy_if_failed: float | None = None


class Selection(SensorChoice, frozen=True, kw_only=True):
    """The recommended sensors, their nested estimate, and the candidates that they were chosen from."""

    exact: bool
    """Every subset was scored, or shown to be hopeless."""
    front: tuple[Member, ...]
    warnings: tuple[str, ...] = ()
    parts: tuple[Chosen, ...]
    by_size: tuple[SizeEstimate, ...] = ()
    all_sensors_rejected: float | None = None
    """`held_out.unknown_rejected` for all usable sensors together; None for a very wide array."""
    chosen_share: dict[str, float] = msgspec.field(default_factory=dict)
    """For each usable sensor, the share of the outer folds that chose it."""
    rejected: tuple[Rejection, ...] = ()
    objective: str
    algorithm: str
    evaluations: int
    """Subsets scored on the whole data. The outer folds each score about as many again."""
    seed: int
