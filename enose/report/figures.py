"""The style and colours of every plot, and its export as PNG or SVG. Pyplot is not used, so no window opens."""

import functools
import io
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import matplotlib
from matplotlib import colormaps, colors, font_manager, rcsetup, ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from enose.io.output import write_file

DPI = 110
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555", "#b8a900")
"""Okabe and Ito's colours, which stay apart for colour-blind readers."""
BLUE, GREEN, ORANGE, GREY = PALETTE[0], PALETTE[2], PALETTE[3], "#8a929a"

_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "WenQuanYi Zen Hei")


@functools.cache
def _style() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["sans-serif", *(font for font in _CJK_FONTS if font in installed)],
        "font.sans-serif": ["DejaVu Sans"],
        "font.size": 9,
        "text.parse_math": False,  # a label such as "$5 wine$" is text
        "text.usetex": False,
        "axes.titlesize": 10,
        "axes.titley": 1.0,  # left to find the height, Matplotlib measures every tick label once more
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
        "axes.formatter.useoffset": False,
        "legend.frameon": False,
        "lines.linewidth": 1.3,
        "svg.fonttype": "none",
        "svg.hashsalt": "enose",  # the same figure gives the same bytes
    }


@contextmanager
def styled() -> Iterator[None]:
    """Build figures inside this, or in a function decorated with it.

    Mathtext is off, so a log axis needs `plain_log_ticks`.
    """
    with matplotlib.rc_context(_style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def colours(count: int) -> list[str]:
    """Return a distinct colour for each of `count` series."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [colors.to_hex(colormaps["turbo"](0.03 + 0.94 * i / (count - 1))) for i in range(count)]


def new_figure(
    width_in: float, height_in: float, layout: Literal["constrained", "tight"] | None = "constrained"
) -> Figure:
    """Return an empty figure. A tight layout measures the text once and not twice, but suits only a single plot."""
    figure = Figure((width_in, height_in), dpi=DPI, layout=layout)
    FigureCanvasAgg(figure)
    return figure


def plain_log_ticks(axis: Any) -> None:
    """Label a logarithmic axis 0.1, 1, 10, and at 2 and 5 too where it spans little."""
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=8))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def shorten(text: str, limit: int = 24) -> str:
    """Cut a name to one line of `limit` characters. The middle goes, since names often differ only at the end."""
    text = "".join(" " if unicodedata.category(letter)[0] == "C" else letter for letter in text)
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}"


def save_png(figure: Figure, path: Path, *, force: bool) -> None:
    image = _render(figure, format="png", dpi=DPI, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    write_file(path, image, force=force)


def inline_svg(figure: Figure) -> str:
    """Return the figure as an `<svg>` element for an HTML page, whose browser sets the text in its own fonts.

    An artist's `gid` becomes a CSS class, and its `url` a tooltip.
    """
    svg = _render(figure, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))).decode()
    svg = re.sub(r'<a xlink:href="([^"]*)"[^>]*>', r"<g><title>\1</title>", svg[svg.index("<svg") :])
    return svg.replace("</a>", "</g>").replace("<g id=", "<g class=")


def _render(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    with styled():
        if engine := figure.get_layout_engine():  # left to `savefig`, the layout costs a second drawing
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, **options)
    return buffer.getvalue()
