"""The live engine as a C module: its settings, and a made-up exposure for the self-test."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from calibration.data.channels import Channel
from calibration.features import onset, summaries
from calibration.features.extraction import Baseline, Window
from calibration.features.recipes import ACTIVITY, SHAPE
from enose.errors import InputError
from enose.export.contract import Code, Module, Table
from enose.export.literals import passed_ms, reached_ms
from enose.export.readings import Conversion, in_single_precision
from enose.model.live import channel_watch, classifier
from enose.model.live.status import State
from enose.model.model import Model

MIN_STEP_S = 0.002
AIR_SAMPLES, GAS_SAMPLES = 4, 8
_NEVER_MS = 2**32 - 1


def engine_module(
    model: Model, channels: Sequence[Channel], inputs: Sequence[Conversion], origins: Sequence[float]
) -> Module:
    recipe, thresholds, climate = model.recipe, classifier.live_thresholds(model), model.recipe.compensation
    if recipe.step_s < MIN_STEP_S:
        raise InputError(
            f"the model's time step of {recipe.step_s:g} s is too short for a millisecond clock. "
            "Train it with a longer --window."
        )
    names = recipe.features
    constants: dict[str, object] = {
        "PERIOD_MS": max(round(1000 * (model.trained_on.interval_s or recipe.step_s)), 1),
        "TRACK_MS": 1000.0 * thresholds.track_s,
        "TRACK_PASSED_MS": passed_ms(thresholds.track_s),
        "TRACK_REACHED_MS": reached_ms(thresholds.track_s),
        "HOLD_MS": passed_ms(thresholds.hold_s),
        "PLATEAU_MS": reached_ms(onset.PLATEAU * thresholds.hold_s),
        "BASELINE_MS": 1000.0 * recipe.baseline_s,
        "HOLE_INTERVALS": float(classifier.HOLE_INTERVALS),
        "COMPENSATED": int(climate is not None),
        **{name: getattr(onset, name) for name in ("SMOOTHING", "STEADY", "GLITCH", "FALLEN", "RETURNED")},
        **{name: getattr(summaries, name) for name in ("SLOPE_FLOOR", "PEAK_KNEE")},
        **{f"AT_{name.upper()}": names.index(name) if name in names else -1 for name in summaries.FEATURES},
    }
    invalid_ms = passed_ms(channel_watch.PATIENCE * thresholds.track_s)
    stills_s = zip(thresholds.flat_s, channel_watch.unmoved_s(recipe, thresholds), strict=True)
    patiences = [(invalid_ms, passed_ms(flat_s), reached_ms(unmoved_s)) for flat_s, unmoved_s in stills_s]
    tables = [
        Table("enose_patience", "enose_patiences", ("READINGS",), patiences, struct_bytes=12),
        Table(
            "enose_rail", "enose_rails", ("INPUTS",), [*zip(thresholds.floor, thresholds.full_scale, strict=True)], 8
        ),
        Table("float", "enose_direction", ("INPUTS",), thresholds.direction),
        Table("float", "enose_per_threshold", ("INPUTS",), 1 / np.array(thresholds.onset)),
        Table("uint32_t", "enose_step_ends_ms", ("STEPS",), [reached_ms(edge_s) for edge_s in recipe.edges_s[1:]]),
    ]
    if climate:
        patiences += [(passed_ms(channel_watch.CLIMATE_PATIENCE_S), _NEVER_MS, _NEVER_MS)] * 2
        constants |= {"HUMIDITY_CENTRE": float(climate.centre[0]), "TEMPERATURE_CENTRE": float(climate.centre[1])}
        tables.append(Table("float", "enose_compensation", ("INPUTS", 3), climate.coefficients))
    used = set(names)
    trace_bytes = 16 + 20 * bool(used & {*SHAPE}) + 24 * bool(used & {*ACTIVITY}) + 4 * len(used - {*SHAPE, *ACTIVITY})
    return Module(
        title="The live engine. Sample about every ENOSE_PERIOD_MS. ENOSE_AT_X is -1 where feature X is not used.",
        files=("enose_memory.h", "enose_detector.c", "enose_features.c", "enose_live.c"),
        sizes={"STEPS": recipe.steps},
        constants=constants,
        tables=tables,
        cases=_made_up_sniff(model, channels, inputs, origins),
        code={"avr": Code(8_000, 100), "32-bit": Code(5_200, 160)},
        state=[(92,), (13, "READINGS"), (24 + trace_bytes, "INPUTS")],
        stack=[(8, "INPUTS")],
    )


def _made_up_sniff(
    model: Model, channels: Sequence[Channel], inputs: Sequence[Conversion], origins: Sequence[float]
) -> list[Table]:
    """Models keep no raw readings, so these are built backwards from levels that stay still and then respond."""
    recipe, thresholds = model.recipe, classifier.live_thresholds(model)
    gas_ms = reached_ms(recipe.window_s / (GAS_SAMPLES - 1.5))
    air_ms = max(reached_ms(0.4 * thresholds.track_s), gas_ms // 2)
    time_ms = np.cumsum([0] + [air_ms] * AIR_SAMPLES + [gas_ms] * (GAS_SAMPLES - 1))
    # The wobble keeps a channel from counting as flat.
    wobble, rise = np.resize([0.02, -0.02], AIR_SAMPLES), 2 + np.sqrt(np.arange(GAS_SAMPLES)) / 2
    onward = np.copysign(np.minimum(thresholds.onset, 5.0), thresholds.direction)
    levels = np.add(origins, np.outer(np.concatenate([wobble, rise]), onward))
    climate = np.empty((len(levels), 0))
    if recipe.compensation:
        climate = recipe.compensation.centre + np.outer(np.linspace(1, 2, len(levels)), [3.0, 1.0])
        levels += recipe.compensation.effect(climate)
    gas_readings = [[gas.reading(level) for gas, level in zip(inputs, row, strict=True)] for row in levels]
    time_s, readings = time_ms / 1000, in_single_precision(np.hstack([gas_readings, climate]))

    live, states = classifier.LiveClassifier(model, channels), list[int]()
    for sample in zip(time_s, readings, strict=True):
        states.append(get_args(State).index(changes[-1].state) if (changes := live.add(*sample)) else states[-1])
    levels, air = recipe.levels(channels)(readings), Baseline(len(inputs), recipe.baseline_s)
    air.add(time_s[:AIR_SAMPLES], levels[:AIR_SAMPLES])
    window = Window(recipe, time_s[AIR_SAMPLES], air.level)
    window.add(time_s, levels)
    return [
        Table("uint32_t", "sniff_ms", (len(states),), (time_ms - time_ms[AIR_SAMPLES]) % 2**32),  # wraps at the onset
        Table("float", "sniff_readings", (len(states), "READINGS"), readings),
        Table("uint32_t", "sniff_states", (len(states),), states),
        Table("float", "sniff_features", ("FEATURES",), window.features().ravel()),
    ]
