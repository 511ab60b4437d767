"""A model that fits a board which the user's does not, and what it costs in accuracy."""

from typing import NamedTuple

import msgspec

from calibration.data.exposures import Dataset
from calibration.wording import counted, listed
from enose.errors import InputError
from enose.export.boards import find_board
from enose.export.contract import Program
from enose.export.footprint import fits, fitting_boards, spare_bytes
from enose.export.programs import program_of
from enose.io.data import Data, as_dataset
from enose.model.model import Model
from enose.model.validation.estimate import HeldOut
from enose.model.validation.occasions import ceiling_line
from enose.models import AnyModel
from enose.progress import Progress

VECTORS_PER_CLASS = 8
"""With room for fewer than this, features are given up instead."""


class Caps(NamedTuple):
    """The `max_vectors` and `max_features` of training."""

    vectors: int
    features: int

    def describe(self) -> str:
        return f"at most {counted(self.vectors, 'vector')} and {counted(self.features, 'feature')} a channel"


class Smaller(NamedTuple):
    """The accuracy with and without the caps, on the same folds, with the sensors and window of the user's model."""

    caps: Caps
    uncapped: HeldOut
    capped: HeldOut
    uncapped_live: HeldOut | None
    capped_live: HeldOut | None
    """From replays through the live engine, which is what a board runs. None for a model of a table."""

    @property
    def loss(self) -> float:
        return self.uncapped.accuracy - self.capped.accuracy


class Saving(NamedTuple):
    """A model that was made smaller without its data, and what was done to it."""

    model: AnyModel
    program: Program
    change: str


def savings_of(program: Program) -> list[Saving]:
    models = {change: save() for change, save in program.savings.items()}
    return [Saving(model, program_of(model), change) for change, model in models.items()]


def _shortfall(program: Program, board_name: str) -> str:
    """Say what the board lacks after all savings, as the start of a message."""
    flash, ram = spare_bytes([program, *(saving.program for saving in savings_of(program))][-1], find_board(board_name))
    lacks = " and ".join(
        f"{-spare:,} bytes more {name}" for name, spare in (("flash", flash), ("RAM", ram)) if spare < 0
    )
    return f"the model does not fit the {board_name}: it needs {lacks} than the board has beside the example sketch"


def choose_caps(program: Program, board_name: str) -> Caps:
    """Return the most features that leave room for enough vectors. Only sizes count, so no test fold has a part."""
    board, classes, offers = find_board(board_name), max(len(program.labels), 2), []
    if capped := program.capped:
        for features in range(program.features_per_input, 0, -1):
            (flash, ram), (flash_with_one, _) = (spare_bytes(capped(count, features), board) for count in (0, 1))
            if ram >= 0 and (vectors := flash // (flash - flash_with_one)) >= classes:
                offers.append(Caps(vectors, features))
    if not offers:
        others = f", or use one of: {listed(names)}" if (names := fitting_boards(program)) else ""
        raise InputError(
            f"{_shortfall(program, board_name)}. No model of {counted(program.sizes['INPUTS'], 'channel')} like it "
            f"would. Train on fewer sensors (`enose select DATA --max-size K` chooses them){others}."
        )
    roomiest = max(offers, key=lambda caps: caps.vectors)
    return next((caps for caps in offers if caps.vectors >= VECTORS_PER_CLASS * classes), roomiest)


def ready_to_retrain(model: AnyModel, program: Program, board_name: str, data: Data | None) -> tuple[Model, Dataset]:
    """Return the arguments of `train_smaller`, or raise `InputError` with the way to get a model that fits."""
    caps, lacks = choose_caps(program, board_name), _shortfall(program, board_name)
    if not isinstance(model, Model):
        raise InputError(f"{lacks}. Train it again with --max-vectors {caps.vectors}.")
    dataset = None if data is None else as_dataset(data)
    if model.recalibrated and not (dataset and model.trained_on.ends_in(dataset, model.recipe)):
        raise InputError(
            f"{lacks}. Training a smaller one would undo its recalibration. "
            f"Repeat `enose recalibrate` with --max-vectors {caps.vectors}, and export that."
        )
    if dataset is None:
        raise InputError(
            f"{lacks}. One with {caps.describe()} would. Add --data with the training "
            "recordings to train that one, measure its loss of accuracy on held-out groups and export it."
        )
    return model, dataset


def _compact(model: Model) -> Model:
    return next(iter(program_of(model).savings.values()))()


def train_smaller(model: Model, data: Dataset, board_name: str, seed: int, progress: Progress) -> tuple[Model, Smaller]:
    """Train on the model's sensors and window, once with the caps that fit the board and once without."""
    from enose.model.learning.training import train

    def trained(vectors: int | None = None, features: int | None = None) -> Model:
        return train(
            data,
            sensors=model.sensors,
            window_s=None if model.recipe.tabular else model.recipe.window_s,
            max_vectors=vectors,
            max_features=features,
            seed=seed,
            progress=progress,
        )

    caps, uncapped = choose_caps(program_of(model), board_name), trained()
    if uncapped.classes != model.classes:
        raise InputError(
            f"the model knows {listed(model.classes)}, but this data has {listed(uncapped.classes)}. "
            "Give the data that the model was trained on."
        )
    small = _compact(trained(*caps))
    while not fits(program := program_of(small), find_board(board_name)):  # it took on more, such as compensation
        caps = Caps(*map(min, caps._replace(vectors=caps.vectors - 1), choose_caps(program, board_name)))
        small = _compact(trained(*caps))
    assert uncapped.held_out
    reason = _ceiling_reason(model.held_out, uncapped.held_out)
    uncapped, small = _as_ceiling(uncapped, reason), _as_ceiling(small, reason)
    assert uncapped.held_out and small.held_out
    return small, Smaller(caps, uncapped.held_out, small.held_out, uncapped.held_out_live, small.held_out_live)


def _ceiling_reason(stated: HeldOut | None, retrained: HeldOut) -> str | None:
    """Return why figures from retraining are too high, if they are: it does not repeat the choice of sensors."""
    if stated is None or stated.ceiling:
        return stated.ceiling_reason if stated else None
    if stated.accuracy >= retrained.accuracy:
        return None
    why = f"the sensors and window may have been chosen on this data, and the whole model states {stated.accuracy:.1%}"
    return ceiling_line(why, "Take the loss of accuracy off that figure.")


def _as_ceiling(model: Model, reason: str | None) -> Model:
    if reason is None or model.held_out is None or model.held_out.ceiling:
        return model
    live = model.held_out_live and model.held_out_live.as_ceiling(reason)
    return msgspec.structs.replace(
        model, held_out=model.held_out.as_ceiling(reason), held_out_live=live, warnings=(*model.warnings, reason)
    )
