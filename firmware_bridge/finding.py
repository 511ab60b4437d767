"""Finds the layout that reads some lines best. The learner judges when there are enough of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from firmware_bridge import names, reference, roles
from firmware_bridge.checksum import find_checksum, unseal
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.cells import Row, is_number, label
from firmware_bridge.formats.registry import FAMILIES
from firmware_bridge.layout import Layout
from firmware_bridge.lines import Line
from firmware_bridge.series import Series

_CHATTER = re.compile(
    r"(?:rst|load|configsip|clk_drv):|mode:[DQ]|(?:ets|entry|ho|load|tail|chksum|csum) \w*\d"  # an ESP's boot ROM
    r"|[^\d{:=,;\t]*\b(?i:calibrating|warming|warm[ -]?up|pre-?heat|heating|stabili[sz]ing|waiting|connecting)"
    r"[^=,;\t]*(?:[,;] [^,;]*)?$"
)
_COMMENT = re.compile(r"#+(?:[\w:]+ |\s)|//")
_MOST_COUNTDOWNS = 3
_MOST_TOPICS = 32
_STATUS_TOPIC = re.compile(r"(?:^|/)(?:STATE|LWT|INFO\d?|(?i:status|debug|config|log|sys))$|^\$SYS/")


@dataclass
class Finding:
    """A layout, with the rows that it finds in the lines of one device."""

    layout: Layout
    topic: str
    lines: list[Line]
    """The line that completed each row."""
    rows: list[Row]
    device_id: str = ""
    doubtful: bool = False
    columns: dict[str, Series] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def score(self, expected: set[str]) -> float:
        """How many numbers it reads; more if its columns are the `expected` ones, and less on a status topic."""
        numbers = sum(sum(map(is_number, row)) for row in self.rows)
        if FAMILIES[self.layout.family].spans_lines and len(self.layout.columns) > 1:
            numbers += numbers // len(self.rows)  # the partial rows at either end
        columns = {name.casefold() for name in self.layout.columns}
        if len(columns) == len(expected) or any(not names.is_placeholder(name) for name in columns & expected):
            numbers *= 2
        return numbers * (0.05 if _STATUS_TOPIC.search(self.topic) else 1.0)


def find_layout(lines: Sequence[Line], given: Layout, expected: set[str]) -> Finding | None:
    """The layout that reads the most numbers, with whatever `given` sets left as it is."""
    lines = [line for line in lines if not line.fault]
    checksum = given.checksum or find_checksum([line.text for line in lines])
    if checksum:
        lines = [replace(line, text=unseal(line.text, checksum) or line.text) for line in lines]
    headers = [channels for line in lines if checksum and (channels := reference.read_header(line.text))]
    if headers:  # a slow board sends more of these than frames, and they are JSON that is full of numbers
        lines = [replace(line, text="") if reference.read_header(line.text) else line for line in lines]
    if not given.pattern:
        lines = [_muted(line) for line in lines]
    for _ in range(_MOST_COUNTDOWNS + 1):
        if not (findings := sorted(_findings(lines, given), key=lambda finding: -finding.score(expected))):
            return None
        finding = _one_device(findings[0], given)
        if not finding.rows:
            return None
        if not _is_countdown(finding):
            _settle_roles(finding, findings, replace(given, checksum=checksum), headers[-1] if headers else None)
            if finding.layout.measured:
                return finding
        spent = set(map(id, finding.lines))
        lines = [replace(line, text="") if id(line) in spent else line for line in lines]
    return None


def _settle_roles(finding: Finding, rivals: list[Finding], given: Layout, header: list[dict[str, Any]] | None) -> None:
    layout = finding.layout
    has_twin = any(rival.topic != finding.topic and rival.layout.columns == layout.columns for rival in rivals)
    topic = layout.topic or (finding.topic if has_twin else given.topic)
    layout = replace(layout, checksum=given.checksum, topic=topic)
    if given.checksum and layout.tag == reference.TAG and not given.columns:
        finding.layout, finding.doubtful = reference.name_columns(layout, header), header is None
    else:
        finding.doubtful = roles.in_doubt(layout, finding.columns)
        finding.layout = roles.assign_roles(layout, finding.columns, rename=not given.columns)
    finding.columns = dict(zip(finding.layout.columns, finding.columns.values(), strict=True))


def _muted(line: Line) -> Line:
    """Keep boot messages and comments from passing for rows. A comment may still be the header."""
    commented_out = _COMMENT.match(line.text) and re.search(r"(?<![\w.-])\d", line.text)
    return replace(line, text="") if commented_out or _CHATTER.match(line.text, 0, 200) else line


def _findings(lines: list[Line], given: Layout) -> Iterator[Finding]:
    by_topic: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        by_topic[line.topic].append(line)
    busiest = sorted(by_topic, key=lambda topic: -len(by_topic[topic]))[:_MOST_TOPICS]
    for name in [given.family] if given.family else ["regex"] if given.pattern else FAMILIES:
        for topic in [""] if FAMILIES[name].spans_topics else busiest:
            if finding := _try_family(name, lines if FAMILIES[name].spans_topics else by_topic[topic], topic, given):
                yield finding


def _try_family(name: str, lines: list[Line], topic: str, given: Layout) -> Finding | None:
    family = FAMILIES[name]
    if not (layout := family.guess(lines, given)):
        return None
    layout = replace(layout, units=layout.units | given.units, ending=given.ending or layout.ending)
    reader = family(layout, lambda reason: None)
    found = [(line, row) for line in lines for row in reader.read(line) or () if any(map(is_number, row))]
    return Finding(layout, topic, [line for line, _ in found], [row for _, row in found]) if found else None


def _one_device(finding: Finding, given: Layout) -> Finding:
    """Where a field tells devices apart, learn again from the rows of one."""
    layout = finding.layout
    finding.columns = roles.columns_of(layout, finding.rows, [line.arrival_s for line in finding.lines])
    key = given.device_key if given.device_key in layout.columns else roles.find_device_key(finding.columns)
    wanted = {name: label(value) for name, value in given.select.items() if name in layout.columns}
    if key == given.pivot_index or not (key or wanted):
        return finding
    places = [
        place
        for place in range(len(finding.rows))
        if all(label(finding.columns[name].cells[place]) == value for name, value in wanted.items())
    ]
    select = dict(given.select) if wanted else {}
    device_id = ""
    if key and places:
        ids = {place: label(finding.columns[key].cells[place]) for place in places}
        device_id = Counter(ids.values()).most_common(1)[0][0]
        if len(set(ids.values())) > 1:
            select[key] = device_id
        places = [place for place in places if ids[place] == device_id]
    own = Finding(layout, finding.topic, [finding.lines[p] for p in places], [finding.rows[p] for p in places])
    if layout.family == "json" and len(places) < len(finding.rows):  # its keys need not be the others'
        own = _try_family("json", own.lines, own.topic, given) or own
    known = own.layout.columns
    select = {name: value for name, value in select.items() if name in known}
    own.layout, own.device_id = replace(own.layout, device_key=key if key in known else "", select=select), device_id
    own.columns = roles.columns_of(own.layout, own.rows, [line.arrival_s for line in own.lines])
    return own


def _is_countdown(finding: Finding) -> bool:
    """Whether the rows only count seconds, attempts or progress."""
    numeric = [series for series in finding.columns.values() if series.numbers]
    moving = [series for series in numeric if any(series.steps)]
    if len(numeric) > 2 or len(moving) != 1 or not moving[0].whole:
        return False
    series = moving[0]
    labelled = finding.layout.family not in ("delimited", "topics", "regex") or bool(finding.layout.tag)
    return series.counts_down or (labelled and series.steady and series.numbers[0] <= series.step)


def apply_given(finding: Finding, given: Layout) -> Layout:
    """The finding's layout with the user's roles and pivot."""
    layout = finding.layout
    clock, sequence = given.clock or layout.clock, given.sequence or layout.sequence
    index, value = (given.pivot_index, given.pivot_value) if given.pivot_index else _long_form(finding)
    taken = {given.clock, given.sequence, index, value}
    clock = "" if clock != given.clock and clock in {*taken, *given.ignore} else clock
    sequence = "" if index or (sequence != given.sequence and sequence in {*taken, *given.ignore}) else sequence
    ignore = dict.fromkeys((*layout.ignore, layout.clock, layout.sequence, *given.ignore))
    layout = replace(
        layout,
        clock=clock,
        clock_unit=given.clock_unit or (layout.clock_unit if clock == layout.clock else None),
        sequence=sequence,
        ignore=tuple(name for name in ignore if name not in ("", clock, sequence, index, value)),
        pivot_index=index,
        pivot_value=value,
        device_key=given.device_key or layout.device_key,
        select=layout.select | given.select,
    )
    layout.__post_init__()
    if not index:
        finding.warnings += _cycle_warning(layout, finding.columns) + _ramp_warning(layout, finding.columns)
        return layout
    return replace(layout, pivot_steps=given.pivot_steps or _steps(index, finding.columns[index]))


def _long_form(finding: Finding) -> tuple[str, str]:
    """The index and value of rows such as {"sensor": "MQ3", "value": 311}."""
    measured = finding.layout.measured
    value = next((name for name in measured if len(measured) == 1 or name.lower() == "value"), "")
    for name, series in finding.columns.items():
        if value and series.is_text and names.is_sensor_key(name) and len(set(series.texts)) > 1:
            return name, value
    return "", ""


def _steps(index: str, series: Series) -> tuple[int | str, ...]:
    if series.is_text:
        return tuple(dict.fromkeys(series.texts))
    if not series.whole or not series.numbers:
        raise LayoutError(f"pivot_index must be a column of whole numbers or of names, which {index!r} is not")
    return tuple(sorted({int(number) for number in series.numbers}))


def _ramp_warning(layout: Layout, columns: dict[str, Series]) -> list[str]:
    ramps = [name for name in layout.measured if columns[name].whole and columns[name].keeps_pace]
    if layout.clock or ramps != list(layout.columns[:1]) or not names.is_placeholder(ramps[0]):
        return []
    return [f'{ramps[0]} climbs steadily, and is kept as a reading. If it is a clock, give it the role "time".']


def _cycle_warning(layout: Layout, columns: dict[str, Series]) -> list[str]:
    for name in layout.measured[:8]:
        if rows := columns[name].cycle_rows:
            return [
                f"{name} comes round every {rows} rows, so the rows may be heater steps, sensors or devices in turn. "
                "If so, set pivot_index and pivot_value, device_key, or pattern in the profile's [layout]."
            ]
    return []
