"""A model as C99 for a microcontroller."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from calibration.data.channels import Channel
from enose.errors import InputError
from enose.export.boards import BOARDS, Family, find_board
from enose.export.footprint import Footprint, Shape
from enose.export.readings import channels_of
from enose.export.smaller import Smaller, choose_caps, shortfall, train_smaller
from enose.export.sources import Target, file_names, render
from enose.io.data import Data, as_dataset
from enose.io.output import check_free, write_file
from enose.io.profile import Profile, load_profile
from enose.model.model import Model
from enose.progress import Progress, silent

SMALLER_MODEL = "smaller-model.json"


@dataclass(frozen=True)
class Export:
    model: Model
    """The one that was exported: the user's, or the smaller one."""
    files: tuple[Path, ...]
    readings: tuple[Channel, ...]
    """What the C code takes, in order."""
    footprints: dict[Family, Footprint]
    fits: tuple[str, ...]
    """The known boards that it fits."""
    smaller: Smaller | None
    warnings: tuple[str, ...]


def export_model(
    model: Model | str | Path,
    folder: str | Path,
    *,
    target: Target = "c",
    board: str | None = None,
    data: Data | None = None,
    device: Profile | str | Path | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> Export:
    """Write C99 that goes from raw readings to state and label; for `arduino`, as a library with an example sketch.

    A model that does not fit `board` is refused, unless its training `data` is given: then a smaller one is trained,
    measured on held-out groups and exported. `device` describes a board that is wired otherwise than in training.
    """
    model, folder = model if isinstance(model, Model) else Model.load(model), Path(folder)
    if target not in get_args(Target):
        raise InputError(f"the target is {target!r}, which is neither c nor arduino.")
    if data is not None and board is None:
        raise InputError("training data is only used to shrink a model for a board. Name one with --board.")
    wiring = None if device is None else (device if isinstance(device, Profile) else load_profile(device)).channels
    channels, smaller = channels_of(model, wiring), None
    paths = [folder / name for name in file_names(model, target)]
    check_free(*paths, force=force)

    if board is not None and not Shape.of(model).fits(find_board(board)):
        caps = choose_caps(model, board)
        if data is None:
            raise InputError(
                f"the model does not fit the {board}: {shortfall(model, board)}. One with {caps.describe()} would. "
                "Add --data with the training recordings to train that one, measure its loss of accuracy on held-out "
                "groups and export it."
            )
        paths.append(folder / SMALLER_MODEL)
        check_free(paths[-1], force=force)
        model, smaller = train_smaller(model, as_dataset(data), board, seed, progress)
        channels = channels_of(model, wiring)

    for name, content in render(model, channels, target, find_board(board or "uno")).items():
        write_file(folder / name, content, force=force)
    if smaller:
        model.save(paths[-1], force=force)
    shape = Shape.of(model)
    return Export(
        model=model,
        files=tuple(paths),
        readings=channels,
        footprints={family: shape.footprint(family) for family in get_args(Family)},
        fits=tuple(name for name, known in BOARDS.items() if shape.fits(known)),
        smaller=smaller,
        warnings=(*(model.warnings if smaller else ()), *_warnings(model, target, board)),
    )


def _warnings(model: Model, target: Target, board_name: str | None) -> list[str]:
    found, inputs, board = [], len(model.recipe.inputs), find_board(board_name or "uno")
    if target == "arduino" and not Shape.of(model).fits(board):
        found.append("The model does not fit an Uno. --board uno --data DATA trains one that does, where that can be.")
    if model.recipe.tabular:
        found.append(
            "This model was trained on a table of ready-made features, so it cannot run from raw readings. "
            "Only its decision is exported: enose_decide_row takes one row of such a table."
        )
    elif target == "arduino":
        if inputs > len(board.pins):
            found.append(
                f"The model reads {inputs} sensors, and the sketch has {len(board.pins)} pins. "
                "It reports the others as missing until you read them in measure()."
            )
        if model.recipe.compensation:
            found.append("The sketch reports a fault until you read humidity and temperature in measure().")
        if not all(source.channel.circuit for source in model.recipe.inputs):
            found.append("The model does not know every sensor's circuit. Check the constants at the sketch's top.")
    return found
