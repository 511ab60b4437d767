"""The gateway's log: the raw frames, and each smell as a recording of its own in a manifest, ready to be labelled."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from enose.acquire.events import Event, Samples
from enose.acquire.logs.writer import LogWriter
from enose.acquire.storage.append_file import AppendFile, dated_path
from enose.acquire.storage.csv_rows import header_row, sample_rows
from enose.errors import InputError
from enose.gateway.commands import Label
from enose.io.manifest import MANIFEST_NAME, Entry, append_entry, edit_entry, read_manifest
from enose.io.output import safe_name
from enose.model.live.status import Status

SMELLS = "smells"
AIR_S, MIN_AIR_SAMPLES = 60.0, 30
"""How much clean air is kept before a smell. A slow nose gets the samples, however long they take."""
SMELL_S, MIN_SMELL_SAMPLES = 900.0, 1000
"""The recording of a lasting smell ends once it has both. The rest is in the day's log."""
MAX_LABEL_LENGTH = 200
_IN_SMELL = ("sampling", "detected", "unrecognised")


@dataclass
class _Smell:
    parts: list[Samples] = field(default_factory=list)
    """Its samples until the first verdict; afterwards only the first of them. Without a verdict it leaves no file."""
    count: int = 0
    origin_s: float = 0.0
    file: AppendFile | None = None
    entry: Entry | None = None

    def add(self, samples: Samples) -> None:
        first = self.parts[0] if self.parts else samples
        room = max(int(samples.time_s.searchsorted(first.time_s[0] + SMELL_S)), MIN_SMELL_SAMPLES - self.count)
        if room and samples.channels == first.channels:
            self.count += len((samples := samples[:room]).time_s)
            if self.file:
                self.file.write(sample_rows(samples, self.origin_s))
            else:
                self.parts.append(samples)


@dataclass
class _Nose:
    state: str = "warming-up"
    air: deque[Samples] = field(default_factory=deque)
    """The end of the latest clean air, which is the baseline even of a smell that comes during recovery."""
    air_count: int = 0
    air_is_over: bool = False
    smell: _Smell | None = None

    def keep_air(self, samples: Samples) -> None:
        if self.air_is_over or (self.air and self.air[0].channels != samples.channels):
            self.air, self.air_count, self.air_is_over = deque(), 0, False
        self.air.append(samples)
        self.air_count += len(samples.time_s)
        while True:
            first = self.air[0]
            spare = min(int(first.time_s.searchsorted(samples.time_s[-1] - AIR_S)), self.air_count - MIN_AIR_SAMPLES)
            if spare <= 0:
                return
            self.air_count -= spare
            self.air.popleft()
            if spare < len(first.time_s):
                self.air.appendleft(first[spare:])


