"""The SOURCE `sim:`."""

from enose.simulate.board import COMMANDS, VirtualBoard
from firmware_bridge.transports.contract import Chunk, Packet, Source


class SimulatedSource(Source):
    if_silent = "Listen longer (--duration), or raise its rate_hz or speed."
    own_commands = COMMANDS

    def __init__(self, name: str) -> None:
        self.name, self._board = name, VirtualBoard.parse(name)
        self.live = bool(self._board.script.speed)

    def open(self) -> None:
        """The board runs from the first read."""

    def read(self, timeout_s: float) -> list[Packet]:
        lines = self._board.lines(timeout_s)
        return [Chunk(b"".join(lines))] if lines else []

    def expect_commands(self, last_will: str) -> None:
        self._board.obey(last_will)

    def write(self, command: str) -> None:
        self._board.obey(command)

    def close(self) -> None:
        """The board keeps its place."""
