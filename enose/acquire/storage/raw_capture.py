"""Saves the bytes as they came, to decode again or to send with a bug report."""

import time
from pathlib import Path

from enose.acquire.storage.append_file import AppendFile, dated_path
from firmware_bridge.transports.contract import Chunk, Packet
from firmware_bridge.transports.replay import JOINED_SUFFIX

RAW_FOLDER = "raw"


class RawCapture:
    """Writes a file for each connection, so that a replay cannot join two half lines. A message is `topic payload`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / RAW_FOLDER
        self._file: AppendFile | None = None

    def add(self, packets: list[Packet]) -> None:
        for packet in packets:
            if self._file is None or (isinstance(packet, Chunk) and packet.joined):
                self.close()
                suffix = JOINED_SUFFIX if isinstance(packet, Chunk) and packet.joined else ".raw"
                self._file = AppendFile(dated_path(self._folder, "capture", time.time(), suffix))
            if isinstance(packet, Chunk):
                self._file.write(packet.data)
            elif not packet.retained:
                self._file.write(b"%s %s\n" % (packet.topic.encode(), b" ".join(packet.payload.splitlines())))

    def close(self) -> None:
        if self._file:
            self._file.close()
