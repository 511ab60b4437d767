"""Sensor choice from a sensitivity matrix alone, by the two entropies of Kong, Tao and Liang."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from calibration.arrays import Floats, Ints
from enose.errors import InputError
from enose.optimize.algorithms import ALGORITHMS, DEFAULT_EVALUATIONS, check_algorithm, whole_number
from enose.optimize.archive import new_archive
from enose.optimize.subsets import Choice, Front, indices
from enose.progress import Progress, silent
from enose.selection.entropy_kernels import Terms, run_enumeration, run_swarm

MAX_EXHAUSTIVE = 2_000_000_000
AUTO_EVALUATIONS = 800_000
AUTO_ENUMERATES = 3_000_000  # that many subsets take about as long as auto's shortest search
_SCOUTS = 8
_BUDGET_PER_SCOUT = 100_000
_LONGEST_SWARM = 100_000
_BETWEEN_PAUSES = 50_000  # compiled code cannot see Ctrl-C, so it hands back to Python this often
_STAGE = "Searching subsets"


@dataclass(frozen=True, eq=False)
class EntropyFront(Front):
    """A front whose objectives are sensor_entropy and gas_entropy."""

    dead: tuple[int, ...]
    """The columns that were left out because they respond to nothing."""


def pareto_subsets(
    matrix: ArrayLike,
    size: int,
    algorithm: str = "auto",
    evaluations: int | None = None,
    seed: int = 0,
    *,
    required: Iterable[int] = (),
    excluded: Iterable[int] = (),
    selectivity_only: bool = False,
    progress: Progress = silent,
) -> EntropyFront:
    """Find the arrays of `size` sensors that best trade selectivity (sensor_entropy) against diversity (gas_entropy).

    Args:
        matrix: Sensitivities, gases x sensors.
        size: The number of sensors in an array.
        algorithm: "auto", "ga-qpso", "qpso", "spso", "pso" or "exhaustive".
        evaluations: The most subsets to score. By default a swarm scores 20,000; "auto" enumerates up to three million,
            and otherwise searches until it gains no more or has scored 800,000.
        seed: Seeds the swarm.
        required, excluded: The columns that must, and must not, be in.
        selectivity_only: Minimise sensor_entropy alone, which gives one subset.
        progress: Called with the name of a stage, the steps done and their total.
    """
    sensitivity = _checked_matrix(matrix)
    sensors = sensitivity.shape[1]
    check_algorithm(algorithm, ALGORITHMS)
    size, seed = whole_number("size", size, 2, sensors), whole_number("seed", seed, 0)
    own_entropies = _entropies(sensitivity.T)
    choice, dead = _choice(
        sensitivity, own_entropies, size, indices("required", required, sensors), indices("excluded", excluded, sensors)
    )
    if evaluations is None:
        budget = AUTO_EVALUATIONS if algorithm == "auto" else DEFAULT_EVALUATIONS
        cheap, limit = AUTO_ENUMERATES, MAX_EXHAUSTIVE
    else:
        budget = whole_number("evaluations", evaluations, 1)
        cheap = limit = min(budget, MAX_EXHAUSTIVE)
    if selectivity_only and algorithm == "auto":  # a mean of the sensors' own entropies is least for the lowest
        choice = Choice(choice.candidates[: choice.size], choice.required, choice.size)
    terms = _terms(sensitivity, own_entropies, choice, selectivity_only)

    if choice.enumerates(algorithm, cheap, limit):
        front = _enumerate(choice, terms, progress)
    else:
        front = _search(choice, terms, algorithm, budget, seed, progress)
    progress(_STAGE, front.evaluations, front.evaluations)
    objectives = entropy_objectives(sensitivity, front.subsets) if selectivity_only else front.objectives
    return EntropyFront(front.subsets, objectives, front.exact, front.evaluations, dead)


def sensor_entropies(matrix: ArrayLike) -> Floats:
    """Each sensor's entropy over the gases: 0 if it responds to one alone, 1 if to all alike or to none."""
    return _entropies(_checked_matrix(matrix).T)


def entropy_objectives(matrix: ArrayLike, subsets: ArrayLike) -> Floats:
    """sensor_entropy and gas_entropy, (n, 2), of (n, size) subsets. A lone sensor has a gas_entropy of 1."""
    sensitivity = _checked_matrix(matrix)
    return entropy_objective(sensitivity)(_checked_subsets(subsets, sensitivity.shape[1]))


def entropy_objective(sensitivity: Floats) -> Callable[[Ints], Floats]:
    """Return `entropy_objectives` for one sound matrix, with no checks, for a search to call."""
    own = _entropies(sensitivity.T)
    return lambda subsets: np.column_stack([own[subsets].mean(1), _entropies(sensitivity[:, subsets]).mean(0)])


def _enumerate(choice: Choice, terms: Terms, progress: Progress) -> Front:
    archive, subset = new_archive(choice.size, choice.count), np.arange(choice.size, dtype=np.int64)
    for done in range(0, choice.count, _BETWEEN_PAUSES):
        progress(_STAGE, done, choice.count)
        run_enumeration(archive, terms, subset, _BETWEEN_PAUSES)
    return choice.front(archive, choice.count)


