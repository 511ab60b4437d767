"""`enose recalibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from enose.cli import options
from enose.cli.train import MaxVectors


@options.with_columns
def command(
    model_file: options.ModelFile,
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the new model; never the old one's file.")],
    max_vectors: MaxVectors = None,
    device: options.Device = None,
    *,
    columns: options.Columns,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Correct a model for drift, or for a twin device, from about three new exposures of each class.

    Example: enose recalibrate model.json this-month --out model-2.json
    """
    from enose.acquire.storage.folder import source_arguments
    from enose.cli.data import load_data, show_rejections
    from enose.cli.terminal import Terminal
    from enose.cli.train import describe, summary
    from enose.errors import InputError
    from enose.io.output import check_free
    from enose.model.learning.recalibration import recalibrate
    from enose.model.model import Model

    terminal = Terminal(as_json)
    model = Model.load(model_file)
    if out.exists() and out.samefile(model_file):
        raise InputError(f"{out} is the old model, which recalibration never replaces. Give --out another name.")
    check_free(out, force=force)
    dataset = load_data(terminal, data, device, columns, **model.reading)
    with terminal.progress() as progress:
        result = recalibrate(model, dataset, max_vectors=max_vectors, seed=seed, progress=progress)
    result.model.save(out, force=force)

    show_rejections(terminal, [rejection for rejection in result.skipped if rejection not in dataset.rejected])
    terminal.say(f"The old model on the new exposures: {result.before.describe()}")
    terminal.say()
    describe(terminal, result.model)
    terminal.warn(result.warnings)
    terminal.say(f"Wrote {out}.")
    terminal.result({"model": str(out), "before": result.before, "after": result.after} | summary(result.model))
    terminal.suggest(
        *(("predict", out, "NEW_DATA") if model.recipe.tabular else ("run", out, *source_arguments(data[-1])))
    )
