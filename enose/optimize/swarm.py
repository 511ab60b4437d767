"""The update rules of PSO, SPSO, QPSO and GA-QPSO, for continuous problems and subsets alike.

Each round scores every particle once. A problem's own code names the leaders, carries out the crossovers and mutations
that `advance` asks for, keeps positions valid, and fills in the costs (lower is better).
"""

from typing import NamedTuple

import numpy as np

from enose.optimize.algorithms import SWARMS
from enose.optimize.arrays import Bools, Floats, Ints, Words
from enose.optimize.compiled import step
from enose.optimize.random_numbers import laplace_and_uniform, new_stream, uniform

GA_QPSO, QPSO, SPSO, PSO = (SWARMS.index(name) for name in ("ga-qpso", "qpso", "spso", "pso"))
MOVE, CROSS, MUTATE = range(3)

ALPHA = 1.0, 0.5
INERTIA = 0.9, 0.4
ACCELERATION = 2.0
TOP_SPEED = 0.2  # of a coordinate's range, per round
CROSSOVER_RATE = 0.9, 0.6
MUTATION_RATE = 0.1, 0.001
_MIN_PARTICLES = 4
_MIN_ROUNDS = 40


class Swarm(NamedTuple):
    """A row for each particle, and a column for each coordinate."""

    algorithm: int
    alpha: tuple[float, float]
    """At the start of the search and at its end."""
    positions: Floats
    velocities: Floats
    bests: Floats
    leaders: Floats
    costs: Floats
    best_costs: Floats
    actions: Ints
    """MOVE, CROSS or MUTATE: what each particle does in this round."""
    moving: Ints
    """The first coordinate that a particle's move changes, and the one after the last."""
    mutating: Bools
    """The genes to change, for the particles that MUTATE."""
    mean_best: Floats
    lower: Floats
    upper: Floats
    stream: Words


def particles_for(evaluations: int, most: int) -> int:
    """Return the size of the swarm: smaller for a small budget, which leaves rounds enough to converge."""
    return min(max(evaluations // _MIN_ROUNDS, _MIN_PARTICLES), most)


def new_swarm(
    algorithm: str, particles: int, lower: Floats, upper: Floats, seed: int, alpha: tuple[float, float] = ALPHA
) -> Swarm:
    shape = particles, len(lower)
    return Swarm(
        algorithm=SWARMS.index(algorithm),
        alpha=alpha,
        positions=np.zeros(shape),
        velocities=np.zeros(shape),
        bests=np.zeros(shape),
        leaders=np.zeros(shape),
        costs=np.full(particles, np.inf),
        best_costs=np.full(particles, np.inf),
        actions=np.full(particles, MOVE, np.int64),
        moving=np.full((particles, 2), (0, len(lower)), np.int64),
        mutating=np.zeros(shape, np.bool_),
        mean_best=np.zeros(len(lower)),
        lower=lower,
        upper=upper,
        stream=new_stream(seed),
    )


@step
def advance(swarm: Swarm, progress: float) -> None:
    """Decide each particle's action, and make the moves. `progress` runs from 0 to 1 over the search."""
    if swarm.algorithm == GA_QPSO:
        _choose_genetic_operators(swarm.costs, swarm.best_costs, swarm.actions, swarm.mutating, swarm.stream)
    if swarm.algorithm == SPSO or swarm.algorithm == PSO:
        _pso_move(swarm, _interpolate(INERTIA, progress) if swarm.algorithm == SPSO else 1.0)
    else:
        _qpso_move(swarm, _interpolate(swarm.alpha, progress))


@step
def _interpolate(ends: tuple[float, float], share: float) -> float:
    return ends[0] - (ends[0] - ends[1]) * share


@step
def _pso_move(swarm: Swarm, inertia: float) -> None:
    """v = w v + c r1 (pbest - x) + c r2 (gbest - x); x += v."""
    for p in range(len(swarm.positions)):
        for d in range(swarm.moving[p, 0], swarm.moving[p, 1]):
            x = swarm.positions[p, d]
            velocity = inertia * swarm.velocities[p, d]
            velocity += ACCELERATION * uniform(swarm.stream) * (swarm.bests[p, d] - x)
            velocity += ACCELERATION * uniform(swarm.stream) * (swarm.leaders[p, d] - x)
            limit = TOP_SPEED * (swarm.upper[d] - swarm.lower[d])
            if abs(velocity) > limit:
                velocity = limit if velocity > 0 else -limit
            swarm.velocities[p, d] = velocity
            swarm.positions[p, d] = x + velocity


@step
def _qpso_move(swarm: Swarm, alpha: float) -> None:
    """x = phi pbest + (1 - phi) gbest +- alpha |mbest - x| ln(1/u)."""
    particles, dimensions = swarm.positions.shape
    for d in range(dimensions):
        swarm.mean_best[d] = 0.0
    for p in range(particles):
        for d in range(dimensions):
            swarm.mean_best[d] += swarm.bests[p, d] * (1 / particles)
    for p in range(particles):
        if swarm.actions[p] == MOVE:
            first, stop = np.uint64(swarm.moving[p, 0]), np.uint64(swarm.moving[p, 1])  # unsigned indices are quicker
            for d in range(first, stop):
                logarithm, phi = laplace_and_uniform(swarm.stream)
                attractor = phi * swarm.bests[p, d] + (1 - phi) * swarm.leaders[p, d]
                swarm.positions[p, d] = attractor + alpha * abs(swarm.mean_best[d] - swarm.positions[p, d]) * logarithm


@step
def _choose_genetic_operators(costs: Floats, best_costs: Floats, actions: Ints, mutating: Bools, stream: Words) -> None:
    """A particle that a move left no fitter than the mean is crossed with chance Pc, then mutated with Pm a gene."""
    for p in range(len(costs)):
        standing = 0.0 if actions[p] == MUTATE else _relative_fitness(costs[p], costs)
        lagging, crossed = actions[p] == MOVE and standing == 0, actions[p] == CROSS
        actions[p] = MOVE
        if lagging and uniform(stream) < _interpolate(CROSSOVER_RATE, _relative_fitness(best_costs[p], costs)):
            actions[p] = CROSS
        elif lagging or crossed:
            rate = _interpolate(MUTATION_RATE, standing)
            mutates = False
            for d in range(mutating.shape[1]):
                mutating[p, d] = uniform(stream) < rate
                mutates |= mutating[p, d]
            actions[p] = MUTATE if mutates else MOVE


@step
def _relative_fitness(cost: float, costs: Floats) -> float:
    """r = (f - favg) / (fmax - favg), held to [0, 1].

    The fitness f is a rank, the number of particles that cost more. One wild or infinite cost would drag an average of
    costs so far that no other particle lagged.
    """
    fitness = 0
    for p in range(len(costs)):
        fitness += costs[p] > cost
    average = (len(costs) - 1) / 2
    return 0.0 if fitness <= average else 1.0 if fitness >= 2 * average else (fitness - average) / average
