"""A recorder running beside the test, and what it has written."""

import csv
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

from enose.acquire.logs.record import record_log
from tests.rigs.waiting import wait_until
from tests.support import ENOSE


def events(folder, kind):
    path = folder / "events.log"
    lines = path.read_text("utf-8").split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def log_lines(folder, pattern="log-*.csv"):
    """Every whole line but the headers, oldest file first. Drafts count only where the pattern names them."""
    paths = [path for path in sorted(folder.glob(pattern)) if ("draft" in path.name) == ("draft" in pattern)]
    return [line for path in paths for line in path.read_text("utf-8").split("\n")[1:-1]]


def logged(folder, pattern="log-*.csv"):
    """The readings of every row, without its time."""
    rows = csv.reader(line for line in log_lines(folder, pattern) if not line.startswith("#"))
    return [tuple(map(float, row[1:])) for row in rows]


def readings(n):
    """The nth frame of a test device: no column counts or rises steadily, and no two frames are the same."""
    return 300 + n * 37 % 101, 500 + n * 53 % 103, 700 + n * 71 % 107


def bare_line(n):
    return b"%d,%d,%d\r\n" % readings(n)


@contextmanager
def recording(source, folder, device=None, **options):
    """`record_log` in a thread, from when it has connected, which writes with little delay. Gives its future."""
    stop, starts = threading.Event(), len(events(folder, "start"))
    with patch("enose.acquire.logs.record.LATENCY_S", 0.05), ThreadPoolExecutor(1) as pool:
        result = pool.submit(record_log, source, folder, device, stop=stop, **options)
        try:
            wait_until(lambda: len(events(folder, "start")) > starts or result.done())
            yield result
        finally:
            stop.set()
        result.result()


@contextmanager
def recorder_process(source, folder, *words, **options):
    """`enose record`, from when it has connected."""
    starts = len(events(folder, "start"))
    command = [*ENOSE, "record", source, "--out", folder, *map(str, words)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        try:
            wait_until(lambda: len(events(folder, "start")) > starts or process.poll() is not None)
            yield process
        finally:
            process.kill()
