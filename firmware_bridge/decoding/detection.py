"""Finds the layout that reads some lines best. The learner judges when there are enough of them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import mode
from typing import Any

from msgspec.structs import replace

from firmware_bridge import reference
from firmware_bridge.decoding.columns import assign_roles, find_device_key
from firmware_bridge.decoding.declared import Declared, with_role
from firmware_bridge.decoding.scan_layout import scan_keys, with_scan
from firmware_bridge.decoding.senders import rows_of_one_sender
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.cells import Row, is_number
from firmware_bridge.formats.checksum import find_checksum, strip_checksum
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.registry import FAMILIES
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.placeholders import is_placeholder
from firmware_bridge.schema.roles import needs_more_rows
from firmware_bridge.schema.sample import ColumnSample
from firmware_bridge.schema.scans import bosch_header, needs_a_whole_scan

IN_TURN = (
    "so the rows may be heater steps, sensors or devices in turn. "
    "If so, set scan_step, scan_sensor, device_key or pattern in the profile's [layout]."
)
_CHATTER = re.compile(
    r"(?:rst|load|configsip|clk_drv):|mode:[DQ]|(?:ets|entry|ho|load|tail|chksum|csum) \w*\d"  # an ESP's boot ROM
    r"|[^\d{:=,;\t]*\b(?i:calibrating|warming|warm[ -]?up|pre-?heat|heating|stabili[sz]ing|waiting|connecting)"
    r"[^=,;\t]*(?:[,;] [^,;]*)?$"
)
_COMMENT = re.compile(r"#+(?:[\w:]+ |\s)|//")
_NUMBER_START = re.compile(r"(?<![\w.])\.?\d")
_MOST_COUNTDOWNS = 3
_MOST_TOPICS = 32
_STATUS_TOPIC = re.compile(r"(?:^|/)(?:STATE|LWT|INFO\d?|(?i:status|debug|config|log|sys))$|^\$SYS/")
_is_heater_state = names.matcher(r"(?:mq \d+ )?heater(?: (?:state|phase|mode|level|pwm|duty|on|high))?")


@dataclass
class Candidate:
    """A layout, with the rows that it finds in the lines of one device."""

    layout: Layout
    topic: str
    lines: list[Line]
    """The line that completed each row."""
    rows: list[Row]
    device_id: str = ""
    doubtful: bool = False
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def columns(self) -> dict[str, ColumnSample]:
        arrivals_s, cells = [line.arrival_s for line in self.lines], zip(*self.rows, strict=True)
        return {name: ColumnSample(own, arrivals_s) for name, own in zip(self.layout.columns, cells, strict=False)}

    def subset(self, indices: list[int]) -> "Candidate":
        lines, rows = [self.lines[i] for i in indices], [self.rows[i] for i in indices]
        return Candidate(self.layout, self.topic, lines, rows, self.device_id)

    @cached_property
    def numbers(self) -> int:
        """How many numbers it reads."""
        numbers = sum(sum(map(is_number, row)) for row in self.rows)
        if FAMILIES[self.layout.family].spans_lines and len(self.layout.columns) > 1:
            numbers += numbers // len(self.rows)  # the partial rows at either end
        return numbers

    def score(self, expected: set[str]) -> float:
        """Rate it by its numbers: higher if its columns are the `expected` ones, and lower on a status topic."""
        columns = {name.casefold() for name in self.layout.columns}
        is_expected = len(columns) == len(expected) or any(not is_placeholder(name) for name in columns & expected)
        return self.numbers * (2 if is_expected else 1) * (0.05 if _STATUS_TOPIC.search(self.topic) else 1.0)


def find_layout(lines: Sequence[Line], given: Layout, expected: set[str]) -> Candidate | None:
    """Return the layout that reads the most numbers, with whatever `given` sets left as it is."""
    lines = [line for line in lines if not line.fault]
    checksum = given.checksum or find_checksum(lines)
    lines = [strip_checksum(line, checksum) or line for line in lines]
    headers = [channels for line in lines if checksum and (channels := reference.read_header(line.text))]
    if headers:  # a slow board sends more of these than frames, and they are JSON that is full of numbers
        lines = [replace(line, text="") if reference.read_header(line.text) else line for line in lines]
    if not given.pattern:
        lines = [_blank_chatter(line) for line in lines]
    for _ in range(_MOST_COUNTDOWNS + 1):
        if not (candidates := list(_candidates(lines, given))):
            return None
        candidate = _one_sender(_one_device(max(candidates, key=lambda each: each.score(expected)), given))
        if not candidate.rows:
            return None
        if not _is_countdown(candidate):
            _settle_roles(candidate, candidates, replace(given, checksum=checksum), headers[-1] if headers else None)
            if candidate.layout.measured:
                return candidate
        spent = set(map(id, candidate.lines))
        lines = [replace(line, text="") if id(line) in spent else line for line in lines]
    return None


def _settle_roles(
    candidate: Candidate, rivals: list[Candidate], given: Layout, header: list[dict[str, Any]] | None
) -> None:
    layout = candidate.layout
    has_twin = any(rival.topic != candidate.topic and rival.layout.columns == layout.columns for rival in rivals)
    topic = layout.topic or (candidate.topic if has_twin else given.topic)
    layout = replace(layout, checksum=given.checksum, topic=topic)
    samples = candidate.columns.values()
    if given.checksum and layout.tag == reference.TAG and not given.columns:
        candidate.layout, candidate.doubtful = reference.name_columns(layout, header), header is None
    else:
        candidate.doubtful |= needs_more_rows(candidate.columns) or needs_a_whole_scan(candidate.columns)
        candidate.layout = assign_roles(layout, candidate.columns, rename=not given.columns)
    candidate.columns = dict(zip(candidate.layout.columns, samples, strict=True))


def _blank_chatter(line: Line) -> Line:
    """Keep boot messages and comments from passing for rows. A comment may still be the header."""
    commented_out = _COMMENT.match(line.text) and re.search(r"(?<![\w.-])\d", line.text)
    return replace(line, text="") if commented_out or _CHATTER.match(line.text, 0, 200) else line


def _candidates(lines: list[Line], given: Layout) -> Iterator[Candidate]:
    by_topic: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        by_topic[line.topic].append(line)
    busiest = sorted(by_topic, key=lambda topic: -len(by_topic[topic]))[:_MOST_TOPICS]
    exhausted: set[str] = set()
    for name in [given.family] if given.family else ["regex"] if given.pattern else FAMILIES:
        if FAMILIES[name].spans_topics:
            yield from filter(None, [_try_family(name, lines, "", given)])
            continue
        for topic in busiest:
            if topic in exhausted and not FAMILIES[name].spans_lines:  # it cannot read more, so it would not win
                continue
            if candidate := _try_family(name, by_topic[topic], topic, given):
                yield candidate
                if candidate.numbers >= sum(len(_NUMBER_START.findall(line.text)) for line in by_topic[topic]):
                    exhausted.add(topic)


def _try_family(name: str, lines: list[Line], topic: str, given: Layout) -> Candidate | None:
    family = FAMILIES[name]
    if not any(line.text or line.prefix for line in lines) or not (layout := family.guess(lines, given)):
        return None
    layout = replace(layout, units=layout.units | given.units, ending=given.ending or layout.ending)
    reader = family(layout)
    read = ((line, row) for line in lines for row in reader.read_plain(line) or reader.read(line) or ())
    found = [(line, row) for line, row in read if any(map(is_number, row))]
    return Candidate(layout, topic, [line for line, _ in found], [row for _, row in found]) if found else None


def _one_device(candidate: Candidate, given: Layout) -> Candidate:
    """Where a field tells devices apart, learn again from the rows of one."""
    layout = candidate.layout
    unnamed = layout.family == "delimited" and not given.columns and all(map(is_placeholder, layout.columns))
    if unnamed and (header := bosch_header(list(candidate.columns.values()))):
        candidate.columns = dict(zip(header, candidate.columns.values(), strict=True))
        layout = candidate.layout = replace(layout, columns=header)
    others = candidate.columns.copy()
    others.pop(scan_keys(candidate.columns, given)[1], None)
    shared = bool(candidate.topic)
    key = given.device_key if given.device_key in layout.columns else find_device_key(others, shared=shared)
    select = {name: value for name, value in given.select.items() if name in layout.columns}
    if key == given.pivot_index or not (key or select):
        return candidate
    reader = FAMILIES[layout.family](replace(layout, device_key=key, select=select))
    ids = {index: reader.device_id(row) or "" for index, row in enumerate(candidate.rows) if reader.is_selected(row)}
    device_id = mode(ids.values()) if ids else ""
    if len(set(ids.values())) > 1:
        select[key] = device_id
    own = candidate.subset([index for index in ids if ids[index] == device_id])
    if layout.family == "json" and len(own.rows) < len(candidate.rows):  # its keys need not be the others'
        own = _try_family("json", own.lines, own.topic, given) or own
    known = own.layout.columns
    select = {name: value for name, value in select.items() if name in known}
    own.layout, own.device_id = replace(own.layout, device_key=key if key in known else "", select=select), device_id
    return own


def _one_sender(candidate: Candidate) -> Candidate:
    """Where boards without names share a topic, learn again from the rows of one."""
    indices = rows_of_one_sender(candidate.columns) if candidate.topic and candidate.rows else None
    candidate.doubtful = indices is not None
    return candidate.subset(indices) if indices else candidate


def _is_countdown(candidate: Candidate) -> bool:
    """Whether the rows only count seconds, attempts or progress."""
    numeric = [sample for sample in candidate.columns.values() if sample.numbers]
    moving = [sample for sample in numeric if any(sample.steps)]
    if len(numeric) > 2 or len(moving) != 1 or not moving[0].whole:
        return False
    sample = moving[0]
    labelled = candidate.layout.family not in ("delimited", "topics", "regex") or bool(candidate.layout.tag)
    return sample.counts_down or (labelled and sample.steady and sample.numbers[0] <= sample.step)


def apply_given(candidate: Candidate, given: Layout) -> Layout:
    """Return the candidate's layout with the user's roles and pivot."""
    layout = candidate.layout
    pivot, value = (given.pivot_index, given.pivot_value) if given.pivot_index else _long_form(candidate)
    roles = dict.fromkeys((*given.ignore, (given.sequence or layout.sequence) * bool(pivot)), "ignore")
    roles |= {pivot: "gas", value: "gas", given.sequence * (not pivot): "sequence", given.clock: "time"}
    for name in filter(None, roles):
        layout = with_role(layout, name, Declared(name, roles[name]))
    layout = replace(
        layout,
        clock_unit=given.clock_unit or layout.clock_unit,
        pivot_index=pivot,
        pivot_value=value,
        device_key=given.device_key or layout.device_key,
        select=layout.select | given.select,
        single_board=given.single_board,
    )
    layout = layout if pivot else with_scan(layout, candidate.columns, given)
    layout.__post_init__()
    if pivot:
        return replace(layout, pivot_steps=given.pivot_steps or _steps(pivot, candidate.columns[pivot]))
    if not layout.scans:
        candidate.warnings += _cycle_warning(layout, candidate.columns) + _ramp_warning(layout, candidate.columns)
        candidate.warnings += _heater_warning(layout, given)
    return layout


def _long_form(candidate: Candidate) -> tuple[str, str]:
    """Find the index and value columns of rows such as {"sensor": "MQ3", "value": 311}."""
    measured = candidate.layout.measured
    value = next((name for name in measured if len(measured) == 1 or name.lower() == "value"), "")
    for name, sample in candidate.columns.items():
        if value and sample.is_text and names.is_sensor_key(name) and len(set(sample.texts)) > 1:
            return name, value
    return "", ""


def _steps(index: str, sample: ColumnSample) -> tuple[int | str, ...]:
    if sample.is_text:
        return tuple(dict.fromkeys(sample.texts))
    if not sample.whole or not sample.numbers:
        raise LayoutError(f"pivot_index must be a column of whole numbers or of names, which {index!r} is not")
    return tuple(sorted({int(number) for number in sample.numbers}))


def _ramp_warning(layout: Layout, columns: dict[str, ColumnSample]) -> list[str]:
    ramps = [name for name in layout.measured if columns[name].whole and columns[name].keeps_pace]
    if layout.clock or ramps != list(layout.columns[:1]) or not is_placeholder(ramps[0]):
        return []
    return [f'{ramps[0]} climbs steadily, and is kept as a reading. If it is a clock, give it the role "time".']


def _heater_warning(layout: Layout, given: Layout) -> list[str]:
    """Go by the name alone, since a heater's phase may outlast the rows that the layout is learnt from."""
    return [
        f"if {name} shows a heater that is switched, the readings of its phases are mixed. To keep them apart, set "
        f'scan_step = "{name}" in the profile\'s [layout]; if not, list it there under ignore.'
        for name in layout.columns
        if _is_heater_state(name) and name not in given.ignore
    ][:1]


def _cycle_warning(layout: Layout, columns: dict[str, ColumnSample]) -> list[str]:
    cycles = ((name, columns[name].cycle_rows) for name in layout.measured[:8])
    return [f"{name} comes round every {rows} rows, {IN_TURN}" for name, rows in cycles if rows][:1]
