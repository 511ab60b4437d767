"""Ant colonies that spell out decimal coefficients: ACO, and the adaptive AACO of Li, Tang, Xiao and Wu.

Each coefficient is a layer of two cities for its sign, then a layer of ten for each digit. With probability F0 an ant
takes the edge with most pheromone; else it draws one by roulette.

    each step:    tau = (1 - rho) tau + rho tau0
    each round:   tau = (1 - alpha) tau + alpha deposit,  on the best path so far
    AACO:         F0 = Fmax (1 - exp(-epsilon t)),  rho = max(lambda rho, rho_min)

Both colonies add to the paper's method: the sign; a fresh start of the path at each coefficient; a fixed deposit; and
one try of +-1 in each coefficient's last digit, with carry, each round. The deposit, the two ends of AACO's rho and the
constants of plain ACO are our choices, since our copy of the paper lacks its equations.
"""

import numpy as np
from numpy.typing import ArrayLike

from enose.errors import InputError
from enose.optimize.algorithms import check_algorithm, whole_number
from enose.optimize.arrays import Floats, Ints, Words
from enose.optimize.compiled import entry, step
from enose.optimize.continuous import Minimum
from enose.optimize.random_numbers import new_stream, uniform

COLONIES = ("aaco", "aco")

_TAU0 = 0.01
_DEPOSIT = 0.03
_ALPHA = 0.8
_F_MAX, _EPSILON = 0.9, 0.5
_RHO_MAX, _RHO_MIN, _LAMBDA = 0.9, 0.1, 0.95
_FIXED_F0, _FIXED_RHO = 0.8, 0.5


def ant_colony(
    gram: ArrayLike,
    cross: ArrayLike,
    *,
    algorithm: str = "aaco",
    digits: int = 3,
    decimals: int = 2,
    ants: int = 40,
    rounds: int = 200,
    seed: int = 0,
) -> Minimum:
    """Minimise h G h - 2 b h, which is a linear model's squared error but for a constant.

    Args:
        gram: G, n by n.
        cross: b, n long.
        algorithm: "aaco" or "aco".
        digits: How many decimal digits a coefficient has, beside its sign.
        decimals: How many of them come after the point. The defaults span -9.99 to 9.99.
        ants: Paths tried in each round.
        rounds: How many rounds.
        seed: The same seed gives the same result.
    """
    check_algorithm(algorithm, COLONIES)
    digits, decimals = whole_number("digits", digits, 1, 15), whole_number("decimals", decimals, -100, 100)
    ants, rounds = whole_number("ants", ants, 1), whole_number("rounds", rounds, 1)
    matrix, vector = np.asarray(gram, np.float64), np.asarray(cross, np.float64)
    if vector.ndim != 1 or matrix.shape != (len(vector),) * 2:
        raise InputError(f"gram must be n by n and cross n long, not of shapes {matrix.shape} and {vector.shape}")
    if not (np.isfinite(matrix).all() and np.isfinite(vector).all()):
        raise InputError("gram and cross must be finite")
    elapsed = np.arange(rounds)
    if algorithm == "aaco":
        greed = _F_MAX * (1 - np.exp(-_EPSILON * elapsed))
        evaporation = np.maximum(_RHO_MAX * _LAMBDA**elapsed, _RHO_MIN)
    else:
        greed, evaporation = np.full(rounds, _FIXED_F0), np.full(rounds, _FIXED_RHO)
    # The ants count in units of the last digit.
    unit = 10.0**-decimals
    matrix, vector = np.ascontiguousarray(matrix + matrix.T) * (unit * unit / 2), vector * unit
    # Pheromone is kept as its excess over tau0: added to tau0, an evaporated trail would round away.
    trails = np.zeros((len(vector), digits + 1, 10, 10))
    best, walked, history = np.zeros(len(vector), np.int64), np.zeros(len(vector), np.int64), np.empty(rounds)
    _run_colony(matrix, vector, ants, greed, evaporation, new_stream(seed), trails, walked, best, history)
    evaluations = rounds * (ants + 2 * len(vector))
    return Minimum(np.round(best * unit, decimals), float(history[-1]), evaluations, history)


@entry
def _run_colony(
    gram: Floats,
    cross: Floats,
    ants: int,
    greed: Floats,
    evaporation: Floats,
    stream: Words,
    trails: Floats,
    walked: Ints,
    best: Ints,
    history: Floats,
) -> None:
    largest = 10 ** (trails.shape[1] - 1) - 1
    lowest = np.inf
    for now in range(len(history)):
        for _ in range(ants):
            _walk(trails, greed[now], evaporation[now], stream, walked)
            cost = _cost(gram, cross, walked)
            if cost < lowest:
                lowest = cost
                for i in range(len(best)):
                    best[i] = walked[i]
        _adjust_last_digits(gram, cross, best, largest)
        lowest = history[now] = _cost(gram, cross, best)
        _reinforce(trails, best)


@step
def _walk(trails: Floats, greed: float, evaporation: float, stream: Words, walked: Ints) -> None:
    for i in range(len(walked)):
        city, sign, size = 0, 1, 0
        for layer in range(trails.shape[1]):
            edges, count = trails[i, layer, city], 10 if layer else 2
            total, city = count * _TAU0, 0
            for edge in range(count):
                total += edges[edge]
                if edges[edge] > edges[city]:
                    city = edge
            if uniform(stream) >= greed or edges[city] == 0.0:
                left, city = uniform(stream) * total - edges[0] - _TAU0, 0
                while left > 0.0 and city < count - 1:
                    city += 1
                    left -= edges[city] + _TAU0
            edges[city] *= 1.0 - evaporation
            if layer:
                size = 10 * size + city
            else:
                sign = 1 - 2 * city
        walked[i] = sign * size


@step
def _cost(gram: Floats, cross: Floats, counts: Ints) -> float:
    cost = 0.0
    for i in range(len(counts)):
        row = -2.0 * cross[i]
        for j in range(len(counts)):
            row += gram[i, j] * counts[j]
        cost += row * counts[i]
    return cost


@step
def _adjust_last_digits(gram: Floats, cross: Floats, counts: Ints, largest: int) -> None:
    """Try +-1 in the last digit of each coefficient, with carry.

    2.69 and 2.70 are neighbours, but their paths are not: without this the colony sticks at the first.
    """
    for i in range(len(counts)):
        slope = -cross[i]
        for j in range(len(counts)):
            slope += gram[i, j] * counts[j]
        move = -1 if slope > 0.0 else 1
        if 2.0 * move * slope + gram[i, i] < 0.0 and abs(counts[i] + move) <= largest:
            counts[i] += move


@step
def _reinforce(trails: Floats, counts: Ints) -> None:
    for i in range(len(counts)):
        before, place = 0, 10 ** (trails.shape[1] - 1)
        for layer in range(trails.shape[1]):
            city = abs(counts[i]) // place % 10 if layer else int(counts[i] < 0)
            trails[i, layer, before, city] += _ALPHA * (_DEPOSIT - _TAU0 - trails[i, layer, before, city])
            before, place = city, place // 10
