"""Recordings of Bosch's BME688 and BME690 development kit. Each scan through the heater profile is one exposure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import compress, groupby
from pathlib import Path

import numpy as np

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording, Rejection
from enose.io.bosch_kit import LABELS_SUFFIX, KitFile, is_kit_file, power_on_key, read_tag_names
from enose.io.exposures.path_labels import PathTree
from enose.io.request import Request
from enose.io.text import fold

_UNTAGGED = "Initial"
_STOCK_NAME = re.compile(r"Initial|Button [\d+]+|Specimen \d+|tag \d+")
_STRAY_SCANS = 2
"""A tag with the kit's own name and no more scans than this was set on the way to another, or to switching off."""

Scans = list[tuple[Recording, float]]
"""Each scan with its tag."""


@dataclass
class _PowerOn:
    """The files that the kit wrote between being switched on and off."""

    name: str
    first_file: Path
    tag_names: dict[float, str]
    parts: list[tuple[tuple[Channel, ...], Scans]] = field(default_factory=list)
    folder_label: str | None = None

    def name_of(self, tag: float) -> str:
        return self.tag_names.get(tag, f"tag {tag:g}")

    def count_tags(self) -> Counter[str]:
        return Counter(self.name_of(tag) for _, scans in self.parts for _, tag in scans)

    def given_names(self) -> set[str]:
        """The names in use that the user typed."""
        return {name for name in self.count_tags() if not _STOCK_NAME.fullmatch(name)}


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    return list(filter(is_kit_file, files))


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    recordings = _read_recordings(files, request)
    pattern, all_named = request.options.pattern or "", all(recording.given_names() for recording in recordings)
    paths = dict(zip(files, PathTree(files, request, use_names=False).labels(needed=not all_named), strict=True))
    for recording in recordings:
        recording.folder_label = path.label if (path := paths[recording.first_file]) else None
    named_by_folder = set() if all_named else _folders_that_name_smells(recordings)
    for recording in recordings:
        if not (path := paths[recording.first_file]):
            request.skip(str(recording.first_file), "its path does not fit the pattern")
            continue
        labels = _labels(recording, "{label}" in pattern or recording.folder_label in named_by_folder, request)
        group, group_name = (path.group, "group") if "{group}" in pattern else (recording.name, "recording")
        request.note(
            "Read as Bosch kit data: an exposure is one scan of the heater steps; a recording is held out whole"
        )
        for channels, scans in recording.parts:
            named = ((scan, recording.name_of(tag)) for scan, tag in _without_lost_rows(channels, scans, request))
            exposures = tuple(Exposure(scan, labels[name], group) for scan, name in named if name in labels)
            yield Dataset(channels, exposures, tabular=True, group_name=group_name)


def _read_recordings(files: Sequence[Path], request: Request) -> list[_PowerOn]:
    label_files = cache(lambda folder: sorted(folder.glob(f"*{LABELS_SUFFIX}")))

    def read_file(file: Path) -> tuple[KitFile, dict[float, str], list[tuple[tuple[Channel, ...], Scans]]]:
        kit, key = KitFile(file), power_on_key(file)
        listed = [tag for path in label_files(file.parent) if power_on_key(path) == key for tag in read_tag_names(path)]
        # Each new data file comes with a fresh label file, whose stock names must not undo the user's.
        listed.sort(key=lambda tag: not _STOCK_NAME.fullmatch(tag[1]))
        parts = [
            (channels, [(_recording(file, s.time_s, s.values, s.epoch_s), s.tag) for s in scans])
            for channels, scans in groupby(kit, lambda scan: scan.channels)
        ]
        return kit, {0: _UNTAGGED} | dict(listed), parts

    recordings: dict[tuple[Path, str], _PowerOn] = {}
    for file, (kit, tag_names, parts) in request.read_each(files, read_file):
        if kit.cut_short:
            request.note("The file is cut short; its whole rows were read", str(file))
        first = _PowerOn(re.sub(r"_File_\d+$", "", str(file.with_suffix(""))), file, tag_names)
        recordings.setdefault((file.parent, power_on_key(file)), first).parts += parts
    return list(recordings.values())


def _recording(file: Path, time_s: float, values: Sequence[float], epoch_s: float | None) -> Recording:
    return Recording(f"{file}@{time_s:.0f}s", np.array([time_s]), np.array([values]), str(file), epoch_s=epoch_s)


def _without_lost_rows(channels: Sequence[Channel], scans: Scans, request: Request) -> Scans:
    """Leave out a scan that lacks a reading which those around it have. Screening judges lasting faults."""
    gas = [channel.role == "gas" for channel in channels]
    missing = np.pad(np.isnan(np.concatenate([scan.readings for scan, _ in scans])[:, gas]), ((1, 1), (0, 0)))
    lost = (missing[1:-1] & ~missing[:-2] & ~missing[2:]).any(axis=1)
    request.rejected += [
        Rejection("exposure", s.source, "the kit lost one of its steps") for s, _ in compress(scans, lost)
    ]
    return list(compress(scans, ~lost))


def _folders_that_name_smells(recordings: Sequence[_PowerOn]) -> set[str | None]:
    """The folders in which the tags name at most one smell, and not that of another folder."""
    given: dict[str | None, set[str]] = defaultdict(set)
    for recording in recordings:
        given[recording.folder_label] |= set(map(fold, recording.given_names()))
    folders = {fold(folder) for folder in given if folder}
    return {f for f, names in given.items() if f and len(names) < 2 and not names & (folders - {fold(f)})}


def _labels(recording: _PowerOn, by_folder: bool, request: Request) -> dict[str, str | None]:
    """The label for each tag's name. A tag whose scans are left out, as those before the first tag are, has no entry.

    Two buttons in one recording keep their names. A tag that the user named gives its name, unless the recordings go
    `by_folder`. Any other takes the folder's name, or else keeps its own.
    """
    counts, given, folder = recording.count_tags(), recording.given_names(), recording.folder_label
    if len(counts) > 1 and counts.pop(_UNTAGGED, 0):
        request.note("Scans from before the first label was set were left out", recording.name)
    lasting = [name for name, count in counts.items() if count > _STRAY_SCANS or name in given]
    buttons = [name for name in lasting if name.startswith("Button ")]
    labels: dict[str, str | None] = {}
    for name in counts:
        if name in buttons and len(buttons) > 1:
            request.note("Buttons 1 and 2 were both used in one recording, so they are its labels", recording.name)
            labels[name] = name
        elif name in given:
            labels[name] = folder if by_folder and len(lasting) == 1 else name
            if fold(labels[name] or "") != fold(name):
                request.note(f"The tag {name!r} was given the label of its folder, {folder!r}, as the others are")
        elif folder or name == _UNTAGGED:
            labels[name] = folder
        elif name in lasting or not given:
            labels[name] = name
        else:
            request.note("The few scans under a tag that was never named were left out", recording.name)
    if folder and len(merged := [name for name in lasting if labels[name] == folder]) > 1:
        request.note(f"The tags {', '.join(merged)} were all labelled {folder!r}. Name them to keep them apart")
    return labels
