"""The CSV file of one exposure."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from enose.acquire.events import Gap, Samples
from enose.acquire.storage.append_file import AppendFile
from enose.acquire.storage.csv_rows import gap_row, header_row, sample_rows
from enose.io.manifest import Entry, append_entry
from enose.io.output import safe_name

SET_ASIDE = "set-aside"


class ExposureFile:
    """An exposure, written as it happens. It lies in `set-aside` until it is kept, so a partial one is never listed."""

    def __init__(self, folder: Path, label: str, first: Samples) -> None:
        self._folder, self.origin_s = folder, float(first.time_s[0])
        names = (f"{safe_name(label)}-{n:03}.csv" for n in count(1))
        self.name = next(n for n in names if not (folder / n).exists() and not (folder / SET_ASIDE / n).exists())
        self.is_pending = False
        """Whether it was kept while another program held the manifest."""
        self._file = AppendFile(folder / SET_ASIDE / self.name)
        self._file.write(header_row(first) + sample_rows(first, self.origin_s))

    def write(self, event: Samples | Gap) -> None:
        self._file.write(gap_row(event) if isinstance(event, Gap) else sample_rows(event, self.origin_s))

    def keep(self, entry: Entry) -> Entry:
        """Move the file into the folder and add `entry` to the manifest. The file stays open for the recovery."""
        self._file.close()
        aside = self._file.path
        self._file = AppendFile(aside.rename(self._folder / self.name))
        with suppress(OSError):  # it holds other files, or on Windows another program has it open
            aside.parent.rmdir()
        self.is_pending = not append_entry(self._folder, entry := replace(entry, file=self.name))
        return entry

    def close(self) -> None:
        self._file.close()
