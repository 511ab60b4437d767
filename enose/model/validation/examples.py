"""Features and labels as plain arrays: all that tuning and the search need, and cheap to send to a Dask worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibration.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Examples:
    tables: tuple[Floats, ...]
    """For each recipe, (exposures, inputs, features)."""
    decorrelate: tuple[bool, ...]
    """For each recipe."""
    owners: Ints
    """For each input, the index of its sensor."""
    labels: Ints
    groups: Ints

    @classmethod
    def of_columns(cls, x: Floats, labels: Ints, groups: Ints, owners: Ints | None = None) -> Self:
        """From features (exposures, columns), which will only be standardised. By default each column is a sensor."""
        return cls((x[..., None],), (False,), np.arange(x.shape[1]) if owners is None else owners, labels, groups)

    def with_sensors(self, subset: Sequence[int] | Ints) -> Self:
        kept = np.flatnonzero(np.isin(self.owners, subset))
        owners = np.unique(self.owners[kept], return_inverse=True)[1]
        return replace(self, tables=tuple(table[:, kept] for table in self.tables), owners=owners)

    def with_recipe(self, recipe: int) -> Self:
        return replace(self, tables=(self.tables[recipe],), decorrelate=(self.decorrelate[recipe],))

    def features(self, recipe: int, rows: Ints) -> Floats:
        return self.tables[recipe][rows].reshape(len(rows), -1)

    def feature_owners(self, recipe: int) -> Ints:
        return np.repeat(self.owners, self.tables[recipe].shape[2])
