"""A `Regressor` as a `Program`."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from calibration.data.channels import Channel
from calibration.features.running import TICK_SHARE
from calibration.wording import counted
from enose.export.boards import AVR_ARRAY_BYTES
from enose.export.code_sizes import code_size
from enose.export.contract import Module, Program, Table
from enose.export.engine import air_module, levels_module, made_up_smell
from enose.export.kernel import BLOCK_BYTES, IN_16_BITS, cases_near, in_16_bits, scaler_module, step_of, stored_rows
from enose.export.literals import Symbol, reached_ms
from enose.export.readings import clean_ohm, conversions, reading_channels, readings_module
from enose.export.ticks import STATUS_BYTES, constants_of, readings_for, stream_module, tick_modules
from enose.regression import engine
from enose.regression.model import Regressor
from enose.regression.svr import Svr

_TEST_SCALE = 3e-4
"""Of the sum of the coefficients' sizes. It lets the self-test allow ten times what floats lose in that sum."""


def regressor_program(model: Regressor, device: Sequence[Channel] | None) -> Program:
    recipe, live, svr = model.recipe, model.live, model.svr
    channels, width = reading_channels(recipe, device), len(svr.scaler.mean)
    inputs = conversions(recipe.inputs, channels, _usual_levels(model))
    modules = [readings_module(channels, inputs, values=model.value_names), scaler_module(svr.scaler), _svr_module(svr)]
    if live and model.onset:
        measuring = Module(
            title="The live regressor.",
            files=("enose_measure.c",),
            constants={"REPORT_MS": reached_ms(TICK_SHARE * engine.REPORT_S)} | constants_of(engine, "MEASURE_"),
            stack=[(2, STATUS_BYTES), (12, "INPUTS"), (12, "VALUES")],
        )
        modules += [
            *tick_modules(recipe, model.onset, live, model.trained_on.interval_s),
            measuring,
            air_module(recipe, live, live.air) if live.air else levels_module(live.memory_s),
            stream_module(lambda: model.start(channels), readings_for(inputs, None), *made_up_smell(recipe, live)),
        ]

    def capped(vectors: int, features: int) -> Program:
        rows = Table("int16_t", "rows", (vectors, width + len(model.value_names)), ())
        blocks = Table("enose_block", "enose_blocks", (4,), (), BLOCK_BYTES)
        return replace(program, modules=(*modules, Module(title="", tables=[rows, blocks])))

    coefficients = tuple(in_16_bits([row])[0] for row in svr.coefficients)
    rounded = msgspec.structs.replace(svr, vectors=in_16_bits(svr.vectors), coefficients=coefficients)
    known = svr.scaler.inverse(np.array(svr.vectors))
    moved = np.abs(rounded.estimate(known)[0] - svr.estimate(known)[0]).max()
    program = Program(
        readings=channels,
        values=model.value_names,
        modules=(*modules, _vectors_module(svr)),
        live=live is not None,
        clean_ohm=clean_ohm(recipe.inputs, inputs),
        contents=f"{counted(len(svr.vectors), 'support vector')} of {counted(width, 'feature')}",
        savings={
            f"{IN_16_BITS}, which moves its values by up to {moved:.2g}": lambda: msgspec.structs.replace(
                model, svr=rounded
            )
        },
        capped=capped,
        features_per_input=1,
    )
    return program


def _usual_levels(model: Regressor) -> Sequence[float]:
    """Those of clean air or, where there is none, the mean of the first feature of each input, which is its level."""
    air, mean = model.live and model.live.air, model.svr.scaler.mean
    return air.clean if air else mean[:: len(mean) // len(model.recipe.inputs)]


def _svr_module(svr: Svr) -> Module:
    rows = cases_near(svr.scaler, np.array(svr.vectors[:: len(svr.vectors) // 2 + 1]))
    largest_sum = float(np.abs(svr.coefficients).sum(axis=1).max())
    terms = zip(svr.intercepts, map(step_of, svr.coefficients), svr.floors, strict=True)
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


def _vectors_module(svr: Svr) -> Module:
    """Each value's coefficients are in a unit of their own, since one may be in ppm and another in log counts."""
    coefficients = np.array([np.divide(row, step_of(row)) for row in svr.coefficients]).T
    table, ctype, constants = stored_rows(np.array(svr.vectors), coefficients)
    most = AVR_ARRAY_BYTES // (4 * table.shape[1])
    runs = {f"rows_{start}": table[start : start + most] for start in range(0, len(table), most)}
    blocks = [(Symbol(name), Symbol("NULL"), len(run), 0, True) for name, run in runs.items()]
    tables = [Table(ctype, name, (run.size,), run.ravel()) for name, run in runs.items()]
    tables.append(Table("enose_block", "enose_blocks", ("BLOCKS",), blocks, BLOCK_BYTES))
    return Module(title="Support vectors.", sizes={"BLOCKS": len(blocks)}, constants=constants, tables=tables)
