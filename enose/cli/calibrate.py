"""`enose calibrate`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibration.wording import listed
from enose.cli import options
from enose.cli.data import data_words, load_data, show_notes, show_rejections
from enose.cli.terminal import Terminal, unused
from enose.io.output import check_free

if TYPE_CHECKING:
    from enose.calibrate import Calibration

MAX_ROWS = 64


@options.with_group
def command(
    data: options.Data,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the tables and plots to this folder.")] = None,
    reference_ppm: Annotated[
        float | None,
        typer.Option(metavar="PPM", help="Compare the gases at this concentration. [default: one that most reached]"),
    ] = None,
    device: options.Device = None,
    *,
    columns: options.Columns,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Measure the sensitivity matrix, cluster the sensors, and fit concentration curves.

    Example: enose calibrate recordings --out array
    """
    from enose.calibrate import MATRIX_FILE, calibrate_array

    terminal = Terminal(as_json)
    if out:
        check_free(out / MATRIX_FILE, force=force)
    reading = (data, device, columns)
    read = load_data(terminal, *reading)
    found = calibrate_array(read, reference_ppm)
    show_rejections(terminal, found.dataset.rejected, read.rejected)
    show_notes(terminal, found.dataset.notes[len(read.notes) :] + found.responses.notes)
    _show_matrix(terminal, found)
    _show_curves(terminal, found)
    _show_clusters(terminal, found)
    terminal.warn(found.warnings)
    if out:
        with terminal.progress() as progress:
            paths = found.save(out, force=force, progress=progress)
        terminal.say(f"Wrote {', '.join(path.name for path in paths)} to {out}")
    else:
        terminal.say("Add --out DIR for the tables as CSV, the heat map and the other plots.")
    terminal.result(found.summary())
    if len(found.sensitivity.gases) > 1:
        terminal.suggest("select", *data_words(*reading), "--out", unused("selection"))
    else:
        terminal.suggest("inspect", *data_words(*reading))


def _show_matrix(terminal: Terminal, found: "Calibration") -> None:
    matrix = found.sensitivity
    at = f" at {matrix.reference_ppm:g} ppm" if matrix.reference_ppm else ""
    terminal.say(f"Sensitivity{at}: |{found.responses.scale}|, with its standard error", "bold")
    names = [matrix.gases, matrix.sensors]
    values, error = matrix.values, matrix.error
    # The longer side runs down the screen.
    if len(matrix.sensors) >= len(matrix.gases):
        names, values, error = names[::-1], values.T, error.T
    decimals = max(2 - math.floor(math.log10(values.mean() or 1.0)), 0)
    cells = [
        [f"{v:.{decimals}f}" + (f" ±{e:.{decimals}f}" if e == e else "") for v, e in zip(row, errors, strict=True)]
        for row, errors in zip(values[:MAX_ROWS], error, strict=False)
    ]
    width = 2 + max(*(len(cell) for row in cells for cell in row), *map(len, names[1]))
    across = max((terminal.console.width - max(map(len, names[0])) - 2) // width, 1)
    shown = min(len(names[1]), 3 * across)
    for start in range(0, shown, across):
        part = slice(start, start + across)
        terminal.table(["", *names[1][part]], ([name, *row[part]] for name, row in zip(names[0], cells, strict=False)))
    if len(cells) * shown < values.size:
        terminal.say(f"That is {len(cells) * shown:,} of {values.size:,} values; --out and --json give them all.")


def _show_curves(terminal: Terminal, found: "Calibration") -> None:
    if not found.curves:
        return
    terminal.say("\nConcentration curves, a ppm^b: the best-fitting sensor for each gas", "bold")
    best = {curve.gas: curve for curve in sorted(found.curves, key=lambda curve: curve.r2)}
    terminal.table(
        ["gas", "sensor", "a", "b", "r2", "range (ppm)", "detection limit (ppm)"],
        (
            [
                *(gas, curve.sensor, f"{curve.a:.3g}", f"{curve.b:.3f}", f"{curve.r2:.3f}"),
                f"{curve.low_ppm:g} to {curve.high_ppm:g}",
                "no slope" if curve.detection_ppm is None else f"{curve.detection_ppm:.3g}",
            ]
            for gas, curve in sorted(best.items())
        ),
    )


def _show_clusters(terminal: Terminal, found: "Calibration") -> None:
    if found.clusters.size > 1:
        terminal.say(
            f"\nWard clustering suggests an array of {found.clusters.size} sensors, one from each group", "bold"
        )
        for number, group in enumerate(found.clusters.groups, 1):
            terminal.say(f"{number}: {listed(group, 12)}")
    terminal.say()
