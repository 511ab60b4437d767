"""The commands that users wait for, against the last release, which is taken from this repository's history."""

import io
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.commands import ENOSE, timed
from benchmarks.gateway import NOSE, write_replay
from benchmarks.harness import DATA, Row, duration
from enose.simulate.dataset import record_dataset

RELEASE = "e1b6bd7"
PROJECT = Path(__file__).parent.parent


def _write_hard_table(path: Path, rows: int) -> None:
    """Six classes that overlap, so that most rows become support vectors."""
    rng = np.random.default_rng(7)
    labels, days = rng.integers(6, size=(2, rows))
    readings = 1000 * np.exp(0.05 * rng.normal(size=(6, 16))[labels] + 0.15 * rng.normal(size=(rows, 16)))
    lines = (
        f"gas {k},day {d}," + ",".join(f"{x:.1f}" for x in row)
        for k, d, row in zip(labels, days, readings, strict=True)
    )
    path.write_text("\n".join(["label,day," + ",".join(f"MQ{n}" for n in range(16)), *lines]) + "\n")


def run(quick: bool) -> Iterator[Row]:
    scale = 10 if quick else 1
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=PROJECT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder / "release", filter="data")
        versions = {"now": PROJECT, "then": folder / "release"}

        def seconds(version: str, words: list[str]) -> float:
            words = [word.replace("VERSION", version) for word in words]
            return timed(words, folder, folder / f"cache-{version}", PYTHONPATH=str(versions[version]))[0]

        def compared(what: str, words: list[str], goal: float, repeats: int = 1) -> Row:
            now, then = np.min([[seconds(version, words) for version in versions] for _ in range(repeats)], axis=0)
            target = f"{goal:g}x" if goal > 1 else "no slower"
            return Row(what, duration(now), f"{duration(then)} ({then / now:.1f}x)", target, bool(then >= goal * now))

        for version in versions:  # so that neither pays for compiling its Python
            subprocess.run(
                [sys.executable, "-m", "compileall", "-q", "enose", "calibration", "firmware_bridge"],
                cwd=versions[version],
                check=True,
            )
        yield compared("The first `enose demo`, with nothing compiled", [*ENOSE, "demo", "demo-VERSION"], 2)
        for name in ("home-activity", "wine") if DATA.exists() else ():
            yield compared(f"`select` on {name}", [*ENOSE, "select", str(DATA / name)], 1, 3)
            yield compared(f"`train` on {name}", [*ENOSE, "train", str(DATA / name), "--force"], 1, 3)
        for name, sensors, gases, exposures in (("classes", 16, 50, 300), ("files", 8, 6, 20_000 // scale)):
            sizes = f"--sensors {sensors} --gases {gases} --exposures {exposures} --seed 51 --out {name}"
            seconds("now", [*ENOSE, "simulate", *sizes.split()])
        yield compared("`select` on 50 simulated classes", [*ENOSE, "select", "classes"], 2)
        reading = [sys.executable, "-c", "import enose; enose.read_data('files')"]
        yield compared(f"`read_data` on {20_000 // scale:,} small recordings", reading, 2)
        _write_hard_table(folder / "hard.csv", 20_000 // scale)
        yield compared(
            f"`train` on {20_000 // scale:,} simulated rows that overlap", [*ENOSE, "train", "hard.csv", "--force"], 2
        )
        record_dataset(NOSE, folder / "sniffs", 120, 5)
        write_replay(folder / "day.csv", 86_400 // scale)
        for command, what, words in (
            ("train", "120 simulated exposures", "sniffs --out VERSION.json --force"),
            ("predict", "the same", "VERSION.json sniffs"),
            ("run", f"a replay of {86_400 // scale:,} frames", "VERSION.json day.csv --json"),
        ):
            yield compared(f"`{command}` on {what}", [*ENOSE, command, *words.split()], 1, 3)
        counts = np.random.default_rng(0).integers(500, 520, (1_000_000 // scale, 8))
        np.savetxt(folder / "capture.txt", counts, "%d", ",")
        yield compared(
            f"`record` of {len(counts):,} frames from a capture",
            [*ENOSE, "record", "capture.txt", "--out", "log-VERSION"],
            1,
            3,
        )
