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
JOBS = {
    "inspect": "{0}",
    "calibrate": "{0} --out {0}-array",
    "select": "{0} --out {0}-selection --force",
    "train": "{0} --out {0}.json --force",
    "predict": "{0}.json {0}",
}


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

        def cost(line: str, cold: bool = False) -> str:
            words = [*ENOSE, *line.split()]
            first = timed(words, folder, Path(tempfile.mkdtemp(dir=folder)))[0] if cold and not quick else None
            seconds, mib = timed(words, folder, cache)
            return f"{duration(seconds)}, {mib:.0f} MiB" + (f" ({duration(first)} the first time)" if first else "")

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

        for line in (
            "probe sim:speed=0,duration_s=600",
            "record sim:speed=0,duration_s=3600 --out log",
            "run enose-demo/model.json sim:speed=0,duration_s=3600 --json",
            "export enose-demo/model.json --out c",
            "recalibrate enose-demo/model.json enose-demo/later --out later.json",
        ):
            yield Row(f"`enose {line}`", cost(line))
        matrix = "select --matrix enose-demo/sensitivity.csv --size 8"
        cost(matrix)  # the demo does not compile its kernels
        yield Row(f"`enose {matrix}`", cost(matrix, cold=True))

        sizes = list(SIZES.items())[: 1 if quick else None]
        for name, (sensors, gases, exposures) in sizes:
            cost(f"simulate --sensors {sensors} --gases {gases} --exposures {exposures} --seed 51 --out {name}")
        for command, rest in JOBS.items():
            compiles = command in ("select", "train")
            costs = (
                f"{name} {cost(f'{command} {rest.format(name)}', compiles and name == 'small')}" for name, _ in sizes
            )
            yield Row(f"`enose {command}`", "; ".join(costs))
