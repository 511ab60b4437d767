"""Every command as a user waits for it: a fresh process, with and without Numba's cache."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.harness import Row, duration, peak_mib

ENOSE = [sys.executable, "-m", "enose"]
SIZES = {"small": (4, 3, 20), "wide": (1024, 4, 100), "long": (8, 6, 5000)}
"""Sensors, gases and exposures."""


def timed(words: list[str], folder: Path, cache: Path, **variables: str) -> tuple[float, float]:
    """Run a command with these environment variables, and return its seconds and peak MiB."""
    start, mib, env = time.perf_counter(), 0.0, os.environ | {"NUMBA_CACHE_DIR": str(cache)} | variables
    with subprocess.Popen(words, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while True:
            with suppress(IndexError):  # it has just exited, and has no memory to report
                mib = peak_mib(process.pid)
            with suppress(subprocess.TimeoutExpired):
                errors = process.communicate(timeout=0.02)[1]
                break
    if process.returncode:
        raise RuntimeError(errors.decode())
    return time.perf_counter() - start, mib


def run(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch), Path(scratch, "cache")

        def warm(line: str, cold: bool = False) -> Row:
            words = [*ENOSE, *line.split()]
            first = timed(words, folder, Path(tempfile.mkdtemp(dir=folder)))[0] if cold else None
            seconds, mib = timed(words, folder, cache)
            again = f"; {duration(first)} with nothing compiled" if first else ""
            return Row(f"`enose {line.removesuffix(' --force')}`", f"{duration(seconds)}, {mib:.0f} MiB{again}")

        numpy, ours = (
            statistics.median(timed(words, folder, cache)[0] for _ in range(9))
            for words in ([sys.executable, "-c", "import numpy"], [*ENOSE, "--help"])
        )
        yield Row(
            "`enose --help`",
            duration(ours),
            f"importing NumPy {duration(numpy)} ({ours / numpy:.1f}x)",
            "within 3x",
            ours <= 3 * numpy,
        )
        for which, goal_s in (("first", 30), ("second", 5)):
            seconds, mib = timed([*ENOSE, "demo"], folder, cache)
            yield Row(
                f"`enose demo`, the {which} time",
                f"{duration(seconds)}, {mib:.0f} MiB",
                "",
                f"{goal_s} s",
                seconds < goal_s,
            )

        recording = min((folder / "enose-demo" / "recordings").glob("*-001.csv")).relative_to(folder)
        for line in (
            "ports",
            "probe sim:speed=0,duration_s=600",
            "watch sim:speed=0,duration_s=3600",
            "record sim:speed=0,duration_s=3600 --out log",
            "firmware --out firmware",
            "run enose-demo/model.json sim:speed=0,duration_s=3600 --json",
            "service enose-demo/model.json sim: --out enose.service",
            "export enose-demo/model.json --out c",
            "recalibrate enose-demo/model.json enose-demo/later --out later.json",
        ):
            yield warm(line)
        yield warm(f"probe {recording}")
        yield warm("select --matrix enose-demo/sensitivity.csv --size 8", cold=not quick)

        for name, (sensors, gases, exposures) in list(SIZES.items())[: 1 if quick else None]:
            data = name.replace(" ", "-")
            lines = (
                f"simulate --sensors {sensors} --gases {gases} --exposures {exposures} --seed 51 --out {data}",
                f"inspect {data}",
                f"calibrate {data} --out {data}-array",
                f"select {data} --out {data}-selection --force",
                f"train {data} --out {data}.json --force",
                f"predict {data}.json {data}",
            )
            for line in lines:
                yield warm(line, cold=name == "small" and line.startswith(("select", "train")) and not quick)
