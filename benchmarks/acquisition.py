"""From a serial port to disk. The board is another process on a pseudo-terminal, so no real UART is involved."""

import csv
import multiprocessing
import os
import random
import tempfile
import threading
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import serial

from benchmarks.harness import Row, duration, isolated, median_seconds, peak_mib
from enose.acquire.logs.record import record_log
from enose.acquire.probe import probe_source
from enose.simulate.dataset import record_dataset
from enose.simulate.nose import VirtualNose
from firmware_bridge.reference import data_line, header_line

WARM_UP_FRAMES, DISTINCT_FRAMES = 200, 1000


class Stream(NamedTuple):
    channels: int
    frames: int
    rate_hz: float | None = None
    """With a rate, the board does not wait for the host: like a UART, it loses what finds no room."""
    checksummed: bool = False


class Outcome(NamedTuple):
    cpu_per_frame_s: float
    missing: int
    growth_mib: float
    """Of peak memory, after the first tenth of the frames."""


def _lines(stream: Stream, count: int) -> list[bytes]:
    draw = random.Random(0)
    rows = [[draw.randrange(300, 1000) for _ in range(stream.channels)] for _ in range(DISTINCT_FRAMES)]
    if stream.checksummed:
        return [data_line(n, n, rows[n % DISTINCT_FRAMES]) for n in range(count)]
    lines = [",".join(map(str, row)).encode() + b"\r\n" for row in rows]
    return [lines[n % DISTINCT_FRAMES] for n in range(count)]


def _board(master: int, stream: Stream, host: Connection) -> None:
    """Tells the host when the timed frames start, when a tenth are sent, and when all are."""
    lines = _lines(stream, WARM_UP_FRAMES + stream.frames)
    header = header_line([{"name": f"S{n}"} for n in range(stream.channels)]) if stream.checksummed else b""
    time.sleep(0.3)  # for the host to open the port
    os.write(master, b"\n" + header + b"".join(lines[:WARM_UP_FRAMES]))
    time.sleep(0.8)  # and to learn the layout
    os.set_blocking(master, stream.rate_hz is None)
    host.send("start")
    began_s, burst = time.monotonic(), 1 if stream.rate_hz else 100
    for sent in range(0, stream.frames, burst):
        if stream.rate_hz:
            time.sleep(max(0.0, began_s + sent / stream.rate_hz - time.monotonic()))
        if sent == stream.frames // 10:
            host.send("tenth")
        with suppress(BlockingIOError):
            os.write(master, b"".join(lines[WARM_UP_FRAMES + sent : WARM_UP_FRAMES + sent + burst]))
    time.sleep(0.3)
    host.send("end")


def _ours(port: str, folder: Path, stop: threading.Event) -> int:
    log = record_log(port, folder, stop=stop)
    rows = 0
    for name in log.files:
        with Path(name).open("rb") as file:
            rows += sum(line[:1].isdigit() for line in file)
    return rows


def _readline_loop(port: str, folder: Path, stop: threading.Event) -> int:
    """What most e-nose projects do; its file is left buffered, which is the cheapest way."""
    rows = 0
    with serial.Serial(port, 115200, timeout=0.2) as link, (folder / "log.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        while not stop.is_set():
            if line := link.readline().decode().strip():
                writer.writerow([time.time(), *line.split(",")])
                rows += 1
    return rows


def _measure(recorder: Callable[[str, Path, threading.Event], int], stream: Stream) -> Outcome:
    master, slave = os.openpty()
    tty.setraw(slave)
    ours, theirs = multiprocessing.Pipe()
    board = multiprocessing.get_context("fork").Process(target=_board, args=(master, stream, theirs), daemon=True)
    board.start()
    stop, marks = threading.Event(), {}

    def follow() -> None:
        while "end" not in marks:
            name = ours.recv()
            marks[name] = time.process_time(), peak_mib()
        stop.set()

    threading.Thread(target=follow, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        rows = recorder(os.ttyname(slave), Path(folder), stop)
    board.join()
    cpu_s, growth_mib = marks["end"][0] - marks["start"][0], marks["end"][1] - marks["tenth"][1]
    return Outcome(cpu_s / stream.frames, WARM_UP_FRAMES + stream.frames - rows, growth_mib)


def _against_readline(what: str, stream: Stream, peer_frames: int, target: float | None) -> Row:
    ours = isolated(_measure, _ours, stream)[0]
    peer = isolated(_measure, _readline_loop, stream._replace(frames=peer_frames))[0]
    ratio = peer.cpu_per_frame_s / ours.cpu_per_frame_s
    return Row(
        f"Serial to disk, CPU a frame: {what}",
        f"{duration(ours.cpu_per_frame_s)} (1/{ratio:.0f})",
        f"readline loop {duration(peer.cpu_per_frame_s)}",
        f"1/{target:g} or less, none lost" if target else "",
        ratio >= target and not ours.missing if target else None,
    )


def _function_rows(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, runs = Path(name), iter(range(99))
        for frames in (100,) if quick else (100, 100_000):
            (folder / "capture.txt").write_bytes(b"".join(_lines(Stream(16, frames), frames)))
            seconds = median_seconds(lambda: probe_source(folder / "capture.txt"), 3)
            yield Row(f"probe_source, a capture of {frames:,} frames of 16 channels", duration(seconds))
        seconds = median_seconds(lambda: record_dataset(VirtualNose(32), folder / str(next(runs))), 3)
        yield Row(
            "record_dataset, 100 simulated exposures of 32 sensors", duration(seconds), "", "under 1 s", seconds < 1
        )
    for sensors in (8,) if quick else (8, 1024):
        seconds = median_seconds(VirtualNose(sensors).dataset, 3)
        yield Row(f"VirtualNose.dataset, 100 exposures of {sensors:,} sensors", duration(seconds))


def run(quick: bool) -> Iterator[Row]:
    yield _against_readline("16 channels, as fast as they are taken", Stream(16, 200_000), 2000, 50)
    if not quick:
        yield _against_readline("16 channels at 1 kHz", Stream(16, 3000, 1000), 1500, 50)
        yield _against_readline("16 channels with counter, clock and CRC-32", Stream(16, 100_000, None, True), 1000, 50)
        yield _against_readline("16 channels at 100 Hz", Stream(16, 200, 100), 100, None)
        yield _against_readline("16 channels at 10 Hz", Stream(16, 30, 10), 10, None)

    frames = 2000 if quick else 4000
    missing = isolated(_measure, _ours, Stream(64, frames, 1000, checksummed=True))[0].missing
    yield Row(f"64 channels at 1 kHz, {frames:,} frames", f"{missing} lost", "", "none lost", missing == 0)

    frames = 1_000_000 if quick else 10_000_000
    outcome, peak = isolated(_measure, _ours, Stream(4, frames))
    yield Row(
        f"Memory over {frames:,} frames of 4 channels",
        f"{peak:.0f} MiB; {outcome.growth_mib:.1f} MiB more than after the first tenth",
        "",
        "under 2 MiB more, none lost",
        outcome.growth_mib < 2 and not outcome.missing,
    )
    yield from _function_rows(quick)
