"""Plots of an identification: the fit, the kernels and the convergence."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from calibration.arrays import Floats
from calibration.volterra.basis import Lags
from calibration.volterra.terms import to_tensor
from enose.identification.result import Identification, OutputFit
from enose.report.figures import new_figure, plain_log_ticks, shorten, styled

MAX_OUTPUTS = 16
_MAX_POINTS = 4000


@styled()
def fit_plot(result: Identification) -> Figure:
    """Plot each output beside its estimate, with the held-out stretch shaded."""
    fits = result.outputs[:MAX_OUTPUTS]
    columns = 1 if len(fits) <= 4 else 2
    rows = math.ceil(len(fits) / columns)
    figure = new_figure(5 + 5 * columns, 0.8 + (2.6 if rows <= 2 else 1.6) * rows)
    for number, fit in enumerate(fits, 1):
        axes = figure.add_subplot(rows, columns, number)
        steps = np.arange(0, len(fit.measured), math.ceil(len(fit.measured) / _MAX_POINTS))
        time_s = steps * result.interval_s
        axes.axvspan(result.fitted_steps * result.interval_s, time_s[-1], color="0.92", label="held out")
        axes.plot(time_s, fit.measured[steps], label="measured", linewidth=1.0)
        axes.plot(time_s, fit.estimated[steps], label="model", linewidth=0.8)
        axes.set_title(f"{shorten(fit.model.name)}: held-out RMSE / SD {fit.model.held_out_nrmse:.3g}", loc="left")
        axes.margins(x=0)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    figure.supxlabel("time, s" if result.model.interval_s else "samples")
    return figure


@styled()
def kernel_plot(result: Identification) -> Figure:
    """Plot a row for each output: its first-order kernel, the symmetric second-order one, and a slice of the third."""
    fits = result.outputs[:MAX_OUTPUTS]
    columns = max(fit.model.series[0].order for fit in fits)
    figure = new_figure(1 + 3.8 * columns, 0.3 + (3.0 if len(fits) <= 4 else 2.0) * len(fits))
    for row, fit in enumerate(fits):
        series = fit.model.series[0]
        basis, states = series.basis, series.basis.state_count(len(result.model.inputs))
        tensor = to_tensor(np.array([series.offset, *series.kernel]), states, series.order)
        axes = figure.add_subplot(len(fits), columns, row * columns + 1)
        _draw_first_order(axes, result, fit, _kernel_of_degree(tensor, 1))
        for degree in range(2, series.order + 1):
            axes = figure.add_subplot(len(fits), columns, row * columns + degree)
            kernel = _symmetric_slice(_kernel_of_degree(tensor, degree))
            limit = np.abs(kernel).max() or 1.0
            figure.colorbar(axes.imshow(kernel, cmap="RdBu_r", vmin=-limit, vmax=limit), ax=axes)
            axes.set_title("h2(a, b)" if degree == 2 else "h3(a, b, b)")
            axes.locator_params(integer=True)
            axes.set_xlabel(f"{'lag' if isinstance(basis, Lags) else 'filter'} b, channel by channel")
    return figure


def _kernel_of_degree(tensor: Floats, degree: int) -> Floats:
    return tensor[(0,) * (tensor.ndim - degree) + (slice(1, None),) * degree]


def _symmetric_slice(upper: Floats) -> Floats:
    if upper.ndim == 2:
        return (upper + upper.T) / 2
    return (np.einsum("abb->ab", upper) + np.einsum("bab->ab", upper) + np.einsum("bba->ab", upper)) / 3


def _draw_first_order(axes: Any, result: Identification, fit: OutputFit, weights: Floats) -> None:
    basis, names = fit.model.series[0].basis, result.model.inputs
    kernels = basis.impulse_responses(weights)
    lag_s = (np.arange(kernels.shape[1]) + fit.model.delay) * result.interval_s
    for kernel in kernels:
        axes.plot(lag_s, kernel, marker="o" if len(lag_s) <= 30 else None, markersize=3)
    if len(names) <= 8:
        axes.legend(axes.lines, map(shorten, names), fontsize=7)
    axes.axhline(0, color="0.7", linewidth=0.6)
    axes.set(title=f"{shorten(fit.model.name)}: h1", xlabel="lag, s" if result.model.interval_s else "lag")


@styled()
def convergence_plot(result: Identification) -> Figure:
    """Plot the error by round of the kernel search, and of the choice of structure."""
    fits = result.outputs[:MAX_OUTPUTS]
    searched = {fit.model.name: np.maximum(fit.convergence, 1e-12) for fit in fits if fit.convergence.size}
    tuned = {fit.model.name: np.minimum.accumulate(fit.tuning_errors) for fit in fits if fit.tuning_errors}
    panels = [
        (searched, f"Kernel search by {result.method}", "round", "RMS distance from the final fit / SD"),
        (tuned, "Choice of structure", "structures tried", "best RMSE / SD within the fitting stretch"),
    ]
    panels = [panel for panel in panels if panel[0]]
    figure = new_figure(6 * len(panels), 4) if panels else new_figure(6, 1, layout=None)
    if not panels:
        figure.text(0.5, 0.5, "Nothing had to converge: least squares solves a given structure at once.", ha="center")
    for number, (curves, title, x_label, y_label) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), number)
        for curve in curves.values():
            axes.semilogy(np.arange(1, len(curve) + 1), curve)
        if len(curves) <= 8:
            axes.legend(axes.lines, map(shorten, curves))
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        plain_log_ticks(axes.yaxis)
    return figure
