"""Applying a regressor to recordings."""

from itertools import pairwise

import msgspec
import numpy as np

from calibration.data.exposures import Rejection
from calibration.wording import counted
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.inference.admission import as_inputs
from enose.regression.estimate import HeldOutValues, held_out_values
from enose.regression.model import Regressor
from enose.regression.rows import rows_of


class ValuePrediction(msgspec.Struct, frozen=True):
    """The numbers for one moment of a run, one smell or one row of a table."""

    source: str
    time_s: float | None
    """For a moment of a run; None for a whole exposure."""
    values: dict[str, float]
    """Empty where they are withheld."""
    in_training: bool = False


class ValuePredictions(msgspec.Struct, frozen=True):
    """The result of `predict` with a model of numbers."""

    predictions: tuple[ValuePrediction, ...]
    skipped: tuple[Rejection, ...] = ()
    held_out: HeldOutValues | None = None
    """On the rows that give the true numbers, and that the model did not learn from."""
    warnings: tuple[str, ...] = ()


def predict_values(model: Regressor, data: Data) -> ValuePredictions:
    """Return values for each tick of a run, or their median over each smell or table row."""
    names, live = model.value_names, model.live
    dataset = as_inputs(as_dataset(data, **model.reading), model.recipe)
    skipped = [rejection for rejection in dataset.rejected if rejection.kind != "channel"]
    to_levels, usable = model.recipe.levels(dataset.channels), []
    for row, exposure in enumerate(dataset.exposures):
        if not np.isfinite(to_levels(exposure.recording.readings[exposure.exposed])).any(axis=0).all():
            skipped.append(Rejection("exposure", exposure.source, "has no valid reading of one of the model's sensors"))
        elif live and live.air and not exposure.clean_air.stop:
            skipped.append(Rejection("exposure", exposure.source, "has no clean air; give onset_s in a manifest.csv"))
        else:
            usable.append(row)
    if not usable:
        raise InputError(f"no exposure can be used: {skipped[-1].name} {skipped[-1].reason}.")
    dataset = dataset.take(usable)
    rows, seen = rows_of(dataset, model.recipe, live, names), model.trained_on.holds(dataset, model.recipe)
    values, novelty = model.svr.estimate(rows.features)
    by_tick = live is not None and live.air is None
    starts = np.arange(len(values)) if by_tick else np.flatnonzero(np.diff(rows.exposures, prepend=-1))
    predictions = []
    for start, stop in pairwise([*starts.tolist(), len(values)]):
        known, owner, given = values[start:stop][novelty[start:stop] <= 1], rows.exposures[start], {}
        if 2 * len(known) > stop - start:
            given = dict(zip(names, (known[0] if len(known) == 1 else np.median(known, axis=0)).tolist(), strict=True))
        time_s = float(rows.time_s[start]) if by_tick else None
        predictions.append(ValuePrediction(dataset.exposures[owner].source, time_s, given, bool(seen[owner])))
    warnings = []
    if withheld := sum(not prediction.values for prediction in predictions):
        warnings.append(
            f"Values are withheld for {counted(withheld, 'row')}, whose readings are unlike those of training."
        )
    if seen.any():
        warnings.append(
            f"The model was trained on {seen.sum():,} of these recordings, so those count towards no error."
        )
    tested, held_out = np.isfinite(rows.targets).all(axis=1) & (novelty <= 1) & ~seen[rows.exposures], None
    if tested.any():
        count = len(np.unique(rows.exposures[tested]))
        held_out = held_out_values(names, values[tested], rows.targets[tested], "recording", count)
    return ValuePredictions(tuple(predictions), tuple(skipped), held_out, tuple(warnings))
