"""An array's calibration: its sensitivity matrix, clusters and concentration curves, and the files that hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from calibration.data.exposures import Dataset
from calibration.diagnosis.leaks import giveaway_findings
from calibration.diagnosis.signals import weak_findings
from calibration.quality.screening import screen
from calibration.response.clustering import Clusters, cluster_sensors
from calibration.response.concentration import Curve, fit_curves
from calibration.response.responses import Responses, measure_responses
from calibration.response.sensitivity import Sensitivity, sensitivity_matrix
from calibration.wording import counted, listed
from enose.errors import InputError
from enose.io.data import Data, as_dataset, why_unlabelled
from enose.io.matrix import write_matrix
from enose.io.output import check_free, write_csv
from enose.progress import Progress, silent

MATRIX_FILE = "sensitivity.csv"
MIN_R2 = 0.5


@dataclass(frozen=True, eq=False)
class Calibration:
    """The result of `calibrate_array`."""

    dataset: Dataset
    """As screened."""
    responses: Responses
    sensitivity: Sensitivity
    clusters: Clusters
    curves: tuple[Curve, ...]
    warnings: tuple[str, ...]

    def summary(self) -> dict[str, object]:
        """What `enose calibrate --json` prints."""
        matrix = self.sensitivity
        return {
            "gases": matrix.gases,
            "sensors": matrix.sensors,
            "sensitivity": matrix.values.tolist(),
            "standard_error": matrix.error.tolist(),
            "reference_ppm": matrix.reference_ppm,
            "gas_ppm": matrix.gas_ppm,
            "weak": matrix.weak,
            "clusters": self.clusters.groups,
            "suggested_size": self.clusters.size,
            "curves": self.curves,
            "rejected": self.dataset.rejected,
            "notes": self.dataset.notes + self.responses.notes,
            "warnings": self.warnings,
        }

    def save(self, folder: str | Path, *, force: bool = False, progress: Progress = silent) -> list[Path]:
        """Write the tables and plots, and return their paths. If one exists already, none is written."""
        from enose.report import plots
        from enose.report.figures import save_png

        folder = Path(folder)
        tables: dict[str, Sequence[Sequence[object]]] = {
            "uncertainty.csv": list(self._uncertainty_rows()),
            "clusters.csv": [("sensor", "cluster")]
            + [(sensor, k) for k, group in enumerate(self.clusters.groups, 1) for sensor in group],
        }
        figures = {
            "sensitivity.png": lambda: plots.heat_map(self.sensitivity),
            "dendrogram.png": lambda: plots.dendrogram(self.clusters),
            "responses.png": lambda: plots.response_curves(self.dataset),
        }
        if self.curves:
            tables["curves.csv"] = [Curve.__struct_fields__, *map(msgspec.structs.astuple, self.curves)]
            figures["curves.png"] = lambda: plots.concentration_curves(self.responses, self.curves)
        paths = [folder / name for name in (MATRIX_FILE, *tables, *figures)]
        check_free(*paths, force=force)
        # A search on the matrix alone cannot know the noise, so weak sensors must not be in this file.
        matrix = self.sensitivity.usable() if self.clusters.sensors else self.sensitivity
        write_matrix(folder / MATRIX_FILE, matrix.gases, matrix.sensors, matrix.values, force=force)
        for name, rows in tables.items():
            write_csv(folder / name, rows, force=force)
        for done, (name, draw) in enumerate(figures.items()):
            progress("Drawing", done, len(figures))
            save_png(draw(), folder / name, force=force)
        return paths

    def _uncertainty_rows(self) -> Iterator[tuple[object, ...]]:
        matrix = self.sensitivity
        yield "gas", "sensor", "sensitivity", "standard_error", "at_ppm", "clears_noise"
        for (i, j), value in np.ndenumerate(matrix.values):
            sensor, error = matrix.sensors[j], None if np.isnan(matrix.error[i, j]) else matrix.error[i, j]
            yield matrix.gases[i], sensor, value, error, matrix.gas_ppm[i], int(sensor not in matrix.weak)


def calibrate_array(data: Data, reference_ppm: float | None = None) -> Calibration:
    """Screen labelled exposures, then measure the sensitivity matrix, sensor clusters and concentration curves.

    Args:
        data: A data set, or the files or folders to read one from.
        reference_ppm: The concentration at which gases with curves are compared; by default, one that most reached.
    """
    dataset = screen(as_dataset(data))
    if all(exposure.label is None for exposure in dataset.exposures):
        raise InputError(f"no exposure has a label, so there are no gases to compare. {why_unlabelled(dataset)}")
    responses = measure_responses(dataset)
    matrix = sensitivity_matrix(responses, reference_ppm=reference_ppm)
    warnings = (
        *map(str, (*giveaway_findings(dataset), *weak_findings(dataset, responses, matrix.weak))),
        *_dosing_warnings(responses, matrix, reference_ppm),
    )
    curves = fit_curves(responses)
    if poor := [f"{c.sensor} in {c.gas}" for c in curves if c.r2 < MIN_R2 and c.sensor not in matrix.weak]:
        warnings += (
            f"{len(poor):,} of {counted(len(curves), 'curve')} explain under {MIN_R2:.0%} of the variance "
            f"({listed(poor, 3)}). Either the sensor hardly feels that gas, or drift hides the curve: if the data "
            "spans weeks, fit one session at a time.",
        )
    if unlabelled := int(np.count_nonzero(responses.labels < 0)):
        warnings += (f"The matrix leaves out {counted(unlabelled, 'exposure')} without a label.",)
    return Calibration(dataset, responses, matrix, cluster_sensors(responses), curves, warnings)


def _dosing_warnings(responses: Responses, matrix: Sensitivity, asked_ppm: float | None) -> Iterator[str]:
    rows = list(zip(matrix.gases, matrix.gas_ppm, strict=True))
    if moved := [f"{gas} at {ppm:g} ppm" for gas, ppm in rows if ppm not in (None, matrix.reference_ppm)]:
        yield (
            f"No curve is used beyond its range, so in place of {matrix.reference_ppm:g} ppm the matrix has "
            f"{listed(moved)}. Record overlapping ranges to compare the gases at one concentration."
        )
    dosed = {responses.gases[label] for label in np.unique(responses.labels[responses.ppm > 0]) if label >= 0}
    if plain := [gas for gas, ppm in rows if ppm is None and gas in dosed]:
        yield (
            f"No curve for {listed(plain)}: the matrix has the mean response at the doses given. "
            "A curve needs three exposures at two or more concentrations."
        )
    elif asked_ppm and matrix.reference_ppm is None:
        yield "The data has no concentrations, so the reference is not used. Add concentration_ppm to manifest.csv."
