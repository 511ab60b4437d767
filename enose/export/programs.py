"""The kinds of model that can be exported."""

from collections.abc import Sequence

from calibration.data.channels import Channel
from enose.export.classifier import classifier_program
from enose.export.contract import Program
from enose.export.regressor import regressor_program
from enose.export.volterra import volterra_program
from enose.model.model import Model
from enose.models import AnyModel
from enose.regression.model import Regressor


def program_of(model: AnyModel, device: Sequence[Channel] | None = None) -> Program:
    """The model as C, for a board whose channels are `device`, or else those of training."""
    if isinstance(model, Model):
        return classifier_program(model, device)
    return regressor_program(model, device) if isinstance(model, Regressor) else volterra_program(model, device)
