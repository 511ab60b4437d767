"""What may be built: sizes, sensors that must or must not be in, and budgets for price and heater power."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from enose.errors import InputError

DEFAULT_MAX_SIZE = 8
MAX_SIZE = 64
"""Of a search by accuracy."""


@dataclass(frozen=True, eq=False)
class Constraints:
    """Sensors are indices here."""

    sizes: tuple[int, ...]
    allowed: Ints
    required: Ints
    costs: Floats
    """(2, sensors): price and heater power in mW; NaN where not known."""
    budgets: tuple[float, float] = (math.inf, math.inf)

    @classmethod
    def of(
        cls,
        sensors: int,
        size: int | None = None,
        max_size: int | None = None,
        required: Sequence[int] = (),
        excluded: Sequence[int] = (),
        costs: Floats | None = None,
        budgets: tuple[float, float] = (math.inf, math.inf),
    ) -> Self:
        allowed, needed = np.setdiff1d(np.arange(sensors), excluded), np.unique(np.array(required, np.int64))
        costs = np.full((2, sensors), np.nan) if costs is None else costs
        whole = cls(_sizes(len(allowed), len(needed), size, max_size), allowed, needed, costs, budgets)
        sizes = tuple(k for k in whole.sizes if whole.fits(whole.cheapest_subsets(k)).any())
        if not sizes:
            least = [costs[row][whole.cheapest_subsets(whole.sizes[0])].sum(axis=1).min() for row in range(2)]
            asks = [
                f"{what} of at least {cost:g}"
                for what, cost, most in zip(("a price", "a power in mW"), least, budgets, strict=True)
                if most < math.inf
            ]
            raise InputError(
                f"no {whole.sizes[0]} sensors fit the budget: they need {' and '.join(asks)}. Raise the budget."
            )
        return cls(sizes, allowed, needed, costs, budgets)

    @cached_property
    def priced(self) -> bool:
        return bool(np.isfinite(self.costs[0, self.allowed]).all())

    @property
    def budgeted(self) -> bool:
        return min(self.budgets) < math.inf

    def price(self, subsets: Ints) -> Floats:
        """Of each subset; 0 where prices are not known."""
        return self.costs[0][subsets].sum(axis=-1) if self.priced else np.zeros(subsets.shape[:-1])

    def fits(self, subsets: Ints) -> Bools:
        over = np.array(self.budgets) * (1 + 1e-9) < self.costs[:, subsets].sum(axis=-1).T
        return ~over.any(axis=-1)

    def cheapest_subsets(self, size: int) -> Ints:
        """Return the cheapest subset under each of several blends of the two budgets, for a search to start from."""
        free = np.setdiff1d(self.allowed, self.required)
        shares = np.nan_to_num(self.costs[:, free]) / np.maximum(self.budgets, 1e-12)[:, None]
        blends = np.linspace(0, 1, 9)[:, None]
        picks = free[
            np.argsort(blends * shares[0] + (1 - blends) * shares[1], axis=1, kind="stable")[
                :, : size - len(self.required)
            ]
        ]
        return np.unique(np.sort(np.hstack([picks, np.tile(self.required, (len(picks), 1))]), axis=1), axis=0)

    def candidates(self, size: int, order: Ints) -> Ints:
        """The sensors of `order` that leave room in the budgets for the rest of an array of this size."""
        if not self.budgeted:
            return order
        free, others = np.setdiff1d(self.allowed, self.required), max(size - len(self.required) - 1, 0)
        rest = self.costs[:, self.required].sum(axis=1) + np.sort(self.costs[:, free], axis=1)[:, :others].sum(axis=1)
        over = (self.costs[:, order].T + rest > np.array(self.budgets) * (1 + 1e-9)).any(axis=1)
        return order[~over | np.isin(order, self.required)]


def _sizes(allowed: int, required: int, size: int | None, max_size: int | None) -> tuple[int, ...]:
    if size is not None and max_size is not None:
        raise InputError("give --size or --max-size, not both.")
    if not allowed:
        raise InputError("every sensor is excluded. Leave some in.")
    least = max(required, 1)
    asked = size if size is not None else max_size
    if asked is not None and (asked < least or (size is not None and size > allowed)):
        raise InputError(
            f"a size of {asked} is out of range. With {allowed} usable sensors"
            + (f", {required} of them required" if required else "")
            + f", it must be from {least} to {allowed}."
        )
    if size is not None:
        return (size,)
    most = min(max(DEFAULT_MAX_SIZE, required) if max_size is None else max_size, allowed)
    return tuple(range(min(max(least, 2), most), most + 1))
