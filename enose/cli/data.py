"""The DATA argument and its options, as every analysis command takes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from enose.cli.options import Columns, names, option_arguments
from enose.cli.terminal import Terminal

if TYPE_CHECKING:
    from calibration.data.exposures import Dataset, Rejection

_SHOWN = 12
_ROLE_TITLES = {"gas": "Sensors", "time": "Clock", "sequence": "Counter", "ignore": "Not sensors"}


def load_data(
    terminal: Terminal,
    data: Sequence[Path],
    device: Path | None,
    columns: Columns,
    *,
    describe: bool = True,
    find_onsets: bool = True,
    tabular: bool | None = None,
    assumed_hz: float = 1.0,
) -> "Dataset":
    """Read DATA and, if asked to `describe` it, say what each column was taken for and what was guessed."""
    from enose.io.data import read_data

    with terminal.progress() as progress:
        dataset = read_data(
            data,
            device=device,
            label_column=columns.label_column,
            group_column=columns.group_column,
            time_column=columns.time_column,
            ignore=names(columns.ignore),
            find_onsets=find_onsets,
            tabular=tabular,
            assumed_hz=assumed_hz,
            progress=progress,
        )
    if describe:
        _describe(terminal, dataset)
    return dataset


def data_words(data: Sequence[Path], device: Path | None, columns: Columns) -> list[str]:
    """The same DATA and options, for the command that is suggested next."""
    return [*map(str, data), *option_arguments({"device": device} | columns._asdict())]


def _describe(terminal: Terminal, dataset: "Dataset") -> None:
    labels = {exposure.label for exposure in dataset.exposures} - {None}
    groups = {exposure.group for exposure in dataset.exposures} - {None}
    grouping = f" Groups ({dataset.group_name}): {len(groups)}." if groups else ""
    terminal.say(f"Exposures: {len(dataset.exposures)}. Labels: {len(labels)}.{grouping}")
    by_role: dict[str, dict[str, None]] = {}
    for channel in dataset.channels:
        by_role.setdefault(channel.role, {})[channel.owner if channel.role == "gas" else channel.name] = None
    for role, columns in sorted(by_role.items(), key=lambda item: item[0] != "gas"):
        listed = list(columns)
        more = f" and {len(listed) - 64} more" if len(listed) > 64 else ""
        terminal.say(f"  {_ROLE_TITLES.get(role, role.capitalize())}: {', '.join(listed[:64])}{more}")
    _show_some(terminal, [f"Note: {note}" for note in dataset.notes], "dim")
    show_rejections(terminal, dataset.rejected)


def show_rejections(terminal: Terminal, rejections: "Sequence[Rejection]") -> None:
    _show_some(terminal, [f"Left out {rejection.name}: {rejection.reason}." for rejection in rejections], "yellow")


def _show_some(terminal: Terminal, lines: Sequence[str], style: str) -> None:
    for line in lines[:_SHOWN]:
        terminal.say(line, style)
    if len(lines) > _SHOWN:
        terminal.say(f"... and {len(lines) - _SHOWN} more, which `enose inspect` lists.", style)
