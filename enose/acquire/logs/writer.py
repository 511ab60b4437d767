"""Plain logging: a CSV file for each device and period, with every gap marked."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from enose.acquire.events import Event, Gap, Note, Samples
from enose.acquire.storage.append_file import AppendFile, dated_path, gap_row, header_row, sample_rows
from enose.acquire.storage.folder import Folder
from enose.errors import InputError
from enose.io.output import safe_name
from firmware_bridge.limits import MAX_LINE_BYTES

ROTATE_S = 86_400.0
ROTATE_BYTES = 2**28
CLOCK_JUMP_S = 2.0


@dataclass
class _Page:
    file: AppendFile
    first_s: float


class Logbook:
    """A context manager that writes a feed's events. `before_write` is told each table and its size before it grows."""

    def __init__(self, folder: str | Path, rotate_s: float = ROTATE_S) -> None:
        if not rotate_s >= 1:
            raise InputError(f"--rotate must be 1 second or more, not {rotate_s:g}.")
        self.folder, self._rotate_s = Folder(folder), rotate_s
        self.files: list[Path] = []
        self.before_write: Callable[[Path, int], None] = lambda path, size: None
        self._pages: dict[str, _Page] = {}
        self._stack = ExitStack()
        self._clock_offset_s = time.time() - time.monotonic()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.folder)
            for path in self.folder.path.glob("log-*Z*.csv"):
                _trim_cut_row(path)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            for page in self._pages.values():
                self._stack.callback(page.file.close)

    def write(self, event: Event) -> None:
        offset_s = time.time() - time.monotonic()
        if abs(jump_s := offset_s - self._clock_offset_s) > CLOCK_JUMP_S:
            self.folder.log("wall clock jumped", by_s=round(jump_s, 3))
        self._clock_offset_s = offset_s
        if isinstance(event, Samples):
            self._write_samples(event)
        elif isinstance(event, Gap):
            self.folder.log("gap", device=event.device, reason=event.reason, lost=event.lost)
            for device, page in self._pages.items():
                if event.device in (None, device):
                    self._append(page.file, gap_row(event))
        elif isinstance(event, Note):
            kind = "news" if event.device is None else "note"
            self.folder.log(kind, device=event.device, time_s=event.time_s, text=event.text)

    def _write_samples(self, samples: Samples) -> None:
        while len(samples.time_s):
            page = self._pages.get(samples.device)
            if not page or samples.time_s[0] >= page.first_s + self._rotate_s or page.file.size >= ROTATE_BYTES:
                page = self._turn_page(samples)
            count = max(1, int(samples.time_s.searchsorted(page.first_s + self._rotate_s)))
            header = b"" if page.file.size else header_row(samples)
            self._append(page.file, header + sample_rows(samples[:count]))
            samples = samples[count:]

    def _turn_page(self, samples: Samples) -> _Page:
        if old := self._pages.get(samples.device):
            old.file.close()
        else:
            self.folder.describe(samples.channels, alone=False)
        # Names are cut and cleaned, so two devices may share a prefix; each still gets a file of its own.
        prefix = f"log-{safe_name(samples.device)}" if samples.device else "log"
        path, first_s = dated_path(self.folder.path, prefix, samples.unix_s[0], ".csv"), float(samples.time_s[0])
        self.folder.log("file", file=path.name, device=samples.device, time_s=first_s, unix_s=float(samples.unix_s[0]))
        self.before_write(path, 0)
        self.files.append(path)
        page = self._pages[samples.device] = _Page(AppendFile(path), first_s)
        return page

    def _append(self, file: AppendFile, rows: bytes) -> None:
        self.before_write(file.path, file.size)
        file.write(rows)


def _trim_cut_row(path: Path) -> None:
    """A power cut, or a kill during a write that spans pages, can leave half a row that reads like a whole one."""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - 4 * MAX_LINE_BYTES))
        tail = file.read()
    if b"\n" in tail and not tail.endswith(b"\n"):
        os.truncate(path, start + tail.rindex(b"\n") + 1)
