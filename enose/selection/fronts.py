"""The entropy front of one size, under building constraints."""

from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats, Ints
from enose.optimize.subsets import Front, search_subsets
from enose.selection.constraints import Constraints
from enose.selection.entropy import entropy_objective, pareto_subsets, sensor_entropies

SHORT_SEARCH = 2000
"""A search of at most this many subsets scores them in NumPy: compiling the entropies would take far longer."""


def entropy_front(
    matrix: Floats,
    size: int,
    constraints: Constraints,
    weak: Sequence[int],
    algorithm: str,
    evaluations: int | None,
    seed: int,
) -> Front:
    """Return the Pareto front of the two entropies among the subsets of one size that meet the constraints.

    Scaling makes noise look selective, so sensors in `weak` are used only if the size cannot do without them.
    """
    required = constraints.required.tolist()
    candidates = constraints.candidates(size, constraints.allowed)
    strong = np.union1d(np.setdiff1d(candidates, [*weak, *np.flatnonzero(~matrix.any(axis=0))]), constraints.required)
    long = evaluations is None or evaluations > SHORT_SEARCH
    if long and not constraints.budgeted and len(strong) >= size and matrix[:, strong].any(axis=0).all():
        excluded = np.setdiff1d(np.arange(matrix.shape[1]), strong).tolist()
        return pareto_subsets(matrix, size, algorithm, evaluations, seed, required=required, excluded=excluded)

    entropies = entropy_objective(matrix)

    def objectives(subsets: Ints) -> Floats:
        return np.where(constraints.fits(subsets)[:, None], entropies(subsets), np.inf)

    for pool in [strong] * (len(strong) >= size) + [candidates]:
        front = search_subsets(
            objectives,
            matrix.shape[1],
            size,
            algorithm=algorithm,
            evaluations=evaluations,
            seed=seed,
            starts=constraints.cheapest_subsets(size),
            order=pool[np.argsort(sensor_entropies(matrix)[pool], kind="stable")],
            required=required,
        )
        if len(front.subsets):
            break
    return front


def knee(objectives: Floats) -> int:
    """The member of a front that is nearest to having the best of both objectives."""
    scaled = (objectives - objectives.min(axis=0)) / np.maximum(np.ptp(objectives, axis=0), 1e-12)
    return int(np.lexsort((objectives.sum(axis=1), np.hypot(*scaled.T).round(9)))[0])
