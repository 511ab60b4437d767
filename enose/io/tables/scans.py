"""Tables with a row for each heater step, such as the CSV file of Bosch's example sketch, as a row for each scan."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec
import numpy as np

from calibration.data.channels import Channel
from calibration.data.heater import same_heating
from enose.errors import InputError
from enose.io.tables.table import Column, Table
from firmware_bridge.decoding.scan_layout import scan_keys, scanner_for, with_scan
from firmware_bridge.decoding.scanner import Description
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.cells import Cell, parse_cell
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.clock import clock_scale
from firmware_bridge.schema.sample import LONG_ROWS, ColumnSample
from firmware_bridge.schema.scans import bosch_header, may_be_scans

_BLOCK_ROWS = 2**14


def scan_channels(source: str, descriptions: Iterable[Description | None]) -> tuple[Channel, ...]:
    """The channels that the scans of one file share; none if its frames are no scans."""
    distinct = {id(described): described for described in descriptions if described}.values()
    found = [tuple(msgspec.convert(own | {"name": name}, Channel) for name, own in each.items()) for each in distinct]
    if not all(_same_scans(found[0], other) for other in found[1:]):
        raise InputError(f"{source}: the heater profile changes part of the way through. Split the file.")
    return found[0] if found else ()


def with_scan_details(channels: tuple[Channel, ...], table: Table) -> tuple[Channel, ...]:
    """Add what the table's scans show to its channels. A stated heater profile stays if the measured one agrees."""
    measured = {channel.name: channel for channel in table.scan_channels if channel.role == "gas"}

    def completed(own: Channel) -> Channel:
        if not (found := measured.get(own.name)):
            return own
        heater = own.heater if own.heater and same_heating(own.heater, found.heater) else found.heater
        unit, part = own.unit or found.unit, own.part or found.part
        return msgspec.structs.replace(own, unit=unit, part=part, sensor=found.sensor, step=found.step, heater=heater)

    return tuple(map(completed, channels)) if measured else channels


def gather_scans(table: Table, given: Layout) -> Table:
    """The table's scans, if its rows are heater steps. Labels and the like are those of each scan's last row."""
    wanted = given.scans and {given.scan_step, given.scan_sensor} <= {"", *table.names}
    if table.scan_channels or not (wanted or may_be_scans(table.names, table.named)):
        return table
    if not table.named and not wanted and all(column.cells is None for column in table.columns):
        return table  # Bosch's examples print a status in hexadecimal
    samples = [ColumnSample(_cells(column, slice(LONG_ROWS))) for column in table.columns]
    columns = dict(zip(table.names if table.named else bosch_header(samples) or table.names, samples, strict=True))
    given = given if wanted else Layout()
    if not any(scan_keys(columns, given)):
        return table
    named = dict(zip(columns, table.columns, strict=True))
    others = tuple(name for name, column in named.items() if column.numbers is None or names.is_bookkeeping(name))
    units = {name: column.unit for name, column in named.items() if column.unit}
    try:
        layout = with_scan(Layout(columns=tuple(named), ignore=others, units=units), columns, given)
        return _gathered(table, named, layout)
    except LayoutError as error:
        raise InputError(f"{table.source}: {error}") from None


def _gathered(table: Table, named: dict[str, Column], layout: Layout) -> Table:
    ticks = table.numbers(layout.columns.index(layout.clock)) if layout.clock else np.zeros(len(table))
    if layout.clock and not layout.clock_unit:
        known = ticks[np.isfinite(ticks)][:LONG_ROWS].tolist()
        unit = clock_scale(layout.clock, known, unit=names.clock_unit_of(layout.clock)).unit
        layout = msgspec.structs.replace(layout, clock_unit=unit)
    scanner, scans = scanner_for(layout), []
    assert scanner
    for start in range(0, len(table), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        rows = zip(*(_cells(column, block) for column in table.columns), range(start, len(table)), strict=False)
        for row, tick in zip(rows, ticks[block].tolist(), strict=True):
            scans += scanner.add(row, tick) if tick == tick else []
    if not (scans := scans + scanner.finish()):
        raise InputError(f"{table.source} ends before its first whole scan of the heater steps.")
    channels = scan_channels(table.source, (scan.channels for scan in scans))
    last_rows, values = [scan.row[-1] for scan in scans], np.array([scan.values for scan in scans]).T
    carried = [
        replace(named[name].take(last_rows), name=name, unit=layout.clock_unit or "" if name == layout.clock else "")
        for name in (layout.clock, *layout.ignore)
        if name and (name == layout.clock or names.role_of(name) != "gas") and names.words(name) != "status"
    ]
    columns = [*carried, *(Column(channel.name, own) for channel, own in zip(channels, values, strict=True))]
    note = "The rows of heater steps were gathered into a row for each scan"
    return replace(table.with_columns(columns, note), scan_channels=channels)


def _same_scans(first: tuple[Channel, ...], second: tuple[Channel, ...]) -> bool:
    return len(first) == len(second) and all(
        a.name == b.name and same_heating(a.heater, b.heater) for a, b in zip(first, second, strict=True)
    )


def _cells(column: Column, rows: slice) -> list[Cell]:
    """A column's cells as the scanner takes them: numbers, or else text."""
    if column.numbers is not None and (column.cells is None or np.isfinite(column.numbers[rows]).all()):
        return column.numbers[rows].tolist()
    assert column.cells is not None
    return [parse_cell(cell) if isinstance(cell, str) else float(cell) for cell in column.cells[rows]]
