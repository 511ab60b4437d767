"""Accuracy on held-out groups, as it is stored and printed."""

import math
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from calibration.arrays import Ints

if TYPE_CHECKING:
    from enose.model.validation.study import Study


class HeldOut(msgspec.Struct, frozen=True, kw_only=True):
    """From one prediction per exposure, each by a model that nothing of that exposure's group went into."""

    accuracy: float
    balanced_accuracy: float
    interval: tuple[float, float]
    """95%, allowing for the errors of a group going together."""
    split: str
    groups: int
    exposures: int
    all_sensors: float | None = None
    classes: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]
    """A row per true class, a column per predicted class."""

    def describe(self) -> str:
        low, high = self.interval
        groups = "" if self.groups == self.exposures else f" in {self.groups} groups"
        return (
            f"{self.accuracy:.1%} held out by {self.split} (95% interval {low:.0%} to {high:.0%}; "
            f"balanced {self.balanced_accuracy:.1%}; {self.exposures:,} exposures{groups})"
        )


class Controls(msgspec.Struct, frozen=True, kw_only=True):
    """Accuracy on the same splits without any smell; None where the data has no such readings."""

    majority: float
    baseline_only: float | None = None
    environment_only: float | None = None

    def describe(self) -> str:
        named = {
            "majority class": self.majority,
            "baseline alone": self.baseline_only,
            "temperature and humidity alone": self.environment_only,
        }
        return ", ".join(f"{name} {value:.1%}" for name, value in named.items() if value is not None)


def held_out(study: "Study", predicted: Ints) -> HeldOut:
    confusion = np.zeros((len(study.classes),) * 2, np.int64)
    np.add.at(confusion, (study.labels, predicted), 1)
    counts, groups = confusion.sum(axis=1), np.unique(study.groups, return_inverse=True)[1]
    return HeldOut(
        accuracy=float(confusion.trace() / len(predicted)),
        balanced_accuracy=float(np.mean(confusion.diagonal()[counts > 0] / counts[counts > 0])),
        interval=_interval(np.bincount(groups, predicted == study.labels), np.bincount(groups)),
        split=study.split,
        groups=int(groups.max()) + 1,
        exposures=len(predicted),
        classes=study.classes,
        confusion=tuple(map(tuple, confusion.tolist())),
    )


def _interval(right: np.ndarray, sizes: Ints) -> tuple[float, float]:
    """Wilson's interval on the effective sample size of clustered data, with Student's t for the number of groups."""
    from scipy.special import stdtrit

    total, groups = float(sizes.sum()), len(sizes)
    p = float(right.sum()) / total
    variance = groups / max(groups - 1, 1) * float(((right - p * sizes) ** 2).sum()) / total**2
    # With no error to measure it by, a group's errors are taken to have a correlation of 0.1.
    n = min(total, p * (1 - p) / max(variance, 1e-12)) if 0 < p < 1 else total / (0.9 + 0.1 * total / groups)
    z = float(stdtrit(max(groups - 1, 1), 0.975))
    centre, half = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    return min(p, max((centre - half) / (1 + z * z / n), 0.0)), max(p, min((centre + half) / (1 + z * z / n), 1.0))
