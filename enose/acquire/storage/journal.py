"""A write-ahead log of MQTT messages, so that a recorder that is killed neither loses nor duplicates any.

A message goes to the journal before it is acknowledged, and a table's size goes there before the table grows. `Settled`
says that all messages so far are in the tables. After a kill, the tables are cut back to their sizes at the last
`Settled`, and the messages since are decoded again. Those that the broker sends again are known by their identifiers.
"""

import os
import secrets
import time
from pathlib import Path

import msgspec

from enose.acquire.storage.append_file import AppendFile
from enose.errors import InputError
from enose.io.output import write_file
from firmware_bridge.decoding.timeline import frames_between
from firmware_bridge.transports.contract import Message, Packet
from firmware_bridge.transports.mqtt import Session

VERSION = 1
COMPACT_BYTES = 2**20
MAX_UNSETTLED = 20_000
"""Forces a checkpoint, since several devices with a topic per sensor may never all be between frames at once."""


class _Record(msgspec.Struct, frozen=True, tag=True):
    pass


class Head(_Record, frozen=True):
    """The first record: the MQTT session to resume."""

    version: int
    client_id: str
    recent: dict[int, int]
    counts: dict[str, float] = {}


class Received(_Record, frozen=True):
    unix_s: float
    message: Message


class Growing(_Record, frozen=True):
    """The size of a table before rows were added to it."""

    name: str
    size: int


class Settled(_Record, frozen=True):
    """A checkpoint: all earlier messages are in the tables. `counts` are the latest counters of the devices heard."""

    counts: dict[str, float] = {}


_ENCODER, _DECODER = msgspec.json.Encoder(), msgspec.json.Decoder(Head | Received | Growing | Settled)


class Journal:
    """Connect with its `session`, then call `begin`, and in the end `close`. The caller holds the folder's lock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.session = Session(f"enose{secrets.token_hex(8)}")
        self._backlog: list[Received] = []
        self._sizes: dict[str, int] = {}
        self._counts: dict[str, float] = {}
        """Each device's counter at the last checkpoint, by which losses across a restart are counted."""
        self._new_counts: dict[str, float] = {}
        if path.exists():
            self._read()
        self._counts_at_start = dict(self._counts)

    def _read(self) -> None:
        for line in self._path.read_bytes().split(b"\n")[:-1]:
            try:
                record = _DECODER.decode(line)
            except msgspec.DecodeError:  # what a power cut left
                break
            if isinstance(record, Head):
                if record.version != VERSION:
                    raise InputError(
                        f"{self._path} was written by another version of enose. Record into another folder."
                    )
                self.session, self._counts = Session(record.client_id, record.recent), record.counts
            elif isinstance(record, Received):
                self._backlog.append(record)
                self.session.remember(record.message)
            elif isinstance(record, Growing):
                self._sizes.setdefault(record.name, record.size)
            else:
                self._backlog, self._sizes = [], {}
                self._counts |= record.counts

    def begin(self) -> None:
        """Roll the tables back to the last checkpoint. Call it once connected, or a failed start would lose rows."""
        for name, size in self._sizes.items():
            table = self._path.with_name(name)
            if not size:
                table.unlink(missing_ok=True)
            elif table.exists() and table.stat().st_size > size:
                os.truncate(table, size)
        self._sizes = {}
        self._unsettled, self._file = len(self._backlog), self._rewritten(self._backlog)

    def _rewritten(self, backlog: list[Received]) -> AppendFile:
        head = Head(VERSION, self.session.client_id, self.session.recent, self._counts)
        write_file(self._path, _ENCODER.encode_lines([head, *backlog]), force=True)
        return AppendFile(self._path)

    def backlog(self) -> list[tuple[float, Packet]]:
        """Return the messages to decode again, with their ages in seconds. The last is 0 if none since was lost."""
        backlog, self._backlog, now_s = self._backlog, [], time.time()
        if backlog and self.session.has_seen(backlog[-1].message):
            # The broker kept what follows, so our own absence must not pass for a pause in the middle of a frame.
            now_s = backlog[-1].unix_s
        return [(max(0.0, now_s - received.unix_s), received.message) for received in backlog]

    def add(self, packets: list[Packet]) -> None:
        now_s = time.time()
        self._file.write(_ENCODER.encode_lines([Received(now_s, p) for p in packets if isinstance(p, Message)]))
        self._unsettled += len(packets)

    def before_write(self, table: Path, size: int) -> None:
        # A table that grows with no message unsettled holds frames that could not be decoded again.
        if self._unsettled and table.name not in self._sizes:
            self._sizes[table.name] = size
            self._file.write(_ENCODER.encode_lines([Growing(table.name, size)]))

    def lost_since(self, device: str, count: float) -> int | None:
        """Return how many frames the device's counter has passed over since the last run, the first time only."""
        before = self._counts_at_start.pop(device, None)
        return None if before is None else frames_between(before, count)

    def note_count(self, device: str, count: float) -> None:
        self._new_counts[device] = count

    def settle(self, holding: bool) -> None:
        """Write a checkpoint, unless the decoder is `holding` messages that are in no frame yet."""
        if not self._unsettled or (holding and self._unsettled < MAX_UNSETTLED):
            return
        self._file.write(_ENCODER.encode_lines([Settled(self._new_counts)]))
        self._counts |= self._new_counts
        self._unsettled, self._sizes, self._new_counts = 0, {}, {}
        if self._file.size > COMPACT_BYTES:
            self._file.close()
            self._file = self._rewritten([])

    def close(self) -> None:
        self._file.close()
