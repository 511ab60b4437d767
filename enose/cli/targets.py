"""What `select`, `train` and `predict` print and write for a model of numbers."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibration.wording import counted, listed
from enose.cli.data import show_rejections
from enose.cli.terminal import Terminal
from enose.errors import InputError
from enose.io.output import write_csv

if TYPE_CHECKING:
    from enose.regression.estimate import HeldOutValues
    from enose.regression.model import Regressor
    from enose.regression.prediction import ValuePrediction, ValuePredictions
    from enose.regression.result import TargetSelection

Targets = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COLUMN", help="Predict the number in this column, not a label. It repeats."),
]
MAX_ROWS = 40


def refuse_with_target(options: Mapping[str, object]) -> None:
    """Refuse the first of these options that was given, since it has a meaning only for labels."""
    for option, value in options.items():
        if value is not None:
            raise InputError(f"{option} is for labels, and has no meaning with --target. Leave it out.")


def show_selection(terminal: Terminal, selection: "TargetSelection") -> None:
    terminal.say("\nThe best of each size (error in standard deviations of the targets, which runs low)", "bold")
    terminal.table(("sensors", "error"), ((" ".join(best.sensors), f"{best.error:.3f}") for best in selection.sizes))
    terminal.say(f"\nBuild with {', '.join(selection.sensors)}", "bold green")
    _show_error(terminal, selection.held_out)
    terminal.warn(selection.warnings)


def show_regressor(terminal: Terminal, model: "Regressor") -> dict[str, object]:
    """Print a regressor's size and error, and return what `--json` gives of it."""

    terminal.say(f"Sensors: {listed(model.sensors, 32)}")
    terminal.say(f"Support vector regression: {counted(len(model.svr.vectors), 'vector')}")
    if model.held_out:
        _show_error(terminal, model.held_out)
    summary: dict[str, object] = {"sensors": model.sensors, "targets": model.value_names, "held_out": model.held_out}
    return summary | {"rejected": model.rejected, "warnings": model.warnings}


def show_values(
    terminal: Terminal, result: "ValuePredictions", names: tuple[str, ...], out: Path | None, force: bool
) -> None:
    predictions = result.predictions
    if out:
        rows = ((p.source, p.time_s, *map(p.values.get, names)) for p in predictions)
        write_csv(out, [("source", "time_s", *names), *rows], force=force)
    if not terminal.as_json:
        shown = predictions[:: -(-len(predictions) // MAX_ROWS)]
        terminal.table(("source", "time, s", *names), (_row(each, names) for each in shown))
        if len(shown) < len(predictions):
            terminal.say(f"That is {len(shown)} of {len(predictions):,} rows. For all, pass --out FILE or --json.")
    show_rejections(terminal, [rejection for rejection in result.skipped if rejection.kind == "exposure"])
    terminal.warn(result.warnings)
    if result.held_out:
        terminal.say(result.held_out.describe(), "bold")
    if out:
        terminal.say(f"Wrote {out}.")
    terminal.result(result)


def _row(prediction: "ValuePrediction", names: tuple[str, ...]) -> list[str | None]:
    values = (f"{prediction.values[name]:.4g}" if name in prediction.values else "withheld" for name in names)
    time = None if prediction.time_s is None else f"{prediction.time_s:.10g}"
    return [prediction.source.rpartition(os.sep)[2], time, *values]


def _show_error(terminal: Terminal, held_out: "HeldOutValues") -> None:
    terminal.say(held_out.describe(), "bold")
    if held_out.ceiling_reason:
        terminal.say(held_out.ceiling_reason)
    terminal.say(f"Controls, on the same splits (RMSE): {held_out.describe_controls()}")
