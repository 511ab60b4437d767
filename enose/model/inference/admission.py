"""Which new exposures a model can judge. Unlike screening, each is judged alone, and no sensor can be dropped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import DAY_S, Dataset, Rejection
from calibration.data.heater_groups import named_as
from calibration.data.levels import find_columns
from calibration.features.extraction import Recipe, feature_table
from calibration.features.onset import Thresholds
from calibration.features.onset_fit import detected_onset
from calibration.quality.faults import ReadingCheck, find_faults, timing_fault
from calibration.wording import counted, listed
from enose.errors import InputError
from enose.model.inference.levels import typical_ticks
from enose.model.model import Model

MIN_COVERAGE = 0.75
"""Of the decision window, or of the shortest training exposure if that was shorter."""


@dataclass(frozen=True, eq=False)
class Admitted:
    dataset: Dataset
    """The usable exposures, with the model's inputs as the only gas channels."""
    table: Floats
    skipped: tuple[Rejection, ...]
    warnings: tuple[str, ...]

    def features(self, model: Model) -> Floats:
        """Return the features (exposures, features) that the model's `predictor` decides on."""
        if model.replays and model.live:
            return typical_ticks(self.dataset, model.recipe, model.live)
        return self.table.reshape(len(self.table), -1)


def admit(model: Model, dataset: Dataset) -> Admitted:
    """Return the exposures that the model can judge. Raises `InputError` if there is none, or a channel is missing."""
    dataset = as_inputs(dataset, model.recipe)
    skipped = [r for r in dataset.rejected if r.kind != "channel"]
    warnings: list[str] = []
    if model.onset:
        dataset, warnings = with_onsets(model, dataset)
        verdicts = list(_verdicts(model, model.onset, dataset))
        skipped += [
            Rejection("exposure", e.source, why) for e, (why, _) in zip(dataset.exposures, verdicts, strict=True) if why
        ]
        dataset = dataset.take(row for row, (why, _) in enumerate(verdicts) if not why)
        if flat := sorted({name for _, names in verdicts for name in names}):
            warnings.append(f"Some exposures have no change at all in {listed(flat)}. Check that sensor's wiring.")

    table = feature_table(dataset, model.recipe) if dataset.exposures else np.empty((0, 1, 1))
    unread = np.count_nonzero(~np.isfinite(table), axis=2) > 0
    for row in np.flatnonzero(unread.any(axis=1)):
        names = listed((model.recipe.inputs[i].channel.name for i in np.flatnonzero(unread[row])), 3)
        if (climate := model.recipe.compensation) and unread[row].all():
            names = f"{climate.humidity} or {climate.temperature}"
        skipped.append(Rejection("exposure", dataset.exposures[row].source, f"has no valid reading of {names}"))
    usable = np.flatnonzero(~unread.any(axis=1))
    if len(usable) == 0:
        why = listed((f"{r.name} ({r.reason})" for r in skipped), 3) or "there is none"
        raise InputError(f"no exposure can be used: {why}. Run `enose inspect` on the data, with --model.")
    return Admitted(dataset.take(usable), table[usable], tuple(skipped), tuple(warnings))


def as_inputs(dataset: Dataset, recipe: Recipe) -> Dataset:
    """Return the data set with the recipe's inputs as its only gas channels, named and wired as in the model."""
    if dataset.tabular != recipe.tabular:
        kinds = ["time series", "a table with one row an exposure"]
        raise InputError(
            f"the model was trained on {kinds[recipe.tabular]}, but the data is {kinds[dataset.tabular]}. "
            "Give data of the same kind, or train on this kind."
        )
    dataset = replace(dataset, channels=named_as([source.channel for source in recipe.inputs], dataset.channels))
    recipe.levels(dataset.channels)  # refuses missing channels, and units that cannot be compared
    channels = list(dataset.without_channels(channel.name for channel in dataset.gas_channels).channels)
    columns = find_columns([source.channel.name for source in recipe.inputs], channels)
    for source, column in zip(recipe.inputs, columns, strict=True):
        wired = channels[column] if channels[column].gives_resistance else source.channel
        channels[column] = msgspec.structs.replace(source.channel, unit=wired.unit, circuit=wired.circuit)
    return replace(dataset, channels=tuple(channels))


def with_onsets(model: Model, dataset: Dataset) -> tuple[Dataset, list[str]]:
    """Detect the onsets of unmarked recordings, if the model learnt from clean air and an onset."""
    if not (model.onset and model.trained_on.clean_air):
        return dataset, []
    to_levels, exposures, found, airless = model.recipe.levels(dataset.channels), [], 0, []
    for exposure in dataset.exposures:
        time_s = exposure.recording.time_s
        if exposure.onset_s is None and len(time_s) > 1:
            onset_s = detected_onset(replace(exposure, onset_s=float(time_s[1])), to_levels, model.onset)
            exposure, found = replace(exposure, onset_s=onset_s), found + (onset_s is not None)
        if len(time_s) and exposure.clean_air.stop == 0:
            airless.append(exposure.source)
        exposures.append(exposure)
    warnings = [f"The onset was detected, not marked, in {counted(found, 'recording')}."] if found else []
    if airless:
        warnings.append(
            f"No clean air and onset were found in {listed(airless, 3)}, so the first sample is the baseline. "
            "The model was trained with clean air, and may be wrong here: give onset_s in a manifest.csv."
        )
    return replace(dataset, exposures=tuple(exposures)), warnings


def _verdicts(model: Model, onset: Thresholds, dataset: Dataset) -> Iterator[tuple[str, list[str]]]:
    """Yield, for each exposure, why it cannot be used, if it cannot, and its constant channels."""
    names = [source.channel.name for source in model.recipe.inputs]
    check, window_s = ReadingCheck(dataset.channels, find_columns(names, dataset.channels)), model.recipe.window_s
    # A channel that was never still in training is not quiet now, but broken.
    lively = {name for name, flat_s in zip(names, onset.flat_s, strict=True) if flat_s < DAY_S}
    for exposure in dataset.exposures:
        readings = exposure.recording.readings[:, check.columns]
        low, high = readings.min(axis=0, initial=np.inf), readings.max(axis=0, initial=-np.inf)
        plainly_sound = (check.all_valid(low, high) & (low < high)).all() and not timing_fault(exposure)
        faults = [] if plainly_sound else find_faults(exposure, dataset.channels)
        if not lively and [fault.kind for fault in faults] == ["frozen"]:
            yield "", names  # on so quiet a nose, this is what clean air looks like
        elif fatal := [fault for fault in faults if fault.fatal or fault.channel in lively]:
            yield listed((fault if fault.channel else fault.reason for fault in fatal), 2), []
        elif not model.replays and exposure.duration_s < MIN_COVERAGE * min(window_s, model.trained_on.shortest_s):
            yield f"lasts {exposure.duration_s:.3g} s, and the model decides on {window_s:.3g} s", []
        else:
            yield "", [str(fault.channel) for fault in faults]
