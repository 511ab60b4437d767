"""`enose predict`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from enose.cli import options
from enose.cli.data import data_words, load_data, show_rejections
from enose.cli.terminal import Terminal
from enose.errors import InputError
from enose.io.output import check_free, write_csv

MAX_ROWS = 500
"""The terminal shows no more; --out and --json hold them all."""


@options.with_group
def command(
    model_file: options.ModelFile,
    data: options.Data,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the predictions as CSV.")] = None,
    device: options.Device = None,
    *,
    columns: options.Columns,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Apply a trained model to recordings: a label for each exposure, or numbers.

    Example: enose predict model.json new-recordings
    """
    from msgspec.structs import astuple

    from enose.acquire.storage.folder import source_arguments
    from enose.model.inference.prediction import Prediction, predict
    from enose.model.model import Model
    from enose.models import load_model

    terminal = Terminal(as_json)
    if out:
        check_free(out, force=force)
    model, reading = load_model(model_file), (data, device, columns)
    if not isinstance(model, Model):
        from enose.cli.targets import show_values
        from enose.models import predict as predict_any
        from enose.regression.model import Regressor

        if isinstance(model, Regressor):
            values = predict_any(model, load_data(terminal, *reading, **model.reading))
        elif given := data_words([], device, columns):
            raise InputError(f"{given[0]} is not for a Volterra model. `enose identify --apply` can name its columns.")
        else:
            values = predict_any(model, data)
        return show_values(terminal, values, model.value_names, out, force)
    dataset = load_data(terminal, *reading, **model.reading)
    result = predict(model, dataset)
    predictions = result.predictions
    if out:
        write_csv(
            out,
            [Prediction.__struct_fields__, *((*astuple(p)[:-1], " ".join(p.repaired)) for p in predictions)],
            force=force,
        )

    if not as_json:
        shown, folder = predictions[:MAX_ROWS], f"{data[0]}{os.sep}" if len(data) == 1 else ""
        cells = {
            "source": [p.source.removeprefix(folder) for p in shown],
            "label": [p.label or "" for p in shown],
            "predicted": [p.predicted if p.recognised else f"unrecognised (nearest: {p.predicted})" for p in shown],
            "confidence": [f"{min(p.confidence, 0.99):.0%}" if p.recognised else "" for p in shown],
            "ppm": ["" if p.ppm is None else f"{p.ppm:,.{2 if p.ppm < 10 else 0}f}" for p in shown],
            "repaired": [", ".join(p.repaired) for p in shown],
            "ask": ["label this" if p.ask and p.label is None else "" for p in shown],
        }
        terminal.table(list(cells), zip(*cells.values(), strict=True))
        if len(predictions) > MAX_ROWS:
            terminal.say(f"... and {len(predictions) - MAX_ROWS:,} more. For all of them, pass --out FILE or --json.")
    show_rejections(terminal, result.skipped, dataset.rejected)
    terminal.warn((*result.warnings, *result.attention))
    if result.held_out:
        terminal.say(f"Accuracy: {result.held_out.describe()}", "bold")
    elif model.held_out:
        terminal.say(f"The estimate from training: {model.held_out.describe()}")
    if out:
        terminal.say(f"Wrote {out}.")
    terminal.result(result)
    if (model.recipe.tabular and not model.scans) or sum(not p.recognised for p in predictions) > len(predictions) / 4:
        terminal.suggest("inspect", *data_words(*reading), "--model", model_file)
    else:
        terminal.suggest("run", model_file, *source_arguments(data[-1]))
