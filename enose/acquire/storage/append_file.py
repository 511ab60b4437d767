"""Files that grow while a nose is read, and stay readable however the run ends."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from time import monotonic

import msgspec
import numpy as np

from enose.acquire.events import Gap, Samples
from enose.errors import InputError
from enose.io.output import csv_text

SYNC_S = 5.0
"""The most that a power cut costs. A killed process costs nothing, since no write is buffered."""
_syncing = ThreadPoolExecutor(1)
"""An SD card can take longer to sync than a serial driver can buffer."""


class AppendFile:
    """Each write lands whole or not at all."""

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
    """A name that no file has yet."""
    stem = f"{prefix}-{datetime.fromtimestamp(unix_s, UTC):%Y%m%dT%H%M%SZ}"
    names = (f"{stem}_{n:03}{suffix}" if n else f"{stem}{suffix}" for n in count())
    return next(folder / name for name in names if not (folder / name).exists())


def header_row(samples: Samples) -> bytes:
    return csv_text([["time_s", *(channel.name for channel in samples.channels)]]).encode()


def sample_rows(samples: Samples, origin_s: float = 0.0) -> bytes:
    """CSV rows with every digit of each reading. A JSON encoder prints floats many times faster than `format` does."""
    readings = samples.readings
    counts = np.abs(readings).max() < 2**53 and (readings == readings.round()).all()
    rows = (readings.astype(np.int64) if counts else readings).tolist()
    for row, time_s in zip(rows, (samples.time_s - origin_s).round(6).tolist(), strict=True):
        row.insert(0, time_s)
    text = msgspec.json.encode(rows)[2:-2].replace(b"],[", b"\n") + b"\n"
    return text if counts else text.replace(b".0,", b",").replace(b".0\n", b"\n").replace(b"null", b"nan")


def gap_row(gap: Gap) -> bytes:
    return f"# gap: {gap}\n".replace(",", ";").encode()
