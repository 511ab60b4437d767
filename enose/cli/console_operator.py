"""Shows a recording's progress on the terminal, and reads the user's answers from standard input."""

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

from enose.acquire.operator import Choice, Operator, Question, RunStatus
from enose.cli.terminal import Terminal, printable

LOGGED_STATUS_S = 60.0
"""How often the status is printed where it cannot be redrawn in place."""


class ConsoleOperator(Operator):
    def __init__(self, terminal: Terminal, live: Live) -> None:
        self._terminal, self._live = terminal, live
        self._shown_s = time.monotonic()
        self._question: Question | None = None

    @cached_property
    def _typed(self) -> queue.Queue[str | None]:
        """The typed lines, then None. It starts on first use, since reading the terminal stops a background job."""
        typed = queue.Queue[str | None](maxsize=64)
        threading.Thread(target=_read_lines, args=(typed,), daemon=True).start()
        return typed

    def say(self, text: str) -> None:
        # A run of weeks must outlast the terminal that it was started from.
        with suppress(OSError):
            self._terminal.say(text)
            if self._question:  # or the news would bury it
                self._terminal.say(_prompt(self._question), "bold")

    def show(self, status: Callable[[], RunStatus]) -> None:
        redrawn = self._terminal.console.is_terminal
        if self._question or time.monotonic() - self._shown_s <= (0.2 if redrawn else LOGGED_STATUS_S):
            return
        self._shown_s, now = time.monotonic(), status()
        text = now.text if now.seconds_left is None else f"{now.text}: {now.seconds_left:.0f} s left"
        if redrawn:
            with suppress(OSError):
                self._live.update(Text(printable(text)), refresh=True)
        else:
            self.say(text)

    def ask(self, question: Question) -> None:
        while os.isatty(0) and self._next_line() is not None:  # an Enter pressed too early must not start an exposure
            pass
        self._question = question
        self._live.update(Text(), refresh=True)
        self._terminal.say(_prompt(question), "bold")

    def answer(self) -> Choice | None:
        if not self._question or (line := self._next_line()) is None:
            return None
        choices, self._question = self._question.choices, None
        return next((choice for choice in choices[1:] if choice[0] == line.strip().lower()[:1]), choices[0])

    def _next_line(self) -> str | None:
        return None if self._typed.empty() or self.has_left() else self._typed.get()

    def has_left(self) -> bool:
        left = not self._typed.empty() and self._typed.queue[0] is None
        if left:
            self._question = None
        return left


def _prompt(question: Question) -> str:
    (default, *others), sentence = question.choices, question.text[:1].upper() + question.text[1:]
    return f"{sentence} Press Enter to {default} ({', '.join(f'{other[0]} to {other}' for other in others)})."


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
