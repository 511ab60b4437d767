"""The files of `enose select --out`."""

from pathlib import Path

from calibration.data.exposures import Dataset
from enose.io.matrix import Matrix
from enose.io.output import check_free, write_csv, write_file
from enose.selection.result import Selection


def output_paths(folder: str | Path) -> tuple[Path, Path, Path]:
    return Path(folder, "selection.json"), Path(folder, "chosen-parts.csv"), Path(folder, "report.html")


def save_selection(
    selection: Selection,
    folder: str | Path,
    data: Dataset | Matrix | None = None,
    *,
    note: str | None = None,
    force: bool = False,
) -> tuple[Path, ...]:
    """Write the selection, its parts list and its report.

    With the `data` that the selection was made from, the report shows the responses too. `note` goes under its title.
    """
    from enose.report.selection.page import render_report  # a selection without --out needs no Jinja

    stored, parts, report = paths = output_paths(folder)
    check_free(*paths, force=force)
    page = render_report(selection, data, note).encode()  # first, so that a failure leaves nothing half done
    selection.save(stored, force=force)
    rows = [(part.sensor, part.part, part.price, part.power_mw) for part in selection.parts]
    write_csv(parts, [("sensor", "part", "price", "power_mw"), *rows], force=force)
    write_file(report, page, force=force)
    return paths
