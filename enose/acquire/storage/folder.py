"""The folder that a recorder writes to: its lock, its device.toml and its events.log."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from calibration.data.channels import Channel
from calibration.data.heater import same_heating
from enose.acquire.events import Event, Gap, Note
from enose.acquire.storage.append_file import AppendFile
from enose.acquire.storage.json_lines import read_json_lines
from enose.errors import InputError
from enose.io.output import check_writable
from enose.io.profile import PROFILE_NAME, Profile, load_profile, profile_text, save_profile

EVENTS_NAME, LOCK_NAME = "events.log", ".lock"


class LoggedEvent(msgspec.Struct):
    """The fields of a line of events.log that are read again."""

    event: str
    source: str = ""
    profile: str | None = None
    file: str = ""
    doubts: str = ""
    """Why guided recording doubted an exposure that was kept."""


def read_events(folder: Path) -> list[LoggedEvent]:
    """Read the folder's events.log; nothing if it has none that can be read."""
    try:
        return read_json_lines(folder / EVENTS_NAME, LoggedEvent)
    except OSError:
        return []


def last_start(folder: Path) -> LoggedEvent | None:
    """Return the start of the last recording into `folder`."""
    return next((logged for logged in reversed(read_events(folder)) if logged.event == "start"), None)


def source_arguments(folder: Path) -> list[str]:
    """Return the SOURCE and `--device` of the last recording into `folder`, to suggest a command for the same nose."""
    if not (start := last_start(folder)):
        return ["SOURCE"]
    return [start.source, *(["--device", start.profile] if start.profile else [])]


class RecordingFolder:
    """A context manager that holds the folder's lock. The system releases the lock if the process dies."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._profile_path = self.path / PROFILE_NAME

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout  # commands that only call `source_arguments` start sooner without it

        check_writable(self.path)
        self._is_new = not self.path.exists()
        with ExitStack() as stack:
            self._events = stack.enter_context(closing(AppendFile(self.path / EVENTS_NAME)))
            try:
                stack.enter_context(FileLock(self.path / LOCK_NAME, timeout=0, thread_local=False))
            except Timeout:
                raise InputError(
                    f"another recorder is writing to {self.path}. Stop it, or use another folder."
                ) from None
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        if not self._events.size:  # the source could not be opened, so leave nothing behind
            for name in (EVENTS_NAME, LOCK_NAME):
                (self.path / name).unlink(missing_ok=True)
            if self._is_new and not any(self.path.iterdir()):
                self.path.rmdir()

    def log(self, event: str, **details: object) -> None:
        """Add one line of JSON to events.log, stamped with the wall clock."""
        stamp = datetime.now(UTC).isoformat(timespec="milliseconds")
        known = {name: value for name, value in details.items() if value not in (None, "")}
        self._events.write(msgspec.json.encode({"utc": stamp, "event": event} | known) + b"\n")

    def log_start(self, source: str, device: object) -> None:
        self.log("start", source=source, profile=str(device) if isinstance(device, str | Path) else None)

    def log_event(self, event: Event) -> None:
        """Log a feed's gap or note; pass over its other events."""
        if isinstance(event, Gap):
            self.log("gap", device=event.device, reason=event.reason, lost=event.lost)
        elif isinstance(event, Note):
            kind = "news" if event.device is None else "note"
            self.log(kind, device=event.device, time_s=event.time_s, text=event.text)

    def save_channels(self, channels: Sequence[Channel], *, one_device: bool) -> None:
        """Write device.toml, or add new channels and details to the one that is there."""
        path = self._profile_path
        if not path.exists():
            return save_profile(path, Profile(channels=tuple(channels)))
        self.check_channels(channels, one_device=one_device)
        saved = load_profile(path)
        merged = {channel.name: channel for channel in saved.channels}
        for new in channels:
            old = merged.get(new.name, new)
            merged[new.name] = replace(
                old, unit=old.unit or new.unit, circuit=old.circuit or new.circuit, part=old.part or new.part
            )
        # Rewriting the file would lose any comments of the user's.
        ours, theirs = (set(re.findall(rb"#[^\r\n]*", t)) for t in (profile_text(saved).encode(), path.read_bytes()))
        if tuple(merged.values()) != saved.channels and theirs <= ours:
            save_profile(path, replace(saved, channels=tuple(merged.values())), force=True)

    def check_channels(self, channels: Sequence[Channel], *, one_device: bool) -> None:
        """Refuse channels that contradict device.toml. With `one_device`, refuse other gas channels too."""
        path = self._profile_path
        if not path.exists():
            return
        saved = {channel.name: channel for channel in load_profile(path).channels}
        theirs, ours = ({c.name for c in listed if c.role == "gas"} for listed in (saved.values(), channels))
        if one_device and theirs and not (theirs <= {c.name for c in channels} and ours <= set(saved)):
            raise InputError(
                f"{self.path} holds recordings of {', '.join(sorted(theirs))}, but this device sends "
                f"{', '.join(sorted(ours))}. Record into another folder, or name the channels with --device."
            )
        for channel in channels:
            old = saved.get(channel.name, channel)
            if not same_heating(old.heater, channel.heater):
                raise InputError(
                    f"{self.path} holds recordings with the heater profile {old.heater}, but {channel.owner} now has "
                    f"{channel.heater}. Their resistances cannot be compared: record into another folder."
                )
            pairs = ((old.unit, channel.unit), (old.circuit, channel.circuit))
            if channel.role == "gas" and any(before and now and before != now for before, now in pairs):
                raise InputError(
                    f"{path} gives {channel.name!r} another unit or circuit than it has now, and holds for every "
                    "recording there. If the hardware changed, use another folder. If that file is wrong, correct it. "
                    "If it is right, give --device the same unit and circuit."
                )
