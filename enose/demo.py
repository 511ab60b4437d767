"""The whole job on the virtual nose."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from enose.calibrate import MATRIX_FILE, calibrate_array
from enose.errors import InputError
from enose.io.data import read_data
from enose.io.matrix import write_matrix
from enose.io.output import write_csv, write_file
from enose.model.inference.prediction import Predictions, predict
from enose.model.learning.training import train
from enose.model.model import Model
from enose.progress import Progress, silent
from enose.report.selection.saving import save_selection
from enose.selection.from_exposures import select_sensors
from enose.selection.requirements import Requirements
from enose.selection.result import Selection
from enose.simulate.dataset import record_dataset
from enose.simulate.nose import DEMO_NOSE

DAYS, EXPOSURES_A_DAY = 5, 24
MAX_SIZE, EVALUATIONS = 4, 100
"""A shorter search than the default, since a demo should not keep anyone waiting."""
_RECEIPT = ".demo-files.json"


@dataclass(frozen=True)
class Demo:
    """What the demo found, and the names of what it left in its folder."""

    selection: Selection
    model: Model
    a_week_later: Predictions
    files: tuple[str, ...]


def run_demo(
    folder: str | Path = "enose-demo", *, seed: int = 0, progress: Progress = silent, executor: Executor | None = None
) -> Demo:
    """Record a simulated candidate array, calibrate it, choose sensors, train, and test on a day a week later.

    Args:
        folder: Where to leave the files. It must be new, empty, or as an earlier demo left it.
        seed: Seeds the recordings, the search and the folds. The nose is always the same.
        progress: Called as the work goes on.
        executor: A `ProcessPoolExecutor`, which draws the report while the model is trained.
    """
    folder = Path(folder)
    with _own(folder):
        record_dataset(DEMO_NOSE, folder / "recordings", DAYS * EXPOSURES_A_DAY, DAYS, seed=seed, progress=progress)
        record_dataset(DEMO_NOSE, folder / "later", EXPOSURES_A_DAY, 1, first_day=DAYS + 6, seed=seed + 1)
        data = read_data(folder / "recordings", progress=progress)
        matrix = calibrate_array(data).sensitivity.usable()
        write_matrix(folder / MATRIX_FILE, matrix.gases, matrix.sensors, matrix.values, force=False)
        write_csv(folder / "parts.csv", _made_up_parts(), force=False)
        wishes = Requirements(parts=folder / "parts.csv")
        selection = select_sensors(
            data, max_size=MAX_SIZE, evaluations=EVALUATIONS, requirements=wishes, seed=seed, progress=progress
        )
        report = partial(save_selection, selection, folder, data, note="Prices and heater powers are made up.")
        finish_report = executor.submit(report).result if executor else report
        try:
            model = train(data, selection=selection, seed=seed, progress=progress)
            model.save(folder / "model.json")
            later = predict(model, folder / "later")
            progress("Writing the report", 0, 1)
        finally:
            finish_report()  # even after Ctrl-C, or the receipt would miss its files
    files = sorted(path.name + "/" * path.is_dir() for path in folder.iterdir() if path.name != _RECEIPT)
    return Demo(selection, model, later, tuple(files))


def _made_up_parts() -> list[tuple[object, ...]]:
    rng = np.random.default_rng(0)
    parts = dict.fromkeys(channel.part for channel in DEMO_NOSE.channels if channel.part)
    return [
        ("part", "price", "power_mw"),
        *((part, int(rng.integers(4, 13)), 10 * int(rng.integers(4, 40))) for part in parts),
    ]


def is_free(folder: Path) -> bool:
    """Whether the folder is new, empty, or just as an earlier demo left it."""
    if (folder / _RECEIPT).is_file():
        return msgspec.json.encode(_digests(folder)) == (folder / _RECEIPT).read_bytes()
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


@contextmanager
def _own(folder: Path) -> Iterator[None]:
    """Clear away an earlier demo, and leave a receipt by which the next can tell that nothing of a user's is here."""
    if not is_free(folder):
        raise InputError(f"{folder} holds files of yours, which the demo will not touch. Name a new folder.")
    for name in _digests(folder):
        (folder / name).unlink()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        write_file(folder / _RECEIPT, msgspec.json.encode(_digests(folder)), force=True)


def _digests(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != _RECEIPT)
    return {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
