"""Keeping a serial port to ourselves. Two readers each get some of the bytes, and `512` arrives as `12`."""

import ctypes
import os
import struct
import sys
import time
import weakref
from contextlib import suppress

import serial

_IN_OPEN, _IN_CLOSE, _IN_GONE = 0x20, 0x18, 0x8000
_EVENT = struct.Struct("iIII")
"""An inotify event on a file has no name after it."""
CHECKED_READS = 3
"""After opening, for a program that had the port before us."""
CHECK_S = 0.02


def set_exclusive(port: serial.Serial, exclusive: bool) -> None:
    """Make the system refuse the port to others, root apart. pyserial's lock is advisory; Windows needs none."""
    if sys.platform != "win32":
        import fcntl
        import termios

        with suppress(OSError, AttributeError):  # a URL is no terminal
            fcntl.ioctl(port.fileno(), termios.TIOCEXCL if exclusive else termios.TIOCNXCL)


class ReaderWatch:
    """Notices, on Linux, another program that reads a terminal which we have just opened.

    Its `fileno` becomes readable when the terminal is opened or closed, so it costs nothing while we are alone.
    """

    def __init__(self, device: str) -> None:
        libc = ctypes.CDLL(None)
        self._events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._events < 0:
            raise OSError("inotify is not available")
        weakref.finalize(self, os.close, self._events)
        libc.inotify_add_watch(self._events, os.fsencode(device), _IN_OPEN | _IN_CLOSE)
        self.holders = 1
        """The programs that have the terminal open, ourselves included, as far as we know."""
        self.bytes_lost = False
        self._checks_left = CHECKED_READS

    def fileno(self) -> int:
        return int(self._events)

    def update(self) -> None:
        with suppress(BlockingIOError):
            for _, mask, _, _ in _EVENT.iter_unpack(os.read(self._events, 256 * _EVENT.size)):
                self.holders = 0 if mask & _IN_GONE else self.holders + bool(mask & _IN_OPEN) - bool(mask & _IN_CLOSE)

    def bytes_vanish(self, port: serial.Serial) -> bool:
        """Whether someone else takes waiting bytes. It costs a pause, so it is tried only when there is cause."""
        if self.holders <= 1 and not self._checks_left:
            return False
        self._checks_left = max(0, self._checks_left - 1)
        waiting = port.in_waiting
        for _ in range(4):
            time.sleep(CHECK_S / 4)
            before, waiting = waiting, port.in_waiting
            if waiting < max(1, before):
                self.bytes_lost = True
        return self.bytes_lost
