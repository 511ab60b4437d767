"""Recognises rows of heater steps while a layout is learnt, and makes the scanner for such a layout."""

from msgspec.structs import replace

from firmware_bridge.decoding.scanner import Scanner
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.roles import Columns
from firmware_bridge.schema.scans import ScanColumns, find_scan, is_bosch_resistance
from firmware_bridge.schema.units import SECONDS_PER_TICK


def scan_keys(columns: Columns, given: Layout) -> tuple[str, str]:
    """Return the columns that number the steps and the sensors. The user's settings come first."""
    if given.scan_step or given.scan_sensor or given.pivot_index:
        return given.scan_step, given.scan_sensor
    taken = {given.device_key, given.sequence, *given.ignore, *given.select}
    return find_scan({name: sample for name, sample in columns.items() if name not in taken})


def with_scan(layout: Layout, columns: Columns, given: Layout) -> Layout:
    """Add the scan settings, if the rows are steps. They come in bursts, so their clock goes by its name alone."""
    step, sensor = scan_keys(columns, given)
    if not (step or sensor):
        return layout
    clocks = [name for name, sample in columns.items() if names.kind_of(name) == "time" and sample.numbers]
    clock = layout.clock or next((name for name in clocks if name not in given.ignore), "")
    unit = layout.clock_unit if layout.clock else None
    if clock and any(map(is_bosch_resistance, columns)) and names.words(clock) in ("time stamp", "timestamp"):
        unit = unit or ("ms" if max(columns[clock].numbers, default=0) < 1e9 else None)  # as BSEC's examples print it
    scan = ScanColumns.among(step, sensor, layout.columns, [name for name in layout.measured if name != clock])
    used = {clock, step, sensor, layout.device_key, *layout.select, *scan.gas, *scan.climate.values(), *scan.validity}
    ignore = tuple(name for name in layout.columns if name not in used)
    return replace(layout, scan_step=step, scan_sensor=sensor, clock=clock, clock_unit=unit, sequence="", ignore=ignore)


def scanner_for(layout: Layout) -> Scanner | None:
    """Make the scanner of a settled layout; None if its rows are whole frames."""
    if not layout.scans:
        return None
    scan = ScanColumns.among(layout.scan_step, layout.scan_sensor, layout.columns, layout.measured)
    tick_s = SECONDS_PER_TICK[layout.clock_unit] if layout.clock and layout.clock_unit else 0.0
    return Scanner(scan, layout.columns, layout.units, tick_s)
