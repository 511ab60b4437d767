"""The output of commands. With --json, standard output holds the JSON alone."""

import errno
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress, count
from pathlib import Path
from typing import Any

import msgspec

from enose.progress import Progress
from enose.shell import command_line

_PLACEHOLDERS = {
    "SOURCE": "For SOURCE, put your nose's port, which `enose ports` lists, or sim: if your data is simulated.",
    "NEW_DATA": "For NEW_DATA, put a file or folder of new recordings.",
}
_CONTROL_CHARACTERS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}")


def printable(text: object) -> str:
    """Replace the control characters in `text`, so that a label or a payload cannot drive the terminal."""
    return str(text).translate(_CONTROL_CHARACTERS)


def reading_text(value: float) -> str:
    return "missing" if math.isnan(value) else f"{value:.7g}"


def ohms_text(ohms: float) -> str:
    if math.isnan(ohms):
        return ""
    size, unit = (1e6, "MOhm") if ohms >= 1e6 else (1e3, "kOhm") if ohms >= 1e3 else (1.0, "Ohm")
    return f"{ohms / size:.4g} {unit}"


def skipped_text(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in skipped.items() if count) or "nothing"


def unused(name: str, is_free: Callable[[Path], bool] = lambda path: not path.exists()) -> Path:
    """Return `name`, or else the first of `name-2`, `name-3`... that is free, so that a suggested command works."""
    path = Path(name)
    numbered = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(filter(is_free, numbered))


class Terminal:
    def __init__(self, as_json: bool = False, *, exit_on_closed_pipe: bool = False) -> None:
        """With `exit_on_closed_pipe`, the command exits when its output pipe closes; otherwise it finishes its work."""
        from rich.console import Console  # `enose --help` imports every command, and needs no Rich

        self.as_json = as_json
        self.console = Console(stderr=as_json, markup=False, emoji=False, highlight=False)
        if not exit_on_closed_pipe:
            self.console.on_broken_pipe = self._go_quiet  # type: ignore[method-assign]

    def _go_quiet(self) -> None:
        """Carry on without output, so that `enose train | head` still writes its model."""
        self.console.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.console.file.fileno())

    def _print(self, content: object, **options: Any) -> None:
        try:
            self.console.print(content, **options)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Windows' error for a closed pipe
                raise
            self.console.on_broken_pipe()

    def say(self, text: str = "", style: str | None = None) -> None:
        """Print a message. On a terminal it wraps between words; a word, such as a link, is never split."""
        wraps = self.console.is_terminal and all(len(word) <= self.console.width for word in text.split())
        self._print(printable(text), style=style, soft_wrap=not wraps)

    def command(self, text: str) -> None:
        """Print a line that holds a command. It is not wrapped, so that it can be pasted."""
        self._print(printable(text), style="bold", soft_wrap=True)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.say(f"Warning: {warning}", "yellow")

    def table(self, columns: Sequence[str] | Mapping[str, str], rows: Iterable[Sequence[object]]) -> None:
        """Print a table without its empty columns. `columns` has the titles, or maps each to a format."""
        from rich.table import Table

        formats = list(columns.values()) if isinstance(columns, Mapping) else [""] * len(columns)
        cells = [["" if c is None else printable(format(c, f)) for c, f in zip(r, formats, strict=True)] for r in rows]
        filled = [any(column) for column in zip(*cells, strict=True)]
        table = Table(box=None, pad_edge=False)
        for title in compress(columns, filled):
            table.add_column(printable(title), overflow="fold")
        for row in cells:
            table.add_row(*compress(row, filled))
        self._print(table)

    def result(self, content: object) -> None:
        """Print one line of JSON, if that was asked for."""
        if self.as_json:
            sys.stdout.buffer.write(msgspec.json.encode(content) + b"\n")
            sys.stdout.buffer.flush()

    def suggest(self, *words: object) -> None:
        """Print the next command, ready to paste: `suggest("train", folder)`."""
        for word in filter(_PLACEHOLDERS.__contains__, map(str, words)):
            self.say(_PLACEHOLDERS[word])
        self.command(f"Next: enose {command_line(words)}")

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        from rich.console import Console
        from rich.progress import Progress as Bars

        console = Console(stderr=True)
        with Bars(console=console, transient=True, disable=not console.is_terminal) as bars:
            bar = bars.add_task("", visible=False)
            yield lambda stage, done, total: bars.update(
                bar, description=stage, completed=done, total=total, visible=True
            )
