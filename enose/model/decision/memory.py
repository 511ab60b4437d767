"""The labelled feature vectors that a classifier keeps, so that it can be fitted again without its training data."""

from dataclasses import replace
from typing import Annotated, NamedTuple, Self

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from enose.errors import InputError
from enose.model.decision.settings import Settings

_Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class Exemplars(NamedTuple):
    """Labelled exposures as arrays, oldest first."""

    features: Floats
    """(views, exposures, features)."""
    labels: Ints
    groups: Ints
    ppm: Floats
    """NaN where it is not known."""
    rounds: Ints
    """0 for an exposure of training or one that has become old; n for one from the n-th recalibration."""

    def take(self, rows: Ints) -> "Exemplars":
        return Exemplars._make([self.features[:, rows], *(column[rows] for column in self[1:])])

    def then(self, later: "Exemplars") -> "Exemplars":
        """Return these exposures, followed by the `later` ones."""
        return Exemplars._make(map(np.hstack, zip(self, later, strict=True)))


class Memory(msgspec.Struct, frozen=True, kw_only=True):
    """A bounded sample of `Exemplars`, with the settings that the classifier was fitted with."""

    settings: Settings
    false_rejections: Annotated[float, msgspec.Meta(gt=0, le=0.5)]
    """The share of known smells that the novelty limit was asked to reject."""
    owners: tuple[_Index, ...]
    per_input: Annotated[int, msgspec.Meta(ge=1)]
    labels: tuple[_Index, ...]
    groups: tuple[_Index, ...]
    rounds: tuple[_Index, ...]
    values: bytes
    """Little-endian float32: each exposure's ppm, and then the features (views, exposures, features)."""

    def __post_init__(self) -> None:
        count, width = len(self.labels), len(self.owners)
        views, rest = divmod(len(self.values) - 4 * count, max(4 * count * width, 1))
        if not (count == len(self.groups) == len(self.rounds) and count * width and views > 0 and rest == 0):
            raise InputError("the memory needs a label, a group, a round and features for each exposure")
        if width % self.per_input or set(self.owners) != set(range(len(set(self.owners)))):
            raise InputError("the memory's features must be shared out among its sensors")
        if not np.isfinite(np.frombuffer(self.values, "<f4")[count:]).all():
            raise InputError("a feature in the memory is not a number")

    @classmethod
    def of(cls, rows: Exemplars, owners: Ints, per_input: int, settings: Settings, false_rejections: float) -> Self:
        return cls(
            settings=replace(settings, max_vectors=settings.max_vectors and int(settings.max_vectors)),
            false_rejections=float(false_rejections),
            owners=tuple(owners.tolist()),
            per_input=per_input,
            labels=tuple(rows.labels.tolist()),
            groups=tuple(rows.groups.tolist()),
            rounds=tuple(rows.rounds.tolist()),
            values=np.append(rows.ppm, rows.features).clip(-3e38, 3e38).astype("<f4").tobytes(),
        )

    @property
    def exemplars(self) -> Exemplars:
        ppm, features = np.split(np.frombuffer(self.values, "<f4").astype(float), [len(self.labels)])
        features = features.reshape(-1, len(self.labels), len(self.owners))
        return Exemplars(features, np.array(self.labels), np.array(self.groups), ppm, np.array(self.rounds))
