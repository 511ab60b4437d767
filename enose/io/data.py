"""DATA: what every analysis command takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from msgspec.structs import asdict

from calibration.data.exposures import Dataset
from enose.errors import InputError
from enose.io.options import DataOptions, Rows
from enose.io.profile import PROFILE_NAME, load_profile
from enose.progress import Progress, silent

if TYPE_CHECKING:
    from enose.io.request import Request

Data = Dataset | str | Path | Sequence[str | Path]


def read_data(
    paths: str | Path | Sequence[str | Path],
    *,
    device: str | Path | None = None,
    pattern: str | None = None,
    rows: Rows | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    ignore: Sequence[str] = (),
    drop_label: Sequence[str] = (),
    rename_label: Mapping[str, str] | None = None,
    targets: Sequence[str] = (),
    optional_targets: bool = False,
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
        pattern: Where the end of each path holds the label and the group, such as "{group}/{label}_*".
        rows: What a row of a table is: a "sample", an "exposure" or a "sensor".
        label_column: The column that holds the label, in a table or a manifest.
        group_column: The column that says what to hold out together, or "stretch" for stretches of time.
        time_column: The column that holds the clock.
        ignore: Columns that are not sensors.
        drop_label: Labels whose exposures are left out.
        rename_label: New names for labels. Two labels with one name become one class.
        targets: Columns of numbers to predict. Each becomes a channel that is no sensor, and no label is needed.
        optional_targets: Whether the data may lack them.
        find_onsets: If false, a recording with no marks is one exposure from its first sample.
        tabular: Whether a trained model expects a row for each exposure. None reads the data for training.
        assumed_hz: The sample rate of files with no clock and no `rate_hz`.
        progress: Called with the stage, the work done and the total.

    Raises:
        AmbiguousData: The data can be read in several ways. Its `choices` give the arguments that pick each.
    """
    request = make_request(**locals())
    from enose.io.datasets.assemble import assemble

    return assemble(request)


def make_request(
    paths: str | Path | Sequence[str | Path], device: str | Path | None = None, **options: Any
) -> "Request":
    """The request for these arguments of `read_data`. The profile's `[data]` gives the options that they do not."""
    from enose.io.request import Request

    given = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    for path in given:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
    for name in {"ignore", "drop_label", "targets"} & options.keys():
        options[name] = (options[name],) if isinstance(options[name], str) else tuple(options[name])
    said = {name: value for name in DataOptions.__struct_fields__ if (value := options.pop(name, None))}
    request = Request(DataOptions(), load_profile(device) if device else None, given=given, **options)
    saved = [request.profile_for(path / PROFILE_NAME if path.is_dir() else path).data for path in given[:1]]
    if said.get("rows", "sample") not in get_args(Rows):
        raise InputError(f"--rows is one of {', '.join(get_args(Rows))}, not {said['rows']!r}.")
    request.options = DataOptions(**(asdict(saved[0]) if saved else {}) | said)
    return request


def why_unlabelled(dataset: Dataset) -> str:
    """Advice on how to give labels to a data set that has none."""
    return dataset.label_advice or "Fill in the label column, or name another with --label-column."


def as_dataset(data: Data, **reading: Any) -> Dataset:
    """Read `data` with these options of `read_data`, unless it is a `Dataset` already."""
    return data if isinstance(data, Dataset) else read_data(data, **reading)
