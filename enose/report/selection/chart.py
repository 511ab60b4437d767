"""Scatter and line charts for the report, drawn by Matplotlib at a size that fits a phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from matplotlib.ticker import MaxNLocator

from enose.report.figures import BLUE, inline_svg, new_figure, shorten, styled

Marker = Literal["dot", "small-dot", "ring", "large-ring"]
_MARKER_STYLES: dict[Marker, dict[str, Any]] = {
    "dot": {"s": 30},
    "small-dot": {"s": 18, "alpha": 0.7, "linewidths": 0},
    "ring": {"s": 30, "facecolors": "white"},
    "large-ring": {"s": 120, "facecolors": "none", "linewidths": 2.2},
}


class Point(NamedTuple):
    x: float
    y: float
    tooltip: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    """Shown in the legend, unless it is empty."""
    points: Sequence[Point]
    colour: str = BLUE
    marker: Marker | None = "dot"
    line: Literal["solid", "dashed"] | None = None


@dataclass(frozen=True)
class Chart:
    x_label: str
    y_label: str
    series: Sequence[Series]
    integer_x: bool = False
    percent_y: bool = False
    size_in: tuple[float, float] = (4.3, 2.7)

    @styled()
    def svg(self) -> str:
        """Draw the chart without its legend, which the page sets in HTML so that it can wrap."""
        width_in, height_in = self.size_in
        figure = new_figure(width_in, height_in, layout=None)  # fixed margins draw in half the time
        axes = figure.add_axes((0.68 / width_in, 0.48 / height_in, 1 - 0.8 / width_in, 1 - 0.6 / height_in))
        for k, series in enumerate(self.series, 1):
            if not series.points:
                continue
            x, y, tooltips = zip(*series.points, strict=True)
            if series.line:
                axes.plot(x, y, color=series.colour, linestyle=series.line)
            if series.marker:
                style: dict[str, Any] = {"facecolors": series.colour, "edgecolors": series.colour}
                style |= _MARKER_STYLES[series.marker]
                axes.scatter(
                    x,
                    y,
                    gid=f"series series-{k}",
                    urls=[shorten(text, 200) for text in tooltips],
                    zorder=3,
                    clip_on=False,
                    **style,
                )
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=self.integer_x))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if self.percent_y:
            axes.set_ylim(top=min(axes.get_ylim()[1], 1.015))
            axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
        axes.set(xlabel=self.x_label, ylabel=self.y_label, axisbelow=True)
        axes.xaxis.set_label_coords(0.5, -0.28 / (height_in - 0.6))
        axes.yaxis.set_label_coords(-0.5 / (width_in - 0.8), 0.5)
        axes.grid(color="#e8ebee")
        return inline_svg(figure)
