"""A builder's requirements by sensor name, and the parts list that answers them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import Rejection, find_sensors
from enose.errors import InputError
from enose.selection.constraints import Constraints
from enose.selection.entropy import entropy_objectives
from enose.selection.result import Chosen, Member


@dataclass(frozen=True, kw_only=True)
class Requirements:
    """What the array must be, whatever its accuracy."""

    parts: str | Path | None = None
    """A CSV of price and heater power, by sensor or by part."""
    max_price: float | None = None
    max_power_mw: float | None = None
    require: Sequence[str] = ()
    exclude: Sequence[str] = ()


class Catalogue:
    """The candidate sensors with their parts and costs. It turns names into `Constraints`, and subsets back."""

    def __init__(
        self,
        parts: dict[str, str | None],
        size: int | None,
        max_size: int | None,
        requirements: Requirements,
        rejected: Sequence[Rejection] = (),
    ) -> None:
        """`parts` has each sensor's part name, in the order of the sensors."""
        self.sensors, self._parts = tuple(parts), tuple(parts.values())
        unusable = {r.name.casefold() for r in rejected if r.kind == "channel"}
        required = find_sensors(requirements.require, self.sensors, rejected)
        excluded = find_sensors(
            [name for name in requirements.exclude if name.casefold() not in unusable], self.sensors
        )
        if both := sorted(set(required) & set(excluded)):
            raise InputError(f"{self.sensors[both[0]]} is both required and excluded. Choose one.")
        self._costs = self._read_costs(requirements.parts, excluded)
        budgets = (
            self._budget(requirements.max_price, 0, "--max-price", excluded),
            self._budget(requirements.max_power_mw, 1, "--max-power", excluded),
        )
        if np.isfinite(self._costs[0]).any():
            self._need_costs(0, "choosing by price", excluded)
        self.constraints = Constraints.of(len(parts), size, max_size, required, excluded, self._costs, budgets)

    def _read_costs(self, path: str | Path | None, excluded: list[int]) -> Floats:
        costs = np.full((2, len(self.sensors)), np.nan)
        if path is not None:
            from enose.io.parts import read_parts

            listed = read_parts(path)
            for k in set(range(len(self.sensors))) - set(excluded):
                part = listed.of(self.sensors[k], self._parts[k])
                costs[:, k] = np.array([part.price, part.power_mw], float)
        return costs

    def _need_costs(self, row: int, purpose: str, excluded: list[int]) -> None:
        if unknown := [
            name for k, name in enumerate(self.sensors) if k not in excluded and np.isnan(self._costs[row, k])
        ]:
            what = ("price", "heater power")[row]
            raise InputError(
                f"{purpose} needs the {what} of every sensor, and {unknown[0]} has none. List it in --parts."
            )

    def _budget(self, most: float | None, row: int, option: str, excluded: list[int]) -> float:
        if most is None:
            return math.inf
        if not most >= 0:
            raise InputError(f"{option} must be zero or more, not {most}.")
        self._need_costs(row, option, excluded)
        return most

    def _totals(self, subset: Sequence[int]) -> tuple[float | None, float | None]:
        price, power_mw = (
            None if math.isnan(total) else round(total, 9)
            for total in self._costs[:, list(subset)].sum(axis=1).tolist()
        )
        return price, power_mw

    def member(self, subset: Sequence[int], matrix: Floats, **figures: Any) -> Member:
        """Describe an array by its names, entropies and costs, and these other fields of `Member`."""
        sensor_entropy, gas_entropy = entropy_objectives(matrix, [list(subset)])[0].tolist()
        price, power_mw = self._totals(subset)
        return Member(
            sensors=tuple(self.sensors[k] for k in subset),
            sensor_entropy=sensor_entropy,
            gas_entropy=gas_entropy,
            price=price,
            power_mw=power_mw,
            **figures,
        )

    def chosen(self, sensor: int, loss_if_failed: float | None = None, substitutes: Sequence[int] = ()) -> Chosen:
        price, power_mw = self._totals([sensor])
        return Chosen(
            sensor=self.sensors[sensor],
            part=self._parts[sensor],
            price=price,
            power_mw=power_mw,
            loss_if_failed=loss_if_failed,
            substitutes=tuple(self.sensors[k] for k in substitutes),
        )
