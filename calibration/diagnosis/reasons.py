"""Turns the reason for a rejection into a clause about one thing or several."""

import re

_SUBJECT = re.compile(r"^(it |(?=(is|has|lacks|lasts|overflows) ))")


def said_of(reason: str, count: int) -> str:
    """Return `it is flat` for one and `each is flat` for several. A reason with another subject stays as it is."""
    return _SUBJECT.sub("it " if count == 1 else "each ", reason)
