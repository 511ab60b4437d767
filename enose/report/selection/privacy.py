"""Shortens the paths in a report, which is mailed to others and must not reveal the sender's folders."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import PurePath

_WORD_START = r"""(?<![^\s('"])"""
_ANY_FOLDERS = r"(?:/|[A-Za-z]:\\)(?:[^\s/\\]+[/\\])+"


def path_shortener(sources: Iterable[str]) -> Callable[[str], str]:
    """Return a function that cuts these files' paths, in any text, to the fewest folders that still tell them apart.

    Any other absolute path, such as that of a device.toml kept elsewhere, is cut to its name.
    """
    folders = {path.parent for path in map(PurePath, set(sources)) if path.is_absolute()}
    kept = 1
    while len({folder.parts[-kept:] for folder in folders}) < len(folders):
        kept += 1
    above = {str(parent) + os.sep for folder in folders for parent in folder.parents[kept - 1 : -1]}
    starts = "|".join([*map(re.escape, sorted(above, key=len, reverse=True)), _ANY_FOLDERS])
    pattern = re.compile(rf"{_WORD_START}(?:{starts})")
    return lambda text: pattern.sub("", text)
