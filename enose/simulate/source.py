"""The SOURCE `sim:`."""

from enose.simulate.board import COMMANDS, VirtualBoard
from firmware_bridge.transports.contract import Chunk, Packet, Source


class SimulatedSource(Source):
    if_silent = "Listen longer (--duration), or raise its rate_hz or speed."
    own_commands = COMMANDS

    def __init__(self, name: str) -> None:
        self.name, self._board = name, VirtualBoard.parse(name)
        self.live = bool(self._board.settings.speed)

    def open(self) -> None:
        """Do nothing: the board runs from the first read."""

    def read(self, timeout_s: float) -> list[Packet]:
        lines = self._board.lines(timeout_s)
        return [Chunk(b"".join(lines))] if lines else []

    def expect_commands(self, last_will: str) -> None:
        self._board.run_command(last_will)

    def write(self, command: str) -> None:
        self._board.run_command(command)

    def close(self) -> None:
        """Do nothing: the board goes on from here if it is read again."""
