"""The search for accurate subsets. A screen proposes, a swarm explores from there, and cross-validation decides."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from calibration.arrays import Floats, Ints
from enose.errors import InputError
from enose.model.decision.scorer import Score
from enose.model.validation.inner_folds import InnerFolds, cores, in_threads
from enose.model.validation.tuning import GRID, Tuned, tune_recipe, tune_settings
from enose.optimize.subsets import search_subsets
from enose.selection.constraints import MAX_SIZE, Constraints
from enose.selection.proposals import Proposals, Subset
from enose.selection.screening import Screen

ScoreAll = Callable[[Ints, Floats], list[Score]]
"""Scores each row of (subsets, size). It may give up on a subset that must end below its floor."""

HOPELESS = 0.02
"""A subset is dropped once it must end this far below one that is no larger and no dearer."""
WORK = 2e5
"""What a search may spend by default, in units of `InnerFolds.cost`, and within the counts of `BUDGET`.
Each size gets its share, and at least a quarter."""
BUDGET = (96, 1000)
MAX_EVALUATIONS = 200_000
"""For each size."""
STEPPING_STONES = 8
"""How many subsets are scored of each size that only leads to the wanted ones."""


class AccuracySearch:
    """Scores no subset twice. Its `leaders` can be read at any time, which is what an interrupted search needs."""

    def __init__(
        self, score_all: ScoreAll, proposals: Proposals, cost: float, tick: Callable[[], None] = lambda: None
    ) -> None:
        self._score_all, self.proposals, self._cost, self._tick = score_all, proposals, cost, tick
        self.constraints = proposals.constraints
        self.scores: dict[Subset, Score] = {}
        self.leaders: dict[int, list[Subset]] = {}
        """For each size, the subsets that no other beats on both accuracy and price: cheapest first, best last."""
        self.exact = True

    def complete(self, subsets: Iterable[Subset]) -> list[Score]:
        """Return the full scores of subsets of one size, without entering them as candidates."""
        keys = list(subsets)
        self._score({key: -np.inf for key in keys if key not in self.scores or self.scores[key].accuracy is None})
        return [self.scores[key] for key in keys]

    def enter(self, subsets: Ints) -> None:
        """Score these in full, as candidates."""
        self._tick()
        keys = list(map(tuple, subsets.tolist()))
        self.complete(keys)
        self._rank(keys)

    def explore(self, size: int, algorithm: str, evaluations: int | None, seed: int) -> None:
        """Search one size. "auto" enumerates if the budget allows, and otherwise starts from the screen's proposals."""
        constraints = self.constraints
        order = constraints.candidates(size, self.proposals.order)
        budget, before = self._budget(size, order, algorithm, evaluations, seed), len(self.scores)
        required = len(constraints.required)
        if algorithm == "auto" and math.comb(len(order) - required, size - required) > budget:
            self._follow_screen(size, budget)
        starts = [*self.best(size, 6), *self.leaders.get(size, ())]
        left = budget - (len(self.scores) - before) + len(set(starts)) * (len(self.scores) > before)
        front = search_subsets(
            self._objectives,
            constraints.costs.shape[1],
            size,
            algorithm=algorithm,
            evaluations=max(left, 1),
            seed=seed,
            starts=starts + (constraints.cheapest_subsets(size).tolist() if constraints.budgeted else []),
            order=order,
            required=constraints.required.tolist(),
        )
        self.exact &= front.exact

    def best(self, size: int, count: int) -> list[Subset]:
        """Return the completely scored subsets of one size that meet the constraints and score highest, best first."""
        keys = [key for key, score in self.scores.items() if len(key) == size and score.accuracy is not None]
        return self.proposals.feasible(sorted(keys, key=lambda key: -self.scores[key].smoothed))[:count]

    def near_best(self, keys: Iterable[Subset]) -> list[Subset]:
        """Return those of these subsets that are within one standard error of the best of them."""
        scores = {key: self.scores[key] for key in keys}
        best = max(scores.values(), key=lambda score: score.smoothed)
        most = max(score.accuracy for score in scores.values() if score.accuracy is not None)
        return [
            key
            for key, score in scores.items()
            if score.accuracy == most or best.smoothed - score.smoothed <= best.error_against(score)
        ]

    def all_leaders(self) -> list[Subset]:
        """Return the leaders of every size that was asked for."""
        return [key for size in self.constraints.sizes for key in self.leaders.get(size, ())]

    def price(self, key: Subset) -> float:
        return round(float(self.constraints.price(np.array(key))), 9) if self.constraints.priced else 0.0

    def _follow_screen(self, size: int, budget: int) -> None:
        """Spend a third of the budget on growing smaller arrays, and up to a third on swaps in the best result."""
        for smaller in range(max(len(self.constraints.required) + 1, 2), size):
            if smaller not in self.leaders:
                self._try(self.proposals.grown(smaller, self.best)[: min(STEPPING_STONES, budget)])
        self._try(self.proposals.grown(size, self.best)[: max(budget // 3, 1)])
        swapped: list[Subset] = []
        while len(swapped) < 3 and (best := self.best(size, 1)) and best[0] not in swapped:
            swapped += best
            self._try([key for key in self.proposals.swapped(best[0]) if key not in self.scores][: budget // 9])

    def _try(self, keys: list[Subset]) -> None:
        """Score the first few apart, so that the rest have something to beat."""
        for part in (keys[:2], keys[2:]):
            if part:
                self._objectives(np.array(part))

    def _budget(self, size: int, order: Ints, algorithm: str, evaluations: int | None, seed: int) -> int:
        required, sizes = len(self.constraints.required), self.constraints.sizes
        if algorithm == "exhaustive":
            largest = max(math.comb(len(self.constraints.allowed) - required, k - required) for k in sizes)
            evaluations = evaluations or largest
        if (evaluations or 0) > MAX_EVALUATIONS or sizes[-1] > MAX_SIZE:
            raise InputError(
                f"a search by accuracy takes at most {MAX_EVALUATIONS:,} subsets a size, of {MAX_SIZE} sensors. "
                "Use --algorithm auto, a smaller size, or --objective entropy."
            )
        if evaluations is not None:
            return evaluations
        budget = float(np.clip(WORK / self._cost, *BUDGET)) / min(len(sizes), 4)
        # A swarm that has no screen to start from needs more, and so does one that also has prices to weigh.
        budget *= 4 if algorithm != "auto" else 2 if self.constraints.priced else 1
        if self.constraints.budgeted:  # subsets that do not fit cost nothing to turn down
            draws = order[np.random.default_rng(seed).random((200, len(order))).argsort(axis=1)[:, :size]]
            budget /= max(float(self.constraints.fits(draws).mean()), 0.1)
        return int(budget)

    def _objectives(self, subsets: Ints) -> Floats:
        self._tick()
        fits, prices = self.constraints.fits(subsets), self.constraints.price(subsets)
        keys = list(map(tuple, subsets.tolist()))
        rivals = [(self.price(key), self.scores[key].smoothed) for key in self.leaders.get(subsets.shape[1], ())]
        self._score(
            {
                key: max((score for cost, score in rivals if cost <= price + 1e-9), default=-np.inf) - HOPELESS
                for key, fit, price in zip(keys, fits.tolist(), prices.tolist(), strict=True)
                if fit and key not in self.scores
            }
        )
        self._rank([key for key, fit in zip(keys, fits, strict=True) if fit])
        errors = np.array([-self.scores[key].smoothed if fit else np.inf for key, fit in zip(keys, fits, strict=True)])
        return np.column_stack([errors, np.where(fits, prices, np.inf)]) if self.constraints.priced else errors

    def _score(self, floors: dict[Subset, float]) -> None:
        if floors:
            scores = self._score_all(np.array(list(floors)), np.array(list(floors.values())))
            self.scores.update(zip(floors, scores, strict=True))

    def _rank(self, keys: list[Subset]) -> None:
        if done := [key for key in keys if self.scores[key].accuracy is not None]:
            size, leaders = len(done[0]), list[Subset]()
            for key in sorted(
                self.leaders.get(size, []) + done, key=lambda k: (self.price(k), -self.scores[k].smoothed)
            ):
                if not leaders or self.scores[key].smoothed > self.scores[leaders[-1]].smoothed:
                    leaders.append(key)
            self.leaders[size] = leaders


def svm_search(
    inner: InnerFolds, constraints: Constraints, tick: Callable[[], None] = lambda: None
) -> tuple[AccuracySearch, Tuned]:
    """Return a search that scores with the compiled SVM, and the recipe and settings that it was tuned to.

    The recipe is tuned on all sensors. A few sensors need other settings than many, so those are tuned on a good guess.
    """
    recipe = tune_recipe(inner)[0] if len(inner.examples.tables) > 1 else 0
    z, owners, scorer = inner.scaled(recipe), inner.examples.feature_owners(recipe), inner.scorer(recipe)
    proposals = Proposals(Screen(z, owners, inner.labels), constraints)
    guesses = [(np.array(key), scorer.score(np.array(key), GRID[0])) for key in proposals.guesses()]
    settings = tune_settings(scorer, *max(guesses, key=lambda guess: guess[1].smoothed))

    def score_all(subsets: Ints, floors: Floats) -> list[Score]:
        parts = np.array_split(np.arange(len(subsets)), min(len(subsets), cores()))
        scored = in_threads(lambda rows: scorer.score_all(subsets[rows], settings, floors[rows]), parts)
        return [score for part in scored for score in part]

    tuned = Tuned(recipe, replace(settings, decorrelate=inner.examples.decorrelate[recipe]))
    return AccuracySearch(score_all, proposals, inner.cost, tick), tuned
