"""A model as C99 for a microcontroller."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from calibration.data.channels import Channel
from enose.errors import InputError
from enose.export.boards import BOARDS, Board, Family, find_board
from enose.export.contract import Program
from enose.export.footprint import Footprint, fits, fitting_boards, footprints
from enose.export.network import parse_network, write_secrets
from enose.export.programs import program_of
from enose.export.sketch import SKETCH, sketch_warnings
from enose.export.smaller import Smaller, ready_to_retrain, savings_of, train_smaller
from enose.export.sources import Target, left_over, render
from enose.export.wiring import analogue_wires, overvoltage
from enose.io.data import Data
from enose.io.output import check_free, write_file
from enose.io.profile import Profile, load_profile
from enose.models import AnyModel, load_model
from enose.progress import Progress, silent

SMALLER_MODEL = "smaller-model.json"


@dataclass(frozen=True)
class Export:
    """What `export_model` wrote."""

    model: AnyModel
    """The one that was exported: the user's, or the smaller one."""
    files: tuple[Path, ...]
    readings: tuple[Channel, ...]
    """What the C code takes, in order."""
    labels: tuple[str, ...]
    values: tuple[str, ...]
    """The names of the numbers that it gives, if it gives no labels."""
    live: bool
    """False if it decides on each heater scan or row of a table by itself."""
    contents: str
    """What fills the flash, for people."""
    footprints: dict[Family, Footprint]
    fits: tuple[str, ...]
    """The known boards that have the memory and, for a sketch, the analogue pins."""
    could_fit: tuple[str, ...]
    """Those that it is made to fit, with no data, if they are given as `board`."""
    smaller: Smaller | None
    warnings: tuple[str, ...]
    wiring: dict[str, str]
    """For each sensor that the sketch reads, its parts in order from the supply to ground."""


def export_model(
    model: AnyModel | str | Path,
    folder: str | Path,
    *,
    target: Target = "c",
    board: str | None = None,
    data: Data | None = None,
    device: Profile | str | Path | None = None,
    mqtt: str | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> Export:
    """Write C99 that goes from raw readings to a state, and a label or numbers.

    Args:
        model: A classifier, a regressor or an inverse Volterra model, or its file.
        folder: Where to write.
        target: `c` for plain files, or `arduino` for a library with an example sketch.
        board: Such as `uno`. A model that does not fit it is shrunk, or refused if that would need `data`.
        data: The training data, from which a model that fits `board` is trained, measured and exported.
        device: The board's profile, if it is wired otherwise than in training.
        mqtt: Such as `mqtt://host/topic`, to which the sketch of an ESP32 publishes each change of state.
        seed: Seeds the training of a smaller model.
        force: Whether to replace files that exist.
        progress: Called as that training goes on.
    """
    model, folder = load_model(model) if isinstance(model, str | Path) else model, Path(folder)
    if target not in get_args(Target):
        raise InputError(f"the target is {target!r}, which is neither c nor arduino.")
    if data is not None and board is None:
        raise InputError("training data is only used to shrink a model for a board. Name one with --board.")
    wiring = None if device is None else (device if isinstance(device, Profile) else load_profile(device)).channels
    program, chosen, smaller = program_of(model, wiring), find_board(board or "uno"), None
    sketch = target == "arduino"
    if mqtt and not sketch:
        raise InputError("--mqtt is for the Arduino sketch. Add --target arduino.")
    network, danger = parse_network(mqtt, chosen) if mqtt else None, overvoltage(program.readings, chosen)
    if danger and wiring and sketch and program.live:
        raise InputError(f"in --device, the {danger} Split each load in two, and give the pin's share as `divider`.")
    check_free(*(folder / name for name in render(program, target, chosen, network)), force=force)  # before any wait

    # A sketch for no board in particular is an Uno's, so it is made to fit one too where that needs no data.
    notes, savings = [], [] if all(fits(program, each) for each in BOARDS.values()) else savings_of(program)
    saving = next((saving for saving in savings if fits(saving.program, chosen)), None)
    if saving and (board or sketch) and not fits(program, chosen):
        model, program = saving.model, program_of(saving.model, wiring)
        notes.append(f"To fit the {chosen.name}, {saving.change}.")
    elif board is not None and not fits(program, chosen):
        model, dataset = ready_to_retrain(model, program, board, data)
        check_free(folder / SMALLER_MODEL, force=force)
        model, smaller = train_smaller(model, dataset, board, seed, progress)
        program = program_of(model, wiring)
        notes += model.warnings

    paths = _write(folder, render(program, target, chosen, network), target, force)
    if network:
        paths.append(write_secrets((folder / SKETCH).parent))
    if smaller:
        paths.append(folder / SMALLER_MODEL)
        model.save(paths[-1], force=force)

    wires = analogue_wires(program.readings, chosen) if sketch and program.live else {}
    fitting = fitting_boards(program, sketch)
    shrunk = {name for each in savings for name in fitting_boards(each.program, sketch)}
    return Export(
        model=model,
        files=tuple(paths),
        readings=program.readings,
        labels=program.labels,
        values=program.values,
        live=program.live,
        contents=program.contents,
        footprints=footprints(program),
        fits=fitting,
        could_fit=tuple(name for name in BOARDS if name in shrunk and name not in fitting),
        smaller=smaller,
        warnings=(*notes, *_warnings(program, target, chosen if board else None)),
        wiring={wire.name: wire.describe() for wire in wires.values()},
    )


def _write(folder: Path, texts: dict[str, str], target: Target, force: bool) -> list[Path]:
    """Write the files and return their paths. Those of another kind of model are removed: they would break a build."""
    paths = [folder / name for name in texts]
    check_free(*paths, force=force)
    for path, content in zip(paths, texts.values(), strict=True):
        write_file(path, content, force=force)
    for stale in left_over(target, texts):
        (folder / stale).unlink(missing_ok=True)
    return paths


def _warnings(program: Program, target: Target, named: Board | None) -> list[str]:
    found, board = [], named or find_board("uno")
    if target == "arduino" and not fits(program, board):
        found.append("The model does not fit an Uno. Name a larger --board, or use --board uno --data DATA.")
    if not program.live and all(channel.heater for channel in program.readings):
        return found
    if not program.live:
        return [
            *found,
            "This model was trained on a table of ready-made features, so it cannot run from raw readings. "
            "Only its decision is exported: enose_decide_row takes one row of such a table.",
        ]
    danger = overvoltage(program.readings, board)
    if danger and target == "arduino":
        found.append(f"The {danger} The sketch splits each load in two: wire it as drawn there, not as in training.")
    elif danger and named:
        found.append(f"The {danger} Split each load in two, and export again with that `divider` in --device.")
    return found + (sketch_warnings(program, board) if target == "arduino" else [])