def _search(choice: Choice, terms: Terms, algorithm: str, budget: int, seed: int, progress: Progress) -> Front:
    """Run the swarm. It tends to keep to the first good arrays that it meets, so `auto` starts it from short runs."""
    starts: list[list[int]] = []
    spent = 0
    for scout in range(min(budget // _BUDGET_PER_SCOUT, _SCOUTS) if algorithm == "auto" else 0):
        scouted = _search(choice, terms, "ga-qpso", DEFAULT_EVALUATIONS, seed * _SCOUTS + scout + 1, silent)
        starts += scouted.subsets.tolist()
        spent += scouted.evaluations
        progress(_STAGE, spent, budget)
    search = choice.search(algorithm, budget - spent, seed, starts, _LONGEST_SWARM)
    while run_swarm(search, terms, search.counters.spent + _BETWEEN_PAUSES):
        progress(_STAGE, spent + int(search.counters.spent), budget)
    return choice.front(search.archive, spent + search.counters.spent)


def _checked_matrix(matrix: ArrayLike) -> Floats:
    try:
        sensitivity = np.ma.filled(np.ma.asarray(matrix, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the sensitivity matrix must be a table of numbers: {error}") from error
    if sensitivity.ndim != 2 or min(sensitivity.shape) < 2:
        raise InputError(
            "the sensitivity matrix needs at least two gases (rows) and two sensors (columns), "
            f"but its shape is {sensitivity.shape}"
        )
    wrong = ~((sensitivity >= 0) & (sensitivity < np.inf))
    if wrong.any():
        gas, sensor = np.argwhere(wrong)[0]
        raise InputError(
            f"the sensitivity matrix has {sensitivity[gas, sensor]} at [{gas}, {sensor}]; "
            "a sensitivity is the size of a response, so it must be finite and not negative"
        )
    return sensitivity


def _checked_subsets(subsets: ArrayLike, sensors: int) -> Ints:
    try:
        columns = np.array(subsets, ndmin=2)
    except ValueError as error:
        raise InputError("subsets must all be of one size") from error
    if columns.ndim != 2 or columns.shape[1] == 0:
        raise InputError(f"subsets must hold a row of column indices for each subset, not shape {columns.shape}")
    indices("subsets", np.unique(columns), sensors)
    if not np.diff(np.sort(columns)).all():
        raise InputError("a subset names the same column twice")
    return columns.astype(np.int64)


def _choice(
    sensitivity: Floats, own_entropies: Floats, size: int, required: Ints, excluded: Ints
) -> tuple[Choice, tuple[int, ...]]:
    """The sensors to choose from, the most selective first, and the dead ones, which gas_entropy would favour."""
    allowed, responds = np.ones(len(own_entropies), np.bool_), sensitivity.max(axis=0) > 0
    allowed[excluded] = False
    if not allowed[required].all():
        raise InputError(f"column {required[~allowed[required]][0]} is both required and excluded")
    responds[required] = True
    dead = tuple(np.flatnonzero(allowed & ~responds).tolist())
    usable = np.flatnonzero(allowed & responds)
    if dead and len(usable) < size:
        raise InputError(
            f"size is {size}, but only {len(usable)} of the sensors respond to any gas; {len(dead)} are all zeros"
        )
    return Choice.of(usable[np.argsort(own_entropies[usable], kind="stable")], required, size), dead


def _shares(values: Floats) -> Floats:
    """Scaled to sum to 1 along the last axis. All zeros stay so."""
    peaks = values.max(axis=-1, keepdims=True)
    scaled = values / np.where(peaks > 0, peaks, 1.0)  # or the sum could overflow
    return scaled / np.maximum(scaled.sum(axis=-1, keepdims=True), 1.0)


def _times_log(shares: Floats) -> Floats:
    return shares * np.log(np.where(shares > 0, shares, 1.0))


def _entropies(values: Floats) -> Floats:
    """Entropy along the last axis, over its greatest possible value. Where it is undefined, 1, the worst."""
    if values.shape[-1] == 1:
        return np.ones(values.shape[:-1])
    entropies = np.abs(_times_log(_shares(values)).sum(axis=-1)) / math.log(values.shape[-1])
    return np.where(values.any(axis=-1), np.minimum(entropies, 1.0), 1.0)


def _terms(sensitivity: Floats, own_entropies: Floats, choice: Choice, selectivity_only: bool) -> Terms:
    shares = _shares(sensitivity)
    by_sensor = np.column_stack([shares.T, _times_log(shares).T, own_entropies])
    sums = np.zeros((choice.size + 1, by_sensor.shape[1]))
    sums[0] = by_sensor[choice.required].sum(axis=0)
    size = choice.size + len(choice.required)
    return Terms(np.ascontiguousarray(by_sensor[choice.candidates]), sums, size, math.log(size), bool(selectivity_only))
