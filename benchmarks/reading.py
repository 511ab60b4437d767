"""Reading DATA, against a bare `pandas.read_csv` that checks nothing; and refusing input past the limits."""

import os
import resource
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Row, duration, isolated
from enose.errors import InputError
from enose.io import limits
from enose.io.data import read_data

ROWS_AN_EXPOSURE = 9300


def _write_home_activity(folder: Path, exposures: int) -> None:
    """Random readings in the layout and number format of the UCI file."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.arange(ROWS_AN_EXPOSURE) / 3600 - 1, rng.uniform(1, 60, (ROWS_AN_EXPOSURE, 10))])
    block = "".join("@  " + "  ".join(f"{value:.6f}" for value in row) + "  \n" for row in rows.tolist())
    with (folder / "HT_Sensor_dataset.dat").open("w") as file:
        file.write("id time\t R1 R2 R3 R4 R5 R6 R7 R8 Temp. Humidity\n")
        file.writelines(block.replace("@", str(number)) for number in range(exposures))
    index = (f"{n}\t07-{n % 28 + 1:02}-15\t{'wine' if n % 3 else 'banana'}\t12.5\t0.6\n" for n in range(exposures))
    (folder / "HT_Sensor_metadata.dat").write_text("id\tdate\t\tclass\tt0\tdt\n" + "".join(index))


def _write_label_folders(folder: Path, files: int, rows: int, *, manifest: bool) -> None:
    rng = np.random.default_rng(0)
    listed = ["file,label,onset_s"]
    for number in range(files):
        path = folder / f"gas{number % 5}" / f"{number}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        header = ",".join(f"MQ{sensor}" for sensor in range(2, 10))
        np.savetxt(path, rng.uniform(1, 900, (rows, 8)), "%.3f", ",", header=header, comments="")
        listed.append(f"{path.relative_to(folder)},{path.parent.name},10")
    if manifest:
        (folder / "manifest.csv").write_text("\n".join(listed))


class Cost(NamedTuple):
    wall_s: float
    user_s: float
    """Without the kernel's time for fresh memory, which on virtual machines grows faster than the memory does."""


def _cost(work: Callable[[], object], repeats: int) -> Cost:
    work()
    costs = []
    for _ in range(repeats):
        start_s, user_s = time.perf_counter(), os.times().user
        work()
        costs.append((time.perf_counter() - start_s, os.times().user - user_s))
    return Cost(*np.median(costs, axis=0).tolist())


def _ours(folder: Path, repeats: int) -> Cost:
    return _cost(lambda: read_data(folder), repeats)


def _bare(folder: Path, pattern: str, separator: str, repeats: int) -> Cost:
    import pandas as pd

    return _cost(lambda: [pd.read_csv(path, sep=separator) for path in folder.glob(pattern)], repeats)


def _past_the_limits(folder: Path) -> list[Path]:
    folder.mkdir()
    for name, size in (("size.csv", limits.MAX_FILE_BYTES + 1), ("line.csv", 1500 * 2**20)):
        with (folder / name).open("wb") as file:
            file.write(b"1" * 2 * limits.MAX_LINE_BYTES)
            file.truncate(size)
    (folder / "channels.csv").write_text((",".join(["1.5"] * 100_000) + "\n") * 100)
    (folder / "classes.csv").write_text("label,s1\n" + "".join(f"x{n},{n % 7}\n" for n in range(1_000_000)))
    (folder / "depth.json").write_text('{"a":' * 1_000_000 + "1}")
    with (
        zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range((limits.MAX_WORKBOOK_BYTES >> 20) + 1):
            member.write(bytes(2**20))
    return sorted(folder.iterdir())


def _refusals(paths: list[Path]) -> list[float]:
    """The seconds until each is refused for its limit; infinite if it is not."""
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    seconds = []
    for path in paths:
        start, refused = time.perf_counter(), False
        try:
            read_data(path)
        except InputError as error:
            refused = "limit" in str(error) or "too deeply" in str(error)
        seconds.append(time.perf_counter() - start if refused else np.inf)
    return seconds


def _large_file(scratch: Path, quick: bool) -> Iterator[Row]:
    exposures = 100
    _write_home_activity(scratch / "one", exposures)
    ours, peak = isolated(_ours, scratch / "one", 3)
    bare, bare_peak = isolated(_bare, scratch / "one", "*dataset.dat", r"\s+", 3)
    yield Row(
        f"Read {exposures * ROWS_AN_EXPOSURE:,} rows in the home-activity layout",
        f"{duration(ours.wall_s)}, {peak:.0f} MiB",
        f"bare read_csv {duration(bare.wall_s)}, {bare_peak:.0f} MiB",
        "within 2x",
        ours.wall_s <= 2 * bare.wall_s,
    )
    if quick:
        return
    _write_home_activity(scratch / "ten", 10 * exposures)
    longer, higher = isolated(_ours, scratch / "ten", 1)
    bare_longer, bare_higher = isolated(_bare, scratch / "ten", "*dataset.dat", r"\s+", 1)
    yield Row(
        "The same with ten times the rows",
        _growth(ours, longer, higher / peak),
        f"bare read_csv {_growth(bare, bare_longer, bare_higher / bare_peak)}",
        "user CPU time and memory within 13x",
        longer.user_s <= 13 * ours.user_s and higher <= 13 * peak,
    )


def _growth(before: Cost, after: Cost, memory: float) -> str:
    return (
        f"user CPU {after.user_s / before.user_s:.1f}x, memory {memory:.1f}x, wall {after.wall_s / before.wall_s:.1f}x"
    )


def run(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        yield from _large_file(scratch, quick)
        for files, manifest in [(100, True)] if quick else [(5000, True), (2000, False)]:
            _write_label_folders(folder := scratch / str(files), files, 60, manifest=manifest)
            ours, bare = isolated(_ours, folder, 1)[0], isolated(_bare, folder, "*/*.csv", ",", 1)[0]
            yield Row(
                f"Read {files:,} recordings of 60 rows, {'with a manifest' if manifest else 'in label folders'}",
                duration(ours.wall_s),
                f"bare read_csv {duration(bare.wall_s)}",
                "ahead of it",
                ours.wall_s < bare.wall_s,
            )
        seconds = isolated(_refusals, _past_the_limits(scratch / "limits"))[0]
        yield Row(
            f"Slowest refusal of {len(seconds)} files past a limit, with memory capped at 1 GiB",
            duration(max(seconds)),
            target="under 5 s",
            met=max(seconds) < 5,
        )
