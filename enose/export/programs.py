"""The kinds of model that can be exported."""

from collections.abc import Callable, Sequence
from typing import Any

from calibration.data.channels import Channel
from enose.export.classifier import classifier_program
from enose.export.contract import Program
from enose.export.regressor import regressor_program
from enose.export.volterra import volterra_program
from enose.identification.model import VolterraModel
from enose.model.model import Model
from enose.models import AnyModel
from enose.regression.model import Regressor

_BUILDERS: dict[type, Callable[[Any, Sequence[Channel] | None], Program]] = {
    Model: classifier_program,
    Regressor: regressor_program,
    VolterraModel: volterra_program,
}


def program_of(model: AnyModel, device: Sequence[Channel] | None = None) -> Program:
    """The model as C, for a board whose channels are `device`, or else those of training."""
    return _BUILDERS[type(model)](model, device)
