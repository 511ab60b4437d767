"""Plots of an array's calibration. Each stays legible, and quick, however many sensors and gases there are."""

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from calibration.arrays import Floats
from calibration.data.exposures import Dataset
from calibration.response.concentration import Curve, log_responses
from calibration.response.responses import Responses, measure_responses
from calibration.response.sensitivity import Sensitivity, largest_response
from calibration.response.time_courses import response_time_courses
from enose.report.figures import GREY, ORANGE, colours, new_figure, plain_log_ticks, shorten, styled

if TYPE_CHECKING:
    from calibration.response.clustering import Clusters

MAX_PANELS = 16
MAX_NAMES = 64
"""The most tick labels on one axis."""
MAX_WRITTEN_CELLS = 200
MAX_LEGEND_ENTRIES = 60
MAX_BANDS = 8
MAX_POINTS = 300
"""The most points of one gas in one panel."""


@styled()
def heat_map(sensitivity: Sensitivity, chosen: Collection[str] = ()) -> Figure:
    """Plot the sensitivity matrix. The names of `chosen` sensors are bold, and those of weak ones grey."""
    values, sensors = sensitivity.values, sensitivity.sensors
    rows, columns = values.shape
    figure = new_figure(min(3.2 + 0.62 * columns, 14), min(1.9 + 0.4 * rows, 11), "tight")
    axes = figure.subplots()
    top = float(np.quantile(values, 0.995, method="higher")) or 1.0  # a few outliers must not darken all the rest
    image = axes.imshow(values, cmap="viridis", vmin=0, vmax=top, aspect="auto", interpolation="nearest")
    figure.colorbar(
        image, label="size of response", extend="max" if top < values.max() else "neither", fraction=0.05, pad=0.02
    )
    label_ticks(axes.yaxis, sensitivity.gases)
    _label_sensors(axes.xaxis, sensors, chosen, sensitivity.weak)
    if values.size <= MAX_WRITTEN_CELLS and columns <= 20 and rows <= 24:
        for (i, j), value in np.ndenumerate(values):
            error = sensitivity.error[i, j]
            text = f"{value:.3g}" + ("" if np.isnan(error) else f"\n±{error:.2g}")
            colour = "black" if value > 0.6 * top else "white"
            axes.text(j, i, text, ha="center", va="center", fontsize=7 + (columns <= 12), color=colour, in_layout=False)
    at = f" at {sensitivity.reference_ppm:g} ppm" if sensitivity.reference_ppm else ""
    axes.set_title(f"Sensitivity{at}" + (" (grey: no clear response)" if sensitivity.weak else ""))
    return figure


def _label_sensors(axis: Any, sensors: Sequence[str], chosen: Collection[str], weak: Collection[str] = ()) -> None:
    for j, tick in label_ticks(axis, sensors, always=chosen).items():
        if sensors[j] in chosen:
            tick.set(color=ORANGE, fontweight="bold")
        elif sensors[j] in weak:
            tick.set(color=GREY)


def label_ticks(
    axis: Any, names: Sequence[str], always: Collection[str] = (), limit: int = MAX_NAMES
) -> dict[int, Any]:
    """Label an axis with as many of the names as fit, and those in `always`. Returns the labels by position."""
    stride = math.ceil(len(names) / limit)
    wanted = [i for i, name in enumerate(names) if name in always]
    positions = sorted(
        {*wanted, *(i for i in range(0, len(names), stride) if all(abs(i - w) >= stride for w in wanted))}
    )
    texts = [shorten(names[i]) for i in positions]
    upright = axis.axis_name == "x" and (len(positions) > 20 or max(map(len, texts), default=0) > 6)
    axis.set_ticks(positions, texts, rotation=90 if upright else 0, fontsize=9 if len(positions) <= 30 else 7.5)
    return dict(zip(positions, axis.get_majorticklabels(), strict=True))


