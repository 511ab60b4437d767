"""A model as C99 for a microcontroller."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from calibration.data.channels import Channel
from enose.errors import InputError
from enose.export.boards import Family, find_board
from enose.export.contract import Program
from enose.export.footprint import Footprint, fits, fitting_boards, footprints
from enose.export.programs import program_of
from enose.export.smaller import Smaller, choose_caps, shortfall, train_smaller
from enose.export.sources import Target, render
from enose.io.data import Data, as_dataset
from enose.io.output import check_free, write_file
from enose.io.profile import Profile, load_profile
from enose.model.model import Model
from enose.progress import Progress, silent

SMALLER_MODEL = "smaller-model.json"


@dataclass(frozen=True)
class Export:
    """What `export_model` wrote."""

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
    """Write C99 that goes from raw readings to state and label.

    Args:
        model: A model, or its file.
        folder: Where to write.
        target: `c` for plain files, or `arduino` for a library with an example sketch.
        board: Such as `uno`. A model that does not fit it is refused, unless `data` is given.
        data: The training data, from which a model that fits `board` is trained, measured and exported.
        device: The board's profile, if it is wired otherwise than in training.
        seed: Seeds the training of a smaller model.
        force: Whether to replace files that exist.
        progress: Called as that training goes on.
    """
    model, folder = model if isinstance(model, Model) else Model.load(model), Path(folder)
    if target not in get_args(Target):
        raise InputError(f"the target is {target!r}, which is neither c nor arduino.")
    if data is not None and board is None:
        raise InputError("training data is only used to shrink a model for a board. Name one with --board.")
    wiring = None if device is None else (device if isinstance(device, Profile) else load_profile(device)).channels
    program, chosen, smaller = program_of(model, wiring), find_board(board or "uno"), None
    texts = render(program, target, chosen)
    paths = [folder / name for name in texts]
    check_free(*paths, force=force)

    if board is not None and not fits(program, chosen):
        caps = choose_caps(program, board)
        if data is None:
            raise InputError(
                f"{shortfall(program, board)}. One with {caps.describe()} would. Add --data with the training "
                "recordings to train that one, measure its loss of accuracy on held-out groups and export it."
            )
        paths.append(folder / SMALLER_MODEL)
        check_free(paths[-1], force=force)
        model, smaller = train_smaller(model, as_dataset(data), board, seed, progress)
        program = program_of(model, wiring)
        texts = render(program, target, chosen)
        model.save(paths[-1], force=force)

    for name, content in texts.items():
        write_file(folder / name, content, force=force)
    return Export(
        model=model,
        files=tuple(paths),
        readings=program.readings,
        footprints=footprints(program),
        fits=fitting_boards(program),
        smaller=smaller,
        warnings=(*(model.warnings if smaller else ()), *_warnings(program, target, board)),
    )


def _warnings(program: Program, target: Target, board_name: str | None) -> list[str]:
    found, board = [], find_board(board_name or "uno")
    sensors = [channel for channel in program.readings if channel.role == "gas"]
    if target == "arduino" and not fits(program, board):
        found.append("The model does not fit an Uno. --board uno --data DATA trains one that does, where that can be.")
    if not program.live:
        found.append(
            "This model was trained on a table of ready-made features, so it cannot run from raw readings. "
            "Only its decision is exported: enose_decide_row takes one row of such a table."
        )
    elif target == "arduino":
        if len(sensors) > len(board.pins):
            found.append(
                f"The model reads {len(sensors)} sensors, and the sketch has {len(board.pins)} pins. "
                "It reports the others as missing until you read them in measure()."
            )
        if len(sensors) < len(program.readings):
            found.append("The sketch reports a fault until you read humidity and temperature in measure().")
        if not all(channel.circuit for channel in sensors):
            found.append("The model does not know every sensor's circuit. Check the constants at the sketch's top.")
    return found
