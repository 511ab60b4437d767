"""Accuracy on held-out groups, as it is stored and printed."""

import math
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np

from calibration.arrays import Ints

if TYPE_CHECKING:
    from enose.model.validation.study import Study

MAX_MISTAKES = 500


class Mistake(msgspec.Struct, frozen=True):
    """An exposure that got the wrong label when it was held out."""

    source: str
    label: str
    predicted: str


class HeldOut(msgspec.Struct, frozen=True, kw_only=True):
    """From one prediction per exposure, each by a model that nothing of that exposure's group went into."""

    accuracy: float
    balanced_accuracy: float
    interval: tuple[float, float]
    """95%, allowing for the errors of a group going together. It starts at chance for a ceiling."""
    ceiling: bool = False
    """Nothing shows that test and training come from separate occasions, so the accuracy is an upper bound."""
    ceiling_reason: str | None = None
    """Why, and what to record for a real estimate, in one line."""
    split: str
    groups: int
    exposures: int
    all_sensors: float | None = None
    unknown_rejected: float | None = None
    """The share of synthetic unknown smells that the array rejects."""
    classes: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]
    """A row per true class, a column per predicted class."""
    mistakes: tuple[Mistake, ...] = ()
    """At most `MAX_MISTAKES`, spread evenly over all."""

    def as_ceiling(self, reason: str | None) -> Self:
        """Return this figure as an upper bound, for that reason. With none, or if it is one already, it stays."""
        if reason is None or self.ceiling:
            return self
        chance = 1 / max(sum(map(any, self.confusion)), 2)
        interval = min(self.interval[0], chance), self.interval[1]
        return msgspec.structs.replace(self, interval=interval, ceiling=True, ceiling_reason=reason)

    def describe(self) -> str:
        low, high = self.interval
        groups = "" if self.groups == self.exposures else f" in {self.groups} groups"
        return (
            f"{'at most ' if self.ceiling else ''}{self.accuracy:.1%} held out by {self.split} "
            f"(95% interval {low:.0%} to {high:.0%}; balanced {self.balanced_accuracy:.1%}; "
            f"{self.exposures:,} exposures{groups})"
        )


class Controls(msgspec.Struct, frozen=True, kw_only=True):
    """Accuracy on the same splits without any smell; None where the data has no such readings."""

    majority: float
    baseline_only: float | None = None
    environment_only: float | None = None
    nuisance_only: float | None = None
    """What the model's features could reach from the clean air before each onset, or from the times of the samples."""
    time_only: float | None = None

    def describe(self) -> str:
        named = {
            "majority class": self.majority,
            "baseline alone": self.baseline_only,
            "temperature and humidity alone": self.environment_only,
            "noise and sampling alone": self.nuisance_only,
            "time since the start alone": self.time_only,
        }
        return ", ".join(f"{name} {value:.1%}" for name, value in named.items() if value is not None)


def held_out(study: "Study", predicted: Ints) -> HeldOut:
    """Score one held-out prediction for each exposure of the study."""
    confusion = np.zeros((len(study.classes),) * 2, np.int64)
    np.add.at(confusion, (study.labels, predicted), 1)
    counts, groups = confusion.sum(axis=1), np.unique(study.groups, return_inverse=True)[1]
    wrong = np.flatnonzero(predicted != study.labels)
    return HeldOut(
        accuracy=float(confusion.trace() / len(predicted)),
        balanced_accuracy=float(np.mean(confusion.diagonal()[counts > 0] / counts[counts > 0])),
        interval=grouped_interval(np.bincount(groups, predicted == study.labels), np.bincount(groups)),
        split=study.split,
        groups=int(groups.max()) + 1,
        exposures=len(predicted),
        classes=study.classes,
        confusion=tuple(map(tuple, confusion.tolist())),
        mistakes=tuple(
            Mistake(
                study.dataset.exposures[row].source, study.classes[study.labels[row]], study.classes[predicted[row]]
            )
            for row in wrong[:: len(wrong) // (MAX_MISTAKES + 1) + 1]
        ),
    ).as_ceiling(study.ceiling_reason)


def grouped_interval(right: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """Return the 95% interval of a share, from the number right and the size of each group.

    It is Wilson's interval on the effective sample size of clustered data, with Student's t for the number of groups.
    """
    from scipy.special import stdtrit

    total, groups = float(sizes.sum()), len(sizes)
    p = float(right.sum()) / total
    variance = groups / max(groups - 1, 1) * float(((right - p * sizes) ** 2).sum()) / total**2
    # With no error to measure it by, a group's errors are taken to have a correlation of 0.1.
    n = min(total, p * (1 - p) / max(variance, 1e-12)) if 0 < p < 1 else total / (0.9 + 0.1 * total / groups)
    z = float(stdtrit(max(groups - 1, 1), 0.975))
    centre, half = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    return min(p, max((centre - half) / (1 + z * z / n), 0.0)), max(p, min((centre + half) / (1 + z * z / n), 1.0))