@styled()
def dendrogram(clusters: "Clusters", chosen: Collection[str] = ()) -> Figure:
    """Plot Ward's clustering, with a colour for each suggested group. The names of `chosen` sensors are bold."""
    from scipy.cluster.hierarchy import leaves_list

    count = len(clusters.sensors)
    figure = new_figure(min(4.5 + 0.2 * count, 14), 3.6, "tight")
    axes = figure.subplots()
    if count < 2:
        axes.set(title="Fewer than two sensors respond clearly", xticks=[], yticks=[])
        return figure
    # SciPy's own drawing recurses, and fails on the deep trees of large arrays.
    leaves = leaves_list(clusters.linkage)
    palette = colours(clusters.size)
    colour_of = {sensor: palette[k] for k, group in enumerate(clusters.groups) for sensor in group}
    nodes = [(float(x), 0.0, colour_of[sensor]) for x, sensor in zip(np.argsort(leaves), clusters.sensors, strict=True)]
    links = []
    for step, (left, right, height, _) in enumerate(clusters.linkage):
        (x0, y0, colour), (x1, y1, _) = nodes[int(left)], nodes[int(right)]
        nodes.append(((x0 + x1) / 2, height, colour if step < count - clusters.size else GREY))
        links.append([(x0, y0), (x0, height), (x1, height), (x1, y1)])
    axes.add_collection(LineCollection(links, colors=[node[2] for node in nodes[count:]], linewidths=1.3))
    heights = np.concatenate([[0.0], clusters.linkage[:, 2]])
    axes.axhline(heights[count - clusters.size : count - clusters.size + 2].mean(), color="black", ls=":", lw=0.8)
    _label_sensors(axes.xaxis, [clusters.sensors[j] for j in leaves], chosen)
    axes.set(xlim=(-0.5, count - 0.5), ylim=(0, 1.05 * heights[-1] or 1), ylabel="Ward distance")
    axes.set_title(f"{count} sensors in {clusters.size} groups")
    return figure


