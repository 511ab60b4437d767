"""What every source does. A source moves bytes; it gives them no meaning."""

from abc import ABC, abstractmethod

import msgspec

from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.settings import Commands


class LinkDown(BridgeError):
    """The device or broker is out of reach for now: close the source and try again."""


class Chunk(msgspec.Struct, frozen=True):
    """Part of a byte stream. `joined` says that it does not continue the last, and may start in mid-line."""

    data: bytes
    joined: bool = False
    age_s: float = 0.0
    """How long before the end of its `read` it arrived."""


class Message(msgspec.Struct, frozen=True):
    """One MQTT message. `packet_id` is 0 where the broker wants no acknowledgement."""

    topic: str
    payload: bytes
    retained: bool = False
    packet_id: int = 0


Packet = Chunk | Message


class Source(ABC):
    name: str
    """Fit to show and to log: it holds no password."""
    live = True
    """Whether the time of arrival says anything about the time of measurement."""
    if_silent = "The file is empty."
    """What to try when nothing at all arrives."""
    latency_s = 0.05
    """How long one `read` may go on gathering a stream. A caller that can wait longer spends less."""
    own_commands: Commands | None = None
    """Those of a device that needs no profile to be driven."""

    @abstractmethod
    def open(self) -> None:
        """Connect, or raise a BridgeError that names the cure. May be called again after `close`."""

    @abstractmethod
    def read(self, timeout_s: float) -> list[Packet]:
        """What has arrived; nothing after `timeout_s`. Raises LinkDown, or EOFError when no more will ever come."""

    @abstractmethod
    def write(self, command: str) -> None:
        """Send one command to the device, or raise LinkDown."""

    @abstractmethod
    def close(self) -> None:
        """Let go. Harmless on a source that is closed or broken."""

    def expect_commands(self, last_will: str) -> None:  # noqa: B027 - only a broker outlives us
        """Before `open`: commands will be sent, and this one should be if the process dies."""

    def acknowledge(self) -> None:  # noqa: B027 - only a broker keeps what is not acknowledged
        """Say that all that was read has been dealt with."""
