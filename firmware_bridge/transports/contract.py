"""The contract of a source, which yields bytes, messages or ready frames."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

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
Readings = Mapping[str, float | str | None]
"""A ready frame: the value of each column by name, with a clock such as `time_s` if the source has one."""

_encode = msgspec.json.Encoder(enc_hook=float).encode


def encode_frame(readings: Readings) -> bytes:
    """Write a ready frame as a line of JSON, so that it is timed, captured and replayed as any other."""
    try:
        return _encode(dict(readings)) + b"\n"
    except (TypeError, ValueError) as error:
        raise BridgeError(f"a frame holds a number or a text under each name: {error}.") from None


class Source(ABC):
    """A subclass needs only a `name` and `read`."""

    name: str
    """Fit to show and to log: it holds no password."""
    live = True
    """Whether the time of arrival says anything about the time of measurement."""
    if_silent = "The file is empty."
    """What to try when nothing at all arrives."""
    latency_s = 0.05
    """How long one `read` may go on gathering a stream. A caller that can wait longer spends less."""
    may_hang = False
    """Whether a long silence is a reason to close it and open it again."""
    own_commands: Commands | None = None
    """Those of a device that needs no profile to be driven."""

    def open(self) -> None:  # noqa: B027
        """Connect, or raise a BridgeError that names the cure. May be called again after `close`."""

    @abstractmethod
    def read(self, timeout_s: float) -> Sequence[Packet | Readings]:
        """Return what has arrived, or nothing after `timeout_s`. Raises LinkDown, or EOFError at the end."""

    def write(self, command: str) -> None:
        """Send one command to the device, or raise LinkDown."""
        raise BridgeError(f"{self.name} takes no commands. Remove them from the profile.")

    def close(self) -> None:  # noqa: B027
        """Let go. Harmless on a source that is closed or broken."""

    def expect_commands(self, last_will: str) -> None:  # noqa: B027 - only a broker outlives us
        """Before `open`: commands will be sent, and this one should be if the process dies."""

    def acknowledge(self) -> None:  # noqa: B027 - only a broker keeps what is not acknowledged
        """Say that all that was read has been dealt with."""
