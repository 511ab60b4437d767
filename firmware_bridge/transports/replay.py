"""A capture or a recording, read from its first byte to its last."""

from io import FileIO
from pathlib import Path

from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.contract import Chunk, Packet, Source

READ_BYTES = 2**18
JOINED_SUFFIX = ".joined.raw"
"""Ends the name of a capture of a live stream, whose first line may be the end of one and is never a frame."""


class ReplaySource(Source):
    live = False

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._file: FileIO | None = None
        self._joined = self.name.endswith(JOINED_SUFFIX)

    def open(self) -> None:
        try:
            self._file = FileIO(self.name)
        except OSError as error:
            raise BridgeError(f"{self.name}: {error.strerror}. Give a capture or a recording to replay.") from None

    def read(self, timeout_s: float) -> list[Packet]:
        if self._file and (data := self._file.read(READ_BYTES)):
            joined, self._joined = self._joined, False
            return [Chunk(data, joined)]
        raise EOFError

    def write(self, command: str) -> None:
        """A file has no pump to drive."""

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
