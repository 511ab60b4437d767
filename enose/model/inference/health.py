"""Compares new exposures with those that a model was trained on, sensor by sensor."""

from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset
from calibration.features.extraction import Recipe, exposure_baseline, feature_table
from calibration.quality.faults import find_faults
from calibration.response.drift import Reference, SensorHealth, assess_sensor, fit_reference, response_ratio
from calibration.response.responses import Responses, measure_responses
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.inference.admission import as_inputs, with_onsets
from enose.model.model import Model


def reference_of(dataset: Dataset, recipe: Recipe, labels: Ints, responses: Responses) -> Reference:
    """Return the baselines and responses that a model keeps of its screened training data."""
    return fit_reference(_baselines(dataset, recipe), responses.sensors, responses.change, labels, responses.ppm)


def sensor_health(model: Model | str | Path, data: Data) -> tuple[SensorHealth, ...]:
    """Return, for each of the model's sensors, whether it is missing, dead, drifted or as it was.

    Responses are compared gas by gas, so they need labels; baselines do not.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    dataset = as_dataset(data, **model.reading)
    names = {channel.name.casefold() for channel in dataset.channels}
    absent = (i.channel for i in model.recipe.inputs if i.channel.name.casefold() not in names)
    found = {c.owner: SensorHealth(c.owner, "missing", None, None, f"the data has no column {c.name}") for c in absent}
    if len(found) == len(model.sensors):
        return tuple(found.values())
    if not found and model.recipe.compensation is None:
        dataset = with_onsets(model, as_inputs(dataset, model.recipe))[0]
    recipe = _recipe_without(model, found)
    broken, dataset = _broken(as_inputs(dataset, recipe), recipe)
    found |= broken
    if len(found) < len(model.sensors):
        recipe = _recipe_without(model, found)
        found |= _compare(model, as_inputs(dataset, recipe), recipe)
    return tuple(found[sensor] for sensor in model.sensors)


def moved_reference(model: Model, dataset: Dataset, classes: tuple[str, ...]) -> Reference:
    """Return the model's reference, brought up to these usable exposures and widened to these `classes`."""
    reference = model.reference
    ratios = _gains(model, dataset)[0]
    gains = np.array([gain[0] if (gain := ratios.get(sensor)) else 1.0 for sensor in reference.sensors])
    responses = measure_responses(dataset)
    own = (responses.labels == responses.gases.index(name) for name in classes[len(model.classes) :])
    added = [np.nan_to_num(responses.change[rows]).mean(axis=0) for rows in own]
    return msgspec.structs.replace(
        reference,
        baseline=tuple(np.median(_baselines(dataset, model.recipe), axis=0).tolist()),
        response=tuple(map(tuple, np.vstack([gains * reference.response, *added]).tolist())),
        log_ppm=reference.log_ppm + (None,) * len(added),
        slope=tuple(map(tuple, np.pad(gains * reference.slope, [(0, len(added)), (0, 0)]).tolist())),
    )


def _recipe_without(model: Model, sensors: dict[str, SensorHealth]) -> Recipe:
    plain = msgspec.structs.replace(model.recipe, compensation=None)
    return plain.with_inputs(i for i, source in enumerate(plain.inputs) if source.channel.owner not in sensors)


def _baselines(dataset: Dataset, recipe: Recipe) -> Floats:
    """Return baselines (exposures, inputs), before compensation, so that comparing needs no climate sensor."""
    if recipe.tabular:
        return np.empty((len(dataset.exposures), 0))
    to_levels = msgspec.structs.replace(recipe, compensation=None).levels(dataset.channels)
    return np.array(
        [exposure_baseline(e, to_levels(e.recording.readings), recipe.baseline_s) for e in dataset.exposures]
    )


