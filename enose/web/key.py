"""The secret that a page needs to change anything."""

import os
import re
import secrets
from contextlib import suppress
from typing import NamedTuple

from enose.errors import InputError

KEY_VARIABLE = "ENOSE_WEB_KEY"


class Key(NamedTuple):
    secret: str
    printable: bool
    """Whether it goes into the printed link. One that would reach a log, or that outlives the command, does not."""
    known: bool
    """Whether the user can come by it at all."""


def choose_key() -> Key:
    """Take the key from the environment, or else make a new one."""
    if not (given := os.environ.get(KEY_VARIABLE)):
        printable = not _prints_to_journal()
        return Key(secrets.token_urlsafe(16), printable, known=printable)
    if not re.fullmatch(r"[\w-]{16,}", given, re.ASCII):
        raise InputError(f"{KEY_VARIABLE} needs 16 or more letters, digits, - or _. `openssl rand -hex 16` makes one.")
    return Key(given, printable=False, known=True)


def _prints_to_journal() -> bool:
    """Compare the streams with the one that systemd names: a terminal may only have inherited the variable."""
    for descriptor in (1, 2):
        with suppress(OSError):
            stream = os.fstat(descriptor)
            if os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}":
                return True
    return False
