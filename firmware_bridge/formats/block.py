"""`name: value` pairs that take several lines to make a frame."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from firmware_bridge.formats.cells import NUMBER, UNIT, Row, is_number, parse_cell
from firmware_bridge.formats.family import Family, Skip, ignore_skip, spliced_start_pattern
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.pairs import Pair, has_decimal_commas, pair_pattern, read_pairs, unit_fits, usual_units
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names

_HEADING = re.compile(r"[\W_]*+((?i:sensor|channel|ch) ?#?\d+|[^\W\d][\w .()-]{0,40}?)[^\w)]*+")
_RULE = r"[-=*_.~+# ]*+"
_TO_LINE_END = re.compile(rb"[0-9][^\n]*+")
_VALUE = re.compile(rf"[\s,;|=/>(-]*?({NUMBER}|nan|inf|ovf)(?: ?({UNIT}))?\)?(?![^\s,;|=/])")

Kind = tuple[str, ...]
"""The names on one line."""


class Block(Family):
    spans_lines = True

    def __init__(self, layout: Layout, skip: Skip = ignore_skip) -> None:
        super().__init__(layout, skip)
        self._sections = _Sections(layout.decimal)
        self._restarts = spliced_start_pattern(layout.columns[0])
        self._blanks = [f"{name}:0{layout.units.get(name, '')}\n".encode() for name in layout.columns]
        self._plain = all(re.fullmatch(r"[^\W\d][\w -]*", name) for name in layout.columns)
        self._usual = [re.compile(pair_pattern(layout, name)) for name in layout.columns]

    @cached_property
    def _usual_frame(self) -> re.Pattern[bytes]:
        rules = rf"(?:{_RULE}\n)*+"
        frame = "".join(rf" *+{line.pattern} *+\n{rules}" for line in self._usual)
        return re.compile(rf"(?:\A{rules}|(?<=\n)){frame}".encode())

    def read_many(self, block: bytes) -> Sequence[Row] | None:
        """Read many frames at once. A block starts and ends anywhere in one, so blank readings fill it out."""
        held, width = self.parts.cells, self.parts.width
        lines = len(_TO_LINE_END.findall(block))
        left = (len(held) + lines) % width
        if not self._plain or lines < width or list(held) != list(range(len(held))):
            return None
        padded = b"".join((*self._blanks[: len(held)], block, *self._blanks[left or width :]))
        pieces = self._usual_frame.split(padded) if self._usual_frame.match(padded) else [padded]
        if any(pieces[:: width + 1]):
            return None
        del pieces[:: width + 1]
        cells = [*held.values(), *map(float, pieces[len(held) :])]
        rows = [cells[start : start + width] for start in range(0, len(cells), width)]
        self.parts.cells, self.parts.repeats = dict(enumerate(rows.pop()[:left])) if left else {}, 0
        return rows

    def read(self, line: Line) -> list[Row] | None:
        due = len(self.parts.cells)
        if found := self._usual[due].fullmatch(line.text):
            return self.parts.add_in_order(due, float(found[1]))
        named = [
            (next(filter(self.indices.__contains__, aliases), pair.key), pair)
            for *aliases, pair in self._sections.qualify(line.text)
        ]
        known = [(name, pair) for name, pair in named if name in self.indices]
        begins_frame = known and known[0][0] == self.layout.columns[0]
        if self.holding and not begins_frame and self._restarts.search(line.text, 1):
            return self.damaged()
        self.note_keys((name, pair.value) for name, pair in named)
        if not known:
            return [] if re.fullmatch(_RULE, line.text) and line.text else None
        indices = [self.indices[name] for name, _ in known]
        merged = indices != list(range(indices[0], indices[0] + len(indices)))
        merged |= any(name not in self.indices and name.endswith(self.layout.columns) for name, _ in named)
        if merged or not all(unit_fits(self.layout, name, pair) for name, pair in known):
            return self.damaged()
        return [row for name, pair in known for row in self.parts.add_in_order(self.indices[name], pair.value)]

    @staticmethod
    def guess(lines: Sequence[Line], given: Layout) -> Layout | None:
        decimal = "," if has_decimal_commas(lines) else given.decimal
        named = _name_pairs(lines, decimal)
        kinds = [tuple(name for name, _ in pairs) for pairs in named]
        regular = regular_kinds(Counter(kind for kind in kinds if kind and len(set(kind)) == len(kind)))
        if len(regular) < 2:
            return None
        cycle = _cycle([kind for kind in kinds if kind in regular])
        start = _start(cycle, kinds, lines)
        columns = given.columns or tuple(dict.fromkeys(name for kind in cycle[start:] + cycle[:start] for name in kind))
        units = usual_units((item for pairs in named for item in pairs), columns)
        return Layout(family="block", columns=columns, units=units, decimal=decimal)


def regular_kinds(counts: Counter[Kind]) -> set[Kind]:
    """Return the kinds of line that come about once in every round."""
    most = max(counts.values(), default=0)
    return {kind for kind, count in counts.items() if count >= max(2, min(most - 2, 0.7 * most))}


class _Sections:
    """Makes longer names, for blocks in which every sensor has the same keys."""

    def __init__(self, decimal: str) -> None:
        self._decimal = decimal
        self._heading = ""
        self._seen: set[str] = set()

    def qualify(self, text: str) -> list[tuple[str, str, Pair]]:
        """Return each pair, named after the heading line above it, and after the start of its own line."""
        lead, pairs = read_pairs(text, self._decimal)
        if lead and pairs and all(str(pair.value).startswith("0x") for pair in pairs):
            return []  # a dump of registers, such as a sensor's baselines, which may have the names of its readings
        pairs = pairs or _several_values(text)
        numbered = len(pairs) == 1 and pairs[0].key.lower() in ("sensor", "channel", "ch")
        if (numbered or not any(is_number(pair.value) for pair in pairs)) and (found := _HEADING.fullmatch(text)):
            self._heading, self._seen = found[1], set()
            return []
        if any(pair.key in self._seen for pair in pairs):
            self._heading = ""
        self._seen.update(pair.key for pair in pairs)
        lead = "" if lead[:1].isdigit() else lead
        return [
            (f"{self._heading}.{p.key}", f"{lead or pairs[0].key}.{p.key}" if lead or index else p.key, p)
            for index, p in enumerate(pairs)
        ]


def _several_values(text: str) -> list[Pair]:
    """Read one sensor's value in several forms, as in `AIN0: 257  1.25V`."""
    key, _, rest = map(str.strip, text.partition(":"))
    if len(rest) > 64 or not re.fullmatch(r"[A-Za-z]+[- ]?\d\w*", key) or names.is_numbered_device(key):
        return []
    if _VALUE.sub("", rest):
        return []
    values = enumerate(_VALUE.findall(rest), start=1)
    return [Pair(key if n == 1 else f"{key}_{n}", parse_cell(number), unit) for n, (number, unit) in values]


