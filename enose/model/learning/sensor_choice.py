"""Which sensors a model is trained on, and what is known about how they were chosen."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar, NamedTuple

import msgspec

from calibration.data.exposures import Dataset
from calibration.wording import listed
from enose.errors import InputError
from enose.io.stored import Document
from enose.model.provenance import among_digests, exposure_digests
from enose.model.validation.estimate import Controls, HeldOut
from enose.model.validation.occasions import ceiling_line
from enose.model.validation.study import Study

MAX_SHARED = 0.1
"""Data of which no more than this share was in the selection counts as other data."""


class Origin(msgspec.Struct, frozen=True):
    """The exposures that sensors were chosen on, known by the readings of the chosen channels."""

    channels: tuple[str, ...]
    digests: bytes

    @classmethod
    def of(cls, dataset: Dataset, sensors: Iterable[str]) -> "Origin":
        channels = tuple(channel.name for channel in dataset.with_sensors(sensors).gas_channels)
        return cls(channels, b"".join(exposure_digests(dataset, channels)))

    def may_include(self, dataset: Dataset) -> bool:
        """Whether the choice saw these exposures, or that cannot be ruled out."""
        if not self.channels or not set(self.channels) <= {channel.name for channel in dataset.channels}:
            return True
        return bool(among_digests(self.digests, dataset, self.channels).mean() > MAX_SHARED)


class SensorChoice(Document, frozen=True, kw_only=True):
    """The part of a `Selection`, and of its file, that training reads."""

    FORMAT: ClassVar[str] = "enose-selection"

    sensors: tuple[str, ...]
    held_out: HeldOut | None = None
    """Of the whole selection, repeated inside outer folds. None from a matrix alone, or after an interruption."""
    controls: Controls | None = None
    window_s: float | None = None
    """As asked for; None where it is tuned."""
    features: tuple[str, ...] = ()
    tuned_window_s: float = 0.0
    """With `features`, the recipe that the sensors were chosen for."""
    data_digest: str | None = None
    """The `data_digest` of the data and sensors that `held_out` belongs to. None from a matrix alone."""
    origin: Origin | None = None

    def __post_init__(self) -> None:
        if not self.sensors:
            raise InputError("a selection needs at least one sensor")


class Chosen(NamedTuple):
    """The study of a model's sensors, with what their choice means for its accuracy."""

    study: Study
    choice: SensorChoice | None = None
    """The selection, if its estimate belongs to this very data and these sensors."""
    warnings: tuple[str, ...] = ()


def data_digest(dataset: Dataset, sensors: Iterable[str]) -> str:
    """Return a hash of these sensors' names and readings, and of the labels, groups and onsets, in any order."""
    channels = sorted(channel.name for channel in dataset.with_sensors(sensors).gas_channels)
    marks = sorted(
        repr((digest, e.label, e.group, e.clean_air.stop))
        for digest, e in zip(exposure_digests(dataset, channels), dataset.exposures, strict=True)
        if e.label is not None
    )
    return hashlib.sha256(repr((channels, marks)).encode()).hexdigest()[:16]


def with_named_sensors(dataset: Dataset, sensors: Iterable[str] | None, window_s: float | None) -> Chosen:
    """Prepare the study of the named sensors, or of all."""
    if sensors is None:
        return Chosen(Study.of(dataset, window_s))
    if not (sensors := [sensors] if isinstance(sensors, str) else list(sensors)):
        raise InputError(f"no sensor was named. Choose from {listed(dataset.sensors, 20)}.")
    wanted = dataset.with_sensors(sensors)
    study = Study.of(wanted, window_s)
    study.dataset.with_sensors(wanted.sensors)  # one that screening dropped is an error, with its reason
    warning = (
        "If these sensors were chosen on this data, the accuracy is too high. "
        "`enose select DATA --out DIR`, then --selection DIR/selection.json, allows for the choice."
    )
    return Chosen(study, None, (warning,) if wanted.sensors != dataset.sensors else ())


def with_selection(dataset: Dataset, choice: SensorChoice, window_s: float | None) -> Chosen:
    """Prepare the study of a selection's sensors. If they were chosen on it with no estimate, it is a ceiling."""
    named = with_named_sensors(dataset, choice.sensors, choice.window_s if window_s is None else window_s)
    if choice.data_digest is None:
        return named
    same = choice.data_digest == data_digest(dataset, choice.sensors)
    if same and choice.held_out:
        return Chosen(_with_recipe(named.study, choice), choice)
    if choice.origin and not choice.origin.may_include(dataset):
        return Chosen(named.study)
    why = "was interrupted" if same else "has no estimate for just this data and these sensors"
    reason = ceiling_line(
        f"the sensors may have been chosen on these exposures, and the selection {why}",
        "For a real estimate, let `enose select` finish on this data, or train on new recordings.",
    )
    return Chosen(replace(named.study, ceiling_reason=named.study.ceiling_reason or reason))


def _with_recipe(study: Study, choice: SensorChoice) -> Study:
    """The study with only the recipe that the sensors were chosen for, if it has that one."""
    wanted = choice.features, choice.tuned_window_s
    kept = [k for k, recipe in enumerate(study.recipes) if (recipe.features, recipe.window_s) == wanted]
    if not kept:
        return study
    return replace(study, recipes=tuple(study.recipes[k] for k in kept), tables=tuple(study.tables[k] for k in kept))
