"""The swarms, for any function of real numbers within bounds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from enose.errors import InputError
from enose.optimize.algorithms import DEFAULT_EVALUATIONS, SWARMS, check_algorithm, whole_number
from enose.optimize.arrays import Floats
from enose.optimize.compiled import entry, step
from enose.optimize.random_numbers import laplace, random_index, uniform
from enose.optimize.swarm import ALPHA, CROSS, MOVE, MUTATE, Swarm, advance, new_swarm, particles_for

PARTICLES = 30
MAX_PARTICLES = 10_000
_GA_QPSO_ALPHA = 0.8, 0.65  # crossover and mutation do GA-QPSO's exploring, so its moves can start narrower
_EXPLORATION_SHARE = 0.6  # of the budget
_PULL = 0.5
_DIFFERENCE = 0.35, 1.05
_WHOLE_CROSSES = 0.4
_GENES_CROSSED = 0.4
_MUTATION_WIDTH = 0.25  # of a coordinate's range


@dataclass(frozen=True, eq=False)
class Minimum:
    """The best point that a swarm found."""

    position: Floats
    value: float
    evaluations: int
    history: Floats
    """The best value after each round. A round scores every particle once."""


def minimize(
    function: Callable[[Floats], ArrayLike],
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    algorithm: str = "ga-qpso",
    evaluations: int = DEFAULT_EVALUATIONS,
    particles: int | None = None,
    seed: int = 0,
    batch: bool = False,
    starts: ArrayLike = (),
) -> Minimum:
    """Search for the lowest value of a function within bounds.

    Args:
        function: Takes a point and returns a number. NaN counts as worse than any number.
        lower: The lower bound of each coordinate.
        upper: The upper bound of each coordinate.
        algorithm: "ga-qpso", "qpso", "spso" or "pso".
        evaluations: Exactly how many points are scored.
        particles: The size of the swarm: by default 30, and fewer for a small budget.
        seed: The same seed gives the same result.
        batch: Whether `function` takes a row for each point, and returns a number for each.
        starts: Points to score in the first round, a row each.
    """
    check_algorithm(algorithm, SWARMS)
    evaluations, points = whole_number("evaluations", evaluations, 1), np.array(starts, np.float64, ndmin=2)
    if particles is None:
        particles = max(particles_for(evaluations, PARTICLES), len(points))
    particles = whole_number("particles", particles, 2, MAX_PARTICLES)
    alpha = _GA_QPSO_ALPHA if algorithm == "ga-qpso" else ALPHA
    swarm = new_swarm(algorithm, particles, *_checked_bounds(lower, upper), seed, alpha)
    swarm.positions[:] = np.random.default_rng(seed).uniform(swarm.lower, swarm.upper, swarm.positions.shape)
    _place_starts(swarm, points)
    history = []
    positions = swarm.positions
    for left in range(evaluations, 0, -particles):
        points = positions[:left].copy()  # the function may keep or change what it is given
        values = np.array(function(points) if batch else [function(point) for point in points], np.float64)
        if values.size != len(points):
            raise InputError(f"the function must return one number a point, not shape {values.shape} for {len(points)}")
        history.append(_iterate(swarm, values.ravel(), 1 - left / evaluations))
    best = swarm.best_costs.argmin()
    if swarm.best_costs[best] == np.inf:
        raise InputError(f"the function was NaN or inf at all {evaluations:,} points tried; check it and its bounds")
    return Minimum(swarm.bests[best].copy(), history[-1], evaluations, np.array(history))


def _checked_bounds(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    try:
        low, high = (np.array(bound, np.float64, ndmin=1) for bound in np.broadcast_arrays(lower, upper))
    except ValueError as error:
        raise InputError(f"lower and upper must each hold one number a coordinate: {error}") from error
    if low.ndim != 1 or len(low) == 0:
        raise InputError(f"lower and upper must each hold one number a coordinate, not shape {low.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        wrong = np.flatnonzero(~(np.isfinite(high - low) & (low <= high)))
    if len(wrong):
        at = wrong[0]
        raise InputError(f"bounds must be finite, with lower <= upper; coordinate {at} has {low[at]} and {high[at]}")
    return low, high


def _place_starts(swarm: Swarm, points: Floats) -> None:
    if points.size == 0:
        return
    particles, dimensions = swarm.positions.shape
    if points.shape[1:] != (dimensions,) or len(points) > particles:
        raise InputError(f"starts must be at most {particles} rows of {dimensions} numbers, not shape {points.shape}")
    if not ((swarm.lower <= points) & (points <= swarm.upper)).all():
        raise InputError("every start must lie between lower and upper")
    swarm.positions[: len(points)] = points


@entry
def _iterate(swarm: Swarm, values: Floats, progress: float) -> float:
    """Learn from the function's values, and set the next positions. Returns the best value so far."""
    best = _update_bests(swarm, values, progress < _EXPLORATION_SHARE)
    for p in range(len(swarm.positions)):
        _copy(swarm.bests[best], swarm.leaders[p])
        if swarm.actions[p] != MOVE:  # it goes on from its best, since a wild child would widen its next move
            _copy(swarm.bests[p], swarm.positions[p])
    advance(swarm, progress)
    for p in range(len(swarm.positions)):
        if swarm.actions[p] == CROSS:
            _cross(swarm, p)
        elif swarm.actions[p] == MUTATE:
            _mutate(swarm, p)
        _keep_within_bounds(swarm, p)
    return swarm.best_costs[best]


