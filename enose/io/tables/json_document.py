"""Tables in JSON: records, the exports of Edge Impulse, ThingSpeak, Home Assistant and InfluxDB, and JSON in cells."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from enose.errors import InputError
from enose.io.tables.table import Column, Table, cell_text, check_width, make_column, make_table
from enose.io.text import tidy
from firmware_bridge.formats.json_objects import decode_json

Record = dict[str, Any]
_BEYOND_THE_DECODER = re.compile(rb'\s*\{[^\n]*?(?:"\{\\"|"(?i:label|class)" ?: ?")')
"""A line with JSON inside a string, or with a label: a live device sends neither."""


def is_json_lines(start: bytes) -> bool:
    """Whether text is a log with an object on each line, and not one document."""
    return bool(re.search(rb"\}\n\{", start))


def holds_records(start: bytes) -> bool:
    """Whether JSON lines are a program's records, and not a device's frames."""
    return bool(_BEYOND_THE_DECODER.match(start))


def read_json_lines(source: str, data: bytes) -> Table:
    """The table of an object on each line."""
    lines = [line for line in data.decode().split("\n") if line.strip()]
    records = [record for line in lines if (record := _parse_object(line))]
    notes = [f"Lines that are no whole JSON object were left out: {len(lines) - len(records)}"]
    return records_table(source, records, notes if len(records) < len(lines) else [])


def read_json(source: str, data: bytes) -> Table:
    """The table in one JSON document."""
    try:
        return records_table(source, _records(decode_json(data.decode())))
    except InputError:
        raise
    except msgspec.DecodeError as error:
        raise InputError(f"{source}: {error}. Correct it, or export it again.") from None
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError(
            f"{source} is neither a list of records nor an export of Edge Impulse, ThingSpeak, Home Assistant or "
            "InfluxDB. Export it as CSV."
        ) from None


def _records(document: Any) -> list[Record]:
    match document:
        case {"payload": {"interval_ms": interval_ms, "sensors": sensors, "values": rows}}:  # Edge Impulse
            names = ["time_ms", *(sensor["name"] for sensor in sensors)]
            rows = ([n * interval_ms, *(row if isinstance(row, list) else [row])] for n, row in enumerate(rows))
            return [dict(zip(names, row, strict=True)) for row in rows]
        case {"channel": dict(channel), "feeds": feeds}:  # ThingSpeak
            titles = {key: title for key, title in channel.items() if key.startswith("field") and title}
            titles = titles if len(set(titles.values())) == len(titles) else {}
            return [{titles.get(key, key): feed[key] for key in feed} for feed in feeds]
        case {"results": [{"series": series}]}:  # InfluxDB 1
            return [
                {"measurement": own["name"]} | own.get("tags", {}) | dict(zip(own["columns"], row, strict=True))
                for own in series
                for row in own["values"]
            ]
        case [[dict(), *_], *_]:  # Home Assistant's history, which may name each entity only in its first state
            kept = ("entity_id", "state", "last_changed")
            return [{key: (states[0] | state)[key] for key in kept} for states in document for state in states]
    return [{**record} for record in [*document]]


def records_table(source: str, records: Sequence[Record], notes: Sequence[str] = ()) -> Table:
    """A table with a row for each record, and a column for each of their keys."""
    if not any(records):
        raise InputError(f"{source} holds no records. Export it again.")
    return make_table(source, _columns(source, records), notes)


def with_json_cells_expanded(table: Table) -> Table:
    """The table with a column for each key, in place of any column whose cells are JSON objects."""
    for index, column in enumerate(table.columns):
        if column.numbers is None and column.cells is not None and _parse_object(column.cells[len(table) // 2]):
            records = [_parse_object(cell) or {} for cell in column.cells]
            notes = [f"Cells that are no whole JSON object were read as missing: {records.count({})}"] * ({} in records)
            inner = _columns(table.source, records)
            return table.with_columns([*table.columns[:index], *inner, *table.columns[index + 1 :]], *notes)
    return table


def _columns(source: str, records: Sequence[Record]) -> list[Column]:
    rows = [dict(_flatten(record)) for record in records]
    names = dict.fromkeys(name for row in rows for name in row)
    check_width(source, len(names))
    cells = ([row.get(name) for row in rows] for name in names)
    arrays = (np.array(c, float) if _are_numbers(c) else np.array([*map(cell_text, c)], object) for c in cells)
    return [make_column(tidy(name), "", values, ".") for name, values in zip(names, arrays, strict=True)]


def _are_numbers(cells: Sequence[Any]) -> bool:
    return all(type(cell) is float or (type(cell) is int and cell.bit_length() < 1000) for cell in cells)


def _flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its path, such as `env.temp` or `data.0`, as the wire decoder names them."""
    if isinstance(value, str) and (inner := _parse_object(value)):
        value, path = inner, ""  # the device's own line, whose names stay as it sent them
    if isinstance(value, dict | list):
        for key, own in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(own, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def _parse_object(text: str) -> Record | None:
    try:
        return decode_json(text) if text[:1] == "{" else None
    except (ValueError, RecursionError):
        return None
