"""The wire decoder alone, against the loop that people write for each family. The readings are simulated."""

import json
import random
from collections.abc import Callable, Iterator

from benchmarks.harness import Row, duration, isolated, median_seconds
from firmware_bridge.decoder import Decoder
from firmware_bridge.reference import data_line, header_line

READ_BYTES = 4096
TARGET_S = 4e-6


def _capture(family: str, channels: int, frames: int) -> bytes:
    noise, names = random.Random(0), [f"S{place}" for place in range(channels)]
    rows = [dict(zip(names, (round(noise.gauss(500, 20), 2) for _ in names), strict=True)) for _ in range(frames)]
    if family == "reference firmware":
        lines = (data_line(n, 10 * n, list(row.values())) for n, row in enumerate(rows))
        return header_line([{"name": name} for name in names]) + b"".join(lines)
    writers: dict[str, Callable[[dict[str, float]], str]] = {
        "delimited": lambda row: ",".join(map(str, row.values())),
        "pairs": lambda row: ",".join(f"{name}:{value}" for name, value in row.items()),
        "block": lambda row: "\r\n".join(f"{name}: {value}" for name, value in row.items()),
        "json": json.dumps,
    }
    return "".join(f"{writers[family](row)}\r\n" for row in rows).encode()


def _ours_s(family: str, channels: int, frames: int) -> float:
    data = _capture(family, channels, frames)
    reads = [data[start : start + READ_BYTES] for start in range(0, len(data), READ_BYTES)]
    learner = Decoder()
    learner.feed(_capture(family, channels, 10))
    learner.finish()

    def work() -> None:
        decoder = Decoder(learner.layout)
        for read in reads:
            decoder.feed(read, 0.0)
        assert decoder.frames == frames

    return median_seconds(work, 3) / frames


def _message_s(frames: int) -> float:
    payloads = _capture("json", 16, frames).splitlines()

    def work() -> None:
        decoder = Decoder()
        for number, payload in enumerate(payloads):
            decoder.message("lab/nose", payload, float(number))
        assert decoder.frames == frames

    return median_seconds(work, 3) / frames


def _plain_s(family: str, channels: int, frames: int) -> float:
    """No checks, no times and no gaps: the least that a hand-written parser does."""
    data = _capture(family, channels, frames)
    parsers: dict[str, Callable[[str], object]] = {
        "delimited": lambda text: [float(field) for field in text.split(",")],
        "pairs": lambda text: {k: float(v) for k, v in (pair.split(":") for pair in text.split(","))},
        "json": json.loads,
    }
    parse = parsers[family]
    return median_seconds(lambda: sum(1 for line in data.splitlines() if parse(line.decode().strip())), 3) / frames


def run(quick: bool) -> Iterator[Row]:
    frames = 2_000 if quick else 20_000
    cases = [("delimited", 16), ("reference firmware", 16)]
    for family, channels in (*cases, ("json", 16), ("pairs", 16), ("block", 16)):
        ours_s, _ = isolated(_ours_s, family, channels, frames)
        peer = ""
        if family in ("delimited", "pairs", "json"):
            peer = f"{duration(isolated(_plain_s, family, channels, frames)[0])} (parsing alone, unchecked)"
        aimed = (family, channels) in cases
        target, met = (f"at most {duration(TARGET_S)}", ours_s <= TARGET_S) if aimed else ("", None)
        yield Row(f"Decode a frame: {family}, {channels} channels", duration(ours_s), peer, target, met)
    yield Row("Decode an MQTT message: json, 16 channels", duration(isolated(_message_s, frames)[0]))
