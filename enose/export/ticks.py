"""What the C of every live model has: the watch on its readings, its ticks, and a made-up stream for the self-test."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import get_args

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.activity import ACTIVE, ActivityLimits
from calibration.features.compensation import Compensation
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.running import SMOOTHING, TICK_SHARE
from enose.export.contract import Module, Table, code_size
from enose.export.literals import passed_ms, reached_ms
from enose.export.readings import Conversion, in_single_precision
from enose.model.contract import Engine
from enose.model.live.channel_watch import STILL_STEP, Limits, channel_limits
from enose.model.live.settings import LiveSettings
from enose.model.live.status import State
from enose.model.live.ticks import CHECK_S

STATUS_BYTES = 24
"""Of an `enose_status`, without its arrays."""
_NUDGE = 1e-5
"""Of a level: far more than a float's rounding, and far less than the self-test's tolerance."""


def constants_of(module: ModuleType, prefix: str) -> dict[str, float]:
    """The named numbers of a Python module, so that C has no copies of them to keep up to date."""
    numbers = {name: value for name, value in vars(module).items() if isinstance(value, int | float)}
    return {prefix + name: float(value) for name, value in numbers.items() if name.isupper() and name[0] != "_"}


def watch_modules(limits: Iterable[Limits], longest_step_s: float, activity: ActivityLimits | None) -> Iterator[Module]:
    """Yield the C of `ChannelWatch` and of any `ActivityWatch`."""
    rows = [(passed_ms(patience_s), passed_ms(flat_s), *rails) for patience_s, flat_s, *rails in limits]
    yield Module(
        title="Faulty readings.",
        files=("enose_memory.h", "enose_watch.c"),
        constants={"LONGEST_STILL_MS": passed_ms(longest_step_s), "WATCHES_ACTIVITY": int(bool(activity))},
        tables=[Table("enose_limits", "enose_reading_limits", ("READINGS",), rows, struct_bytes=20)],
        state=[(24 + STATUS_BYTES,), (14, "READINGS"), (4, "VALUES")],
    )
    if activity:
        yield Module(
            title="Dead sensors.",
            constants={"ACTIVITY_MEMORY_S": activity.memory_s, "ACTIVE": ACTIVE, "SMOOTHING": SMOOTHING},
            tables=input_tables(usual_activity=activity.usual, least_activity=activity.least),
            code=code_size("activity"),
            state=[(12,), (13, "INPUTS")],
        )


def input_tables(**columns: Sequence[float]) -> list[Table]:
    """Return a table of one float an input for each name."""
    return [Table("float", f"enose_{name}", ("INPUTS",), values) for name, values in columns.items()]


def tick_modules(
    recipe: Recipe, thresholds: Thresholds, live: LiveSettings, interval_s: float, channels: Sequence[Channel]
) -> list[Module]:
    """Return the C of `TickEngine`, but for its baseline. `interval_s` is the time between the samples of training."""
    climate, limits = recipe.compensation, channel_limits(recipe, thresholds, channels).values()
    tables: list[Table] = []
    constants = {
        "PERIOD_MS": max(round(1000 * (interval_s or live.tick_s)), 1),
        "TICK_S": float(live.tick_s),
        "LEAST_TICK_MS": reached_ms(TICK_SHARE * live.tick_s),
        "TRACKS_AIR": int(bool(live.air)),
        "CHECK_S": CHECK_S,
        "COMPENSATED": int(climate is not None),
    }
    if climate:
        constants |= {"HUMIDITY_CENTRE": float(climate.centre[0]), "TEMPERATURE_CENTRE": float(climate.centre[1])}
        tables.append(Table("float", "enose_compensation", ("INPUTS", 3), climate.coefficients))
    ticks = Module(
        title="Sample about every ENOSE_PERIOD_MS, as training did. A tick is the mean of the samples of ENOSE_TICK_S.",
        files=("enose_live.c",),
        constants=constants,
        tables=tables,
        code=code_size("ticks", "compensation" if climate else None),
        state=[(52,), (4, "INPUTS"), (4, "FEATURES")],
        stack=[(STATUS_BYTES,), (2, "READINGS"), (4, "INPUTS"), (4, "VALUES")],
    )
    return [ticks, *watch_modules(limits, STILL_STEP * thresholds.track_s, None if live.air else thresholds.activity)]


def readings_for(inputs: Sequence[Conversion], climate: Compensation | None) -> Callable[[Floats], Floats]:
    """A function from changes of level (samples, inputs) to readings. Models keep no raw readings to test with."""

    def readings(changes: Floats) -> Floats:
        levels, weather = changes + [conversion.origin for conversion in inputs], np.empty((len(changes), 0))
        if climate:
            weather = climate.centre + np.outer(np.linspace(1, 2, len(changes)), [3.0, 1.0])
            levels += climate.effect(weather)
        gas = [[conversion.reading(level) for conversion, level in zip(inputs, row, strict=True)] for row in levels]
        return np.hstack([gas, weather])

    return readings


def stream_module(
    start: Callable[[], Engine],
    to_readings: Callable[[Floats], Floats],
    time_s: Floats,
    changes: Floats,
    repeats: int = 1,
    period_ms: int = 0,
) -> Module:
    """The self-test's stream, of which each sample is given `repeats` times, `period_ms` apart.

    It stops short of any sample whose answer hangs on rounding, since a sound build must never fail.
    """
    time_ms = np.rint(1000 * time_s).astype(np.int64)

    def follow(changes: Floats) -> tuple[Floats, Floats]:
        readings, engine, answers = in_single_precision(to_readings(changes)), start(), []
        for now_ms, row in zip(time_ms, readings, strict=True):
            engine.add((now_ms + period_ms * np.arange(repeats)) / 1000, np.tile(row, (repeats, 1)))
            status = engine.status
            assert status
            numbers = (*status.values.values(), status.intensity, status.confidence, np.nan)
            answers.append((get_args(State).index(status.state), next(n for n in numbers if n is not None)))
        return readings, np.array(answers)

    (readings, answers), nudge = follow(changes), np.random.default_rng(0).choice([-_NUDGE, _NUDGE], changes.shape)
    firm = [np.isclose(follow(changes + side * nudge)[1], answers, 1e-3, 1e-3, equal_nan=True) for side in (-1, 1)]
    count = max(int(np.cumprod(np.all(firm, axis=(0, 2))).sum()), 1)
    clock_ms = (time_ms - time_ms[len(time_ms) // 2]) % 2**32  # it wraps half way
    cases = [
        Table("uint32_t", "stream_ms", (count,), clock_ms[:count]),
        Table("float", "stream_readings", (count, "READINGS"), readings[:count]),
        Table("uint8_t", "stream_states", (count,), answers[:count, 0].astype(int)),
        Table("float", "stream_numbers", (count,), answers[:count, 1]),
    ]
    return Module(title="The self-test.", constants={"STREAM_REPEATS": repeats}, cases=cases)
