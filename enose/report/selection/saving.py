"""The files of `enose select --out`."""

from pathlib import Path

from calibration.data.exposures import Dataset
from enose.io.matrix import Matrix
from enose.io.output import check_free, write_csv, write_file
from enose.regression.result import TargetSelection
from enose.report.selection.privacy import shortener_for, without_folders
from enose.selection.result import Selection


def output_paths(folder: str | Path) -> tuple[Path, Path, Path]:
    """Return the paths of the selection, its parts list and its report."""
    return Path(folder, "selection.json"), Path(folder, "chosen-parts.csv"), Path(folder, "report.html")


def save_selection(
    selection: Selection | TargetSelection,
    folder: str | Path,
    data: Dataset | Matrix | None = None,
    *,
    note: str | None = None,
    force: bool = False,
) -> tuple[Path, ...]:
    """Write the selection, its parts list and its report.

    Args:
        selection: The result of `select_sensors`, `select_for_targets` or `select_from_matrix`.
        folder: Receives selection.json, chosen-parts.csv and report.html.
        data: What the selection was made from. With it, the report plots the responses too.
        note: A line to show under the report's title.
        force: Overwrite files that exist.

    Returns:
        The three paths.
    """
    from enose.report.selection.page import render_report  # a selection without --out needs no Matplotlib

    stored, parts, report = paths = output_paths(folder)
    check_free(*paths, force=force)
    page = render_report(selection, data, note).encode()  # first, so that a failure leaves nothing half done
    without_folders(selection, shortener_for(selection, data)).save(stored, force=force)
    rows = [(part.sensor, part.part, part.price, part.power_mw) for part in selection.parts]
    write_csv(parts, [("sensor", "part", "price", "power_mw"), *rows], force=force)
    write_file(report, page, force=force)
    return paths
