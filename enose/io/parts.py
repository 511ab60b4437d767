"""A parts list: the price and heater power of each sensor or part."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from calibration.arrays import Floats
from enose.errors import InputError
from enose.io.tables.read import read_table
from enose.io.tables.table import Table
from enose.io.text import keyword

_PART_NAMES = ("part", "partname", "partnumber", "model")
_NAMES = ("sensor", "sensorname", "name", "channel", *_PART_NAMES)
_MW_PER_UNIT = {"mw": 1.0, "milliwatts": 1.0, "w": 1000.0, "watts": 1000.0}


@dataclass(frozen=True)
class Part:
    price: float | None
    power_mw: float | None


@dataclass(frozen=True)
class Parts:
    source: str
    by_keyword: Mapping[str, Part]

    def of(self, sensor: str, part: str | None = None) -> Part:
        """By the sensor's name, or else by its part's; `MQ-3` and `mq3` are the same."""
        if found := self.by_keyword.get(keyword(sensor)) or (part and self.by_keyword.get(keyword(part))):
            return found
        also = f" or its part {part!r}" if part else ""
        raise InputError(f"{self.source} does not list the sensor {sensor!r}{also}. Add a row for it.")


def read_parts(path: str | Path) -> Parts:
    table = read_table(path, _NAMES)
    index = table.first_of(_NAMES)
    price, power = _column(table, "price", "cost"), _column(table, "power", "heater")
    if index is None or (price is None and power is None):
        raise InputError(
            f"{path} needs a column named sensor or part, and one named price or power_mw. "
            f"It has {', '.join(table.names)}."
        )
    names = table.texts(index)
    prices = _amounts(table, price, names, 1.0)
    powers = _amounts(table, power, names, 1.0 if power is None else _mw_per_unit(table, power))
    parts: dict[str, Part] = {}
    for name, part in zip(names, map(Part, prices, powers), strict=True):
        if not keyword(name):
            raise InputError(f"{path} has a row with no sensor or part. Complete or remove it.")
        if parts.setdefault(keyword(name), part) != part:
            raise InputError(f"{path} lists {name!r} twice, with different figures. Remove one row.")
    if (kind := table.first_of(_PART_NAMES)) is not None:
        parts = dict(zip(map(keyword, table.texts(kind)), map(Part, prices, powers), strict=True)) | parts
    return Parts(str(path), parts)


def _column(table: Table, *words: str) -> int | None:
    return next((i for word in words for i, name in enumerate(table.names) if word in keyword(name)), None)


def _mw_per_unit(table: Table, index: int) -> float:
    heading, beside = keyword(table.names[index]), keyword(table.columns[index].unit)
    if unit := beside if beside in _MW_PER_UNIT else next((u for u in _MW_PER_UNIT if heading.endswith(u)), None):
        return _MW_PER_UNIT[unit]
    raise InputError(f"{table.source}: {table.names[index]!r} could be in mW or in W. Name it power_mw or power_w.")


def _amounts(table: Table, index: int | None, names: list[str], factor: float) -> list[float | None]:
    if index is None:
        return [None] * len(names)
    values: Floats = table.strict_numbers(index, names) * factor
    if (values < 0).any():
        name = names[int((values < 0).argmax())]
        raise InputError(f"{table.source}: {table.names[index]} of {name!r} is negative. Correct it.")
    return [None if math.isnan(value) else value for value in values.tolist()]
