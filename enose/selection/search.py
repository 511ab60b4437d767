"""The search for accurate subsets: the swarm of the entropy search, with held-out accuracy as its objective."""

import math
from collections.abc import Callable

import numpy as np

from calibration.arrays import Floats, Ints
from enose.errors import InputError
from enose.model.decision.scorer import Score
from enose.model.validation.inner_folds import InnerFolds, in_threads
from enose.model.validation.tuning import tune
from enose.optimize.subsets import search_subsets
from enose.selection.constraints import MAX_SIZE, Constraints

Subset = tuple[int, ...]

HOPELESS = 0.02
"""A subset is dropped once it must end this far below one that is no larger and no dearer."""
WORK = 1e6
"""What a search may spend by default, in units of `InnerFolds.cost`, and within the counts of `BUDGET`.
Each size gets its share, and at least a quarter."""
BUDGET = (480, 2000)
MAX_EVALUATIONS = 200_000
"""For each size."""


class AccuracySearch:
    """Scores no subset twice. `recommend` can be called at any time, which is what an interrupted search needs."""

    def __init__(self, inner: InnerFolds, constraints: Constraints, tick: Callable[[], None] = lambda: None) -> None:
        self.inner, self.constraints, self._tick = inner, constraints, tick
        self.tuned = tune(inner)
        self._scorer = inner.scorer(self.tuned.recipe)
        self.scores: dict[Subset, Score] = {}
        self.leaders: dict[int, list[Subset]] = {}
        """For each size, the subsets that no other beats on both accuracy and price: cheapest first, best last."""
        self.exact = True
        self._order: Ints | None = None

    def complete(self, subsets: Ints) -> list[Score]:
        """Full scores, without entering the subsets as candidates."""
        keys = list(map(tuple, subsets.tolist()))
        self._score({key: -1.0 for key in keys if key not in self.scores or self.scores[key].accuracy is None})
        return [self.scores[key] for key in keys]

    def enter(self, subsets: Ints) -> None:
        """Score these in full, as candidates."""
        self._tick()
        self.complete(subsets)
        self._rank(subsets)

    def explore(self, size: int, starts: Ints, algorithm: str, evaluations: int | None, seed: int) -> None:
        """Search one size, from `starts` and from the best smaller array with each sensor added in turn."""
        constraints = self.constraints
        order = constraints.candidates(size, self._ranked_sensors())
        budget = self._budget(size, order, algorithm, evaluations, seed)
        core = self.leaders[size - 1][-1] if size - 1 in self.leaders else self._strongest(order, size - 1)
        grown = np.array(
            [sorted((*core, k)) for k in order.tolist() if k not in core][: budget // 2], np.int64
        ).reshape(-1, size)
        if len(core) >= size:
            grown = grown[:0]
        starts = np.vstack(
            [starts, grown, constraints.cheapest_subsets(size)] if constraints.budgeted else [starts, grown]
        )
        front = search_subsets(
            self._objectives,
            len(self.inner.sensors),
            size,
            algorithm=algorithm,
            evaluations=budget,
            seed=seed,
            starts=starts[constraints.fits(starts)],
            order=order,
            required=constraints.required.tolist(),
        )
        self.exact &= front.exact

    def recommend(self) -> Subset | None:
        """The cheapest, or else the smallest, array within one standard error of the best."""
        leaders = [key for keys in list(self.leaders.values()) for key in keys]
        if not leaders:
            return None
        best = max((self.scores[key] for key in leaders), key=lambda score: score.smoothed)
        most = max(self.scores[key].accuracy or 0.0 for key in leaders)
        near = [
            key
            for key, score in zip(leaders, map(self.scores.__getitem__, leaders), strict=True)
            if score.accuracy == most or best.smoothed - score.smoothed <= best.error_against(score)
        ]
        return min(near, key=lambda key: (round(self._price(key), 9), len(key), -self.scores[key].smoothed))

    def _price(self, key: Subset) -> float:
        return float(self.constraints.price(np.array(key)))

    def _strongest(self, order: Ints, size: int) -> Subset:
        required = self.constraints.required.tolist()
        return tuple(dict.fromkeys(required + order.tolist()))[:size]

    def _ranked_sensors(self) -> Ints:
        """The allowed sensors, by how well each does alone. The swarm leans towards the first."""
        if self._order is None:
            allowed = self.constraints.allowed
            alone = [
                s.smoothed
                for start in range(0, len(allowed), 32)
                for s in self.complete(allowed[start : start + 32, None])
            ]
            self._order = allowed[np.argsort(np.negative(alone), kind="stable")]
        return self._order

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
        budget = float(np.clip(WORK / self.inner.cost, *BUDGET)) / min(len(sizes), 4)
        if self.constraints.budgeted:  # subsets that do not fit cost nothing to turn down
            draws = order[np.random.default_rng(seed).random((200, len(order))).argsort(axis=1)[:, :size]]
            budget /= max(float(self.constraints.fits(draws).mean()), 0.1)
        return int(budget)

    def _objectives(self, subsets: Ints) -> Floats:
        self._tick()
        fits, prices = self.constraints.fits(subsets), self.constraints.price(subsets)
        keys = list(map(tuple, subsets.tolist()))
        rivals = [(self._price(key), self.scores[key].smoothed) for key in self.leaders.get(subsets.shape[1], ())]
        self._score(
            {
                key: max((score for cost, score in rivals if cost <= price), default=-1.0) - HOPELESS
                for key, fit, price in zip(keys, fits.tolist(), prices.tolist(), strict=True)
                if fit and key not in self.scores
            }
        )
        self._rank(subsets[fits])
        errors = np.array(
            [1 - self.scores[key].smoothed if fit else np.inf for key, fit in zip(keys, fits, strict=True)]
        )
        return np.column_stack([errors, np.where(fits, prices, np.inf)]) if self.constraints.priced else errors

    def _score(self, floors: dict[Subset, float]) -> None:
        settings, keys = self.tuned.settings, list(floors)
        scores = in_threads(lambda key: self._scorer.score(np.array(key), settings, floors[key]), keys)
        self.scores.update(zip(keys, scores, strict=True))

    def _rank(self, subsets: Ints) -> None:
        size = subsets.shape[1]
        done = [key for key in map(tuple, subsets.tolist()) if self.scores[key].accuracy is not None]
        leaders: list[Subset] = []
        for key in sorted(
            self.leaders.get(size, []) + done, key=lambda key: (self._price(key), -self.scores[key].smoothed)
        ):
            if not leaders or self.scores[key].smoothed > self.scores[leaders[-1]].smoothed:
                leaders.append(key)
        if leaders:
            self.leaders[size] = leaders
