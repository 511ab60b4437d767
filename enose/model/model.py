"""The model file: everything from channel names to labels. It decides with NumPy alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, TypedDict

import msgspec

from calibration.data.channels import Channel
from calibration.data.exposures import Rejection
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.response.drift import Reference
from enose.errors import InputError
from enose.io.stored import Document, Migration
from enose.model.bounds import require
from enose.model.decision.classifier import Classifier
from enose.model.decision.scaling import Scaler
from enose.model.live.engine import LiveClassifier
from enose.model.live.scans import ScanClassifier
from enose.model.live.score import HeldOutLive
from enose.model.live.settings import LiveSettings
from enose.model.live.window_only import window_settings
from enose.model.provenance import Provenance
from enose.model.validation.estimate import Controls, HeldOut


class Reading(TypedDict, total=False):
    tabular: bool
    find_onsets: bool
    assumed_hz: float


class Suspect(msgspec.Struct, frozen=True):
    """A training exposure that is probably mislabelled or spoilt. It was learnt from all the same."""

    source: str
    label: str
    predicted: str
    """By a model that learnt from no doubtful exposure."""
    reason: str


def _unscale_ppm(content: dict[str, Any]) -> dict[str, Any]:
    """In format 1, ppm curves took the SVM's scaled features."""
    scaler = msgspec.convert(content["svm"]["scaler"], Scaler)
    for curve in filter(None, content["ppm"]):
        weights = scaler.matrix @ curve["weights"]
        curve |= {"weights": weights.tolist(), "offset": float(curve["offset"] - weights @ scaler.mean)}
    return content


class Model(Classifier, Document, frozen=True, kw_only=True, dict=True):
    """A trained nose: a `Classifier`, and the recipe for its features. Get one from `train` or `Model.load`."""

    FORMAT: ClassVar[str] = "enose-model"
    MIGRATIONS: ClassVar[tuple[Migration, ...]] = (_unscale_ppm,)
    value_names: ClassVar[tuple[str, ...]] = ()

    recipe: Recipe
    onset: Thresholds | None
    """None for a model of feature tables, which cannot run live."""
    held_out: HeldOut | None = None
    live: LiveSettings | None = None
    """How it runs on a stream. A model of format 1 has none stored, and decides on its window."""
    held_out_live: HeldOutLive | None = None
    replays: bool = False
    """Whether a recording gets the verdict of its replay, and not that of its first window. Only for a level model."""
    controls: Controls | None = None
    warnings: tuple[str, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    """What training read but did not use."""
    suspects: tuple[Suspect, ...] = ()
    reference: Reference
    trained_on: Provenance

    def __post_init__(self) -> None:
        super().__post_init__()
        inputs, onset, live, reference = len(self.recipe.inputs), self.onset, self.live, self.reference
        require(
            {
                "the SVM must take the recipe's features": self.width == inputs * len(self.recipe.features),
                "a model of time series, and no other, has onset thresholds": (onset is None) == self.recipe.tabular,
                "the reference must have the model's sensors": onset is None or {*self.sensors} <= {*reference.sensors},
                "the detector must have one threshold a channel": onset is None or len(onset.onset) == inputs,
                "the live settings must fit the recipe": live is None or live.fits(inputs, self.classes),
                "only a level model replays": not self.replays or bool(live and live.classifier and not live.air),
                "the reference must have one baseline a channel": len(reference.baseline) in (0, inputs),
                "the reference must have the model's classes": len(reference.response) == len(self.classes),
            }
        )

    def __repr__(self) -> str:
        return f"Model(classes={self.classes}, sensors={self.sensors}, vectors={len(self.svm.vectors)})"

    @cached_property
    def sensors(self) -> tuple[str, ...]:
        return self.recipe.sensors

    @property
    def scans(self) -> bool:
        """Whether it decides on each heater scan by itself."""
        return self.recipe.tabular and all(source.channel.heater for source in self.recipe.inputs)

    @property
    def recalibrated(self) -> bool:
        """Whether it has learnt more since it was trained."""
        return self.memory is not None and any(self.memory.rounds)

    @property
    def predictor(self) -> Classifier:
        """The classifier that decides on recordings."""
        return self.live_parts[2] if self.replays else self

    @property
    def reading(self) -> Reading:
        """The options with which new data is read as the training data was."""
        trained = self.trained_on
        return {"tabular": self.recipe.tabular, "find_onsets": trained.clean_air, "assumed_hz": trained.rate_hz}

    @property
    def channels(self) -> tuple[Channel, ...]:
        """The channels that a stream must have: the gas inputs, then any that compensation needs."""
        gas, climate = tuple(source.channel for source in self.recipe.inputs), self.recipe.compensation
        if climate is None:
            return gas
        return (
            *gas,
            Channel(name=climate.humidity, role="humidity"),
            Channel(name=climate.temperature, role="temperature"),
        )

    @property
    def labels(self) -> tuple[str, ...]:
        return self.classes

    @property
    def rate_hz(self) -> float:
        return self.trained_on.rate_hz

    def check_live(self) -> None:
        """Raise `InputError` if the model cannot run on a stream."""
        if not self.scans:
            _ = self.live_parts

    @cached_property
    def live_parts(self) -> tuple[Thresholds, LiveSettings, Classifier]:
        """What the live engine runs: the limits of each channel, its settings, and the one classifier that decides."""
        if self.onset is None:
            raise InputError(
                "this model was trained on a table of ready-made features, so it cannot compute them from a live "
                "stream. Use `enose predict` on such tables, or train on time series such as those of `enose record`."
            )
        interval_s = self.trained_on.interval_s
        live = self.live or window_settings(self.recipe, self.onset, self.reference, self.classes, interval_s)
        return self.onset, live, live.classifier or self

    def start(self, channels: Sequence[Channel]) -> LiveClassifier | ScanClassifier:
        """Return a live engine for a stream with these channels."""
        if self.scans:
            return ScanClassifier(self.recipe, self, channels)
        return LiveClassifier(self, self.trained_on.named(tuple(channels)))
