"""Heater scans: reading a Bosch kit file against json and pandas, and the profiles of the public BME690 recordings."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, Row, duration, isolated

KEYS = (
    *("sensor_index", "sensor_id", "timestamp_since_poweron", "real_time_clock", "temperature", "pressure"),
    *("relative_humidity", "resistance_gassensor", "heater_profile_step_index", "scanning_enabled"),
    *("scanning_cycle_index", "label_tag", "error_code"),
)
ROW = "\n\t\t\t[\n" + ",\n".join(f"\t\t\t\t{cell}" for cell in ["%d"] * 4 + ["%.6f"] * 4 + ["%d"] * 5) + "\n\t\t\t]"


def _write_kit_file(path: Path, scans: int) -> None:
    """Random readings of 8 sensors, laid out as the kit writes them."""
    rng, columns = np.random.default_rng(0), json.dumps([{"key": key} for key in KEYS])
    with path.open("w") as file:
        file.write(f'{{"configBody": {{}}, "rawDataBody": {{"dataColumns": {columns}, "dataBlock": [')
        for scan in range(scans):
            rows = (
                (n % 8, 480004439, 10_780 * scan + 134 * n, 1742832845, 22.5, 1018.3, 61.2, ohm, n // 8, 1, 1, 1001, 0)
                for n, ohm in enumerate(rng.uniform(1e4, 1e7, 80).tolist())
            )
            file.write("," * bool(scan) + ",".join(ROW % row for row in rows))
        file.write("]}}")


def _ours(path: Path) -> tuple[float, int]:
    import enose.io.datasets.assemble  # noqa: F401 - neither side is timed on its imports
    from enose import read_data

    start_s = time.perf_counter()
    scans = len(read_data(path).exposures)
    return time.perf_counter() - start_s, scans


def _pandas(path: Path) -> tuple[float, int]:
    import pandas as pd

    start_s = time.perf_counter()
    rows = pd.DataFrame(json.loads(path.read_bytes())["rawDataBody"]["dataBlock"], columns=KEYS)
    rows["scan"] = (rows.heater_profile_step_index == 0).groupby(rows.sensor_index).cumsum()
    wide = rows.pivot(index="scan", columns=["sensor_index", "heater_profile_step_index"], values=KEYS[7])
    return time.perf_counter() - start_s, len(wide)


def run(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        _write_kit_file(path := Path(folder) / "kit.bmerawdata", 500 if quick else 10_000)
        ((ours_s, scans), ours_mib), ((peer_s, peer_scans), peer_mib) = (isolated(f, path) for f in (_ours, _pandas))
        assert scans == peer_scans
        what = f"a kit file of {path.stat().st_size / 1e6:.0f} MB (made-up readings)"
    peer = f"{duration(peer_s)}: json and a pandas pivot, which checks nothing"
    yield Row(f"Reading {what}", duration(ours_s), peer, "twice as fast", 2 * ours_s <= peer_s)
    yield Row("Its peak memory", f"{ours_mib:.0f} MiB", f"{peer_mib:.0f} MiB", "half", 2 * ours_mib <= peer_mib)
    if (DATA / "bme690").exists():
        from enose import compare_profiles, read_data

        found = compare_profiles(read_data(DATA / "bme690", rename_label={"lemonn 1002": "lemon 1001"}))
        figures = ", ".join(f"{name} {held_out.accuracy:.1%}" for name, held_out in found.items())
        yield Row("BME690, 3 fruits, each heater profile alone. Each fruit has its own day, so at most", figures)
