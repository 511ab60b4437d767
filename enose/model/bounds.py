"""The numbers of a model file, and their checks. Inside these ranges no decision overflows, even in a damaged file."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from enose.errors import InputError

Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
Positive = Annotated[float, Meta(ge=1e-30, le=1e30)]
Share = Annotated[float, Meta(ge=0.0, le=1.0)]


def require(rules: dict[str, bool]) -> None:
    """Raise `InputError` with the first of these rules that does not hold."""
    for rule, holds in rules.items():
        if not holds:
            raise InputError(rule)


def as_rows(matrix: np.ndarray) -> tuple[tuple[Any, ...], ...]:
    """Return a matrix as a model file holds it."""
    return tuple(map(tuple, matrix.tolist()))
