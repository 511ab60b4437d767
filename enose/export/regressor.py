"""A `Regressor` as a `Program`."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from calibration.data.channels import Channel
from calibration.features.running import TICK_SHARE
from calibration.wording import counted
from enose.export import kernel
from enose.export.contract import Module, Program, Table, code_size
from enose.export.engine import air_module, levels_module, made_up_smell
from enose.export.literals import reached_ms
from enose.export.readings import clean_ohm, conversions, reading_channels, readings_module
from enose.export.ticks import STATUS_BYTES, constants_of, readings_for, stream_module, tick_modules
from enose.regression import engine
from enose.regression.model import Regressor
from enose.regression.svr import Svr

_TEST_SCALE = 3e-4
"""Of the sum of the coefficients' sizes. It lets the self-test allow ten times what floats lose in that sum."""


def regressor_program(model: Regressor, device: Sequence[Channel] | None) -> Program:
    recipe, live, svr = model.recipe, model.live, model.svr
    channels, width = reading_channels(recipe.inputs, model.channels, device), len(svr.scaler.mean)
    inputs = conversions(recipe.inputs, channels, _usual_levels(model))
    readings = readings_module(channels, inputs, values=model.value_names)
    modules = [readings, kernel.scaler_module(svr.scaler), _svr_module(svr)]
    if live and model.onset:
        measuring = Module(
            title="The live regressor.",
            files=("enose_measure.c",),
            constants={"REPORT_MS": reached_ms(TICK_SHARE * engine.REPORT_S)} | constants_of(engine, "MEASURE_"),
            stack=[(2, STATUS_BYTES), (12, "INPUTS"), (12, "VALUES")],
        )
        modules += [
            *tick_modules(recipe, model.onset, live, model.trained_on.interval_s, channels),
            measuring,
            air_module(recipe, live, live.air) if live.air else levels_module(live.memory_s),
            stream_module(lambda: model.start(channels), readings_for(inputs, None), *made_up_smell(recipe, live)),
        ]

    def capped(vectors: int, features: int) -> Program:
        return replace(program, modules=(*modules, kernel.blocks_stand_in(vectors, width + len(model.value_names), 4)))

    # Each value's coefficients are in a unit of their own, since one may be in ppm and another in log counts.
    in_units = np.array([np.divide(row, kernel.step_of(row)) for row in svr.coefficients]).T
    coefficients = tuple(kernel.in_16_bits([row])[0] for row in svr.coefficients)
    rounded = msgspec.structs.replace(svr, vectors=kernel.in_16_bits(svr.vectors), coefficients=coefficients)
    known = svr.scaler.inverse(np.array(svr.vectors))
    moved = np.abs(rounded.estimate(known)[0] - svr.estimate(known)[0]).max()
    saving = f"{kernel.IN_16_BITS}, which moves its values by up to {moved:.2g}"
    program = Program(
        readings=channels,
        values=model.value_names,
        modules=(*modules, kernel.blocks_module(np.array(svr.vectors), in_units, np.zeros(len(in_units), np.int64))),
        live=live is not None,
        clean_ohm=clean_ohm(recipe.inputs, inputs),
        contents=f"{counted(len(svr.vectors), 'support vector')} of {counted(width, 'feature')}",
        savings={saving: lambda: msgspec.structs.replace(model, svr=rounded)},
        capped=capped,
        features_per_input=1,
    )
    return program


def _usual_levels(model: Regressor) -> Sequence[float]:
    """Return the levels of clean air or, with none, the mean of each input's first feature, which is its level."""
    air, mean = model.live and model.live.air, model.svr.scaler.mean
    return air.clean if air else mean[:: len(mean) // len(model.recipe.inputs)]


def _svr_module(svr: Svr) -> Module:
    rows = kernel.cases_near(svr.scaler, np.array(svr.vectors[:: len(svr.vectors) // 2 + 1]))
    largest_sum = float(np.abs(svr.coefficients).sum(axis=1).max())
    terms = zip(svr.intercepts, map(kernel.step_of, svr.coefficients), svr.floors, strict=True)
    return Module(
        title="The regression.",
        files=("enose_regress.c",),
        constants={"GAMMA": float(svr.gamma), "REACH": float(svr.reach), "TEST_SCALE": _TEST_SCALE * largest_sum},
        tables=[Table("float", "enose_value_terms", ("VALUES", 3), [np.array(each) for each in terms])],
        cases=[
            Table("float", "case_features", (len(rows), "FEATURES"), rows),
            Table("float", "case_answers", (len(rows), "VALUES"), svr.estimate(rows)[0]),
        ],
        code=code_size("regressor"),
        stack=[(8, "VALUES")],
    )
