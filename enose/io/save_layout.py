"""`inspect --save`: how DATA was read, as a manifest and a profile, so that it is said once and can be edited."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from calibration.data.exposures import Dataset, Exposure
from enose.io.data import make_request
from enose.io.datasets.assemble import assemble
from enose.io.manifest import MANIFEST_NAME, Entry, write_manifest
from enose.io.options import DataOptions
from enose.io.output import check_free
from enose.io.profile import PROFILE_NAME, save_profile
from enose.io.text import fold


def save_layout(paths: str | Path | Sequence[str | Path], *, force: bool = False, **options: Any) -> list[Path]:
    """Write what is understood of DATA beside it, so that it is read the same way with no options.

    The channels go into device.toml, and the exposures into manifest.csv. Where exposures are not stretches of files
    (they are rows or sheets, say), there is no manifest and device.toml keeps the options.

    Args:
        paths: A folder or file, or several. The files are written into the folder that holds them all.
        force: Replace the files if they exist.
        **options: Those of `read_data`.

    Returns:
        The files that were written.
    """
    request = make_request(paths, **options)
    said = request.options
    folder = Path(os.path.commonpath([p.absolute() if p.is_dir() else p.absolute().parent for p in request.given]))
    dropped = set(map(fold, said.drop_label))
    renames = {old: new for old, new in said.rename_label.items() if fold(old) not in dropped}
    request.options = replace(said, drop_label=(), rename_label=renames)  # a dropped smell is still no clean air
    dataset = assemble(request)
    channels = tuple(c for c in dataset.channels if c.name not in request.converted)  # each file keeps its own unit
    profile = replace(request.profile_for(request.files[0]), channels=channels)
    profile_path, files = folder / PROFILE_NAME, set(map(str, request.files))
    whole_files = all(exposure.recording.origin in files for exposure in dataset.exposures)
    listable = whole_files and not dataset.tabular and not request.stretches
    if not listable or any(file.stem.lower() == "manifest" for file in request.files):
        save_profile(profile_path, replace(profile, data=said), force=force)
        return [profile_path]
    check_free(profile_path, folder / MANIFEST_NAME, force=force)
    write_manifest(folder, (_entry(e, dataset, folder, dropped) for e in dataset.exposures), force=force)
    save_profile(profile_path, replace(profile, data=DataOptions(rows=said.rows)), force=force)
    return [folder / MANIFEST_NAME, profile_path]


def _entry(exposure: Exposure, dataset: Dataset, folder: Path, dropped: set[str]) -> Entry:
    time_s, onset_s, end_s = exposure.recording.time_s, exposure.onset_s, exposure.end_s
    if onset_s is None and exposure.source != exposure.recording.origin:  # one of several runs with no clean air
        onset_s, end_s = float(time_s[0]), float(time_s[-1]) if time_s[-1] > time_s[0] else None
    group, is_day = None if dataset.stretches else exposure.group, dataset.group_name == "day"
    return Entry(
        Path(exposure.recording.origin).absolute().relative_to(folder).as_posix(),
        exposure.label,
        None if is_day else group,
        onset_s,
        end_s,
        exposure.concentration_ppm,
        day=group if is_day else None,
        set_aside="its label was dropped" if fold(exposure.label or "") in dropped else None,
    )
