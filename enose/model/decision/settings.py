"""The hyperparameters of a classifier."""

from dataclasses import dataclass

from calibration.arrays import Floats, Ints
from enose.errors import InputError
from enose.model.bounds import Positive, Share
from enose.model.decision.scaling import Scaler


@dataclass(frozen=True)
class Settings:
    """They hold for any subset of the sensors and of the exposures."""

    c: Positive
    relative_gamma: Positive
    """The RBF kernel's gamma times the number of features."""
    decorrelate: bool = False
    """Whether each sensor's features are decorrelated as well as standardised."""
    max_vectors: int | None = None
    whiten: bool = False
    """Whether the features are whitened by their scatter within classes, which takes the place of `decorrelate`."""
    gain_sd: Share = 0.0
    """The change in each sensor's gain that whitening allows for, beyond what training shows."""
    repair: bool = False
    """Whether a sensor that disagrees with the others is repaired before each decision."""
    change_weight: Positive = 1.0
    """How much each channel's features after its first count towards novelty. Whitening does not use it."""

    def fit_scaler(self, features: Floats, owners: Ints, labels: Ints, weights: Floats | None = None) -> Scaler:
        """Fit the scaler to features (exposures, features), whose sensors are `owners`."""
        if self.whiten:
            return Scaler.whitening(features, labels, owners, weights, self.gain_sd)
        return Scaler.fit(features, owners if self.decorrelate else None)


def check_max_vectors(max_vectors: int | None, classes: int) -> None:
    """Raise `InputError` if the cap leaves a class without a vector."""
    if max_vectors is not None and max_vectors < classes:
        raise InputError(f"{classes} classes need at least as many vectors, not {max_vectors}.")
