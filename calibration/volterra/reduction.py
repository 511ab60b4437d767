"""Reduces many inputs to a few principal components: sensors are correlated, and terms grow as a power of inputs."""

from dataclasses import dataclass

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.volterra.basis import Scale, rescale

_MIN_CORRELATED = 4


@dataclass(frozen=True)
class InputReduction:
    centre: Floats
    spread: Floats
    correlation: Floats

    @classmethod
    def of(cls, inputs: Floats, scale: Scale) -> "InputReduction":
        values = rescale(inputs[np.isfinite(inputs).all(axis=1)], scale)
        return cls(values.mean(axis=0), values.std(axis=0), np.atleast_2d(np.corrcoef(values.T)))

    def correlated(self) -> Bools:
        """The inputs that the others mostly explain. A faulty sensor is not among them; nor may humidity be."""
        count = len(self.centre)
        explained = 1 - 1 / np.diag(np.linalg.inv(self.correlation + 1e-9 * np.eye(count)))
        agreeing = explained > 0.8
        return agreeing if agreeing.sum() >= _MIN_CORRELATED else np.ones(count, bool)

    def directions(self, channels: int, used: Bools) -> Floats:
        """(channels, inputs) weights on the standardised inputs: principal components, or all the used inputs."""
        directions = np.eye(len(used))[used]
        if channels >= len(directions):
            return directions
        return np.linalg.eigh(self.correlation[np.ix_(used, used)])[1].T[::-1][:channels] @ directions
