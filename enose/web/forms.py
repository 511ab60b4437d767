"""Reads what a page has posted, and says which field is at fault."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from enose.errors import InputError
from firmware_bridge.errors import BridgeError

MAX_TEXT = 200


class FieldError(InputError):
    """Bad input, which the page shows beside the field of that name."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Turn bad input inside the block into a `FieldError`."""
    try:
        yield
    except (InputError, BridgeError) as error:
        raise FieldError(field, str(error)) from None


class Form(dict[str, object]):
    """A posted JSON object. Numbers may come as the text that was typed."""

    def text(self, name: str, *, required: bool = False, limit: int = MAX_TEXT) -> str:
        """Return one line of text, without the blanks around it."""
        value = self.get(name)
        text = " ".join(("" if value is None else str(value)).split())
        if required and not text:
            raise FieldError(name, "Fill this in.")
        if len(text) > limit:
            raise FieldError(name, f"That is over {limit} characters.")
        if not text.isprintable():
            raise FieldError(name, "That holds a control character.")
        return text

    def lines(self, name: str) -> list[str]:
        """Return the lines that are not blank."""
        lines = (Form({name: line}).text(name) for line in str(self.get(name) or "").splitlines())
        return [line for line in lines if line]

    def number(self, name: str) -> float | None:
        """Return a finite number, or None for an empty field."""
        if not (text := self.text(name)):
            return None
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise FieldError(name, "Give a plain number, such as 20 or 2.5.")
        return value

    def positive(self, name: str, most: float = math.inf) -> float:
        value = self.number(name)
        if value is None or not 0 < value <= most:
            raise FieldError(name, "Give a number above 0" + (f", up to {most:,g}." if most < math.inf else "."))
        return value

    def integer(self, name: str, least: int = 0, most: float = math.inf) -> int:
        value = self.number(name)
        if value is None or not value.is_integer() or not least <= value <= most:
            bound = f"to {most:,g}" if most < math.inf else "up"
            raise FieldError(name, f"Give a whole number from {least} {bound}.")
        return int(value)
