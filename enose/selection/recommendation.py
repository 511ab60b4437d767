"""Which of the accurate arrays to build: one that also rejects unknown smells and outlives a failed sensor."""

import math
from collections.abc import Iterable
from functools import cache, cached_property

from enose.model.validation.unknowns import UnknownsTest
from enose.selection.proposals import Subset
from enose.selection.search import AccuracySearch

FINALISTS = 6
"""Of each size, besides its leaders."""
TIE = 0.005
"""Within one size, rejection and failure only decide among arrays whose scores are this close to the best."""
MAX_LOSS = 0.06
"""What the recommended array may give up in rejection and in accuracy after a failure, together."""
SUBSTITUTES_TRIED, MAX_SUBSTITUTES = 12, 5


class Recommendation:
    """Weighs the results of a search, which must have a leader."""

    def __init__(self, search: AccuracySearch, unknowns: UnknownsTest) -> None:
        self._search, self.rejected = search, cache(unknowns.rejected)
        self._exposures = unknowns.exposures

    @cached_property
    def chosen(self) -> Subset:
        """The cheapest, or else the smallest, array that gives up little in accuracy, rejection and failure."""
        return self._choose(key for keys in self._finalists.values() for key in keys)

    @cached_property
    def by_size(self) -> dict[int, Subset]:
        """For each size, the array that would be recommended if that were the only size."""
        return {size: self._choose(keys) for size, keys in self._finalists.items()}

    def accuracies_without_each(self, key: Subset) -> list[float]:
        """Return the accuracy after retraining without each of its sensors; none for a lone sensor."""
        rests = [tuple(k for k in key if k != failed) for failed in key] if len(key) > 1 else []
        return [score.accuracy or 0.0 for score in self._search.complete(rests)]

    def accuracy_if_failed(self, key: Subset) -> float:
        """Return the accuracy after retraining without the sensor that it can least spare."""
        return min(self.accuracies_without_each(key), default=0.0)

    def substitutes(self, sensor: int) -> list[int]:
        """Return the sensors that could replace this chosen one with no clear loss of accuracy or rejection."""
        search, chosen = self._search, self.chosen
        keys = search.proposals.swapped(chosen, [sensor])[:SUBSTITUTES_TRIED]
        own, least = search.scores[chosen], self.rejected(chosen) - 2 * MAX_LOSS
        good = [
            key
            for key, score in zip(keys, search.complete(keys), strict=True)
            if own.smoothed - score.smoothed <= max(own.error_against(score), 0.01) and self.rejected(key) >= least
        ]
        good.sort(key=lambda key: -search.scores[key].smoothed - self.rejected(key))
        return [next(k for k in key if k not in chosen) for key in good[:MAX_SUBSTITUTES]]

    def _choose(self, keys: Iterable[Subset]) -> Subset:
        accurate = self._search.near_best(keys)
        if len(accurate) == 1:
            return accurate[0]
        merits: dict[Subset, float] = {}
        for key in sorted(accurate, key=self.rejected, reverse=True):
            # A failure takes a score for each sensor, so it is left out where even no loss at all would not do.
            at_most = self.rejected(key) + (self._search.scores[key].accuracy or 0.0)
            if at_most >= max(merits.values(), default=0.0) - MAX_LOSS:
                merits[key] = self.rejected(key) + self.accuracy_if_failed(key)
        best = max(merits, key=merits.__getitem__)
        left = self.accuracy_if_failed(best)
        least = merits[best] - MAX_LOSS - math.sqrt(left * (1 - left) / self._exposures)  # its standard error
        good = [key for key, merit in merits.items() if merit >= least]
        return min(good, key=lambda key: (self._search.price(key), len(key), -merits[key]))

    @cached_property
    def _finalists(self) -> dict[int, list[Subset]]:
        search, finalists = self._search, {}
        for size in (size for size in search.constraints.sizes if size in search.leaders):
            least = search.scores[search.leaders[size][-1]].smoothed - TIE
            tied = [key for key in search.best(size, FINALISTS) if search.scores[key].smoothed >= least]
            finalists[size] = list(dict.fromkeys([*tied, *search.leaders[size]]))
        return finalists
