"""The picture of a data set that `enose inspect --plot` draws."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from calibration.data.exposures import Dataset
from calibration.features.extraction import exposure_baseline
from calibration.features.recipes import candidate_recipes
from calibration.response.responses import Responses, measure_responses
from enose.report.figures import colours, new_figure, shorten, styled
from enose.report.plots import MAX_PANELS, draw_responses, grid_size, label_ticks, strongest_sensors

EXAMPLES = 6
MAX_LINES = 8
MAX_SAMPLES = 2000


@styled()
def overview(dataset: Dataset) -> Figure:
    """Plot a screened data set: sample recordings with their marks, baselines, the order of labels, and responses."""
    responses = measure_responses(dataset)
    width_in, height_in = grid_size(min(len(responses.sensors), MAX_PANELS), len(responses.gases))
    several = len(dataset.exposures) > 1
    strips = [_recordings] * (not dataset.tabular) + [_baselines] * (several and not dataset.tabular)
    strips += [_label_order] * (several and bool(responses.gases))
    figure = new_figure(max(width_in, 10), height_in + 2.1 * len(strips))
    if not strips:
        draw_responses(figure, dataset, responses)
        return figure
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[2.1 * len(strips), height_in])[:, 0]
    for draw, axes in zip(strips, top.subplots(len(strips), 1, squeeze=False)[:, 0], strict=True):
        draw(axes, dataset, responses)
    draw_responses(bottom, dataset, responses)
    return figure


def _recordings(axes: Any, dataset: Dataset, responses: Responses) -> None:
    dataset = dataset.with_sensors(responses.sensors[j] for j in strongest_sensors(responses, MAX_LINES))
    recipe = candidate_recipes(dataset)[0]
    to_levels = recipe.levels(dataset.channels)
    owners = [entry.channel.owner for entry in recipe.inputs]
    columns = [owners.index(sensor) for sensor in dataset.sensors]
    start_s = 0.0
    for row in np.unique(np.linspace(0, len(dataset.exposures) - 1, EXAMPLES).astype(int)):
        exposure = dataset.exposures[row]
        levels = to_levels(exposure.recording.readings)
        change = (levels - exposure_baseline(exposure, levels, recipe.baseline_s))[:, columns]
        time_s = exposure.recording.time_s - exposure.recording.time_s[0] + start_s
        stride = len(time_s) // MAX_SAMPLES + 1
        axes.set_prop_cycle(color=colours(MAX_LINES))
        lines = axes.plot(time_s[::stride], change[::stride], linewidth=0.9)
        onset_s, end_s = time_s[exposure.exposed][[0, -1]]
        axes.axvspan(onset_s, end_s, color="black", alpha=0.06, linewidth=0)
        axes.text(
            onset_s, 1, shorten(exposure.label or "", 16), va="top", fontsize=8, transform=axes.get_xaxis_transform()
        )
        start_s = time_s[-1] + 0.05 * (time_s[-1] - time_s[0])
    axes.margins(y=0.15)
    names = [f" {shorten(sensor, 16)}" for sensor in dataset.sensors]
    axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1.1), fontsize=8)
    axes.set(title="Some recordings, end to end; shaded from onset to end", xlabel="seconds", ylabel=responses.scale)


def _baselines(axes: Any, dataset: Dataset, responses: Responses) -> None:
    baseline = responses.baseline[:, strongest_sensors(responses, MAX_LINES)]
    axes.plot(np.arange(1, len(baseline) + 1), baseline - np.median(baseline, axis=0), linewidth=0.9)
    axes.set(title="Baselines", ylabel="ln(baseline / median)", xlim=(0, len(baseline) + 1))
    _mark_groups(axes, dataset, responses)


def _label_order(axes: Any, dataset: Dataset, responses: Responses) -> None:
    rows = np.flatnonzero(responses.labels >= 0)
    palette = colours(len(responses.gases))
    axes.scatter(rows + 1, responses.labels[rows], 30, [palette[label] for label in responses.labels[rows]], marker="|")
    label_ticks(axes.yaxis, responses.gases, limit=10)
    axes.set(title="Labels", xlim=(0, len(responses.labels) + 1), ylim=(len(responses.gases) - 0.5, -0.5))
    _mark_groups(axes, dataset, responses)


def _mark_groups(axes: Any, dataset: Dataset, responses: Responses) -> None:
    borders = np.flatnonzero(np.diff(responses.groups)) + 1.5
    marked = 0 < len(borders) <= min(80, len(responses.groups) - 2)
    if marked:
        axes.vlines(borders, 0, 1, "#cccccc", linewidth=0.6, transform=axes.get_xaxis_transform(), zorder=0)
    axes.set_xlabel("exposure, as listed" + (f"; a line at each new {shorten(dataset.group_name)}" if marked else ""))
