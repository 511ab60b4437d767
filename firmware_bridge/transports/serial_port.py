"""A serial port, or any pyserial URL."""

import errno
import io
import os
import select
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import serial

from firmware_bridge.errors import BridgeError
from firmware_bridge.ports import Port, find_again, list_ports, port_named
from firmware_bridge.transports.baud import BaudSearch
from firmware_bridge.transports.contract import Chunk, LinkDown, Packet, Source
from firmware_bridge.transports.settings import Link
from firmware_bridge.transports.sharing import ReaderWatch, set_exclusive

if sys.platform == "win32":
    _FAILURES: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    _FAILURES = (OSError, termios.error)

READ_BYTES = 2**16
PAUSE_S, SAFE_BYTES, FULL_BYTES = 0.05, 3000, 4000
"""Waking costs more than decoding, so reads are this far apart, but never so far as to fill the driver's 4 KiB."""
WRITE_TIMEOUT_S = 2.0


class SerialSource(Source):
    may_hang = True
    if_silent = (
        "If the board is warming up, listen longer (--duration). If it waits for a command, give it with "
        "`enose probe --start` or `--poll`. Some boards need dtr or rts set under [link] in the profile."
    )

    def __init__(self, name: str, link: Link) -> None:
        self.name, self._link = name, link
        self._has_baud = not name.startswith(("socket://", "loop://"))
        searches = self._has_baud and link.baud is None
        self._search = BaudSearch(asks=bool(link.start or link.poll)) if searches else None
        self.identity: Port | None = None
        self._neighbours: list[Port] = []
        self._port: serial.Serial | None = None
        self._watch: ReaderWatch | None = None
        self._joined = True
        self._last_read_s = self._next_read_s = 0.0

    @property
    def baud(self) -> int | None:
        """The rate in use; None where the link has none."""
        return self._search.baud if self._search else self._link.baud if self._has_baud else None

    @property
    def searching(self) -> bool:
        """Whether a baud rate has failed, and none has yet given text."""
        return bool(self._search and self._search.tries > 1 and not self._search.found)

    def open(self) -> None:
        if self._watch and self._watch.bytes_lost:
            self._watch.update()
            if self._watch.holders > 0:
                raise LinkDown(f"another program is reading {self.name}. Close it (`fuser -v {self.name}` names it)")
        device = self._locate()
        try:
            port = serial.serial_for_url(device, self.baud or 9600, timeout=0, exclusive=True, do_not_open=True)
            if not device.startswith("rfc2217://"):  # which refuses a write timeout
                port.write_timeout = WRITE_TIMEOUT_S
            if device.startswith("socket://"):
                # A new connection holds nothing stale, and its first bytes are often the header.
                port.reset_input_buffer = lambda: None  # type: ignore[method-assign]
            if self._link.dtr is not None:
                port.dtr = self._link.dtr
            if self._link.rts is not None:
                port.rts = self._link.rts
            port.open()
        except (*_FAILURES, ValueError) as error:
            raise _explain(device, error) from None
        self._port, self._joined, self._watch = port, True, None
        if "://" not in device:
            set_exclusive(port, True)
            with suppress(OSError):
                self._watch = ReaderWatch(device) if sys.platform == "linux" else None

    def _locate(self) -> str:
        if "://" in self.name:
            return self.name
        ports = list_ports()
        if self.identity:
            if found := find_again(self.identity, self._neighbours, ports):
                return found.device
            raise LinkDown(f"{self.name} (USB {self.identity.usb_id}) is not plugged in")
        found = port_named(self.name, ports)
        if self._link.usb_id and not Path(self.name).exists():
            found = found or find_again(Port(self.name, usb_id=self._link.usb_id), [], ports)
        if found is None:
            return self.name
        if found.usb_id:
            self.identity, self._neighbours = found, [port for port in ports if port is not found]
        return found.device

    def read(self, timeout_s: float) -> list[Packet]:
        port = self._connected()
        if self._watch and self._watch.bytes_lost:
            raise LinkDown(f"{self.name} was disconnected, or another program is reading it")
        reads: list[tuple[float, bytes]] = []
        try:
            self._gather(port, reads, timeout_s)
        except _FAILURES:
            if not reads:  # else the next read fails again, and these bytes are not lost
                raise LinkDown(f"{self.name} was disconnected, or another program is reading it") from None
        now_s = time.monotonic()
        packets: list[Packet] = []
        for read_s, data in reads:
            packets.append(Chunk(data, self._joined, now_s - read_s))
            self._joined = False
        if self._search and not self._search.found:
            self._search.hear(b"".join(data for _, data in reads), now_s)
            if self._search.baud != port.baudrate:
                # On the open port, since opening it again would reset the board. A rate it refuses is passed over.
                with suppress(*_FAILURES, ValueError):
                    port.baudrate = self._search.baud
                    port.reset_input_buffer()
                self._joined = True
        return packets

    def _gather(self, port: serial.Serial, reads: list[tuple[float, bytes]], timeout_s: float) -> None:
        """Add each read with its time. This loop does little else, so that all dearer work is done once for many."""
        now_s, room = time.monotonic(), READ_BYTES
        until_s = now_s + (0.0 if self._link.poll else self.latency_s)
        while room > 0:
            if self._next_read_s > now_s:
                time.sleep(min(self._next_read_s - now_s, timeout_s))
            if not (data := _read_waiting(port, self._watch, timeout_s)):
                return
            now_s = time.monotonic()
            interval_s, self._last_read_s = now_s - self._last_read_s, now_s
            if interval_s < 1.5 * PAUSE_S and len(data) < FULL_BYTES:
                self._next_read_s = now_s + min(PAUSE_S, interval_s * SAFE_BYTES / len(data))
            reads.append((now_s, data))
            if now_s + interval_s > until_s:
                return
            room, timeout_s = room - len(data), until_s - now_s

    def write(self, command: str) -> None:
        try:
            self._connected().write((command + self._link.line_end).encode())
        except _FAILURES as error:
            raise LinkDown(f"{self.name} did not take a command ({error})") from None

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            set_exclusive(port, False)
            with suppress(*_FAILURES):
                port.close()

    def _connected(self) -> serial.Serial:
        if self._port is None:
            raise LinkDown(f"{self.name} is not connected")
        return self._port


