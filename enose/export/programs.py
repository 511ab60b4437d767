"""The kinds of model that can be exported."""

from collections.abc import Callable, Sequence
from typing import Any

from calibration.data.channels import Channel
from enose.export.classifier import classifier_program
from enose.export.contract import Program
from enose.model.model import Model

_BUILDERS: dict[type, Callable[[Any, Sequence[Channel] | None], Program]] = {Model: classifier_program}


def program_of(model: Model, device: Sequence[Channel] | None = None) -> Program:
    """The model as C, for a board whose channels are `device`, or else those of training."""
    return _BUILDERS[type(model)](model, device)
