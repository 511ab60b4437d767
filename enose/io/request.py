"""What a reader is asked for, and where it reports its guesses."""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from calibration.data.channels import Channel
from calibration.data.exposures import Rejection
from calibration.data.segments import STRETCH
from enose.errors import AmbiguousData, InputError
from enose.io.options import DataOptions
from enose.io.profile import PROFILE_NAME, Profile, load_profile
from enose.io.roles import guess_channel
from enose.io.tables.read import read_tables
from enose.io.tables.scans import gather_scans
from enose.io.tables.table import Table
from enose.io.text import fold, keyword
from enose.io.threads import map_ahead
from enose.io.walk import find_above
from enose.progress import Progress, silent

T = TypeVar("T")

_NO_PROFILE = Profile()
_THREADED_BYTES = 2**18
"""Over smaller files, threads only wait for one another."""


@dataclass
class Request:
    """The options of one call of `read_data`, and the notes and rejections that it gathers."""

    options: DataOptions
    device: Profile | None = None
    targets: Sequence[str] = ()
    optional_targets: bool = False
    progress: Progress = silent
    given: Sequence[Path] = ()
    """The paths as the user named them."""
    find_onsets: bool = True
    tabular: bool | None = None
    assumed_hz: float = 1.0
    files: Sequence[Path] = ()
    """All that lie under the given paths."""
    label_advice: str | None = None
    """How to give labels, if a table had none."""
    rejected: list[Rejection] = field(default_factory=list)
    channel_votes: dict[Hashable, list[tuple[Channel, ...]]] = field(default_factory=dict)
    """For each header, the channels that the first tables with it were found to have."""
    renamed: set[str] = field(default_factory=set)
    """The labels of `rename_label` that were met."""
    converted: set[str] = field(default_factory=set)
    """The channels whose readings were converted to ohms, because their units differ between the files."""
    _sources: dict[str, list[str]] = field(default_factory=dict)
    _profiles: dict[str, tuple[Path | None, Profile, bool]] = field(default_factory=dict)
    """Under each folder's path and each profile's own: the profile's file, itself, and whether it lies above DATA."""

    @property
    def stretches(self) -> bool:
        """Whether to hold out stretches of time, even of one run."""
        return self.options.group_column == STRETCH

    @property
    def group_column(self) -> str | None:
        return None if self.stretches else self.options.group_column

    @property
    def for_training(self) -> bool:
        """False where the data is read for a trained model, which says what kind of table it wants."""
        return self.tabular is None

    def rename(self, label: str) -> str:
        """A label under the name that `rename_label` gives it."""
        for old, new in self.options.rename_label.items():
            if fold(old) == fold(label):
                self.renamed.add(old)
                return new
        return label

    def note(self, text: str, source: str | None = None) -> None:
        """Record a guess or a repair. The same text about many files becomes one note."""
        self._sources.setdefault(text, []).extend([source] if source else [])

    @property
    def notes(self) -> tuple[str, ...]:
        def where(sources: list[str]) -> str:
            others = len(set(sources)) - 1
            return f" ({sources[0]}{f' and {others} more' if others else ''})" if sources else ""

        return tuple(f"{text}{where(sources)}." for text, sources in self._sources.items())

    def profile_for(self, file: Path, table: Table | None = None) -> Profile:
        """The profile that was given, or else the nearest beside or above the file, or the DATA that holds it.

        Give the `table` that it is to describe: another nose's profile in a folder above DATA is then passed over.
        """
        if self.device:
            return self.device
        if (key := os.path.dirname(file)) not in self._profiles:  # noqa: PTH120 - ten times as fast as Path.parent
            folders = [file.parent, *(folder for folder in file.parents if folder in self.given)]
            path = next(filter(None, (find_above(folder, [PROFILE_NAME]) for folder in folders)), None)
            if str(path) not in self._profiles:
                data = {(given if given.is_dir() else given.parent).resolve() for given in self.given}
                above = bool(path and data.isdisjoint((path.parent.resolve() / path.name).parents))
                self._profiles[str(path)] = path, load_profile(path) if path else _NO_PROFILE, above
            self._profiles[key] = self._profiles[str(path)]
        path, profile, above = self._profiles[key]
        if path and table is not None:
            if above and _names_other_sensors(table, profile):
                self.note(f"{path} describes other sensors, so it was not used")
                return _NO_PROFILE
            self.note(f"The channels are described by {path}")
        return profile

    def read_tables(self, file: Path) -> list[Table]:
        """The tables in a file, in the encoding that its profile names."""
        profile = self.profile_for(file)
        tables = read_tables(file, encoding=profile.encoding, transposed=self.options.rows == "sensor")
        return [gather_scans(table, profile.layout) for table in tables]

    def read_first_table(self, file: Path) -> Table:
        """The one table of a recording. Of a workbook with several, that is the first sheet."""
        table, *others = self.read_tables(file)
        if others:
            self.note("Only the first sheet with a table was read", str(file))
        return table

    def read_each(self, files: Sequence[Path], read: Callable[[Path], T]) -> Iterator[tuple[Path, T]]:
        """Each file with what `read` made of it, in order. One that cannot be read is reported, not fatal."""

        def attempt(file: Path) -> T | InputError | OSError:
            try:
                return read(file)
            except (InputError, OSError) as error:
                return error

        for file in files:
            self.profile_for(file)  # a faulty profile is fatal, not a reason to skip each file
        large = len(files) > 1 and files[0].is_file() and files[0].stat().st_size > _THREADED_BYTES
        results = map_ahead(attempt, files) if large else map(attempt, files)
        for done, (file, result) in enumerate(zip(files, results, strict=True)):
            self.progress("Reading", done + 1, len(files))
            if isinstance(result, InputError | OSError):
                self.skip(str(file), str(result))
            else:
                yield file, result

    @contextmanager
    def skipping(self, source: str) -> Iterator[None]:
        """Leave a table out if it proves unusable. A question is about all the data, so it is still raised."""
        try:
            yield
        except AmbiguousData:
            raise
        except InputError as error:
            self.skip(source, str(error))

    def skip(self, source: str, reason: str) -> None:
        """Record that a file was left out, and why."""
        reason = reason.removeprefix(f"{source}: ").replace(f"{source} ", "it ", 1)
        self.rejected.append(Rejection("file", source, reason.rstrip(".")))


def _names_other_sensors(table: Table, profile: Profile) -> bool:
    """Whether a table names its sensors by their parts, such as `MQ3`, and none is among the profile's."""
    gas = {keyword(channel.name) for channel in profile.channels if channel.role == "gas"}
    if not gas or not gas.isdisjoint(map(keyword, table.names)):
        return False
    return bool(table.scan_channels) or any(guess_channel(name).part for name in table.names)
