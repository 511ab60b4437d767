"""The text of every exported file: the runtime as it is, and the templates filled in from a model."""

import math
from collections.abc import Sequence
from importlib.resources import files
from typing import Literal, get_args

import jinja2
import numpy as np

from calibration.data import levels
from calibration.data.channels import OHMS_PER_UNIT, Channel
from calibration.features import onset, summaries
from enose.errors import InputError
from enose.export import literals, self_test
from enose.export.blocks import blocks_of
from enose.export.boards import AVR_TABLE_BYTES, BOARDS, Board
from enose.export.footprint import Shape
from enose.export.literals import c_float, passed_ms, reached_ms
from enose.export.readings import describe, gases_of
from enose.model import ppm
from enose.model.live import channel_watch, classifier
from enose.model.live.status import State
from enose.model.model import Model

Target = Literal["c", "arduino"]

MAX_FEATURES, MAX_CLASSES = 4096, 1000
MIN_STEP_S = 0.002
_LIVE_ONLY = ("enose_memory.h", "enose_detector.c", "enose_features.c", "enose_live.c")
_GENERATED = ("enose_model.h", "enose_model.c", "enose_self_test_cases.h")
_NEVER_MS = 2**32 - 1


def file_names(model: Model, target: Target) -> dict[str, str]:
    """Each file's path in the output folder, and its name among the runtime's files or the templates."""
    runtime = sorted(file.name for file in (files("enose.export") / "runtime").iterdir())
    code = [name for name in (*runtime, *_GENERATED) if not (model.recipe.tabular and name in _LIVE_ONLY)]
    if target == "c":
        return {name: name for name in code} | {"example/main.c": "main.c", "README.md": "README.md"}
    extras = {"examples/Nose/Nose.ino": "Nose.ino", "library.properties": "library.properties"}
    return {f"src/{name}": name for name in code} | extras | {"README.md": "README.md"}


def render(model: Model, channels: Sequence[Channel], target: Target, board: Board) -> dict[str, str]:
    """The content of each of `file_names`. The board gives the example sketch its pins."""
    shape = Shape.of(model)
    _check_limits(model, shape)
    context = {
        "model": model,
        "target": target,
        "board": board,
        "shape": shape,
        "channels": channels,
        "gases": gases_of(model, channels),
        "blocks": blocks_of(model.svm),
        "stretched": not np.allclose(model.svm.stretch, 1, rtol=0, atol=1e-9),
        "states": get_args(State),
        "feature_names": list(summaries.FEATURES),
        "constants": _decision_constants(model, shape),
        "cases": self_test.decision_cases(model),
        "fits": [name for name, other in BOARDS.items() if shape.fits(other)],
        "live": None if model.recipe.tabular else _live_context(model, channels),
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("enose.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "c_float": c_float,
        "c_floats": literals.c_floats,
        "c_string": literals.c_string,
        "text_bytes": literals.text_bytes,
        "describe": describe,
        "from_volts": _from_volts,
        "thousands": "{:,}".format,
    }
    runtime = files("enose.export") / "runtime"
    return {
        path: (runtime / name).read_text()
        if (runtime / name).is_file()
        else templates.get_template(f"{name}.j2").render(context)
        for path, name in file_names(model, target).items()
    }


def _check_limits(model: Model, shape: Shape) -> None:
    if shape.width > MAX_FEATURES or shape.classes > MAX_CLASSES:
        raise InputError(
            f"the model has {shape.width:,} features and {shape.classes:,} classes; the limits for export are "
            f"{MAX_FEATURES:,} and {MAX_CLASSES:,}. `enose select` chooses fewer sensors."
        )
    if not model.recipe.tabular and model.recipe.step_s < MIN_STEP_S:
        raise InputError(
            f"the model's time step of {model.recipe.step_s:g} s is too short for a millisecond clock. "
            "Train it with a longer --window."
        )


def _decision_constants(model: Model, shape: Shape) -> dict[str, object]:
    return {
        "TABLE_BYTES": f"{shape.footprint('avr').table_bytes}L",
        "AVR_TABLE_LIMIT": f"{AVR_TABLE_BYTES}L",
        "OVERFLOW_FROM": c_float(levels.OVERFLOW[0]),
        "OVERFLOW_TO": c_float(levels.OVERFLOW[1]),
        "GAMMA": c_float(model.svm.gamma),
        "CONFIDENCE_SLOPE": f"({c_float(model.confidence.slope)})",
        "CONFIDENCE_OFFSET": f"({c_float(model.confidence.offset)})",
        "NOVELTY_LIMIT": c_float(model.recognition.limit),
        "PPM_EDGE": c_float(math.exp(ppm.EDGE)),
    }


def _live_context(model: Model, channels: Sequence[Channel]) -> dict[str, object]:
    recipe, thresholds = model.recipe, classifier.live_thresholds(model)
    numbers = {
        "TRACK_MS": 1000 * thresholds.track_s,
        "BASELINE_MS": 1000 * recipe.baseline_s,
        "SMOOTHING": onset.SMOOTHING,
        "STEADY": onset.STEADY,
        "GLITCH": onset.GLITCH,
        "FALLEN": onset.FALLEN,
        "RETURNED": onset.RETURNED,
        "HOLE_INTERVALS": classifier.HOLE_INTERVALS,
        "SLOPE_FLOOR": summaries.SLOPE_FLOOR,
        "PEAK_KNEE": summaries.PEAK_KNEE,
    }
    times_ms = {
        "TRACK_PASSED_MS": passed_ms(thresholds.track_s),
        "TRACK_REACHED_MS": reached_ms(thresholds.track_s),
        "HOLD_MS": passed_ms(thresholds.hold_s),
        "PLATEAU_MS": reached_ms(onset.PLATEAU * thresholds.hold_s),
    }
    invalid_ms = passed_ms(channel_watch.PATIENCE * thresholds.track_s)
    stills_s = zip(thresholds.flat_s, channel_watch.unmoved_s(recipe, thresholds), strict=True)
    patiences = [(invalid_ms, passed_ms(flat_s), reached_ms(unmoved_s)) for flat_s, unmoved_s in stills_s]
    if recipe.compensation:
        patiences += [(passed_ms(channel_watch.CLIMATE_PATIENCE_S), _NEVER_MS, _NEVER_MS)] * 2
    return {
        "constants": {name: c_float(value) for name, value in numbers.items()}
        | {name: f"{value}UL" for name, value in times_ms.items()},
        "patiences": patiences,
        "rails": list(zip(thresholds.floor, thresholds.full_scale, strict=True)),
        "per_threshold": [1 / threshold for threshold in thresholds.onset],
        "step_ends_ms": [reached_ms(edge_s) for edge_s in recipe.edges_s[1:]],
        "period_ms": max(round(1000 * (model.trained_on.interval_s or recipe.step_s)), 1),
        "sniff": self_test.made_up_sniff(model, channels),
    }


def _from_volts(channel: Channel, pin: int) -> str:
    """The example sketch's expression for a reading."""
    if channel.role != "gas":
        return "NAN"
    if channel.unit in OHMS_PER_UNIT:
        return f"sensorOhms({pin}) / {c_float(OHMS_PER_UNIT[channel.unit])}"
    if channel.circuit and channel.volts_per_unit:
        return f"pinVolts({pin}) * {c_float(1 / (channel.volts_per_unit * channel.circuit.divider))}"
    return f"pinVolts({pin}) * UNITS_PER_VOLT"
