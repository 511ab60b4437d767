"""A pretend board on a pseudo-terminal. A symbolic link stands in for its stable device name."""

import os
import select
import threading
from contextlib import contextmanager, suppress
from itertools import count

from tests.support import open_pty


class Board:
    def __init__(self, folder, name="ttyNOSE"):
        self._link = folder / name
        self.port = str(self._link)
        self._master = self._slave = None
        self._received = b""

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug(self):
        self._master, self._slave = open_pty()
        os.set_blocking(self._master, False)
        self._link.symlink_to(os.ttyname(self._slave))

    def unplug(self):
        """What the host has not read yet is lost, as with a real cable."""
        if self._master is not None:
            self._link.unlink()
            os.close(self._master)
            os.close(self._slave)
            self._master = self._slave = None

    def write(self, data):
        """Blocks while the host is behind. What is written before the host opens the port is thrown away."""
        data = memoryview(data)
        while data:
            assert select.select([], [self._master], [], 60)[1], "the host stopped reading"
            with suppress(BlockingIOError):
                data = data[os.write(self._master, data) :]

    def received(self):
        """All that the host has sent so far."""
        with suppress(BlockingIOError):
            while more := os.read(self._master, 4096):
                self._received += more
        return self._received

    @property
    def unread(self):
        """Whether bytes are waiting for the host."""
        return bool(select.select([self._slave], [], [], 0)[0])

    def listens_at(self, baud):
        """Whether the host has set this rate. A new pty is at 38400, so this also tells when the port was opened."""
        import termios

        return termios.tcgetattr(self._slave)[4] == getattr(termios, f"B{baud}")

    @contextmanager
    def printing(self, line, every_s=0.01):
        """Write `line(0)`, `line(1)`, ... from a thread, whether or not anybody listens."""
        stop = threading.Event()

        def run():
            for n in count():
                with suppress(BlockingIOError):
                    os.write(self._master, line(n))
                if stop.wait(every_s):
                    return

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
