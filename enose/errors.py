"""The errors that a user can put right."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from calibration.errors import InputError
from enose.shell import command_line

__all__ = ["AmbiguousData", "Choice", "InputError"]


class Choice(NamedTuple):
    """One way to read DATA: what it gives, and the arguments of `read_data` that pick it."""

    outcome: str
    options: Mapping[str, str]

    def __str__(self) -> str:
        words = (word for name, value in self.options.items() for word in ("--" + name.replace("_", "-"), value))
        return f"{command_line(words)}\n      {self.outcome}"


class AmbiguousData(InputError):
    """DATA can be read in several ways, so the user must pick one of the `choices`."""

    def __init__(self, question: str, choices: Sequence[Choice]) -> None:
        super().__init__(question, tuple(choices))
        self.question, self.choices = question, tuple(choices)

    def __str__(self) -> str:
        return "\n  ".join([f"{self.question} Add one of these options:", *map(str, self.choices)])
