"""How the cost of each Python function grows with ten times the exposures, sensors, rows or classes."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import enose
from benchmarks.harness import Row, duration, isolated

MOST_GROWTH = 13
"""Ten times, with room for a sort and for noise."""


class Shape(NamedTuple):
    exposures: int = 200
    sensors: int = 16
    gases: int = 5
    rate_hz: int = 1


LARGER = {
    "exposures": Shape(exposures=2000),
    "sensors": Shape(sensors=160),
    "rows": Shape(rate_hz=10),
    "classes": Shape(gases=50),
}


def _jobs(shape: Shape) -> dict[str, float]:
    """Return the CPU seconds of each function on a simulated data set of this shape."""
    nose = enose.VirtualNose(shape.sensors, shape.gases, seed=61)
    data = nose.dataset(shape.exposures, rate_hz=shape.rate_hz, seed=62)
    later = nose.aged(200).dataset(3 * shape.gases, 1, first_day=9, rate_hz=shape.rate_hz, seed=63)
    seconds: dict[str, float] = {}

    def timed(function: Callable, *arguments: object) -> object:
        start = time.process_time()
        result = function(*arguments)
        seconds[function.__name__] = time.process_time() - start
        return result

    for function in (enose.inspect_data, enose.calibrate_array, enose.select_sensors):
        timed(function, data)
    model = timed(enose.train, data)
    timed(enose.predict, model, data)
    timed(enose.recalibrate, model, later)
    return seconds


def _warm_jobs(shape: Shape) -> dict[str, float]:
    _jobs(Shape(exposures=30, gases=3))
    return _jobs(shape)


def run(quick: bool) -> Iterator[Row]:
    base = isolated(_warm_jobs, Shape())[0]
    larger = {name: isolated(_warm_jobs, shape)[0] for name, shape in list(LARGER.items())[2 if quick else 0 :]}
    for job, seconds in base.items():
        growth = {name: times[job] / seconds for name, times in larger.items()}
        yield Row(
            f"`{job}`",
            duration(seconds),
            "ten times the " + ", ".join(f"{name} {factor:.1f}x" for name, factor in growth.items()),
            f"at most {MOST_GROWTH}x",
            max(growth.values()) <= MOST_GROWTH,
        )