def _read_waiting(port: serial.Serial, watch: ReaderWatch | None, timeout_s: float) -> bytes:
    """Read all that has arrived, or the first that does within the timeout."""
    try:
        ready = select.select([port.fileno(), watch.fileno()] if watch else [port.fileno()], [], [], timeout_s)[0]
        if watch and watch.fileno() in ready:
            watch.update()
            return b""
        if ready and watch:  # a plain terminal, where pyserial's `read` would only select again
            if watch.bytes_vanish(port) or not (data := os.read(port.fileno(), READ_BYTES)):
                raise OSError("the device is gone, or another program took the bytes")
            return data
        return port.read(READ_BYTES) if ready else b""
    except io.UnsupportedOperation:  # Windows ports, and some URLs, of which rfc2217 gives a byte a call
        if not port.in_waiting:
            time.sleep(min(timeout_s, PAUSE_S))
        return b"".join(islice(iter(lambda: port.read(READ_BYTES), b""), READ_BYTES))


def _explain(device: str, error: Exception) -> BridgeError:
    code = getattr(error, "errno", None)
    # Windows gives no error number, and calls a busy port "access denied".
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return BridgeError(
            f"{device} is busy: another program has it open. Close the Arduino serial monitor or the other enose "
            f"command (`fuser -v {device}` names it). ModemManager also holds a new port for some seconds."
        )
    if code in (errno.EACCES, errno.EPERM):
        try:
            group = Path(device).group()
        except (KeyError, OSError):
            group = "dialout"
        if group == "root":  # which nobody should join for the sake of a port
            return BridgeError(
                f"{device}: permission denied. Give it to the group dialout (`sudo chgrp dialout {device}` and "
                f"`sudo chmod g+rw {device}`, or a udev rule), and join that: `sudo usermod -aG dialout $USER`."
            )
        return BridgeError(
            f"{device}: permission denied. It belongs to the group {group}: run `sudo usermod -aG {group} $USER`, "
            "then log out and in again."
        )
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError" in str(error):
        likely = ", ".join(port.device for port in list_ports() if port.usb_id)
        hint = f"USB ports here: {likely}." if likely else "No USB serial device is plugged in: try another cable."
        return BridgeError(f"{device}: no such port or file. {hint} `enose ports` lists the ports.")
    if "://" in device and isinstance(error.__context__, OSError):
        return LinkDown(
            f"cannot reach {device}: {error.__context__}. Check the host and port, and that the device is on."
        )
    return BridgeError(
        f"{device} cannot be opened as a serial port ({error}). "
        "Give a port, socket://host:port, mqtt://host/topic, sim: or a file."
    )
