"""DATA: what every analysis command takes."""

from collections.abc import Sequence
from pathlib import Path

from calibration.data.exposures import Dataset
from calibration.data.segments import STRETCH
from enose.errors import InputError
from enose.io.profile import load_profile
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

    Each guess is stated in the result's `notes`, and each file that is left out in `rejected`.

    Args:
        paths: A folder or file, or several.
        device: A device.toml. By default, the nearest one beside or above each file.
        label_column: The column that holds the label, in a table or a manifest.
        group_column: The column that says what to hold out together, or "stretch" for stretches of time.
        time_column: The column that holds the clock.
        ignore: Columns that are not sensors.
        find_onsets: If false, a recording with no marks is one exposure from its first sample.
        tabular: Whether a trained model expects a row for each exposure. None reads the data for training.
        assumed_hz: The sample rate of files with no clock and no `rate_hz`.
        progress: Called with the stage, the work done and the total.
    """
    from enose.io.datasets.assemble import assemble  # pandas is slow to import
    from enose.io.request import Request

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
    """Advice on how to give labels to a data set that has none."""
    return dataset.label_advice or "Fill in the label column, or name another with --label-column."


def as_dataset(
    data: Data, *, find_onsets: bool = True, tabular: bool | None = None, assumed_hz: float = 1.0
) -> Dataset:
    """Read `data` unless it is a `Dataset` already."""
    if isinstance(data, Dataset):
        return data
    return read_data(data, find_onsets=find_onsets, tabular=tabular, assumed_hz=assumed_hz)
