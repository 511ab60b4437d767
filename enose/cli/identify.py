"""`enose identify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from enose.cli import options
from enose.cli.terminal import Terminal
from enose.errors import InputError
from enose.io.output import check_free

if TYPE_CHECKING:
    from enose.identification.result import Identification

_MOST_PRINTED_TERMS = 35


def command(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A recording with one row a sample.")],
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="A,B", help="The columns that the model reads; 's*' works.")
    ] = None,
    outputs: Annotated[
        list[str] | None, typer.Option("--output", metavar="A,B", help="The columns that the model estimates.")
    ] = None,
    order: Annotated[int | None, typer.Option(metavar="N", help="1, 2 or 3. [default: tuned]")] = None,
    memory: Annotated[
        int | None, typer.Option(metavar="M", help="Use M plain lags. [default: tuned Laguerre filters]")
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="lstsq, aaco, aco, ga-qpso, qpso, spso or pso.")
    ] = "lstsq",
    inverse: Annotated[
        bool | None,
        typer.Option(
            "--inverse/--forward",
            help="From sensors to concentrations, or the other way. [default: found]",
            show_default=False,
        ),
    ] = None,
    dead_time: Annotated[float | None, typer.Option(metavar="S", help="Fix the dead time. [default: found]")] = None,
    max_dead_time: Annotated[
        float | None, typer.Option(metavar="S", help="The longest dead time to try. [default: 120; inverse 20]")
    ] = None,
    fit_fraction: Annotated[float, typer.Option(metavar="F", help="Fit on this first part; test on the rest.")] = 0.6,
    refit: Annotated[bool, typer.Option("--refit", help="After the test, fit again on all samples.")] = False,
    apply: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL", help="Fit nothing: apply this saved model; --input and --output map other columns."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder (or FILE.json) for the model and plots; with --apply, a CSV file."),
    ] = None,
    time_column: options.TimeColumn = None,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="The sample rate, in place of a clock.")] = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Model sensor dynamics with a Volterra series.

    From concentrations to sensors, it gives response and recovery times. From sensors to concentrations, it estimates
    them before the sensors have settled. The error is measured on a later stretch that nothing was chosen on.

    Example: enose identify run.csv --input co_ppm --output s1,s2 --out dynamics
    """
    terminal = Terminal(as_json)
    given, wanted = options.names(",".join(inputs or ())), options.names(",".join(outputs or ()))
    if apply is not None:
        fitting = (order, memory, inverse, dead_time, max_dead_time)
        if any(value is not None for value in fitting) or refit or method != "lstsq":
            raise InputError("--apply takes its settings from the model. Leave out the fitting options.")
        return _apply(
            terminal, apply, table, out, force, inputs=given, outputs=wanted, time_column=time_column, rate_hz=rate
        )
    if not inputs or not outputs:
        raise InputError("name the columns with --input and --output, or give a saved model with --apply.")

    from enose.identification.fitting import identify
    from enose.identification.signals import Signals
    from enose.report.identification.saving import result_paths, save_result

    if out is not None:
        check_free(*result_paths(out), force=force)
    with terminal.progress() as progress:
        progress("Reading", 0, 1)
        signals = Signals.read(table, given, wanted, time_column=time_column, rate_hz=rate)
        result = identify(
            signals,
            order=order,
            memory=memory,
            method=method,
            direction=None if inverse is None else "inverse" if inverse else "forward",
            dead_time_s=dead_time,
            max_dead_time_s=max_dead_time,
            fit_fraction=fit_fraction,
            refit=refit,
            seed=seed,
            progress=progress,
        )
    for note in signals.notes:
        terminal.say(f"Note: {note}")
    _show(terminal, result)
    if out is None:
        terminal.say("Nothing was saved. Add --out DIR for the model and its plots.")
    else:
        saved = save_result(result, out, force=force)
        terminal.say(f"Saved {', '.join(map(str, saved))}")
        clock = ["--time-column", time_column] if time_column else ["--rate", rate] if rate else []
        terminal.suggest("identify", table, "--apply", saved[0], *clock, "--out", saved[0].with_name("estimates.csv"))
    terminal.result(result.summary())


def _show(terminal: Terminal, result: "Identification") -> None:
    held_out, unit = (
        len(result.outputs[0].measured) - result.fitted_steps,
        "s" if result.model.interval_s else "samples",
    )
    terminal.say(
        f"{result.model.direction.capitalize()} model by {result.method}: chosen and fitted on {result.fitted_steps:,} "
        f"steps{f' of {result.interval_s:.4g} s' * (unit == 's')}, tested on the {held_out:,} after them."
    )
    rows = []
    for fit in result.outputs:
        row = fit.summary()
        basis = f"{row['size']} lags" if row["pole"] is None else f"{row['size']} filters, pole {row['pole']:.3g}"
        errors = f"{row['held_out_nrmse']:.3g}", f"{row['static_nrmse']:.3g}"
        rows.append((row["name"], *errors, f"{row['dead_time_s']:.4g} {unit}", row["order"], basis))
    terminal.table(("output", "held-out RMSE/SD", "static", "dead time", "order", "basis"), rows)
    steps = [
        (
            fit.model.name,
            f"{step.input} {step.low:.4g} to {step.high:.4g}",
            f"{step.times.change:+.4g}",
            f"{step.times.response_s:.3g} {unit}",
            f"{step.times.recovery_s:.3g} {unit}",
        )
        for fit in result.outputs
        for step in fit.steps
    ]
    if steps:
        terminal.say()
        terminal.table(("output", "step", "change", "response t90", "recovery t90"), steps)
    first = result.outputs[0].summary()
    if len(result.outputs) == 1 and first["pole"] is None and len(result.kernel) <= _MOST_PRINTED_TERMS:
        rounding = 1e-9 * abs(result.kernel).max()
        shown = [f"{value:.6g}" if abs(value) > rounding else "0" for value in (first["offset"], *result.kernel)]
        terminal.say(f"Kernel: {', '.join(shown[1:])}; offset {shown[0]}")
    terminal.warn(result.warnings)


def _apply(terminal: Terminal, path: Path, table: Path, out: Path | None, force: bool, **reading: Any) -> None:
    from enose.identification.model import VolterraModel
    from enose.report.identification.saving import save_estimates

    if out is not None:
        if out.resolve() in (table.resolve(), path.resolve()):
            raise InputError(f"{out} is being read. Write the estimates to another file.")
        check_free(out, force=force)
    estimates = VolterraModel.load(path).apply_to_table(table, **reading)
    terminal.say(f"Estimated {', '.join(estimates.names)} at {len(estimates.time_s):,} samples.")
    if estimates.nrmse:
        errors = ((name, f"{error:.3g}") for name, error in estimates.nrmse.items())
        terminal.table(("output", "RMSE/SD on this table"), errors)
    terminal.warn(estimates.warnings)
    if out is None:
        terminal.say("Nothing was saved. Add --out FILE.csv for the estimates.")
    else:
        save_estimates(estimates, out, force=force)
        terminal.say(f"Saved {out}")
    if terminal.as_json:
        values = dict(zip(estimates.names, estimates.values.T.tolist(), strict=True))
        content = {"time_s": estimates.time_s.tolist(), "estimates": values}
        terminal.result(content | {"nrmse": estimates.nrmse, "warnings": estimates.warnings})