class SmellLog(LogWriter):
    """Logs frames and smells. A smell is listed at its first verdict and written as it goes, so a kill loses none."""

    def __init__(self, folder: Path, notify: Callable[[str], None]) -> None:
        super().__init__(folder)
        self._notify = notify
        self._noses: dict[str, _Nose] = defaultdict(_Nose)
        self._latest: dict[str | None, str] = {}  # the file of each nose's latest smell, and under None of all
        self._unlisted: dict[str, Entry] = {}
        self._revised: dict[str, Entry] = {}  # rows of the manifest whose verdict is out of date

    def __exit__(self, *_: object) -> None:
        self._stack.callback(self._catch_up)
        for nose in self._noses.values():
            self._stack.callback(self._end, nose)
        super().__exit__()

    def add(self, event: Event | None, statuses: list[Status]) -> list[Status]:
        """Log an event with the statuses that it caused. Returns these, with the `exposure` of each verdict set."""
        if event is not None:
            self.write(event)
        if not isinstance(event, Samples):
            return [self._named(self._enter(status)) for status in statuses]
        named = []
        for status in statuses:
            # The sample that caused a status is the first of the new state. The status has its time rounded.
            cut = int(event.time_s.searchsorted(status.time - 1e-3))
            self._take(event[:cut])
            self._enter(status)
            self._take(event[cut : cut + 1])
            named.append(self._named(status))
            event = event[cut + 1 :]
        self._take(event)
        return named

    def label(self, command: Label) -> str:
        """Write a label into the manifest, and return the file that it is for."""
        label, name = command.label.strip(), command.exposure or self._latest.get(command.nose)
        if not 0 < len(label) <= MAX_LABEL_LENGTH or not label.isprintable():
            raise InputError(f"a label is one line of 1 to {MAX_LABEL_LENGTH} characters.")
        if name is None:
            raise InputError("no such smell has been logged since the start. Name an earlier one by its `exposure`.")
        self._catch_up()
        if not self._edit(name, label=label):
            raise InputError(f"{self.path / MANIFEST_NAME} lists no exposure {name!r}.")
        return name

    def _take(self, samples: Samples) -> None:
        nose = self._noses[samples.device]
        if len(samples.time_s) and nose.smell:
            nose.smell.add(samples)
        elif len(samples.time_s) and nose.state == "clean-air":
            nose.keep_air(samples)

    def _enter(self, status: Status) -> Status:
        """End the smell under way if this status is no part of it, and begin one if it is the first of a smell."""
        nose = self._noses[status.nose]
        nose.state, nose.air_is_over = status.state, nose.air_is_over or status.state != "clean-air"
        listed = nose.smell and nose.smell.entry
        is_another = listed and status.label and listed.predicted not in ("unrecognised", status.label)
        if is_another or status.state not in _IN_SMELL:
            self._end(nose)
        if status.state in _IN_SMELL:
            nose.smell = nose.smell or _Smell()
        return status

    def _named(self, status: Status) -> Status:
        """Put a verdict into the manifest, and return it with the name of its file."""
        nose = self._noses[status.nose]
        if not (smell := nose.smell) or not smell.parts or status.state == "sampling":
            return status
        if smell.entry is None:
            self._list(nose, smell, status)
        else:
            predicted, ask = status.label or smell.entry.predicted, status.ask or smell.entry.ask
            if (updated := replace(smell.entry, predicted=predicted, ask=ask)) != smell.entry:
                smell.entry = self._revised[updated.file] = updated
                self._catch_up()
        return msgspec.structs.replace(status, exposure=self._latest[status.nose])

    def _end(self, nose: _Nose) -> None:
        if nose.smell and nose.smell.file:
            nose.smell.file.close()
        nose.smell = None

    def _list(self, nose: _Nose, smell: _Smell, status: Status) -> None:
        """Start the smell's file, with the clean air before it, and give it a row in the manifest."""
        air = [part for part in nose.air if part.channels == smell.parts[0].channels]
        first = [*air, *smell.parts][0]
        prefix, unix_s = f"smell-{safe_name(status.nose)}" if status.nose else "smell", smell.parts[0].unix_s[0]
        smell.file, smell.origin_s = AppendFile(dated_path(self.path / SMELLS, prefix, unix_s, ".csv")), first.time_s[0]
        rows = (sample_rows(part, smell.origin_s) for part in (*air, *smell.parts))
        smell.file.write(header_row(first) + b"".join(rows))
        del smell.parts[1:]
        name = self._latest[None] = self._latest[status.nose] = f"{SMELLS}/{smell.file.path.name}"
        smell.entry = self._unlisted[name] = Entry(
            name,
            label=None,
            onset_s=round(float(smell.parts[0].time_s[0] - smell.origin_s), 6) if air else None,
            day=date.fromtimestamp(unix_s).isoformat(),
            predicted=status.label or status.state,
            ask=status.ask,
        )
        self._catch_up()

    def _catch_up(self) -> None:
        """Write the rows that are due. A manifest that its owner is editing must not stop the gateway."""
        try:
            for name in list(self._unlisted):
                append_entry(self.path, self._unlisted[name])
                del self._unlisted[name]
            for name, entry in list(self._revised.items()):
                self._edit(name, predicted=entry.predicted, ask=entry.ask)
                del self._revised[name]
        except (InputError, OSError) as error:
            self._notify(f"The manifest is not up to date, and is tried again at the next smell: {error}")

    def _edit(self, name: str, **fields: Any) -> bool:
        """Change a row of the manifest. Return False if it is not there, as when its owner has deleted it."""
        for row, entry in enumerate(read_manifest(self.path)):
            if name in (entry.file, entry.file.rpartition("/")[2]):
                edit_entry(self.path, row, entry, replace(entry, **fields))
                return True
        return False