@styled()
def concentration_curves(responses: Responses, curves: Sequence[Curve]) -> Figure:
    """Plot response against concentration, with each gas's fitted power law, in a panel for each sensor."""
    shown = strongest_sensors(responses)
    figure = new_figure(*grid_size(len(shown), len({curve.gas for curve in curves})))
    logs, gases = log_responses(responses), list(dict.fromkeys(curve.gas for curve in curves))
    colour_of = dict(zip(gases, colours(len(gases)), strict=True))
    for axes, j in _panels(figure, responses.sensors, shown, "Concentration curves"):
        points: list[Any] = []
        for curve in (curve for curve in curves if curve.sensor == responses.sensors[j]):
            rows = np.flatnonzero((responses.labels == responses.gases.index(curve.gas)) & (responses.ppm > 0))
            points += [(row, colour_of[curve.gas]) for row in rows[:: len(rows) // MAX_POINTS + 1]]
            span_ppm = np.array([curve.low_ppm, curve.high_ppm])
            axes.plot(span_ppm, curve.change_at(span_ppm), color=colour_of[curve.gas])
        rows = np.array([row for row, _ in points], dtype=int)
        axes.scatter(responses.ppm[rows], logs[rows, j], 6, [colour for _, colour in points], alpha=0.35, linewidths=0)
        axes.set_xscale("log")
        plain_log_ticks(axes.xaxis)
    figure.supxlabel("ppm", fontsize=9)
    figure.supylabel(responses.scale if responses.logarithmic else "ln(value)", fontsize=9)
    _legend(figure, gases)
    return figure


@styled()
def response_curves(dataset: Dataset, *, legend: bool = True) -> Figure:
    """Plot each label's median response and interquartile range, in a panel for each sensor of a screened data set."""
    responses = measure_responses(dataset)
    figure = new_figure(*grid_size(min(len(responses.sensors), MAX_PANELS), len(responses.gases) * legend))
    draw_responses(figure, dataset, responses, legend=legend)
    return figure


def draw_responses(figure: Figure | SubFigure, dataset: Dataset, responses: Responses, *, legend: bool = True) -> None:
    """Draw the panels. In SVG, each group of class `by-class` has an element for each label, in order."""
    shown = strongest_sensors(responses)
    labels = np.unique(responses.labels) if not responses.gases else np.arange(len(responses.gases))
    palette = colours(len(labels))
    members = [np.flatnonzero(responses.labels == label) for label in labels]
    panels = _panels(figure, responses.sensors, shown, "Responses")
    by_class: dict[str, Any] = {"gid": "by-class", "urls": [shorten(name, 200) for name in responses.gases] or None}
    if dataset.tabular:
        quartiles = np.array([_quartiles(responses.change[:, shown][rows]) for rows in members])
        for k, (axes, _) in enumerate(panels):
            low, median, high = quartiles[..., k].T
            axes.vlines(range(len(labels)), low, high, palette, linewidths=3, alpha=0.5, **by_class)
            axes.scatter(range(len(labels)), median, 14, palette, **by_class)
            axes.set(xticks=[], xlim=(-0.6, len(labels) - 0.4))
    else:
        time_s, courses = response_time_courses(dataset.with_sensors(responses.sensors[j] for j in shown), members)
        quartiles = np.array([_quartiles(course) for course in courses])
        for k, (axes, _) in enumerate(panels):
            lines = [np.column_stack([time_s, median]) for median in quartiles[:, 1, :, k]]
            axes.add_collection(LineCollection(lines, colors=palette, linewidths=1.3, **by_class))
            if len(labels) <= MAX_BANDS:
                bands = [np.column_stack([[*time_s, *time_s[::-1]], [*q[0], *q[2, ::-1]]]) for q in quartiles[..., k]]
                bands = [band[np.isfinite(band[:, 1])] for band in bands]
                axes.add_collection(PolyCollection(bands, facecolors=palette, alpha=0.15, **by_class))
            axes.autoscale_view()
        figure.supxlabel("seconds from the onset", fontsize=9)
    figure.supylabel(responses.scale, fontsize=9)
    if legend:
        _legend(figure, responses.gases)


def _quartiles(values: Floats) -> Floats:
    """Return the three quartiles along the first axis, ignoring NaN; `np.nanquantile` would loop in Python.

    They are NaN where most values are: as a class's recordings end, the median of the few left jumps about.
    """
    counts = (values == values).sum(axis=0)
    ranks = np.multiply.outer([0.25, 0.5, 0.75], np.maximum(counts - 1, 0)).round().astype(int)
    return np.where(2 * counts > len(values), np.take_along_axis(np.sort(values, axis=0), ranks, 0), np.nan)


def strongest_sensors(responses: Responses, limit: int = MAX_PANELS) -> list[int]:
    """Return the indices of the `limit` sensors that respond most, in ascending order."""
    return sorted(np.argsort(-largest_response(responses), kind="stable")[:limit].tolist())


def _grid(panels: int) -> tuple[int, int]:
    rows = math.ceil(panels / 4)
    return rows, math.ceil(panels / rows)


def grid_size(panels: int, labels: int) -> tuple[float, float]:
    """Return the width and height in inches for this many panels and their legend."""
    rows, columns = _grid(panels)
    legend_columns = math.ceil(min(labels, MAX_LEGEND_ENTRIES) / 25)
    return 1.5 + 2.5 * columns + 1.2 * legend_columns, max(1.0 + 1.8 * rows, 0.8 + 0.18 * min(labels, 25))


def _panels(figure: Figure | SubFigure, sensors: Sequence[str], shown: list[int], title: str) -> list[tuple[Any, int]]:
    grid = figure.add_gridspec(*_grid(len(shown)))
    panels = [(figure.add_subplot(grid[k]), j) for k, j in enumerate(shown)]
    for axes, j in panels:
        axes.set_title(shorten(sensors[j]))
        axes.locator_params(nbins=4)
    figure.suptitle(
        title + (f": the {len(shown)} strongest of {len(sensors)} sensors" if len(shown) < len(sensors) else "")
    )
    return panels


def _legend(figure: Figure | SubFigure, names: Sequence[str]) -> None:
    if 0 < len(names) <= MAX_LEGEND_ENTRIES:
        handles = [Line2D([], [], color=colour, linewidth=3) for colour in colours(len(names))]
        # A leading space keeps a name that starts with an underscore, which some Matplotlib versions hide.
        texts = [f" {shorten(name, 18)}" for name in names]
        figure.legend(handles, texts, loc="outside right center", ncols=math.ceil(len(names) / 25), fontsize=8)
