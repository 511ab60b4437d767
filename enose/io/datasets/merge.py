"""Many files to one data set: the same columns, and one spelling of each label and group."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure
from calibration.data.levels import ResistanceConverter
from calibration.wording import counted, listed
from enose.errors import InputError
from enose.io.columns.metadata import check_class_count
from enose.io.limits import MAX_CHANNELS
from enose.io.request import Request
from enose.io.text import check_decoded, fold, keyword, tidy
from firmware_bridge.schema.placeholders import column_placeholder


def merge(parts: Sequence[Dataset], request: Request) -> Dataset:
    """Join the parts into one data set. Columns are matched by name. A part unlike the rest is left out."""
    parts = _compatible(parts, request)
    for part in parts:
        written = {text for e in part.exposures for text in (e.label, e.group)}
        check_decoded(part.exposures[0].recording.origin, [*written, *(c.name for c in part.gas_channels)])
    layouts = Counter(part.channels for part in parts)
    keyed = {layout: dict(zip(_keys(layout), layout, strict=True)) for layout in layouts}
    versions: dict[str, Counter[Channel]] = {}
    for layout, count in layouts.most_common():
        for key, channel in keyed[layout].items():
            versions.setdefault(key, Counter())[channel] += count
    if len(versions) > MAX_CHANNELS:
        raise InputError(
            f"the files have {len(versions)} different columns; the limit is {MAX_CHANNELS}. Give fewer files."
        )
    common = {key: _merged_channel(own, request) for key, own in versions.items()}
    exposures: list[Exposure] = []
    for part in parts:
        exposures += _aligned(part, keyed[part.channels], common, request)
    group_names = {part.group_name for part in parts if part.exposures[0].group is not None}
    group_name = group_names.pop() if len(group_names) == 1 else "group"
    return Dataset(tuple(common.values()), _normalised(exposures, request), parts[0].tabular, group_name)


def relabelled(dataset: Dataset, request: Request) -> Dataset:
    """The data set after `rename_label`, and then without the labels of `drop_label`, under either name."""
    options = request.options
    if not options.rename_label and not options.drop_label:
        return dataset
    names = {label: request.rename(label) for label in {e.label for e in dataset.exposures} if label}
    spelled = {fold(new): new for new in (*names, *options.rename_label.values())}
    unknown = [old for old in options.rename_label if old not in request.renamed]
    unknown += [label for label in options.drop_label if fold(label) not in spelled]
    if unknown and request.for_training:
        raise InputError(
            f"there is no label {unknown[0]!r} to rename or drop. The labels are {listed(sorted(names), 32)}."
        )
    gone = {old for old, new in names.items() if {fold(old), fold(new)} & set(map(fold, options.drop_label))}
    kept = [
        replace(e, label=spelled[fold(names[e.label])]) if e.label else e
        for e in dataset.exposures
        if e.label not in gone
    ]
    if not kept:
        raise InputError("--drop-label leaves no exposure. Drop fewer labels.")
    for label, count in Counter(e.label for e in dataset.exposures if e.label in gone).items():
        request.note(f"The label {label!r} was dropped, with its {counted(count, 'exposure')}")
    return replace(dataset, exposures=tuple(kept))


def _keys(channels: Sequence[Channel]) -> list[str]:
    """The channels' names without case and punctuation, as far as they stay distinct."""
    spellings = ([spell(channel.name) for channel in channels] for spell in (keyword, fold))
    return next((keys for keys in spellings if len(set(keys)) == len(keys)), [channel.name for channel in channels])


def _compatible(parts: Sequence[Dataset], request: Request) -> list[Dataset]:
    """The parts that have at least half of the usual sensors. Columns without names are matched by position."""
    layouts = Counter(part.channels for part in parts)
    unnamed = {layout for layout in layouts if all(c.name == column_placeholder(i) for i, c in enumerate(layout))}
    usual = layouts.most_common(1)[0][0]
    wanted = {keyword(channel.name) for channel in usual if channel.role == "gas"}
    kept = []
    for part in parts:
        source = part.exposures[0].source
        if part.channels != usual and (usual in unnamed or part.channels in unnamed):
            if len(part.channels) != len(usual):
                request.skip(
                    source, f"it has {len(part.channels)} columns, the others {len(usual)}, and no names. Name them all"
                )
                continue
            request.note("Columns with no names were matched by position", source)
            part = replace(part, channels=usual)
        if part.channels == usual or 2 * len(wanted & {keyword(c.name) for c in part.channels}) >= len(wanted):
            kept.append(part)
        else:
            names = listed((channel.name for channel in part.channels), 8)
            request.skip(source, f"its columns ({names}) are not the other files'. Read it apart")
    if len(kinds := {part.tabular: part.exposures[0].source for part in kept}) > 1:
        raise InputError(
            f"{kinds[True]} is a row of ready-made features, but {kinds[False]} is a time series. "
            "Give one kind at a time."
        )
    return kept


