"""The subsets that the screen thinks worth scoring, within the constraints."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import chain, zip_longest

import numpy as np

from calibration.arrays import Floats, Ints
from enose.selection.constraints import Constraints
from enose.selection.screening import Screen

Subset = tuple[int, ...]
"""Indices of sensors, rising."""

BEAM = 6
"""How many subsets of each size the screen's own forward search goes on from."""
PER_CORE = 24
"""How many additions to one subset are considered."""


class Proposals:
    """Every list comes best first, and holds only subsets that may be built."""

    def __init__(self, screen: Screen, constraints: Constraints) -> None:
        self._screen, self.constraints = screen, constraints
        self._errors_with_each = cache(screen.errors_with_each)
        self._required: Subset = tuple(constraints.required.tolist())
        self._beams = {len(self._required): [self._required]}

    @cached_property
    def order(self) -> Ints:
        """The allowed sensors, by how well each does alone."""
        allowed = self.constraints.allowed
        return allowed[np.argsort(self._errors_with_each(())[allowed], kind="stable")]

    def guesses(self) -> list[Subset]:
        """Return a few good subsets, found without any cross-validation."""
        beam = self._beam(self.constraints.sizes[-1]) or [tuple(self.constraints.allowed.tolist())]
        return [beam[0], *self._pairs[:2]]

    def grown(self, size: int, best: Callable[[int, int], list[Subset]]) -> list[Subset]:
        """Return subsets of this size from the screen's forward search, and from the `best(size, count)` smaller ones.

        Those also grow by sensors that help only in company: by a partner of one of their own, or by a whole pair.
        """
        smaller, smallest = (best(size - fewer, count) or [self._required] for fewer, count in ((1, 2), (2, 1)))
        linear = self._additions([*smaller, *self._beam(size - 1)[:BEAM]])
        partners = [(*core, k) for core in smaller[:1] if core for k in self._partners(core)]
        pairs = [(*smallest[0], *pair) for pair in self._pairs]
        turns = zip_longest(linear[::3], pairs, linear[1::3], partners, linear[2::3], fillvalue=())
        return self.feasible(key for key in map(_subset, chain.from_iterable(turns)) if len(key) == size)

    def swapped(self, subset: Subset, leaving: Iterable[int] | None = None) -> list[Subset]:
        """Return the subsets that differ from this in one sensor: any, or one of those `leaving`."""
        cores = [tuple(k for k in subset if k != gone) for gone in (subset if leaving is None else leaving)]
        return self.feasible(key for key in self._additions(cores) if key != subset)

    def feasible(self, keys: Iterable[Subset]) -> list[Subset]:
        """Return the distinct ones of these subsets, all of one size, that meet the constraints."""
        required = set(self._required)
        kept = [key for key in dict.fromkeys(keys) if required.issubset(key)]
        if not kept or not self.constraints.budgeted:
            return kept
        return [key for key, fits in zip(kept, self.constraints.fits(np.array(kept)), strict=True) if fits]

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return self._screen.best_pairs(self.constraints.allowed) if len(self.constraints.allowed) > 1 else []

    def _partners(self, core: Subset) -> list[int]:
        others = np.setdiff1d(self.constraints.allowed, core)
        return self._leading(-self._screen.interactions[list(core)].max(axis=0), others)

    def _beam(self, size: int) -> list[Subset]:
        if size > len(self._required) and size not in self._beams:
            self._beams[size] = self.feasible(self._additions(self._beam(size - 1)[:BEAM]))
        return self._beams.get(size, [])

    def _additions(self, cores: Iterable[Subset]) -> list[Subset]:
        errors: dict[Subset, float] = {}
        for core in dict.fromkeys(cores):
            each = self._errors_with_each(core)
            errors |= {
                _subset((*core, k)): each[k] for k in self._leading(each, self.constraints.allowed) if k not in core
            }
        return sorted(errors, key=errors.__getitem__)

    @staticmethod
    def _leading(errors: Floats, sensors: Ints) -> list[int]:
        return sensors[np.argsort(errors[sensors], kind="stable")[:PER_CORE]].tolist()


def _subset(sensors: Iterable[int]) -> Subset:
    return tuple(sorted(set(sensors)))
