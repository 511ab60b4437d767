"""Screening, the sensitivity matrix and inspection, on simulated data of three shapes."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Row, duration, median_seconds
from calibration.quality.screening import screen
from calibration.response.responses import measure_responses
from calibration.response.sensitivity import sensitivity_matrix
from enose.calibrate import calibrate_array
from enose.inspection import inspect_data
from enose.simulate.nose import VirtualNose

SHAPES = ((100, 8), (200, 1024), (20_000, 8))
"""Exposures and sensors."""


def run(quick: bool) -> Iterator[Row]:
    for exposures, sensors in SHAPES[: 2 if quick else None]:
        dataset = VirtualNose(sensors=sensors).dataset(exposures)
        jobs = {
            "screen": partial(screen, dataset),
            "sensitivity matrix of one fold": partial(
                sensitivity_matrix, measure_responses(screen(dataset)), list(range(exposures * 3 // 4))
            ),
            "calibrate_array": partial(calibrate_array, dataset),
            "inspect_data": partial(inspect_data, dataset),
        }
        for name, job in jobs.items():
            seconds = median_seconds(job, repeats=1 if quick else 3)
            yield Row(f"{name}, {exposures:,} simulated exposures of {sensors:,} sensors", duration(seconds))
