"""Finding the files of a data set among the rest."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from enose.errors import InputError
from enose.io.limits import MAX_FILES

_SYSTEM_FILE = re.compile(
    r"(?i)[.~].*|.*~|__macosx|__pycache__|thumbs\.db|desktop\.ini|system volume information|\$recycle\.bin"
    r"|(read[ _-]?me|licen[cs]e|citation|changelog)(\W.*)?|(gaps|events)\.log|set-aside|icon\r"
)
LEVELS_ABOVE = 2


def natural_key(path: Path) -> list[str]:
    """A sort key that puts batch2 before batch10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), part.casefold()) for part in path.parts]


def files_under(path: Path) -> list[Path]:
    """The files in a folder and below it, less what systems and editors leave behind. A file stands for itself."""
    if not path.is_dir():
        return [path]
    files: list[Path] = []
    visited = set()
    for folder, folders, names in os.walk(path, followlinks=True):
        visited.add(os.path.realpath(folder))
        folders[:] = [
            n for n in folders if not _SYSTEM_FILE.fullmatch(n) and os.path.realpath(Path(folder, n)) not in visited
        ]
        files += [Path(folder, name) for name in names if not _SYSTEM_FILE.fullmatch(name)]
        if len(files) + len(visited) > MAX_FILES:
            raise InputError(f"{path} holds over {MAX_FILES:,} files, the limit. Name the folder of the recordings.")
    return sorted(files, key=natural_key)


def find_above(folder: Path, names: Collection[str]) -> Path | None:
    """The nearest file with one of these lower-case names, in the folder or up to `LEVELS_ABOVE` above it."""
    for _ in range(LEVELS_ABOVE + 1):
        for name in names:
            stem, suffix = name.split(".")
            for spelled in (name, name.capitalize(), name.upper(), f"{stem}.{suffix.upper()}"):
                if (folder / spelled).is_file():
                    return folder / spelled
        folder = folder.parent if folder.name not in ("", "..") else folder / ".."
    return None
