"""The files that an identification leaves."""

import math
from itertools import chain
from pathlib import Path

import numpy as np

from enose.identification.model import Estimates
from enose.identification.result import Identification
from enose.io.output import check_free, write_csv

_PLOTS = ("fit", "kernels", "convergence")


def result_paths(out: Path) -> list[Path]:
    """Return the paths of the model and its plots: in the folder `out` or, if that names a JSON file, beside it."""
    if out.suffix.lower() == ".json":
        return [out, *(out.with_name(f"{out.stem}-{name}.png") for name in _PLOTS)]
    return [out / "volterra.json", *(out / f"{name}.png" for name in _PLOTS)]


def save_result(result: Identification, out: str | Path, *, force: bool = False) -> list[Path]:
    """Write the model and the plots of the fit, the kernels and the convergence. Returns their paths."""
    from enose.report.figures import save_png
    from enose.report.identification import plots

    paths = result_paths(Path(out))
    check_free(*paths, force=force)
    result.model.save(paths[0], force=force)
    for path, plot in zip(paths[1:], (plots.fit_plot, plots.kernel_plot, plots.convergence_plot), strict=True):
        save_png(plot(result), path, force=force)
    return paths


def save_estimates(estimates: Estimates, path: str | Path, *, force: bool = False) -> None:
    """Write a CSV file with a row for each sample. A cell is empty where there is no estimate."""
    table = np.column_stack([estimates.time_s, estimates.values])
    rows = ([None if math.isnan(value) else value for value in row.tolist()] for row in table)
    write_csv(Path(path), chain([["time_s", *estimates.names]], rows), force=force)