def _merged_channel(versions: Counter[Channel], request: Request) -> Channel:
    """One description for a column that files describe differently."""
    usual = versions.most_common(1)[0][0]
    described = [channel for channel in versions if channel.role == usual.role and channel.unit]
    if usual.role != "gas" or not described:
        return usual
    if len({(channel.unit, channel.circuit) for channel in described}) == 1:
        if any(channel.unit is None for channel in versions):
            request.note(f"Where no unit is given, readings were taken to be in {described[0].unit} like the others")
        return msgspec.structs.replace(described[0], name=usual.name)
    if not all(channel.gives_resistance for channel in versions):
        units = " and in ".join(sorted({channel.unit or "no unit" for channel in versions}))
        raise InputError(
            f"{usual.name} is in {units}, and not every file's circuit is known. "
            "Give each folder a device.toml with the unit and circuit, so that they can be compared as resistances."
        )
    request.note("Units or circuits differ between the files, so readings were converted to ohms")
    request.converted.add(usual.name)
    return msgspec.structs.replace(usual, unit="ohm", circuit=None)


def _aligned(
    part: Dataset, own: dict[str, Channel], common: dict[str, Channel], request: Request
) -> Iterable[Exposure]:
    """The part's exposures with their readings in the `common` columns and units."""
    if part.channels == tuple(common.values()):
        return part.exposures
    if missing := [channel.name for key, channel in common.items() if key not in own and channel.role == "gas"]:
        request.note(f"Columns that other files have are missing: {', '.join(missing[:8])}", part.exposures[0].source)
    indices = {key: index for index, key in enumerate(common)}
    targets = [indices[key] for key in own]
    to_ohms = np.array([common[key].unit == "ohm" and channel.gives_resistance for key, channel in own.items()])
    converter, exposures = ResistanceConverter(part.channels), []
    for exposure in part.exposures:
        given = exposure.recording.readings
        readings = np.full((len(given), len(common)), np.nan)
        readings[:, targets] = np.where(to_ohms, converter.ohms(given), given) if to_ohms.any() else given
        exposures.append(replace(exposure, recording=replace(exposure.recording, readings=readings)))
    return exposures


def _normalised(exposures: Sequence[Exposure], request: Request) -> tuple[Exposure, ...]:
    """The exposures with one spelling of each label and group, and no source twice."""
    labels = _canonical_spellings((exposure.label for exposure in exposures), "Labels", request)
    groups = _canonical_spellings((exposure.group for exposure in exposures), "Groups", request)
    check_class_count(len(set(labels.values()) - {None}))
    seen: Counter[str] = Counter()
    result = []
    for e in exposures:
        seen[e.source] += 1
        if seen[e.source] > 1:
            e = replace(e, recording=replace(e.recording, source=f"{e.source} ({seen[e.source]})"))
        if (labels[e.label], groups[e.group]) != (e.label, e.group):
            e = replace(e, label=labels[e.label], group=groups[e.group])
        result.append(e)
    return tuple(result)


def _canonical_spellings(texts: Iterable[str | None], what: str, request: Request) -> dict[str | None, str | None]:
    """Each text to the commonest of those that differ from it only in letter case, spaces or a full stop."""
    usual: dict[str, str] = {}
    spelled: dict[str | None, str | None] = {}
    counts = Counter(texts)
    for text in sorted(counts, key=lambda text: (-counts[text], sum(not c.islower() for c in text or ""), text or "")):
        given = tidy(text or "")
        spelled[text] = usual.setdefault(fold(given).rstrip("."), given) or None
        if given and spelled[text] != given:
            request.note(f"{what} spelled {given!r} were taken to be {spelled[text]!r}")
    return spelled
