"""Labels and groups from the names of folders, files and sheets."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from enose.io.text import fold

_OCCASION = re.compile(
    r"(?i)(day|batch|session|week|month|run|trial|rep|round|board|device|unit|bottle|sample|subject|exp)[\W_]*\d+"
    r"|\d{4}[-_.]?\d\d[-_.]?\d\d.*|\d\d?[-_.]\d\d?[-_.]\d{2,4}"
)
_SEGMENT = re.compile(r"(.+)\.s\d+\.(?:.*\.)?json$")
"""Edge Impulse names the windows that it cuts from one recording `NAME.s1`, `NAME.s2` and so on."""
_SPLIT = re.compile(r"(?i)(.*[\W_])?(train(ing)?|test(ing)?|val(id|idation)?)([\W_]?(set|data))?")


@dataclass(frozen=True)
class PathLabel:
    label: str | None
    group: str | None
    group_name: str = "folder"


def labels_from_paths(paths: Mapping[str, Path], *, for_training: bool) -> dict[str, PathLabel]:
    """The label is a folder, or else the words in which the file names differ.

    One file for each label counts only `for_training`: files to classify may be called anything.
    """
    path_labels = labels_from_folders(paths)
    if not any(path_label.label for path_label in path_labels.values()):
        labels = _labels_from_names({source: path.stem for source, path in paths.items()}, lone=for_training)
        path_labels = {
            source: replace(path_label, label=labels.get(source)) for source, path_label in path_labels.items()
        }
    wholes = {source: match[1] for source, path in paths.items() if (match := _SEGMENT.match(path.name))}
    if wholes:
        return {s: PathLabel(n.label, f"{n.label}/{wholes.get(s, s)}", "recording") for s, n in path_labels.items()}
    return path_labels


def labels_from_folders(paths: Mapping[str, Path]) -> dict[str, PathLabel]:
    """The label is the folder, among those in which the paths differ, that names neither an occasion nor a split."""
    folders = {source: path.absolute().parent.parts for source, path in paths.items()}
    distinct = set(folders.values())
    shared = next((i for i, level in enumerate(zip(*distinct, strict=False)) if len(set(level)) > 1), None)
    shared = min(map(len, distinct), default=0) if shared is None else shared
    own = {folder: [part for part in folder[shared:] if not _SPLIT.fullmatch(part)] for folder in distinct}
    kinds = {folder: [part for part in parts if not _OCCASION.fullmatch(part)] for folder, parts in own.items()}
    kinds = {folder: [part for part in parts if not part.isdigit()] or parts for folder, parts in kinds.items()}
    # In wine/bottle_a and beer/bottle_b the outer folder is the label; in monday/wine and friday/wine the inner.
    inner = Counter(fold(parts[-1]) for parts in kinds.values() if len(parts) > 1)
    level = -1 if len(inner) > 1 and inner.total() >= 1.5 * len(inner) else 0
    path_labels = {}
    for folder, parts in own.items():
        label = kinds[folder][level] if kinds[folder] else None
        rest = [part for part in parts if part != label]
        nested = bool(rest) and label == parts[0] and not re.match(r"(?i)day|batch|session|week|\d", rest[0])
        path_labels[folder] = PathLabel(label, "/".join(parts if nested else rest) or None)
    return {source: path_labels[folder] for source, folder in folders.items()}


def _labels_from_names(names: Mapping[str, str], lone: bool) -> dict[str, str]:
    """`coffee_1` and `tea.5f3a`, if that gives several labels. With `lone`, a single file's word will do."""
    before_dot = {source: name.partition(".")[0] for source, name in names.items()}
    for stems, singly in ((names, False), (before_dot, lone), (names, lone)):
        words = {source: re.findall(r"[^\W\d_]+(?:\d[^\W\d_]+)*", stem) for source, stem in stems.items()}
        everywhere = set.intersection(*(set(map(fold, own)) for own in words.values())) if words else set()
        labels = {source: " ".join(w for w in own if fold(w) not in everywhere) for source, own in words.items()}
        counts = Counter(map(fold, labels.values()))
        single = [label for label, count in counts.items() if count == 1]
        if len(counts) > 1 and "" not in counts and all(singly and _is_a_word(label) for label in single):
            return labels
    return {}


def _is_a_word(label: str) -> bool:
    return label.isalpha() and len(label.encode()) > 2 and not _SPLIT.fullmatch(label)
