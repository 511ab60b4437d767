"""The report's plots that need the data itself, and not only the selection."""

from dataclasses import dataclass, field, replace

import numpy as np
from matplotlib.figure import Figure

from calibration.data.exposures import Dataset
from calibration.quality.screening import screen
from calibration.response.clustering import cluster_sensors
from calibration.response.responses import measure_responses
from calibration.response.sensitivity import Sensitivity, sensitivity_matrix
from enose.io.matrix import Matrix
from enose.report import plots
from enose.report.figures import colours, inline_svg
from enose.report.selection.projection import Projection, project
from enose.selection.result import Selection

MAX_COLUMNS = 48
PAGE_IN = (9.5, 8.0)
"""The most width and height for one image."""


@dataclass(frozen=True)
class DataPlots:
    images: dict[str, str]
    """SVG elements, by the name of the plot."""
    notes: tuple[str, ...]
    sensors: int
    """In the whole matrix; the heat map has at most MAX_COLUMNS."""
    tabular: bool = False
    weak: dict[str, str] = field(default_factory=dict)
    projection: Projection | None = None
    class_colours: dict[str, str] = field(default_factory=dict)

    @property
    def heat_map_is_cut(self) -> bool:
        return self.sensors > MAX_COLUMNS


def plot_data(selection: Selection, data: Dataset | Matrix) -> DataPlots:
    chosen = selection.sensors
    if isinstance(data, Matrix):
        unknown = np.full(data.values.shape, np.nan)
        matrix = Sensitivity(data.gases, data.sensors, data.values, unknown, None, (None,) * len(data.gases), {})
        return DataPlots({"heat_map": _heat_map(matrix, selection)}, data.notes, len(data.sensors))
    dataset = screen(data.take(row for row, exposure in enumerate(data.exposures) if exposure.label is not None))
    responses = measure_responses(dataset)
    matrix, clusters = sensitivity_matrix(responses), cluster_sensors(responses)
    array = dataset.with_sensors(chosen)
    images = {
        "heat_map": _heat_map(matrix, selection),
        "responses": _image(plots.response_curves(array, legend=False)),
    }
    if len(clusters.sensors) > 2:
        images["dendrogram"] = _image(plots.dendrogram(clusters, chosen))
    notes = (*dataset.notes, *responses.notes)
    projection = project(array, responses, selection.window_s, selection.seed)
    class_colours = dict(zip(responses.gases, colours(len(responses.gases)), strict=True))
    return DataPlots(images, notes, len(matrix.sensors), dataset.tabular, matrix.weak, projection, class_colours)


def _heat_map(matrix: Sensitivity, selection: Selection) -> str:
    """Plot at most MAX_COLUMNS sensors: the recommended, then those of other candidates, then the strongest."""
    candidates = {sensor for member in selection.front for sensor in member.sensors}
    rank = [(name not in selection.sensors) + (name not in candidates) for name in matrix.sensors]
    kept = np.sort(np.lexsort((-matrix.values.max(axis=0), rank))[: max(MAX_COLUMNS, len(selection.sensors))])
    sensors = tuple(matrix.sensors[j] for j in kept)
    shown = replace(matrix, sensors=sensors, values=matrix.values[:, kept], error=matrix.error[:, kept])
    return _image(plots.heat_map(shown, selection.sensors))


def _image(figure: Figure) -> str:
    """Shrink the figure to the page here, since the browser would shrink its text too."""
    figure.set_size_inches(*np.minimum(figure.get_size_inches(), PAGE_IN))
    return inline_svg(figure)
