"""The person at the terminal during a recording."""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import FileIO

from rich.live import Live
from rich.text import Text

from enose.cli.terminal import Terminal, printable

LOGGED_STATUS_S = 60.0
"""How often the status is printed where it cannot be redrawn in place."""


class ConsoleOperator:
    def __init__(self, terminal: Terminal, live: Live) -> None:
        self._terminal, self._live = terminal, live
        self._shown_s = time.monotonic()
        self._question: str | None = None

    @cached_property
    def _typed(self) -> queue.Queue[str | None]:
        """Lines, and then None. A run that asks nothing must not read the terminal, or it stops in the background."""
        typed = queue.Queue[str | None](maxsize=64)
        threading.Thread(target=_read_lines, args=(typed,), daemon=True).start()
        return typed

    def say(self, text: str) -> None:
        # A run of weeks must outlast the terminal that it was started from.
        with suppress(OSError):
            self._terminal.say(text)
            if self._question:  # or the news would bury it
                self._terminal.say(self._question, "bold")

    def show(self, status: Callable[[], object]) -> None:
        redrawn = self._terminal.console.is_terminal
        if time.monotonic() - self._shown_s > (0.2 if redrawn else LOGGED_STATUS_S):
            self._shown_s = time.monotonic()
            if redrawn:
                with suppress(OSError):
                    self._live.update(Text(printable(status())), refresh=True)
            else:
                self.say(str(status()))

    def ask(self, question: str) -> None:
        if os.isatty(0):  # an Enter pressed too early must not start an exposure
            while self.answer() is not None:
                pass
        self._question = question
        self._live.update(Text(), refresh=True)
        self._terminal.say(question, "bold")

    def answer(self) -> str | None:
        if self._typed.empty() or self.has_left():
            return None
        self._question = None
        return self._typed.get()

    def has_left(self) -> bool:
        left = not self._typed.empty() and self._typed.queue[0] is None
        if left:
            self._question = None
        return left


def _read_lines(typed: queue.Queue[str | None]) -> None:
    # Unbuffered: a thread that waits inside sys.stdin holds a lock that the interpreter needs in order to exit.
    with suppress(OSError):
        for line in FileIO(0, closefd=False):
            typed.put(line.decode(errors="replace"))
    typed.put(None)


@contextmanager
def console_operator(terminal: Terminal) -> Iterator[ConsoleOperator]:
    live = Live(console=terminal.console, auto_refresh=False, transient=True, redirect_stdout=False)
    with live:
        yield ConsoleOperator(terminal, live)
