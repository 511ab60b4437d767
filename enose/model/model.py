"""The model file: everything from channel names to labels. It decides with NumPy alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, TypedDict

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.data.exposures import Rejection
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.response.drift import Reference
from enose.errors import InputError
from enose.io.stored import Document
from enose.model.decision.confidence import Confidence
from enose.model.decision.novelty import Recognition
from enose.model.estimate import Controls, HeldOut
from enose.model.live.classifier import LiveClassifier, live_thresholds
from enose.model.ppm import PpmCurve
from enose.model.provenance import Provenance
from enose.model.svm import Svm


class Decision(NamedTuple):
    label: str
    """The nearest class, even where the smell is not recognised."""
    confidence: float
    """The chance that the label is right, if the smell is one of the classes."""
    recognised: bool
    ppm: float | None
    """None unless the smell is recognised, and the estimate lies in the calibrated range."""
    novelty: float
    """How unlike the training exposures it is, against the model's limit: it is recognised up to 1."""


class Reading(TypedDict, total=False):
    tabular: bool
    find_onsets: bool
    assumed_hz: float


class Model(Document, frozen=True, kw_only=True, dict=True):
    """A trained nose. Make one with `train`, or read one with `Model.load`."""

    FORMAT: ClassVar[str] = "enose-model"

    classes: tuple[str, ...]
    recipe: Recipe
    onset: Thresholds | None
    """None for a model of feature tables, which cannot run live."""
    held_out: HeldOut | None = None
    held_out_live: HeldOut | None = None
    """The same test, with each onset detected as the gateway would."""
    controls: Controls | None = None
    warnings: tuple[str, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    """What training read but did not use."""
    confidence: Confidence
    recognition: Recognition
    ppm: tuple[PpmCurve | None, ...]
    """For each class."""
    svm: Svm
    reference: Reference
    trained_on: Provenance

    def __post_init__(self) -> None:
        inputs, classes, width = len(self.recipe.inputs), len(self.classes), len(self.svm.scaler.mean)
        curves = [curve for curve in self.ppm if curve]
        agreements = {
            "the class names must differ": len(set(self.classes)) == classes,
            "the SVM must have the model's classes": len(self.svm.counts) == classes,
            "the SVM must take the recipe's features": width == inputs * len(self.recipe.features),
            "ppm must have one entry a class": len(self.ppm) == classes,
            "each ppm curve must have one weight a feature": all(len(curve.weights) == width for curve in curves),
            "a model of time series, and no other, has onset thresholds": (self.onset is None) == self.recipe.tabular,
            "the detector must have one threshold a channel": self.onset is None or len(self.onset.onset) == inputs,
            "the reference must have one baseline a channel": len(self.reference.baseline) in (0, inputs),
            "the reference must have the model's classes": len(self.reference.response) == classes,
        }
        for rule, holds in agreements.items():
            if not holds:
                raise InputError(rule)

    def __repr__(self) -> str:
        return f"Model(classes={self.classes}, sensors={self.sensors}, vectors={len(self.svm.vectors)})"

    @cached_property
    def sensors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(source.channel.owner for source in self.recipe.inputs))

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
    def value_names(self) -> tuple[str, ...]:
        return ()

    @property
    def rate_hz(self) -> float:
        return self.trained_on.rate_hz

    def check_live(self) -> None:
        """Raise `InputError` if the model cannot run on a stream."""
        live_thresholds(self)

    def start(self, channels: Sequence[Channel]) -> LiveClassifier:
        """A live engine for a stream with these channels."""
        return LiveClassifier(self, self.trained_on.named(tuple(channels)))

    def decide(self, features: Floats) -> Decision:
        """The decision on one exposure's features: (inputs, features), or the same in one row."""
        z = self._scale(features.ravel())
        return self._decision(z, *self.svm.score(z))

    def decide_all(self, table: Floats) -> list[Decision]:
        """The decision on each row of a `feature_table`."""
        if len(table) == 0:
            return []
        z = self._scale(table.reshape(len(table), -1))
        return list(map(self._decision, z, *(column.tolist() for column in self.svm.score_all(z))))

    def _scale(self, features: Floats) -> Floats:
        if features.shape[-1] != len(self.svm.scaler.mean):
            raise InputError(f"the model takes {len(self.svm.scaler.mean)} features, not {features.shape[-1]}")
        return self.svm.scaler(features)

    def _decision(self, z: Floats, winner: int, margin: float, novelty: float) -> Decision:
        novelty /= self.recognition.limit
        recognised, curve = novelty <= 1, self.ppm[winner]
        ppm = curve.estimate(z) if curve and recognised else None
        return Decision(self.classes[winner], self.confidence.of(margin, len(self.classes)), recognised, ppm, novelty)
