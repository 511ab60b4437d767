"""One look for every plot, and the ways to save it. No pyplot, so no window and no global list of figures."""

import base64
import functools
import io
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager, rcsetup, ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from enose.io.output import write_file
from enose.report.colours import PALETTE

DPI = 110

_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "WenQuanYi Zen Hei")


@functools.cache
def _style() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed), "sans-serif"],
        "font.size": 9,
        "text.parse_math": False,  # a label such as "$5 wine$" is text
        "text.usetex": False,
        "axes.titlesize": 10,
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


def new_figure(width_in: float, height_in: float) -> Figure:
    figure = Figure((width_in, height_in), dpi=DPI, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def plain_log_ticks(axis: Any) -> None:
    """Label a logarithmic axis 0.1, 1, 10, and at 2 and 5 too where it spans little."""
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=8))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def shorten(text: str, limit: int = 24) -> str:
    """A name on one line and of bounded width. The middle goes, since names often differ only at the end."""
    text = "".join(" " if unicodedata.category(letter)[0] == "C" else letter for letter in text)
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}"


def png_bytes(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with styled():
        figure.savefig(buffer, format="png", dpi=DPI, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def save_png(figure: Figure, path: Path, *, force: bool) -> None:
    write_file(path, png_bytes(figure), force=force)


def data_uri(figure: Figure) -> str:
    """For the `src` of an image in a page that stands alone.

    As SVG it prints sharply, and the reader's browser sets the text, in scripts that no font here may have.
    """
    buffer = io.BytesIO()
    with styled():
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
