"""The files that the studio keeps in its folder. A file that it replaces is kept in `earlier/`."""

import shutil
from datetime import datetime
from itertools import count
from pathlib import Path

from enose.errors import InputError

MODEL = "model.json"
REPORT = "report.html"
ARDUINO_LIBRARY = "arduino.zip"
INSPECTION = "inspection.json"
EDITS = "edits.log"
EARLIER = "earlier"


def inside(folder: Path, name: str) -> Path:
    """Return the path of a file in the folder. Refuses a name, or a link, that leads out of it."""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise InputError(f"{name} lies outside the studio's folder, so the studio does not open it.")
    return path


def keep_earlier(path: Path) -> None:
    """Copy a file that is about to be replaced to `earlier/`, under the time at which it was written."""
    if not path.exists():
        return
    earlier, stamp = inside(path.parent, EARLIER), f"{datetime.fromtimestamp(path.stat().st_mtime):%Y%m%d-%H%M%S}"
    earlier.mkdir(exist_ok=True)
    copies = (earlier / f"{path.stem}-{stamp}{f'-{k}' if k else ''}{path.suffix}" for k in count())
    shutil.copy2(path, next(copy for copy in copies if not copy.exists()), follow_symlinks=False)


def modified_ns(path: Path) -> int:
    """Return when a file was last written, or 0 if there is none."""
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
