"""A model that fits a board which the user's does not, and what it costs in accuracy."""

from dataclasses import replace
from typing import NamedTuple

import msgspec

from calibration.data.exposures import Dataset
from calibration.wording import counted, listed
from enose.errors import InputError
from enose.export.boards import BOARDS, find_board
from enose.export.footprint import Shape
from enose.model.estimate import HeldOut
from enose.model.model import Model
from enose.progress import Progress

VECTORS_PER_CLASS = 8
"""With room for fewer than this, features are given up instead."""


class Caps(NamedTuple):
    vectors: int
    features: int
    """Of each channel."""

    def describe(self) -> str:
        return f"at most {counted(self.vectors, 'vector')} and {counted(self.features, 'feature')} a channel"


class Smaller(NamedTuple):
    """Both figures come from the same folds of the same data, with the sensors and the window of the user's model."""

    caps: Caps
    uncapped: HeldOut
    capped: HeldOut

    @property
    def loss(self) -> float:
        return self.uncapped.accuracy - self.capped.accuracy


def shortfall(model: Model, board_name: str) -> str:
    flash, ram = Shape.of(model).room(find_board(board_name))
    lacks = [f"{-room:,} bytes more {name}" for name, room in (("flash", flash), ("RAM", ram)) if room < 0]
    return f"it needs {' and '.join(lacks)} than the board has beside the example sketch"


def choose_caps(model: Model, board_name: str) -> Caps:
    """By size alone, so that no test fold has a part in the choice."""
    board, shape, offers = find_board(board_name), Shape.of(model), []
    for count in range(len(shape.features), 0, -1):
        # The last features are the kinds that take most RAM, and training may keep any.
        bare = replace(shape, features=shape.features[-count:], sources=count, supports=0, landmarks=0)
        flash, ram = replace(bare, blocks=2 * shape.classes + 2).room(board)
        if ram >= 0 and flash // bare.support_bytes >= shape.classes:
            offers.append(Caps(flash // bare.support_bytes, count))
    if not offers:
        others = [name for name, other in BOARDS.items() if shape.fits(other)]
        raise InputError(
            f"the model does not fit the {board_name}: {shortfall(model, board_name)}. No model of "
            f"{counted(shape.inputs, 'channel')} and {counted(shape.classes, 'class')} would. Train on fewer sensors "
            f"(`enose select DATA --max-size K` chooses them){f', or use one of: {listed(others)}' if others else ''}."
        )
    return next((caps for caps in offers if caps.vectors >= VECTORS_PER_CLASS * shape.classes), offers[-1])


def train_smaller(model: Model, data: Dataset, board_name: str, seed: int, progress: Progress) -> tuple[Model, Smaller]:
    from enose.model.training import train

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

    caps, uncapped = choose_caps(model, board_name), trained()
    if uncapped.classes != model.classes:
        raise InputError(
            f"the model knows {listed(model.classes)}, but this data has {listed(uncapped.classes)}. "
            "Give the data that the model was trained on."
        )
    small = trained(*caps)
    while not Shape.of(small).fits(find_board(board_name)):  # training took on more, such as compensation
        caps = Caps(*map(min, caps._replace(vectors=caps.vectors - 1), choose_caps(small, board_name)))
        small = trained(*caps)
    before, after = uncapped.held_out, small.held_out
    assert before and after
    if model.held_out and model.held_out.accuracy < before.accuracy:
        warning = (
            f"The model that this one replaces states {model.held_out.accuracy:.1%}. If its sensors or window were "
            "chosen on this data, these figures are too high, and only their difference holds."
        )
        small = msgspec.structs.replace(small, warnings=(*small.warnings, warning))
    return small, Smaller(caps, before, after)
