"""An MQTT topic for each sensor, as ESPHome publishes. A column is named by what the topic's wildcards match."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from firmware_bridge.formats.block import regular_kinds
from firmware_bridge.formats.cells import WITH_UNIT, Row, parse_cell
from firmware_bridge.formats.family import Family, Skip, ignore_skip
from firmware_bridge.formats.json_objects import read_json
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.rounds import Rounds
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names

Levels = tuple[str, ...]


@lru_cache(maxsize=4096)
def match_topic(topic_filter: str, topic: str) -> str | None:
    """Return what the wildcards stand for, joined with dots (with none, the last level); None if there is no match."""
    levels, wanted = topic.split("/"), topic_filter.split("/")
    if wanted[-1] == "#":
        wanted[-1:] = ["+"] * (len(levels) - len(wanted) + 1)
    if len(levels) != len(wanted) or any(want not in ("+", level) for want, level in zip(wanted, levels, strict=True)):
        return None
    return ".".join(level for want, level in zip(wanted, levels, strict=True) if want == "+") or levels[-1]


def is_on_topic(line: Line, layout: Layout) -> bool:
    return not (line.topic and layout.topic) or match_topic(layout.topic, line.topic) is not None


def twin_filter(topic_filter: str, topic: str) -> str:
    """Adapt a filter to another device's topic, by replacing the levels before its first wildcard."""
    wanted, levels = topic_filter.split("/"), topic.split("/")
    named = next((index for index, want in enumerate(wanted) if want in ("+", "#")), 0)
    return "/".join(levels[:named] + wanted[named:])


class Topics(Family):
    spans_lines = spans_topics = True

    def __init__(self, layout: Layout, skip: Skip = ignore_skip) -> None:
        super().__init__(layout, skip)
        self._rounds = Rounds(self.parts)

    def read(self, line: Line) -> list[Row] | None:
        name = match_topic(self.layout.topic, line.topic) or ""
        if (index := self.indices.get(name)) is None:
            if not _is_housekeeping(line.topic.split("/")) and (new := _reading(line.text)) is not None:
                self.note_keys([(name, new)])
            return None
        if (value := _reading(line.text)) is None:
            return self.damaged()
        cells = self.parts.cells
        if cells and next(reversed(cells.items())) == (index, value) and len(cells) > 1:
            self.skip("duplicate")
            return []
        return self._rounds.add(index, value, line.arrival_s)

    @staticmethod
    def guess(lines: Sequence[Line], given: Layout) -> Layout | None:
        heard = (tuple(line.topic.split("/")) for line in lines if line.topic and _reading(line.text) is not None)
        counts = Counter(levels for levels in heard if not _is_housekeeping(levels))
        if not counts:
            return None
        topic = given.topic if given.family == "topics" else ""
        if not topic:
            counts = _one_device(counts)
        regular = regular_kinds(counts)
        if not (topics := [levels for levels in counts if levels in regular]):
            return None
        topic = topic or _filter(topics)
        columns = dict.fromkeys(match_topic(topic, "/".join(levels)) or "" for levels in topics)
        return Layout(family="topics", topic=topic, columns=given.columns or tuple(columns))


def _is_housekeeping(levels: Sequence[str]) -> bool:
    return any(names.kind_of(level) == "housekeeping" or "uptime" in level.lower() for level in levels[-2:])


def _reading(payload: str) -> float | None:
    """Parse a bare number, or the only reading in a JSON object."""
    if payload.startswith("{"):
        try:
            cells = read_json(payload)
        except ValueError:
            return None
        readings = [v for key, v in cells.items() if isinstance(v, float) and not names.is_bookkeeping(key)]
        return readings[0] if len(readings) == 1 else None
    value = parse_cell(found["number"] if (found := WITH_UNIT.fullmatch(payload)) else payload.strip('"'))
    return value if isinstance(value, float) else None


def _one_device(counts: Counter[Levels]) -> Counter[Levels]:
    """Where the topics branch into devices, keep the busiest branch."""
    for depth in range(max(map(len, counts))):
        branches: dict[Levels, Counter[Levels]] = defaultdict(Counter)
        for levels, count in counts.items():
            branches[levels[: depth + 1]][levels] = count
        if len(branches) == 1:
            continue
        stems = [branch[-1] for branch in branches]
        leaves = all(len(topics) == 1 for topics in branches.values())
        if leaves and depth and not all(map(names.is_numbered_device, stems)):
            break
        if any(map(names.is_known, stems)):
            break
        counts = max(branches.values(), key=Counter.total)
    return counts


def _filter(topics: list[Levels]) -> str:
    first = topics[0]
    if len(topics) == 1 and first[-1] in ("state", "value") and len(first) > 1:
        return "/".join((*first[:-2], "+", first[-1]))
    same = [len(set(level)) == 1 for level in zip(*topics, strict=False)]
    if len(set(map(len, topics))) == 1:
        return "/".join(level if fixed else "+" for level, fixed in zip(first, same, strict=True))
    return "/".join((*first[: [*same, False].index(False)], "#"))
