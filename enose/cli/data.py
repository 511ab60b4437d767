"""The DATA argument and its options, as every analysis command takes them."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibration.diagnosis.reasons import said_of
from calibration.wording import counted, listed
from enose.cli.options import Columns, option_arguments
from enose.cli.terminal import Terminal
from enose.errors import AmbiguousData, Choice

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
    **reading: Any,
) -> "Dataset":
    """Read DATA and, if asked to `describe` it, say what each column was taken for and what was guessed.

    On a terminal, the user is asked about data that can be read in several ways. `reading` goes to `read_data`.
    """
    from enose.io.data import read_data

    while True:
        try:
            with terminal.progress() as progress:
                dataset = read_data(data, device=device, progress=progress, **columns.arguments(), **reading)
            break
        except AmbiguousData as doubt:
            if not (sys.stdin and sys.stdin.isatty() and terminal.console.file.isatty()):
                raise
            vars(columns).update(_ask(terminal, doubt).options)
    if describe:
        _describe(terminal, dataset)
    return dataset


def _ask(terminal: Terminal, doubt: AmbiguousData) -> Choice:
    from rich.prompt import IntPrompt

    terminal.say(f"Question: {doubt.question}", "bold")
    numbers = [str(number + 1) for number in range(len(doubt.choices))]
    for number, choice in zip(numbers, doubt.choices, strict=True):
        terminal.say(f"  {number}. {choice}")
    try:
        answer = IntPrompt.ask("Which is right?", choices=numbers, console=terminal.console)
    except EOFError:
        raise doubt from None
    terminal.say("Add that option next time, or keep it beside the data with `enose inspect --save`.")
    return doubt.choices[answer - 1]


def data_words(data: Sequence[Path], device: Path | None, columns: Columns) -> list[str]:
    """Return DATA and its options as they are typed, for the command that is suggested next."""
    return [*map(str, data), *option_arguments({"device": device} | vars(columns))]


def show_counts(terminal: Terminal, dataset: "Dataset") -> None:
    labels = {exposure.label for exposure in dataset.exposures} - {None}
    groups = {exposure.group for exposure in dataset.exposures} - {None}
    counts = [(dataset.exposures, "exposure"), (labels, "label"), (dataset.sensors, "sensor")]
    counts += [(groups, dataset.group_name)] if groups else []
    terminal.say(", ".join(counted(len(each), noun) for each, noun in counts), "bold")


def _describe(terminal: Terminal, dataset: "Dataset") -> None:
    show_counts(terminal, dataset)
    by_role: dict[str, dict[str, None]] = {"gas": {}}
    for channel in dataset.channels:
        by_role.setdefault(channel.role, {})[channel.owner if channel.role == "gas" else channel.name] = None
    for role, columns in by_role.items():
        terminal.say(f"  {_ROLE_TITLES.get(role, role.capitalize())}: {listed(columns, 16)}")
    show_notes(terminal, dataset.notes)
    show_rejections(terminal, dataset.rejected)
    terminal.say()


def show_notes(terminal: Terminal, notes: Sequence[str]) -> None:
    _show_some(terminal, [f"Note: {note}" for note in notes], "dim")


def show_rejections(terminal: Terminal, rejections: "Sequence[Rejection]", shown: "Iterable[Rejection]" = ()) -> None:
    """Print a line for each reason why something was left out, except for what has been `shown` already."""
    known, names = set(shown), defaultdict(list)
    for rejection in rejections:
        if rejection not in known:
            names[rejection.reason].append(rejection.name)
    lines = [f"Left out {listed(each, 2)}: {said_of(reason, len(each))}." for reason, each in names.items()]
    _show_some(terminal, lines, "yellow")


def _show_some(terminal: Terminal, lines: Sequence[str], style: str) -> None:
    for line in lines[:_SHOWN]:
        terminal.say(line, style)
    if len(lines) > _SHOWN:
        terminal.say(f"... and {len(lines) - _SHOWN} more, which `enose inspect` lists.", style)
