"""Labels and groups as numbers."""

from collections.abc import Iterable

import numpy as np

from calibration.arrays import Ints


def encode(values: Iterable[str | None]) -> tuple[tuple[str, ...], Ints]:
    """The distinct names, sorted, and each value's place among them; -1 for None."""
    values = list(values)
    names = sorted({value for value in values if value is not None})
    places: dict[str | None, int] = {name: place for place, name in enumerate(names)}
    return tuple(names), np.array([places.get(value, -1) for value in values], dtype=np.int64)
