"""Turns signals into an event, so that work stops between two steps and never inside one."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def stop_signals() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C, SIGTERM, and SIGHUP or Ctrl-Break set. A second Ctrl-C interrupts at once."""
    stop = threading.Event()

    def ask_to_stop(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    hang_up = signal.Signals["SIGBREAK" if sys.platform == "win32" else "SIGHUP"]
    under_nohup = signal.getsignal(hang_up) == signal.SIG_IGN
    numbers = [signal.SIGINT, signal.SIGTERM] if under_nohup else [signal.SIGINT, signal.SIGTERM, hang_up]
    before = {number: signal.signal(number, ask_to_stop) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