def _name_pairs(lines: Sequence[Line], decimal: str) -> list[list[tuple[str, Pair]]]:
    """Return each line's pairs under the shortest names that tell them apart."""
    sections = _Sections(decimal)
    qualified = [sections.qualify(line.text) for line in lines]
    under_heading: dict[str, Counter[str]] = defaultdict(Counter)
    after_lead: dict[str, Counter[str]] = defaultdict(Counter)
    for long_name, lead_name, pair in itertools.chain.from_iterable(qualified):
        under_heading[pair.key][long_name] += 1
        after_lead[pair.key][lead_name] += 1

    def told_apart(aliases: dict[str, Counter[str]]) -> set[str]:
        keys = set()
        for key, counts in aliases.items():
            recurring = [count for name, count in counts.items() if count > 1 and not name.startswith(".")]
            if len(recurring) > 1 and sum(recurring) >= 0.7 * counts.total():
                keys.add(key)
        return keys

    by_lead, by_heading = told_apart(after_lead), told_apart(under_heading)
    return [
        [(lead if p.key in by_lead else long if p.key in by_heading else p.key, p) for long, lead, p in pairs]
        for pairs in qualified
    ]


def _cycle(kinds: list[Kind]) -> list[Kind]:
    """Return the kinds in their usual order, from the first that was seen."""
    following: dict[Kind, Counter[Kind]] = defaultdict(Counter)
    for kind, after in itertools.pairwise(kinds):
        following[kind][after] += 1
    cycle: dict[Kind, None] = {}
    kind = kinds[0]
    while kind not in cycle:
        cycle[kind] = None
        kind = following[kind].most_common(1)[0][0] if following[kind] else kind
    return list(cycle)


def _start(cycle: list[Kind], kinds: list[Kind], lines: Sequence[Line]) -> int:
    """Find where a frame begins: after a dividing line, after a pause, at number 0 or 1, or where the stream did."""
    dividers: dict[Kind, list[float]] = {kind: [] for kind in cycle}
    pauses: dict[Kind, list[float]] = {kind: [] for kind in cycle}
    indices = [index for index, kind in enumerate(kinds) if kind in dividers]
    for before, index in itertools.pairwise(indices):
        dividers[kinds[index]].append(index - before - 1)
        pauses[kinds[index]].append((lines[index].arrival_s or 0.0) - (lines[before].arrival_s or 0.0))
    for evidence, margin in ((dividers, 0.6), (pauses, 0.05)):
        usual = [statistics.median(evidence[kind] or [0.0]) for kind in cycle]
        second, longest = sorted([0.0, *usual])[-2:]
        if longest >= 1.4 * second + margin:
            return usual.index(longest)
    numbered = [re.fullmatch(r"(\D*)(\d{1,9})\D*", kind[0]) for kind in cycle]
    if all(numbered) and len({found[1] for found in numbered if found}) == 1:
        numbers = [int(found[2]) for found in numbered if found]
        start = numbers.index(min(numbers))
        if numbers[start] <= 1 and numbers[start:] + numbers[:start] == sorted(numbers):
            return start
    return 0
