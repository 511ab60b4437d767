"""Ward clustering of the sensors: which of them say the same thing, and so how many an array needs."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.cluster import hierarchy

from calibration.arrays import Floats
from calibration.response.responses import Responses
from calibration.response.sensitivity import weak_sensors

MIN_GAIN = 0.02
"""A cluster is split while that explains this much more of all the sensors' variance."""


@dataclass(frozen=True, eq=False)
class Clusters:
    """Groups of sensors that respond alike."""

    sensors: tuple[str, ...]
    """Those that clear their noise; noise resembles nothing, and would make clusters of its own."""
    linkage: Floats
    """In SciPy's layout; no rows if there are fewer than two sensors."""
    groups: tuple[tuple[str, ...], ...]

    @property
    def size(self) -> int:
        """The suggested size of an array: one sensor from each group."""
        return len(self.groups)


def cluster_sensors(responses: Responses) -> Clusters:
    """Cluster by the pattern of response over all exposures, whatever a sensor's gain and polarity."""
    weak = weak_sensors(responses)
    kept = [j for j, sensor in enumerate(responses.sensors) if sensor not in weak]
    sensors = tuple(responses.sensors[j] for j in kept)
    if len(sensors) < 2:
        return Clusters(sensors, np.empty((0, 4)), tuple((sensor,) for sensor in sensors))
    patterns = responses.change[:, kept]
    patterns = (patterns - patterns.mean(axis=0)) * np.where(patterns.mean(axis=0) < 0, -1.0, 1.0)
    lengths = np.linalg.norm(patterns, axis=0)
    patterns /= np.where(lengths > 0, lengths, 1.0)
    # Between unit vectors the squared distance is 2 - 2 r, and one matrix product gives every r.
    correlation = (patterns.T @ patterns)[np.triu_indices(len(sensors), 1)]
    linkage = hierarchy.linkage(np.sqrt(np.maximum(2 - 2 * correlation, 0.0)), "ward")
    # A Ward merge at height h adds h^2 / 2 to the squared error, of a total of 1 for each sensor.
    size = max(2, 1 + int((linkage[:, 2] ** 2 / 2 >= MIN_GAIN * len(sensors)).sum()))
    cluster_of = hierarchy.cut_tree(linkage, size)[:, 0]  # numbered in the order of each cluster's first sensor
    groups = (tuple(compress(sensors, cluster_of == number)) for number in range(size))
    return Clusters(sensors, linkage, tuple(groups))
