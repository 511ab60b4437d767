"""An inverse `VolterraModel` as a `Program`."""

import math
from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.volterra import timeline
from calibration.volterra.basis import Laguerre
from calibration.volterra.series import Series
from calibration.volterra.terms import substitute
from calibration.wording import counted
from enose.errors import InputError
from enose.export.contract import Module, Program, Table, code_size
from enose.export.literals import MIN_STEP_S, Symbol
from enose.export.readings import SOFT, Conversion, readings_module
from enose.export.ticks import STATUS_BYTES, constants_of, stream_module, watch_modules
from enose.identification import engine
from enose.identification.model import VolterraModel

SAMPLES = 6
"""Of the self-test. Each is held long enough for the values to come."""


def volterra_program(model: VolterraModel, device: Sequence[Channel] | None) -> Program:
    model.check_live()
    if device is not None:
        raise InputError("a Volterra model takes its readings in the units that it was fitted on. Leave --device out.")
    if (step_s := model.interval_s or 1.0) < MIN_STEP_S:
        raise InputError(f"the model's time step of {step_s:g} s is too short for a millisecond clock.")
    (low, high), outputs, inputs = np.array(model.input_ranges).T, model.outputs, len(model.inputs)
    all_series, middle = [series for output in outputs for series in output.series], (low + high) / 2
    described = [_describe(n, series, middle) for n, series in enumerate(all_series)]
    channels = [len(s.basis.mixing) if isinstance(s.basis, Laguerre) else inputs for s in all_series]
    lag, period_ms = max(0, *(-output.delay for output in outputs)), round(1000 * step_s)
    means = [(output.floor, len(output.series), lag + output.delay + 1) for output in outputs]
    used = engine.used_inputs(outputs, inputs)
    ranges = list(zip(middle, engine.STRAY * (high - low), used, strict=True))
    core = Module(
        title="Sample about every ENOSE_PERIOD_MS. The values are about the air of ENOSE_DELAY_STEPS steps ago.",
        files=("enose_series.c", "enose_volterra.c"),
        sizes={
            "FEATURES": 0,
            "SERIES": len(all_series),
            "CHANNELS": max(channels),
            "STATES": sum(count * (s.basis.size + 1) for count, s in zip(channels, all_series, strict=True)),
            "WAITING": sum(wait for *_, wait in means),
        },
        constants=constants_of(timeline, "STEP_")
        | {
            "STEP_SNAP": engine.SNAP,
            "TEST_SCALE": float(sum(abs(series.offset) for series in outputs[0].series)) or 1.0,
            "PERIOD_MS": period_ms,
            "DELAY_STEPS": lag,
            "STEP_MS": 1000.0 * step_s,
            "EVEN_CLOCK": int(model.interval_s is not None),
            "REPORT_MS": 1000 * (1 - engine.SNAP) * engine.REPORT_S,
        },
        tables=[
            *(table for tables, _ in described for table in tables),
            Table("enose_series", "enose_all_series", ("SERIES",), [row for _, row in described], struct_bytes=36),
            Table("enose_output", "enose_outputs", ("VALUES",), means, struct_bytes=8),
            Table("enose_range", "enose_ranges", ("INPUTS",), ranges, struct_bytes=12),
        ],
        code=code_size("volterra"),
        state=[(12,), (4, "INPUTS"), (4, "SERIES"), (4, "STATES"), (4, "WAITING")],
        stack=[(STATUS_BYTES,), (15, "INPUTS"), (4, "CHANNELS"), (8, "VALUES")],
    )
    repeats = math.ceil((lag + max(series.basis.size for series in all_series) + 1) / (SAMPLES - 2))
    time_s, wander = np.arange(SAMPLES) * repeats * period_ms / 1000, np.sin(np.arange(SAMPLES))[:, None] / 5
    stream = stream_module(
        lambda: model.start(model.channels),
        lambda shares: middle + shares * (high - low),
        time_s,
        wander,
        repeats,
        period_ms,
    )
    unconverted = [Conversion(0.0, 0.0, 0.0, 0.0, 0.0, SOFT)] * inputs
    readings = readings_module(model.channels, unconverted, values=model.value_names)
    watching = watch_modules(engine.input_limits(low, high, used, step_s), step_s, model.activity)
    return Program(
        readings=model.channels,
        values=model.value_names,
        modules=(readings, core, *watching, stream),
        live=True,
        contents=counted(sum(len(series.kernel) + 1 for series in all_series), "Volterra coefficient"),
    )


def _describe(n: int, series: Series, middle: Floats) -> tuple[list[Table], tuple[object, ...]]:
    """The tables of a series, and its `enose_series`."""
    basis, kernel = series.basis, np.array([series.offset, *series.kernel])
    if isinstance(basis, Laguerre):
        arrays = {"kernel": kernel, "centre": np.array(basis.centre), "mixing": np.ravel(basis.mixing)}
        filters = basis.pole, math.sqrt(1 - basis.pole**2), basis.span, len(basis.mixing)
        kind = f"LAGUERRE_{basis.scale.upper()}"
    else:
        # In raw units the terms are large and cancel, which a float cannot bear. So the inputs are centred.
        shifts = -np.repeat(middle, basis.size)
        arrays = {"kernel": substitute(kernel, series.order, np.eye(len(shifts)), shifts), "centre": middle}
        filters, kind = (0.0, 0.0, basis.span, len(middle)), "LAGS"
    tables = [Table("float", f"{name}_{n}", (len(values),), values) for name, values in arrays.items()]
    pointers = [Symbol(f"{name}_{n}" if name in arrays else "NULL") for name in ("kernel", "centre", "mixing")]
    return tables, (*pointers, *filters, basis.size, series.order, Symbol(f"ENOSE_{kind}"))
