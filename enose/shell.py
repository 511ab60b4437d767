"""Command lines for the user to paste into a shell, and what Windows' shells do not do for them."""

import glob
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

_PLAIN_ON_WINDOWS = re.compile(r"(?!-[^-].*[.:])[\w./:\\+-]+")
"""cmd.exe and PowerShell give a meaning to most other characters, and PowerShell splits `-a.b`."""
_SPECIAL_IN_QUOTES = re.compile(r"%\w+[%:]|\$[\w{(?$^:]|[`\u201c-\u201e]")
"""What one of them acts on even between double quotes: variables, PowerShell's escape, and curly quotes."""


def command_line(words: Iterable[object], *, windows: bool = sys.platform == "win32") -> str:
    """Join the words of a command, quoted for a POSIX shell, or on Windows for cmd.exe and PowerShell."""
    return " ".join(map(_quote_for_windows if windows else shlex.quote, map(str, words)))


def expand_wildcards(paths: list[Path] | None) -> list[Path]:
    """Expand paths such as `*.csv`, which Windows' shells leave to the program."""
    expanded = []
    for path in paths or []:
        matches = [] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207 - it may be absolute
        expanded += sorted(map(Path, matches)) or [path]
    return expanded


def _quote_for_windows(word: str) -> str:
    """Quote for both shells where that can be done, and otherwise for the one that started us."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if not _SPECIAL_IN_QUOTES.search(word):
        return _double_quote(word)
    if _started_by_cmd():  # no variable has quotes in its name
        return re.sub(r"%(\w+)(?=[%:])", r'%"\1"', _double_quote(word))
    return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def _double_quote(word: str) -> str:
    """Double each quote, and the backslashes before one."""
    return '"' + re.sub(r'(\\*)("|\Z)', lambda found: 2 * (found[1] + found[2]), word) + '"'


def _started_by_cmd() -> bool:
    import shellingham

    try:
        return bool(shellingham.detect_shell()[0] == "cmd")
    except shellingham.ShellDetectionFailure:
        return False
