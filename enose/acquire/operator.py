"""The interface between a recorder and its user, at a terminal or in a browser."""

from collections.abc import Callable
from typing import Literal

import msgspec

from enose.acquire.events import Samples

Phase = Literal["connecting", "logging", "baseline", "question", "waiting", "exposure"]
Choice = Literal["start", "skip", "keep", "redo", "quit"]


class RunStatus(msgspec.Struct, frozen=True):
    """What a recorder is doing now. `number` counts the `planned` exposures from 1."""

    phase: Phase
    text: str
    label: str | None = None
    number: int = 0
    planned: int = 0
    kept: int = 0
    seconds_left: float | None = None


class Question(msgspec.Struct, frozen=True):
    """A question to the user. The first choice is the default."""

    text: str
    choices: tuple[Choice, ...]
    caution: str = ""
    """The part of `text` that must be shown, even by an operator that words the question itself."""


class Operator:
    """The user of a recorder. This base class shows nothing and never answers.

    Every method is called on the thread that reads the nose, so none may block.
    """

    def say(self, text: str) -> None:
        """Show a message."""

    def show(self, status: Callable[[], RunStatus]) -> None:
        """Replace the status line. This is called on every read, so the status is built only on demand."""

    def plot(self, samples: Samples) -> None:
        """Take the newest frames, for a live trace."""

    def ask(self, question: Question) -> None:
        """Show a question. The recorder then polls `answer`."""

    def answer(self) -> Choice | None:
        """Return the user's choice, or None if there is none yet."""
        return None

    def has_left(self) -> bool:
        """Return whether no more answers can come."""
        return False