@step
def _update_bests(swarm: Swarm, values: Floats, exploring: bool) -> int:
    """Update the personal bests, and return the index of the best particle.

    While `exploring`, a mutant is kept only if it beats the leader, or near copies of that would fill the swarm. Later
    they are welcome: they gather the swarm in the leader's basin, so that it can find the bottom.
    """
    best = 0
    for p in range(len(swarm.costs)):
        if swarm.best_costs[p] < swarm.best_costs[best]:
            best = p
    leading = swarm.best_costs[best]
    for p in range(len(values)):
        swarm.costs[p] = np.inf if np.isnan(values[p]) else values[p]
        if swarm.costs[p] <= (leading if exploring and swarm.actions[p] == MUTATE else swarm.best_costs[p]):
            swarm.best_costs[p] = swarm.costs[p]
            _copy(swarm.positions[p], swarm.bests[p])
            if swarm.costs[p] < swarm.best_costs[best]:
                best = p
    return best


@step
def _cross(swarm: Swarm, p: int) -> None:
    """x = pbest + pull (gbest - pbest) + F (pbest of a - pbest of b), for every gene or for some.

    Crossing every gene follows valleys that lie across the axes. Crossing some suits coordinates that stand alone.
    """
    particles, dimensions = swarm.positions.shape
    bests, stream = swarm.bests, swarm.stream
    a = random_index(stream, particles)
    b = (a + 1 + random_index(stream, particles - 1)) % particles
    weight = _DIFFERENCE[0] + (_DIFFERENCE[1] - _DIFFERENCE[0]) * uniform(stream)
    share = 1.0 if uniform(stream) < _WHOLE_CROSSES else _GENES_CROSSED
    for d in range(dimensions):
        change = _PULL * (swarm.leaders[p, d] - bests[p, d]) + weight * (bests[a, d] - bests[b, d])
        swarm.positions[p, d] = bests[p, d] + change * (uniform(stream) < share)


@step
def _mutate(swarm: Swarm, p: int) -> None:
    """Copy the leader, and add Laplace noise to one coordinate. With more, a good change would be lost among bad."""
    _copy(swarm.leaders[p], swarm.positions[p])
    d = random_index(swarm.stream, len(swarm.lower))
    swarm.positions[p, d] += _MUTATION_WIDTH * (swarm.upper[d] - swarm.lower[d]) * laplace(swarm.stream)


@step
def _keep_within_bounds(swarm: Swarm, p: int) -> None:
    """Put a coordinate that is out of bounds halfway between the bound and the personal best, so it cannot stick."""
    inside = True
    for d in range(len(swarm.lower)):  # the usual case, in a loop without branches
        inside &= (swarm.lower[d] <= swarm.positions[p, d]) & (swarm.positions[p, d] <= swarm.upper[d])
    if inside:
        return
    for d in range(len(swarm.lower)):
        x = swarm.positions[p, d]
        if not swarm.lower[d] <= x <= swarm.upper[d]:
            wall = swarm.lower[d] if x < swarm.lower[d] else swarm.upper[d]
            swarm.positions[p, d] = wall + (swarm.bests[p, d] - wall) / 2
            swarm.velocities[p, d] = 0.0


@step
def _copy(source: Floats, target: Floats) -> None:
    for d in range(len(source)):
        target[d] = source[d]
