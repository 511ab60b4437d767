"""Command lines for the user to paste into a shell."""

import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN_ON_WINDOWS = re.compile(r"(?!-[^-].*[.:])[\w./:\\+-]+")
"""cmd.exe and PowerShell give a meaning to most other characters, and PowerShell splits `-a.b`."""


def command_line(words: Iterable[object], *, windows: bool = sys.platform == "win32") -> str:
    """Join the words of a command, quoted for a POSIX shell, or on Windows for cmd.exe and PowerShell alike."""
    return " ".join(map(_quote_for_windows if windows else shlex.quote, map(str, words)))


def _quote_for_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if re.search(r"\$[\w{(?$^:]|`", word):
        # PowerShell, the default shell, expands these between double quotes. No quoting suits cmd.exe as well.
        return "'" + word.replace("'", "''") + "'"
    # Backslashes count twice before a quote.
    return '"' + re.sub(r'(\\*)("|\Z)', lambda found: 2 * (found[1] + found[2]), word) + '"'
