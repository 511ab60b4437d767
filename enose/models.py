"""The kinds of model, for the commands that take any of them."""

import math
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, TypeAlias, Union, overload

from enose.errors import InputError
from enose.io.stored import load_document

if TYPE_CHECKING:
    from enose.identification.model import VolterraModel
    from enose.io.data import Data
    from enose.model.inference.prediction import Predictions
    from enose.model.model import Model
    from enose.regression.model import Regressor
    from enose.regression.prediction import ValuePredictions

AnyModel: TypeAlias = Union["Model", "Regressor", "VolterraModel"]

_CLASSES = {
    "enose-model": "enose.model.model:Model",
    "enose-regressor": "enose.regression.model:Regressor",
    "enose-volterra": "enose.identification.model:VolterraModel",
}
"""By a file's format. They are named and not imported, so that a gateway loads only the kind that it runs."""


def load_model(path: str | Path) -> AnyModel:
    """Read the file at `path`: a classifier from `train`, a regressor from `train --target`, or a Volterra model."""
    model: AnyModel = load_document(path, {form: partial(resolve_name, name) for form, name in _CLASSES.items()})
    return model


def load_classifier(path: str | Path) -> "Model":
    """Read the classifier at `path`, for the commands that take no other kind of model."""
    from enose.model.model import Model

    if isinstance(model := load_model(path), Model):
        return model
    raise InputError(
        f"{path} gives numbers, not labels, and only a classifier can be recalibrated or compared with new data. "
        "Fit it again, on the old and the new recordings together."
    )


@overload
def predict(model: "Model", data: "Data") -> "Predictions": ...
@overload
def predict(model: "Regressor | VolterraModel", data: "Data") -> "ValuePredictions": ...
@overload
def predict(model: AnyModel | str | Path, data: "Data") -> "Predictions | ValuePredictions": ...
def predict(model: AnyModel | str | Path, data: "Data") -> "Predictions | ValuePredictions":
    """Apply a model to recordings. A classifier gives a label for each exposure; the other kinds give `values`.

    Args:
        model: A model of any kind, or the path of one.
        data: Recordings, or their paths. Where they hold the truth, it is compared with on those that are new to
            the model.
    """
    from enose.identification.model import VolterraModel
    from enose.model.inference.prediction import predict as predict_labels
    from enose.regression.model import Regressor
    from enose.regression.prediction import predict_values

    model = load_model(model) if isinstance(model, str | Path) else model
    if isinstance(model, VolterraModel):
        return _apply_volterra(model, data)
    return predict_values(model, data) if isinstance(model, Regressor) else predict_labels(model, data)


def _apply_volterra(model: "VolterraModel", data: "Data") -> "ValuePredictions":
    from calibration.data.exposures import Dataset
    from enose.regression.prediction import ValuePrediction, ValuePredictions

    paths = [] if isinstance(data, Dataset) else [data] if isinstance(data, str | Path) else data
    if not paths or any(Path(path).is_dir() for path in paths):
        raise InputError("a Volterra model is applied to tables with one row a sample. Name their files.")
    predictions, warnings = [], list[str]()
    for path in paths:
        estimates = model.apply_to_table(path)
        warnings += estimates.warnings
        for time_s, row in zip(estimates.time_s.tolist(), estimates.values.tolist(), strict=True):
            values = {name: value for name, value in zip(estimates.names, row, strict=True) if not math.isnan(value)}
            predictions.append(ValuePrediction(str(path), time_s, values))
    return ValuePredictions(tuple(predictions), warnings=tuple(dict.fromkeys(warnings)))
