"""Solves the normal equations by ant colony or swarm.

Either finds a few digits of a few coefficients at a time. So they take the coefficients in blocks, and search again
around the best point on a finer scale until the slope is gone.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from calibration.arrays import Floats
from enose.errors import InputError
from enose.optimize.ants import COLONIES, ant_colony
from enose.optimize.continuous import Minimum, minimize

_BLOCK = 10
_MAX_SWEEPS = 60
_TOLERANCE = 1e-9
_PARTICLES, _ROUNDS = 40, 200
_WELL_CONDITIONED = 30.0


@dataclass(frozen=True)
class Search:
    solution: Floats
    excess: Floats
    """After each round, how far the cost is above the last one."""


def is_searchable(gram: Floats) -> bool:
    """Whether the coefficients are alike enough in size, and independent enough, to be searched for as they are."""
    strengths = np.linalg.eigvalsh(_without_offset(gram))
    return bool(strengths[-1] < _WELL_CONDITIONED * strengths[0])


def search(gram: Floats, cross: Floats, method: str, seed: int) -> Search:
    """Minimise h G h - 2 b h. The offset h[0] follows from the rest, and is not searched for."""
    means = gram[0, 1:] / gram[0, 0]
    matrix, vector = _without_offset(gram), cross[1:] - means * cross[0]
    if is_searchable(gram):
        kernel, costs = _sweep(matrix, vector, method, seed)
    else:
        # Neither digits nor particles can follow a narrow slanted valley: make it round first.
        upper = cholesky(matrix + np.diag(1e-13 * (np.diag(gram)[1:] + gram[0, 0])))
        point, costs = _sweep(np.eye(len(vector)), solve_triangular(upper, vector, trans="T"), method, seed)
        kernel = solve_triangular(upper, point)
    return Search(np.concatenate([[cross[0] / gram[0, 0] - means @ kernel], kernel]), costs)


def _without_offset(gram: Floats) -> Floats:
    return gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]


def _sweep(gram: Floats, cross: Floats, method: str, seed: int) -> tuple[Floats, Floats]:
    point, gains, seeds = np.zeros(len(cross)), [np.zeros(1)], np.random.default_rng(seed)
    enough = _TOLERANCE * np.abs(cross / np.diag(gram)).max()
    for _ in range(_MAX_SWEEPS):
        settled = True
        for block in np.array_split(np.arange(len(cross)), math.ceil(len(cross) / _BLOCK)):
            part, slope = gram[np.ix_(block, block)], cross[block] - gram[block] @ point
            reach = np.abs(slope / np.diag(part)).max()
            if reach > enough:
                settled = False
                found = _search_block(part, slope, reach, method, int(seeds.integers(2**31)))
                if found.value < 0:
                    point[block] += found.position
                gains.append(-np.diff(np.minimum(found.history, 0.0), prepend=0.0))
        if settled:
            # Summed from the end, so that the last small gains are not lost against the first large ones.
            return point, np.cumsum(np.concatenate(gains)[:0:-1])[::-1]
    raise InputError(f"{method} did not settle on a kernel. Use --method lstsq, which is exact, or another --seed.")


def _search_block(gram: Floats, slope: Floats, reach: float, method: str, seed: int) -> Minimum:
    """`reach` is about the size of the largest change still needed."""
    if method in COLONIES:
        decimals = 3 - math.ceil(math.log10(reach))
        return ant_colony(gram, slope, algorithm=method, decimals=decimals, ants=_PARTICLES, rounds=_ROUNDS, seed=seed)
    bound = np.full(len(slope), 1.5 * reach)
    return minimize(
        lambda points: np.sum((points @ gram - 2 * slope) * points, axis=1),
        -bound,
        bound,
        algorithm=method,
        evaluations=_PARTICLES * _ROUNDS,
        particles=_PARTICLES,
        seed=seed,
        batch=True,
        starts=np.zeros(len(slope)),
    )
