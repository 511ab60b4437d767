"""DATA: what every analysis command takes."""

from collections.abc import Sequence
from pathlib import Path

from calibration.data.exposures import Dataset
from calibration.data.segments import STRETCH
from enose.errors import InputError
from enose.io.profile import load_profile
from enose.io.request import NO_LABELS, Request
from enose.progress import Progress, silent

Data = Dataset | str | Path | Sequence[str | Path]


def read_data(
    paths: str | Path | Sequence[str | Path],
    *,
    device: str | Path | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    ignore: Sequence[str] = (),
    find_onsets: bool = True,
    tabular: bool | None = None,
    assumed_hz: float = 1.0,
    progress: Progress = silent,
) -> Dataset:
    """Read folders and files of recordings, labelled or not.

    Each guess is stated in the result's `notes`, and each file that is left out in `rejected`. Without `find_onsets`,
    a recording with no marks is one exposure from its first sample. `tabular` says whether each row is an
    exposure, for a table whose clock and labels do not. `assumed_hz` is the rate of files with no clock or `rate_hz`.
    The `group_column` "stretch" holds out stretches of time.
    """
    from enose.io.assemble import assemble  # pandas is slow to import

    given = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    for path in given:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
    request = Request(
        given=given,
        device=load_profile(device) if device else None,
        label_column=label_column,
        group_column=None if group_column == STRETCH else group_column,
        stretches=group_column == STRETCH,
        time_column=time_column,
        ignore=[ignore] if isinstance(ignore, str) else ignore,
        find_onsets=find_onsets,
        tabular=tabular,
        assumed_hz=assumed_hz,
        progress=progress,
    )
    return assemble(request)


def why_unlabelled(dataset: Dataset) -> str:
    """What the reader found in place of labels, and how to give some."""
    reasons = (note.removeprefix(NO_LABELS) for note in dataset.notes if note.startswith(NO_LABELS))
    return next(reasons, "Fill in the label column, or name another with --label-column.")


def as_dataset(
    data: Data, *, find_onsets: bool = True, tabular: bool | None = None, assumed_hz: float = 1.0
) -> Dataset:
    """For functions that take either a data set or its paths."""
    if isinstance(data, Dataset):
        return data
    return read_data(data, find_onsets=find_onsets, tabular=tabular, assumed_hz=assumed_hz)