def _broken(dataset: Dataset, recipe: Recipe) -> tuple[dict[str, SensorHealth], Dataset]:
    """Return the sensors that fail in most exposures, and the exposures in which no other does."""
    owners = {source.channel.name: source.channel.owner for source in recipe.inputs}
    failures: defaultdict[str | None, dict[int, str]] = defaultdict(dict)
    flat: defaultdict[str, dict[int, str]] = defaultdict(dict)
    if recipe.tabular:
        table = feature_table(dataset, recipe)[..., 0]
        for column, source in zip(table.T, recipe.inputs, strict=True):
            rows = np.flatnonzero(np.isnan(column)).tolist()
            failures[source.channel.owner] |= dict.fromkeys(rows, "has no valid reading")
        for sensor in set(owners.values()):
            own = table[:, [source.channel.owner == sensor for source in recipe.inputs]]
            if len(own) > 2 and (own == own[0]).all():
                flat[sensor] = dict.fromkeys(range(len(own)), "has the same value")
    else:
        for row, exposure in enumerate(dataset.exposures):
            for fault in find_faults(exposure, dataset.channels):
                if fault.kind == "frozen":
                    flat |= {sensor: flat[sensor] | {row: "never changes"} for sensor in owners.values()}
                elif fault.fatal:
                    failures[owners.get(fault.channel or "")][row] = fault.reason
                else:
                    flat[owners[str(fault.channel)]][row] = fault.reason
    count, broken = len(dataset.exposures) - len(failures[None]), {}
    for sensor in dict.fromkeys(owners.values()):
        reasons = flat[sensor] | failures[sensor]
        # A quiet sensor may be flat in some gases, but not in all.
        if len(failures[sensor]) > count / 2 or len(reasons) > 0.9 * count:
            detail = f"{next(iter(reasons.values()))}, in {len(reasons):,} of {count:,} exposures"
            broken[sensor] = SensorHealth(sensor, "dead", None, None, detail)
    spoilt = {row for sensor, rows in failures.items() if sensor not in broken for row in rows}
    if len(spoilt) == len(dataset.exposures):
        raise InputError("no exposure has usable readings of the model's sensors. Run `enose inspect` without --model.")
    return broken, dataset.take(row for row in range(len(dataset.exposures)) if row not in spoilt)


def _compare(model: Model, dataset: Dataset, recipe: Recipe) -> dict[str, SensorHealth]:
    reference = model.reference
    shifts: dict[str, tuple[float, float]] = {}
    if reference.baseline:
        for source, level in zip(recipe.inputs, np.median(_baselines(dataset, recipe), axis=0).tolist(), strict=True):
            i, sensor = model.recipe.inputs.index(source), source.channel.owner
            shift = level - reference.baseline[i], reference.baseline_spread[i]
            shifts[sensor] = max(shift, shifts.get(sensor, shift), key=lambda pair: abs(pair[0]))
    gains, dosed = _gains(model, dataset)
    measured = [gain[0] for gain in gains.values() if gain]
    dose = 1.0 if dosed or len(measured) < 3 else max(float(np.median(measured)), 0.25)
    return {sensor: assess_sensor(sensor, shifts.get(sensor), gains.get(sensor), dose) for sensor in dataset.sensors}


def _gains(model: Model, dataset: Dataset) -> tuple[dict[str, tuple[float, float] | None], bool]:
    """Return each sensor's `response_ratio`, and whether concentrations were known both then and now."""
    reference, index = model.reference, {name: label for label, name in enumerate(model.classes)}
    rows = [row for row, exposure in enumerate(dataset.exposures) if exposure.label in index]
    if not rows:
        return {}, False
    responses = measure_responses(dataset).take(rows)
    labels = np.array([index[str(dataset.exposures[row].label)] for row in rows])
    expected, sizes = reference.expected(labels, responses.ppm), np.sqrt(np.square(reference.response).mean(axis=0))
    changes = dict(zip(responses.sensors, np.nan_to_num(responses.change.T), strict=True))
    gains = {
        sensor: response_ratio(changes[sensor], expected[:, j], reference.scatter[j], sizes[j])
        for j, sensor in enumerate(reference.sensors)
        if sensor in changes
    }
    dosed = (responses.ppm > 0) & ~np.isnan(np.array(reference.log_ppm, dtype=float))[labels]
    return gains, bool(dosed.mean() > 0.5)
