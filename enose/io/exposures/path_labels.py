"""Labels and groups from the names of folders, files and sheets: by `--pattern`, or by the one reading that fits."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from calibration.wording import counted, listed
from enose.errors import AmbiguousData, Choice, InputError
from enose.io.options import match_path
from enose.io.path_words import OCCASION, SESSION, SPLIT, TOKEN, find_date, undated, words_of
from enose.io.request import Request
from enose.io.text import fold, keyword

Texts = Sequence[str | None]
"""One for each path."""

_SEGMENT = re.compile(r"(.+)\.s\d+\.(?:.*\.)?json$")
"""Edge Impulse names the windows that it cuts from one recording `NAME.s1`, `NAME.s2` and so on."""
_MOST = 0.9
"""The share of the files for which a rule must hold; the rest may be strays."""
_REPEATS = 1.5
"""A name that comes so many times on average is no serial number."""


class PathLabel(NamedTuple):
    label: str | None
    group: str | None
    group_name: str
    unix_s: float | None


class _Reading(NamedTuple):
    labels: Texts
    others: Sequence[str] = ()
    """The words beside the label in each name, where they make a group."""


def can_hold_out(labels: Iterable[str | None], groups: Iterable[str | None]) -> bool:
    """Whether most exposures have a label that occurs in several groups."""
    pairs = Counter(pair for pair in zip(labels, groups, strict=True) if pair[0] is not None)
    spread = Counter(label for label, _ in pairs)
    return sum(count for (label, _), count in pairs.items() if spread[label] > 1) >= _MOST * pairs.total()


class PathTree:
    """The paths of a data set's files, and the ways in which they can be read as labels."""

    def __init__(self, paths: Sequence[Path], request: Request, *, use_names: bool = True) -> None:
        self.paths, self.request = paths, request
        parents = [os.path.dirname(path) for path in paths]  # noqa: PTH120 - ten times as fast as Path.parent
        whole = {parent: Path(os.path.abspath(parent)).parts for parent in set(parents)}  # noqa: PTH100 - no links
        shared = len(os.path.commonprefix(list(whole.values())))  # noqa: RUF071 - of tuples, so part by part
        own = {parent: tuple(p for p in parts[shared:] if not SPLIT.fullmatch(p)) for parent, parts in whole.items()}
        self.folders = [own[parent] for parent in parents]
        """Those in which the paths differ, less `train` and `test`."""
        self.stems = [path.stem for path in paths]
        pattern = request.options.pattern or ""
        readings = [] if "{label}" in pattern else self._folder_readings()
        self.labels_in_folders = bool(readings) or "{label}" in pattern
        if use_names and "{label}" not in pattern:
            readings += _word_readings(self.stems, self.folders, lone=request.for_training and not readings)
        distinct = {_partition(reading.labels): reading for reading in reversed(readings)}
        if pattern:  # it names the groups, which are then no labels
            matches = (match_path(pattern, path.absolute()) for path in paths)
            distinct.pop(_partition([match and match[1] for match in matches]), None)
        self.readings = [*reversed(distinct.values())]

    def labels(self, *, needed: bool = True) -> list[PathLabel | None]:
        """What each path says; None if it does not fit the pattern. If labels are `needed`, doubt is asked about."""
        pattern = self.request.options.pattern
        if len(self.readings) > 1 and needed:
            raise AmbiguousData(f"paths such as {self.paths[0]} can be read in several ways.", self.choices())
        found = self._matches(pattern, self.readings[0].labels if self.readings else [None] * len(self.paths))
        if not any(found):
            raise InputError(
                f"no file fits the pattern {pattern!r}. It is matched against the end of each path, such as "
                f"{self.paths[0]}; a * stands for any text within one name."
            )
        return found

    def choices(self) -> list[Choice]:
        """Each reading as a `--pattern`, with what that pattern gives."""
        choices = []
        for reading in self.readings:
            pattern = self._pattern_for(reading)
            found = [own for own in self._matches(pattern, reading.labels) if own]
            labels, groups = [own.label for own in found], [own.group for own in found]
            held = sorted({*filter(None, groups)}) if can_hold_out(labels, groups) else []
            outcome = describe_labels(labels) + (f"; {counted(len(held), 'group')}: {listed(held, 4)}" if held else "")
            missed = len(self.paths) - len(found)
            choices.append(Choice(outcome + (f"; {missed} files do not fit" if missed else ""), {"pattern": pattern}))
        return choices

    def _folder_readings(self) -> list[_Reading]:
        """A reading for each level of folders that neither names an occasion nor only numbers the level above."""
        kinds = {}
        for parts in set(self.folders):
            names = [name for name in map(undated, parts) if not OCCASION.fullmatch(name)]
            kinds[parts] = [name for name in names if not name.isdigit()] or names
        levels: list[Texts] = []
        inside = sum(bool(kinds[parts]) for parts in self.folders)
        for depth in range(max(map(len, kinds.values()), default=0)):
            labels = [kinds[parts][depth] if depth < len(kinds[parts]) else None for parts in self.folders]
            distinct = {fold(label) for label in set(labels) if label}
            numbered = len({re.sub(r"[\d.]+", "", name) for name in distinct}) == 1
            if len(distinct) > 1 and sum(map(bool, labels)) >= _MOST * inside and not (numbered and levels):
                levels.append(labels)
        if len(levels) == 2 and len(self.request.given) == len(set(levels[0])):
            repeated = (keyword(a or "") in keyword(b) for a, b in zip(levels[1], self.stems, strict=True))
            levels = levels[1:] if sum(repeated) >= _MOST * inside else levels  # DATA folders with label folders
        readings = [_Reading(labels) for labels in levels]
        for level in levels:  # coffee_1 and coffee_2 may be two labels, or two sessions of one
            merged = _word_readings([label or "" for label in level], [()] * len(level), lone=True)[:1]
            readings += [r for r in merged if 2 * len(set(r.labels)) <= len(set(level))]
        return readings

    def _matches(self, pattern: str | None, labels: Texts) -> list[PathLabel | None]:
        matches = [match_path(pattern, path.absolute()) if pattern else (None, None) for path in self.paths]
        if "{label}" in (pattern or ""):
            labels = [match and match[0] for match in matches]
        dates = [
            find_date(stem) or find_date("/".join(parts)) for stem, parts in zip(self.stems, self.folders, strict=True)
        ]
        if "{group}" in (pattern or ""):
            name, groups = "group", [match and match[1] for match in matches]
        else:
            found = self._groupings(labels, [date and date.day for date in dates])
            name, groups = min(found, key=lambda own: (not any(own[1]), not can_hold_out(labels, own[1])))
        return [
            match and PathLabel(label, group, name, date and date.unix_s)
            for match, label, group, date in zip(matches, labels, groups, dates, strict=True)
        ]

    def _groupings(self, labels: Texts, days: list[str | None]) -> Iterator[tuple[str, list[str | None]]]:
        """What could be held out together, best first."""
        cuts = [_SEGMENT.match(path.name) for path in self.paths]
        if any(cuts):
            wholes = (cut[1] if cut else stem for cut, stem in zip(cuts, self.stems, strict=True))
            yield "recording", [f"{label}/{whole}" for label, whole in zip(labels, wholes, strict=True)]
        pairs = list(zip(self.folders, labels, strict=True))
        by_folder = {pair: _folder_group(*pair) for pair in set(pairs)}
        yield "folder", [by_folder[pair] for pair in pairs]
        if all(map(SESSION.search, self.stems)):
            sessions: list[str | None] = [" ".join(SESSION.findall(stem)) for stem in self.stems]
            yield from [("session", sessions)] * can_hold_out(labels, sessions)
        if all(days):
            yield "day", days

    def _pattern_for(self, reading: _Reading) -> str:
        """The first of a few likely patterns that gives the most files their label."""
        some = range(0, len(self.paths), len(self.paths) // 500 + 1)
        examples = {reading.labels[i]: i for i in some if reading.labels[i]}
        patterns = [
            pattern
            for label, i in list(examples.items())[:4]
            for pattern in _patterns(self.paths[i].absolute(), str(label), reading.others[i] if reading.others else "")
        ]

        def hits(pattern: str) -> int:
            found = {i: match_path(pattern, self.paths[i].absolute()) or (None,) for i in some}
            return sum(keyword(found[i][0] or "") == keyword(reading.labels[i] or "") for i in some)

        return max(dict.fromkeys(patterns), key=hits, default="{label}")


def describe_labels(labels: Iterable[str | None]) -> str:
    """Such as `2 labels: tea (4), wine (5)`."""
    spelled: dict[str, str] = {}
    counts = Counter(spelled.setdefault(fold(label), label) for label in filter(None, labels))
    return f"{counted(len(counts), 'label')}: {listed([f'{label} ({n})' for label, n in counts.items()], 6)}"


def _partition(labels: Texts) -> tuple[int, ...]:
    """Equal for two readings that sort the files alike, whatever they call them."""
    seen: dict[str, int] = {}
    codes = {label: seen.setdefault(fold(label or ""), len(seen)) for label in dict.fromkeys(labels)}
    return tuple(map(codes.__getitem__, labels))


def _folder_group(parts: Sequence[str], label: str | None) -> str | None:
    """The folders other than the label's. Below it, `bottle 1` belongs to that label, but `day 1` to all."""
    rest = [part for part in parts if keyword(undated(part)) != keyword(label or "") or not label]
    rest = [part for part in rest if label or OCCASION.fullmatch(undated(part)) or len(parts) == 1]
    nested = rest and rest[0] != parts[0] and re.match(r"(?i)(?!day|batch|session|week)\D+(\d|[\W_][a-z]$)", rest[0])
    return "/".join(parts if nested else rest) or None


def _word_readings(names: Sequence[str], folders: Sequence[tuple[str, ...]], *, lone: bool) -> list[_Reading]:
    """Labels from the words in which the names differ, other than those of their own folders.

    With `lone`, a word that names only one file will do. In `tea.5f3a`, the label ends at the dot.
    """
    known = {parts: {fold(token) for part in parts for token in TOKEN.findall(part)} for parts in set(folders)}
    before_dot = [re.split(r"(?<!\d)\.|\.(?!\d)", name)[0] if "." in name else name for name in names]
    for texts in [names] if before_dot == names else [before_dot, names]:
        words = words_of(texts)
        everywhere = set.intersection(*({fold(word.letters) for word in own} for own in words.values()))
        differing = [
            [w for w in words[text] if fold(w.letters) not in everywhere and fold(w.written) not in known[parts]]
            for text, parts in zip(texts, folders, strict=True)
        ]
        labels = [" ".join(word.letters for word in own) for own in differing]
        counts = Counter(map(fold, labels))
        strays = {
            label for label in labels if not label or (counts[fold(label)] == 1 and not (lone and _is_a_word(label)))
        }
        if len(counts) - len(strays) < 2 or sum(label in strays for label in labels) > (1 - _MOST) * len(labels):
            continue
        if any(known.values()) and not any(map(_is_a_word, set(labels))):
            continue  # a.csv and b.csv in each folder
        readings = [_Reading([label or None for label in labels])]
        written = [" ".join(word.written for word in own) for own in differing]
        if len(set(zip(written, folders, strict=True))) <= len(written) / _REPEATS:  # the digits do not count the files
            all_numbered = all(map(str.__ne__, labels, written))  # as in tea1_1, but not in E10 beside diesel
            readings = [_Reading([label or None for label in written]), *(readings if all_numbered else [])]
        if len(set(map(len, differing))) == 1:
            columns = [[word.letters for word in column] for column in zip(*differing, strict=True)]
            if all(len(set(map(fold, column))) < len(counts) for column in columns):  # kitchen_tea, cellar_tea, ...
                readings += [_Reading(column, labels) for column in columns]
        else:
            readings += _end_readings([label.split() for label in labels])
        return readings
    return []


def _end_readings(names: Sequence[list[str]]) -> list[_Reading]:
    """The first or last word alone, if the others go with several of them: `tea`, `wine`, `new_tea`, `new_wine`."""
    readings = []
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        pairs = {(fold(own[end]), fold(" ".join(own[rest]))) for own in names if own}
        labels, others = Counter(label for label, _ in pairs), Counter(other for _, other in pairs)
        crossed = {label for label, other in pairs if other and others[other] > 1 and labels[label] > 1}
        if len(crossed) > 1 and 2 * len(crossed) >= len(labels):
            readings.append(_Reading([own[end] if own else None for own in names]))
    return readings


def _is_a_word(label: str) -> bool:
    return len(label.encode()) > 2 - label.isupper()


def _patterns(path: Path, label: str, others: str) -> Iterator[str]:
    """Patterns that may find this label in this path, with its `others` words as the group."""
    roles = {fold(word): "{group}" for word in others.split()} | {fold(w): "{label}" for w in TOKEN.findall(label)}

    def wildcard(token: re.Match[str]) -> str:
        letters = token[0].strip("0123456789,-")
        numbered = re.sub(r"\d+", "{number}", token[0]).replace(letters, roles.get(fold(letters), "*"))
        return roles.get(fold(token[0])) or (numbered if fold(letters) in roles else "*")

    for depth, name in enumerate([path.stem, *reversed(path.parent.parts)]):
        template = TOKEN.sub(wildcard, re.sub("[{}*]", "x", name))
        if "{label}" in template:
            head, _, tail = template.rpartition("}")
            head = re.sub(r"\*(?:\W\*|_\*){3,}", "*", head + "}")
            heads = [re.sub(r"\{label\}(?:[\W_]+\{label\})+", "{label}", head), head]
            heads.append(re.sub(r"^\*(?:\W\*|_\*)+", "*", head))
            tails = (tail[0] + "*", tail[0] + "{number}*") if tail else ("",)
            yield from (start + end + "/*" * depth for start, end in product(heads, tails))
