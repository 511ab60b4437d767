"""The output of commands. With --json, standard output holds the JSON alone."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import msgspec
from rich.console import Console

from enose.progress import Progress
from enose.shell import command_line

_CONTROL_CHARACTERS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}")


def printable(text: object) -> str:
    """Replace the control characters in `text`, so that a label or a payload cannot drive the terminal."""
    return str(text).translate(_CONTROL_CHARACTERS)


class _PipeTolerantConsole(Console):
    def on_broken_pipe(self) -> None:
        """Carry on without output, so that `enose train | head` still writes its model."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class Terminal:
    def __init__(self, as_json: bool = False, *, exit_on_closed_pipe: bool = False) -> None:
        """With `exit_on_closed_pipe`, the command exits when its output pipe closes; otherwise it finishes its work."""
        self.as_json = as_json
        self.console = (Console if exit_on_closed_pipe else _PipeTolerantConsole)(
            stderr=as_json, markup=False, emoji=False, highlight=False
        )

    def say(self, text: str = "", style: str | None = None) -> None:
        self.console.print(printable(text), style=style, soft_wrap=True)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.say(f"Warning: {warning}", "yellow")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        from rich.table import Table

        table = Table(box=None, pad_edge=False)
        for title in header:
            table.add_column(printable(title), overflow="fold")
        for row in rows:
            table.add_row(*map(printable, row))
        self.console.print(table)

    def table_by_columns(self, columns: Mapping[str, Sequence[str]]) -> None:
        """Print a table that is given column by column, leaving out the empty columns."""
        kept = {title: cells for title, cells in columns.items() if any(cells)}
        self.table(list(kept), zip(*kept.values(), strict=True))

    def result(self, content: object) -> None:
        """Print one line of JSON, if that was asked for."""
        if self.as_json:
            sys.stdout.buffer.write(msgspec.json.encode(content) + b"\n")
            sys.stdout.buffer.flush()

    def suggest(self, *words: object) -> None:
        """Print the next command, ready to paste: `suggest("train", folder)`."""
        self.say(f"Next: enose {command_line(words)}", "bold")

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        from rich.progress import Progress as Bars

        console = Console(stderr=True)
        with Bars(console=console, transient=True, disable=not console.is_terminal) as bars:
            bar = bars.add_task("", visible=False)
            yield lambda stage, done, total: bars.update(
                bar, description=stage, completed=done, total=total, visible=True
            )
