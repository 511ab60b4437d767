"""The folder that a recorder writes to: one writer at a time, its device.toml and its events.log."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from calibration.data.channels import Channel
from enose.acquire.lookup import Device
from enose.acquire.storage.append_file import AppendFile
from enose.errors import InputError
from enose.io.output import check_writable
from enose.io.profile import PROFILE_NAME, Profile, load_profile, profile_text, save_profile

EVENTS_NAME = "events.log"


class _Entry(msgspec.Struct):
    event: str
    source: str = ""
    profile: str | None = None


def source_words(folder: Path) -> list[str]:
    """The SOURCE and `--device` of the last recording into `folder`, for a command that reads the same nose."""
    with suppress(OSError, msgspec.DecodeError):
        for line in reversed((folder / EVENTS_NAME).read_bytes().splitlines()):
            if (entry := msgspec.json.decode(line, type=_Entry)).event == "start":
                return [entry.source, *(["--device", entry.profile] if entry.profile else [])]
    return ["SOURCE"]


class Folder:
    """A context manager that holds the folder's lock. The system lets go of it if the process dies."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        check_writable(self.path)
        self._is_new = not self.path.exists()
        with ExitStack() as stack:
            self._events = AppendFile(self.path / EVENTS_NAME)
            stack.callback(self._events.close)
            if sys.platform != "win32":
                import fcntl

                try:
                    fcntl.flock(stack.enter_context(self._events.path.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise InputError(
                        f"another recorder is writing to {self.path}. Stop it, or use another folder."
                    ) from None
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        if not self._events.size:  # the source could not be opened, so leave nothing behind
            self._events.path.unlink(missing_ok=True)
            if self._is_new and not any(self.path.iterdir()):
                self.path.rmdir()

    def log(self, event: str, **details: object) -> None:
        """One line of JSON, with the wall clock."""
        stamp = datetime.now(UTC).isoformat(timespec="milliseconds")
        known = {name: value for name, value in details.items() if value not in (None, "")}
        self._events.write(msgspec.json.encode({"utc": stamp, "event": event} | known) + b"\n")

    def log_start(self, source: str, device: Device) -> None:
        self.log("start", source=source, profile=str(device) if isinstance(device, str | Path) else None)

    def describe(self, channels: Sequence[Channel], *, alone: bool) -> None:
        """Save what the columns are, or add what is new to what was saved."""
        path = self.path / PROFILE_NAME
        if not path.exists():
            return save_profile(path, Profile(channels=tuple(channels)))
        self.check(channels, alone=alone)
        saved = load_profile(path)
        merged = {channel.name: channel for channel in saved.channels}
        for new in channels:
            old = merged.get(new.name, new)
            merged[new.name] = replace(
                old, unit=old.unit or new.unit, circuit=old.circuit or new.circuit, part=old.part or new.part
            )
        # Only a file that is as we would write it has none of the user's comments to lose.
        if tuple(merged.values()) != saved.channels and path.read_bytes() == profile_text(saved).encode():
            save_profile(path, replace(saved, channels=tuple(merged.values())), force=True)

    def check(self, channels: Sequence[Channel], *, alone: bool) -> None:
        """Refuse channels that contradict what was saved. `alone`: no other device may be here."""
        path = self.path / PROFILE_NAME
        if not path.exists():
            return
        saved = {channel.name: channel for channel in load_profile(path).channels}
        theirs, ours = ({c.name for c in listed if c.role == "gas"} for listed in (saved.values(), channels))
        if alone and theirs and not (theirs <= {c.name for c in channels} and ours <= set(saved)):
            raise InputError(
                f"{self.path} holds recordings of {', '.join(sorted(theirs))}, but this device sends "
                f"{', '.join(sorted(ours))}. Record into another folder, or name the channels with --device."
            )
        for channel in channels:
            old = saved.get(channel.name, channel)
            pairs = ((old.unit, channel.unit), (old.circuit, channel.circuit))
            if channel.role == "gas" and any(before and now and before != now for before, now in pairs):
                raise InputError(
                    f"{path} gives {channel.name!r} another unit or circuit than it has now, and holds for every "
                    f"recording there. If the hardware changed, use another folder; if not, pass --device {path}."
                )
