"""Writes a feed to CSV files, one for each device, layout and period, with every gap marked."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from calibration.data.channels import Channel
from enose.acquire.events import Event, Gap, Samples
from enose.acquire.storage.append_file import AppendFile, dated_path
from enose.acquire.storage.csv_rows import gap_row, header_row, sample_rows
from enose.acquire.storage.folder import RecordingFolder
from enose.errors import InputError
from enose.io.output import safe_name
from firmware_bridge.limits import MAX_LINE_BYTES

ROTATE_S = 86_400.0
ROTATE_BYTES = 2**28
CLOCK_JUMP_S = 2.0


class _OpenLog(NamedTuple):
    file: AppendFile
    rotate_at_s: float
    channels: tuple[Channel, ...]


class LogWriter(RecordingFolder):
    """A folder that logs a feed's events. `before_write` is given each file and its size before it grows."""

    def __init__(self, folder: str | Path, rotate_s: float = ROTATE_S) -> None:
        if not rotate_s >= 1:
            raise InputError(f"--rotate must be 1 second or more, not {rotate_s:g}.")
        super().__init__(folder)
        self._rotate_s = rotate_s
        self.files: list[Path] = []
        self.before_write: Callable[[Path, int], None] = lambda path, size: None
        self._logs: dict[str, _OpenLog] = {}
        self._clock_offset_s = time.time() - time.monotonic()

    def __enter__(self) -> Self:
        super().__enter__()
        for path in self.path.glob("log-*Z*.csv"):
            _trim_partial_row(path)
        return self

    def __exit__(self, *_: object) -> None:
        for log in self._logs.values():
            self._stack.callback(log.file.close)
        super().__exit__()

    def write(self, event: Event) -> None:
        offset_s = time.time() - time.monotonic()
        if abs(jump_s := offset_s - self._clock_offset_s) > CLOCK_JUMP_S:
            self.log("wall clock jumped", by_s=round(jump_s, 3))
        self._clock_offset_s = offset_s
        if isinstance(event, Samples):
            return self._write_samples(event)
        self.log_event(event)
        for device, log in self._logs.items():
            if isinstance(event, Gap) and event.device in (None, device):
                self._append(log.file, gap_row(event))

    def _write_samples(self, samples: Samples) -> None:
        while len(samples.time_s):
            log = self._logs.get(samples.device)
            is_due = log and (samples.time_s[0] >= log.rotate_at_s or log.file.size >= ROTATE_BYTES)
            if not log or is_due or log.channels is not samples.channels:
                log = self._rotate(samples)
            count = max(1, int(samples.time_s.searchsorted(log.rotate_at_s)))
            header = b"" if log.file.size else header_row(samples)
            self._append(log.file, header + sample_rows(samples[:count]))
            samples = samples[count:]

    def _rotate(self, samples: Samples) -> _OpenLog:
        """Start the next file of the samples' device."""
        if old := self._logs.get(samples.device):
            old.file.close()
        if not old or old.channels is not samples.channels:
            self.save_channels(samples.channels, one_device=False)
        # Names are cut and cleaned, so two devices may share a prefix; each still gets a file of its own.
        prefix = f"log-{safe_name(samples.device)}" if samples.device else "log"
        path, first_s = dated_path(self.path, prefix, samples.unix_s[0], ".csv"), float(samples.time_s[0])
        self.log("file", file=path.name, device=samples.device, time_s=first_s, unix_s=float(samples.unix_s[0]))
        self.before_write(path, 0)
        self.files.append(path)
        log = self._logs[samples.device] = _OpenLog(AppendFile(path), first_s + self._rotate_s, samples.channels)
        return log

    def _append(self, file: AppendFile, rows: bytes) -> None:
        self.before_write(file.path, file.size)
        file.write(rows)


def _trim_partial_row(path: Path) -> None:
    """Remove a last row that a power cut or a kill left unfinished, since it can read like a whole one."""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - 4 * MAX_LINE_BYTES))
        tail = file.read()
    if b"\n" in tail and not tail.endswith(b"\n"):
        os.truncate(path, start + tail.rindex(b"\n") + 1)
