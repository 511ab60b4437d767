"""Sources that are pulled on a thread, since they may block: a Python iterable, and standard input."""

import os
import queue
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from functools import partial
from typing import Any

from firmware_bridge.errors import BridgeError
from firmware_bridge.schema.placeholders import channel_placeholders
from firmware_bridge.transports.contract import Chunk, Packet, Source, encode_frame

QUEUED_ITEMS = 1024
READ_BYTES = 2**16
STORED_WITHIN_S = 0.25
"""What ends, or delivers a full queue or pipe, this soon after opening is stored data and not a live device."""


class IterableSource(Source):
    """Takes frames (mappings of name to value, or sequences of numbers), lines of text, or bytes."""

    if_silent = "It yielded nothing."

    def __init__(self, items: Iterable[Any], name: str = "python") -> None:
        self.name, self._items = name, items
        self.live = not isinstance(items, Sized)
        self._queue: queue.Queue[tuple[float, bytes] | Exception] = queue.Queue(QUEUED_ITEMS)
        self._closed, self._outran = threading.Event(), threading.Event()
        self._ending: Exception | None = None
        self._thread = threading.Thread(target=self._pull, daemon=True)

    def open(self) -> None:
        if not self._thread.ident:
            self._thread.start()
            self.live = self.live and not self._outran.wait(STORED_WITHIN_S)

    def _pull(self) -> None:
        ending: Exception = EOFError()
        try:
            for item in self._items:
                data = _as_bytes(item)
                if len(data) >= READ_BYTES:
                    self._outran.set()
                if not self._put((time.monotonic(), data)):
                    return
        except Exception as error:  # raised again on the reader's thread
            ending = error
        self._outran.set()
        self._put(ending)

    def _put(self, entry: tuple[float, bytes] | Exception) -> bool:
        while not self._closed.is_set():
            if self._queue.full():
                self._outran.set()
            with suppress(queue.Full):
                self._queue.put(entry, timeout=0.1)
                return True
        return False

    def read(self, timeout_s: float) -> list[Packet]:
        entries: list[tuple[float, bytes]] = []
        room = 4 * READ_BYTES
        with suppress(queue.Empty):
            while not self._ending and room > 0:
                entry = self._queue.get(timeout=0 if entries else timeout_s)
                if isinstance(entry, Exception):
                    self._ending = entry
                else:
                    entries.append(entry)
                    room -= len(entry[1]) + 1
        if self._ending and not entries:
            raise self._ending
        now_s = time.monotonic()
        return [Chunk(data, age_s=now_s - pulled_s) for pulled_s, data in entries]

    def close(self) -> None:
        self._closed.set()


def _as_bytes(item: Any) -> bytes:
    if isinstance(item, bytes | bytearray):
        return bytes(item)
    if isinstance(item, str):
        return item.rstrip("\r\n").encode() + b"\n"
    if isinstance(item, Mapping):
        return encode_frame(item)
    if isinstance(item, Sized) and isinstance(item, Iterable):
        return encode_frame(dict(zip(channel_placeholders(len(item)), item, strict=True)))
    raise BridgeError(f"a source yields dicts, sequences of numbers, lines or bytes, not {type(item).__name__}.")


def standard_input() -> Source:
    """The source `-`."""
    # Unbuffered: a thread that waits inside sys.stdin holds a lock that the interpreter needs in order to exit.
    reads: Iterator[bytes] = iter(partial(os.read, 0, READ_BYTES), b"")
    source = IterableSource(reads, "-")
    source.if_silent = "Pipe readings into the command."
    return source
