"""The C of `LiveClassifier`: its settings, and the smell that the self-test follows."""

import numpy as np

from calibration.arrays import Floats
from calibration.features import running, summaries, tracking
from calibration.features.extraction import Recipe
from calibration.features.recipes import ACTIVITY, SHAPE
from calibration.features.tracking import AirSettings
from enose.errors import InputError
from enose.export.contract import Module, Table, code_size
from enose.export.literals import MIN_STEP_S, reached_ms
from enose.export.ticks import STATUS_BYTES, constants_of, input_tables
from enose.model.live import board_check, engine, evidence
from enose.model.live.settings import LiveSettings

AIR_SAMPLES, SMELL_SAMPLES = 4, 8


def engine_modules(recipe: Recipe, live: LiveSettings, labels: tuple[str, ...]) -> list[Module]:
    on_ticks = live.evidence == "ticks"
    core = Module(
        title="The live classifier.",
        files=("enose_engine.c", "enose_evidence.c", "enose_status.c"),
        sizes={"TRIALS": 1 + len(engine.RESIDUE_SHARES)},
        constants={"WINDOWS": int(not on_ticks), "REPEATS": int(live.evidence == "windows")}
        | _numbers(live, "", "needed", "wait_s", "hold_s", "recheck_s", "ppm_from_s", "ppm_until_s", "blank_size")
        | constants_of(engine, "ENGINE_")
        | constants_of(evidence, "EVIDENCE_"),
        tables=[
            Table("uint8_t", "enose_blanks", ("CLASSES",), [label in live.blanks for label in labels]),
            Table("uint8_t", "enose_portable", ("CLASSES",), [label in live.portable for label in labels]),
            Table("float", "enose_residue_shares", ("TRIALS",), (0.0, *engine.RESIDUE_SHARES)),
        ],
        code=code_size("engine", "smell ticks" if on_ticks and live.air else None),
        state=[(48,)],
        stack=[(48 + STATUS_BYTES,), (16, "INPUTS")],
    )
    modules = [core, air_module(recipe, live, live.air)] if live.air else [core]
    if not on_ticks:
        return [*modules, _window_module(recipe)]
    return modules if live.air else [*modules, levels_module(live.memory_s)]


def _numbers(settings: object, prefix: str, *fields: str) -> dict[str, float]:
    return {prefix + field.upper(): float(getattr(settings, field)) for field in fields}


def air_module(recipe: Recipe, live: LiveSettings, air: AirSettings) -> Module:
    shift = board_check.SIGMAS * air.spread
    clean = tuple(air.clean + np.log([source.knee or 1.0 for source in recipe.inputs]))
    return Module(
        title="Clean air, and the check of the board.",
        files=("enose_detector.c", "enose_board.c"),
        sizes={"PATTERNS": len(air.patterns)},
        constants=_numbers(air, "AIR_", "typical", "pace", "reach", "rise_s", "smooth_s", "settle_s", "drift_limit")
        | {"AIR_STARTS_CLEAN": int(air.starts_clean)}
        | {"BOARD_FAR": max(board_check.RESCALED, shift), "BOARD_USUAL_SHIFT": max(tracking.WEATHER, shift)}
        | {"SCATTER": float(live.scatter)}
        | constants_of(tracking, "AIR_")
        | constants_of(board_check, "BOARD_"),
        tables=[
            *input_tables(noise=air.noise, threshold=air.threshold, lag_s=air.lag_s),
            *input_tables(least_share=live.least_share, clean=clean),
            Table("float", "enose_patterns", ("PATTERNS", "INPUTS"), np.array(air.patterns) / len(air.clean)),
        ],
        code=code_size("air"),
        state=[(56,), (33, "INPUTS")],
    )


def _window_module(recipe: Recipe) -> Module:
    if recipe.step_s < MIN_STEP_S:
        raise InputError(
            f"the model's time step of {recipe.step_s:g} s is too short for a millisecond clock. "
            "Train it with a longer --window."
        )
    names, used = recipe.features, set(recipe.features)
    trace_bytes = 8 + 16 * bool(used & {*SHAPE}) + 24 * bool(used & {*ACTIVITY}) + 4 * len(used - {*SHAPE, *ACTIVITY})
    ends_ms = [reached_ms(edge_s) for edge_s in recipe.edges_s[1:]]
    return Module(
        title="The window. ENOSE_AT_X is where feature X is among those of an input, or -1 if it is not used.",
        files=("enose_features.c",),
        sizes={"STEPS": recipe.steps, "FEATURES_PER_INPUT": len(names)},
        constants={"STEP_S": float(recipe.step_s)}
        | constants_of(summaries, "")
        | {f"AT_{name.upper()}": names.index(name) if name in names else -1 for name in summaries.FEATURES},
        tables=[Table("uint32_t", "enose_step_ends_ms", ("STEPS",), ends_ms)],
        code=code_size("windows", "slopes" if used - {*SHAPE, "level"} else None),
        state=[(20,), (trace_bytes, "INPUTS")],
    )


def levels_module(memory_s: float) -> Module:
    """Return the C of `RunningLevels`."""
    return Module(
        title="The features of data with no clean air.",
        files=("enose_features.c",),
        constants={"RUNNING_MEANS": 2 * bool(memory_s), "MEMORY_S": memory_s, "SHORT_MEMORY": running.SHORT_MEMORY},
        code=code_size("running means"),
        state=[(8,), (8, "INPUTS")] * bool(memory_s),
    )


def made_up_smell(recipe: Recipe, live: LiveSettings) -> tuple[Floats, Floats]:
    """Return times, and changes of level from the training air: clean air for a warm-up, and then the first smell."""
    air, inputs = live.air, len(recipe.inputs)
    smell_s = 1.1 * max(live.tick_s, 0.0 if live.evidence == "ticks" else recipe.window_s / (SMELL_SAMPLES - 1.5))
    air_s = max(0.4 * air.settle_s, smell_s / 2) if air else smell_s
    time_s = np.cumsum([0.0] + [air_s] * (AIR_SAMPLES - 1) + [smell_s] * SMELL_SAMPLES)
    since_s = (time_s - time_s[AIR_SAMPLES - 1]).clip(0)[:, None]
    # The wobble keeps a channel from counting as flat.
    wobble = np.outer(np.resize([0.05, -0.05], len(time_s)), np.minimum(air.noise, 0.1) if air else [0.01] * inputs)
    if air is None:
        return time_s, wobble
    rise = -np.expm1(-since_s / np.maximum(air.lag_s, air.smooth_s))
    return time_s, wobble + min(air.typical, 5.0) * rise * air.patterns[0]
