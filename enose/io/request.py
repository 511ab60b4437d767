"""What a reader is asked for, and where it reports its guesses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from calibration.data.exposures import Rejection
from enose.errors import InputError
from enose.io.profile import PROFILE_NAME, Profile, load_profile
from enose.io.tables.read import read_tables
from enose.io.tables.table import Table
from enose.io.threads import map_ahead
from enose.io.walk import find_above
from enose.progress import Progress, silent

T = TypeVar("T")

_THREADED_BYTES = 2**16
"""Over smaller files, threads only wait for one another."""


@dataclass
class Request:
    """The options of one call of `read_data`, and the notes and rejections that it gathers."""

    device: Profile | None = None
    label_column: str | None = None
    group_column: str | None = None
    time_column: str | None = None
    ignore: Sequence[str] = ()
    progress: Progress = silent
    given: Sequence[Path] = ()
    """The paths as the user named them."""
    find_onsets: bool = True
    tabular: bool | None = None
    assumed_hz: float = 1.0
    stretches: bool = False
    """Hold out stretches of time, even of one run."""
    files: Sequence[Path] = ()
    """All that lie under the given paths."""
    label_advice: str | None = None
    """How to give labels, if a table had none."""
    rejected: list[Rejection] = field(default_factory=list)
    _sources: dict[str, list[str]] = field(default_factory=dict)
    _profiles: dict[Path, Profile | None] = field(default_factory=dict)

    @property
    def for_training(self) -> bool:
        """False where the data is read for a trained model, which says what kind of table it wants."""
        return self.tabular is None

    def note(self, text: str, source: str | None = None) -> None:
        """Record a guess or a repair. The same text about many files becomes one note."""
        self._sources.setdefault(text, []).extend([source] if source else [])

    @property
    def notes(self) -> tuple[str, ...]:
        def where(sources: list[str]) -> str:
            others = len(set(sources)) - 1
            return f" ({sources[0]}{f' and {others} more' if others else ''})" if sources else ""

        return tuple(f"{text}{where(sources)}." for text, sources in self._sources.items())

    def profile_for(self, file: Path) -> Profile:
        """The profile that was given, or else the nearest beside or above the file."""
        if self.device:
            return self.device
        if file.parent not in self._profiles:
            path = find_above(file.parent, [PROFILE_NAME])
            if path and path not in self._profiles:
                self._profiles[path] = load_profile(path)
                self.note(f"The channels are described by {path}")
            self._profiles[file.parent] = self._profiles[path] if path else None
        return self._profiles[file.parent] or Profile()

    def read_tables(self, file: Path) -> list[Table]:
        """The tables in a file, in the encoding that its profile names."""
        return read_tables(file, encoding=self.profile_for(file).encoding)

    def read_each(self, files: Sequence[Path], read: Callable[[Path], T]) -> Iterator[tuple[Path, T]]:
        """Each file with what `read` made of it, in order. One that cannot be read is reported, not fatal."""

        def attempt(file: Path) -> T | InputError | OSError:
            try:
                return read(file)
            except (InputError, OSError) as error:
                return error

        for folder_file in {file.parent: file for file in files}.values():
            self.profile_for(folder_file)  # a faulty profile is fatal, not a reason to skip each file
        large = len(files) > 1 and files[0].is_file() and files[0].stat().st_size > _THREADED_BYTES
        results = map_ahead(attempt, files) if large else map(attempt, files)
        for done, (file, result) in enumerate(zip(files, results, strict=True)):
            self.progress("Reading", done + 1, len(files))
            if isinstance(result, InputError | OSError):
                self.skip(str(file), str(result))
            else:
                yield file, result

    def skip(self, source: str, reason: str) -> None:
        """Record that a file was left out, and why."""
        reason = reason.removeprefix(f"{source}: ").replace(f"{source} ", "it ", 1)
        self.rejected.append(Rejection("file", source, reason.rstrip(".")))
