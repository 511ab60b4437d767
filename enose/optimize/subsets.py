"""The best subsets of a given size, for one or two objectives."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from enose.errors import InputError
from enose.optimize.algorithms import ALGORITHMS, DEFAULT_EVALUATIONS, SWARMS, check_algorithm, whole_number
from enose.optimize.archive import Archive, new_archive, offer
from enose.optimize.arrays import Floats, Ints
from enose.optimize.subset_state import BATCH, Search, new_search
from enose.optimize.subset_swarm import accept, propose

MAX_EVALUATIONS = 10_000_000


@dataclass(frozen=True, eq=False)
class Front:
    """The scored subsets that no other beats. Of subsets with equal objectives, it holds one."""

    subsets: Ints
    """(n, size) indices, rising along each row."""
    objectives: Floats
    """(n, objectives), in order of the first."""
    exact: bool
    """Whether this is known to be the true front."""
    evaluations: int
    """How many subsets were scored."""


@dataclass(frozen=True, eq=False)
class Choice:
    """What is left to choose: `size` of the `candidates`, to join the `required`. Searches see only ranks."""

    candidates: Ints
    required: Ints
    size: int

    @classmethod
    def of(cls, order: Ints, required: Ints, size: int) -> "Choice":
        candidates = order[~np.isin(order, required)]
        if len(required) > size:
            raise InputError(f"{len(required)} are required, which is more than the size, {size}")
        if size > len(candidates) + len(required):
            raise InputError(f"size is {size}, but there are only {len(candidates) + len(required)} to choose from")
        if size == len(required):  # the kernels need at least one gene
            return cls(required[:1], required[1:], 1)
        return cls(candidates, required, size - len(required))

    @property
    def count(self) -> int:
        return math.comb(len(self.candidates), self.size)

    def subsets(self, ranks: Ints) -> Ints:
        subsets = np.empty((len(ranks), self.size + len(self.required)), np.int64)
        subsets[:, : self.size], subsets[:, self.size :] = self.candidates[ranks], self.required
        subsets.sort()
        return subsets

    def ranks(self, subsets: Iterable[Iterable[int]]) -> Ints:
        """The distinct `subsets` that are among the choices."""
        rank = {item: place for place, item in enumerate(self.candidates.tolist())}
        required = set(self.required.tolist())
        rests = dict.fromkeys(frozenset(subset) - required for subset in map(set, subsets) if subset >= required)
        rows = [sorted(map(rank.__getitem__, rest)) for rest in rests if len(rest) == self.size and rest <= rank.keys()]
        return np.array(rows, np.int64).reshape(len(rows), self.size)

    def enumerates(self, algorithm: str, cheap: int, limit: int) -> bool:
        """Whether to score every subset: `auto` does if there are at most `cheap`; `exhaustive` must, up to `limit`."""
        if algorithm == "exhaustive" and self.count > limit:
            raise InputError(
                f"an exhaustive search would score {_format_count(self.count)} subsets, and at most {limit:,} are "
                "allowed here; use the algorithm 'auto'"
            )
        return algorithm == "exhaustive" or self.count <= (cheap if algorithm == "auto" else 1)

    def search(self, algorithm: str, budget: int, seed: int, starts: Iterable[Iterable[int]], longest: int) -> Search:
        """Start a search. With `auto`, the swarm has half the budget, up to `longest`, before refinement begins."""
        budget = whole_number("evaluations", min(budget, self.count), 1, MAX_EVALUATIONS)
        swarm_budget = budget if algorithm in SWARMS else min((budget + 1) // 2, longest)
        swarm = algorithm if algorithm in SWARMS else "ga-qpso"
        return new_search(swarm, len(self.candidates), self.size, budget, swarm_budget, seed, self.ranks(starts))

    def front(self, archive: Archive, evaluations: int, objectives: int = 2) -> Front:
        members = archive.members[0]
        return Front(
            subsets=self.subsets(archive.subsets[archive.slots[:members]]),
            objectives=np.column_stack([archive.first[:members], archive.second[:members]][:objectives]),
            exact=bool(evaluations == self.count and not archive.overflow[0]),
            evaluations=int(evaluations),
        )


def search_subsets(
    objective: Callable[[Ints], ArrayLike],
    items: int,
    size: int,
    *,
    algorithm: str = "auto",
    evaluations: int | None = None,
    seed: int = 0,
    starts: Iterable[Iterable[int]] = (),
    order: Iterable[int] | None = None,
    required: Iterable[int] = (),
) -> Front:
    """Choose `size` of `items` things so as to minimise one or two objectives.

    Args:
        objective: Takes an (m, size) array of subsets and returns (m,), (m, 1) or (m, 2) values; inf marks a subset as
            infeasible. It never sees a subset twice.
        items: How many things there are to choose from.
        size: How many are in a subset.
        algorithm: "auto", "exhaustive", or a swarm: "ga-qpso", "qpso", "spso" or "pso".
        evaluations: The most subsets to score; 20,000 by default.
        seed: The same seed gives the same result.
        starts: Subsets to score first.
        order: The items that may be chosen, the most promising first; by default all.
        required: Items that are in every subset.
    """
    check_algorithm(algorithm, ALGORITHMS)
    items, size, seed = whole_number("items", items, 1), whole_number("size", size, 1), whole_number("seed", seed, 0)
    budget = DEFAULT_EVALUATIONS if evaluations is None else whole_number("evaluations", evaluations, 1)
    ordered = np.arange(items) if order is None else indices("order", order, items)
    choice = Choice.of(ordered, indices("required", required, items), size)
    objectives = 1

    def score(ranks: Ints, scores: Floats) -> None:
        nonlocal objectives
        values = _checked_values(objective(choice.subsets(ranks)), len(ranks))
        objectives = values.shape[1]
        scores[: len(ranks), :objectives] = values

    cheap = min(budget, MAX_EVALUATIONS)
    if choice.enumerates(algorithm, cheap, MAX_EVALUATIONS if evaluations is None else cheap):
        archive, scores = new_archive(choice.size, choice.count), np.zeros((BATCH, 2))
        combinations = itertools.combinations(range(len(choice.candidates)), choice.size)
        while rows := list(itertools.islice(combinations, BATCH)):
            batch = np.array(rows, np.int64)
            score(batch, scores)
            offer(archive, batch, scores, len(batch))
        return choice.front(archive, choice.count, objectives)
    search = choice.search(algorithm, budget, seed, starts, DEFAULT_EVALUATIONS)
    while count := propose(search):
        score(search.batch[:count], search.scores)
        accept(search, count)
    return choice.front(search.archive, search.counters.spent, objectives)


def indices(name: str, values: Iterable[int], items: int) -> Ints:
    """`values` without repeats, each checked to be an index below `items`."""
    checked = (whole_number(f"each index in {name}", value, 0, items - 1) for value in values)
    return np.array(list(dict.fromkeys(checked)), np.int64)


def _checked_values(returned: ArrayLike, count: int) -> Floats:
    values = np.asarray(returned, np.float64)
    if values.shape not in ((count,), (count, 1), (count, 2)):
        raise InputError(f"the objective must return one or two values for each of {count} subsets, not {values.shape}")
    if not (values > -np.inf).all():
        raise InputError("the objective returned NaN or -inf; return inf for a subset that is infeasible")
    return values.reshape(count, -1)


def _format_count(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"about 10^{round(math.log10(count))}"
