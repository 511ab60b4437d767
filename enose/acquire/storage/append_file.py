"""Append-only files that stay readable however the run ends."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from time import monotonic

from enose.errors import InputError

SYNC_S = 5.0
"""The time between syncs, and so what a power cut can lose. A kill loses nothing, since no write is buffered."""
_syncing = ThreadPoolExecutor(1)
"""Syncs run in this thread, because an SD card can take longer to sync than a serial driver can buffer."""


class AppendFile:
    """An unbuffered file to which each write is appended whole or not at all."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("ab", buffering=0)
        except OSError as error:
            raise _unwritable(path, error) from None
        self.size = self._file.tell()
        self._synced_s = monotonic()
        self._sync = _syncing.submit(lambda: None)

    def write(self, data: bytes) -> None:
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
            if monotonic() - self._synced_s > SYNC_S and self._sync.done():
                self._sync.result()
                self._synced_s, self._sync = monotonic(), _syncing.submit(os.fsync, self._file.fileno())
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(self.size)
            raise _unwritable(self.path, error) from None
        self.size += len(data)

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._sync.result()
                os.fsync(self._file.fileno())


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"cannot write {path}: {error.strerror}. What was recorded until now is intact. "
        "Make room or choose another folder, and run the command again."
    )


def dated_path(folder: Path, prefix: str, unix_s: float, suffix: str) -> Path:
    """Return an unused path such as `log-20270102T130000Z.csv`."""
    stem = f"{prefix}-{datetime.fromtimestamp(unix_s, UTC):%Y%m%dT%H%M%SZ}"
    names = (f"{stem}_{n:03}{suffix}" if n else f"{stem}{suffix}" for n in count())
    return next(folder / name for name in names if not (folder / name).exists())
