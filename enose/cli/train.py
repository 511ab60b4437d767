"""`enose train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from enose.cli import options
from enose.cli.data import load_data, show_rejections
from enose.cli.model_summary import describe, summary
from enose.cli.targets import Targets, refuse_with_target, show_regressor
from enose.cli.terminal import Terminal
from enose.io.output import check_free

if TYPE_CHECKING:
    from enose.model.model import Model

MANY_REPLAYS = 64
"""Fewer exposures than this are replayed sooner than a second process would start."""


@options.with_group
def command(
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the model.")] = Path("model.json"),
    sensors: Annotated[str | None, typer.Option(metavar="A,B", help="Use only these sensors.")] = None,
    selection: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use the sensors and the estimate from `enose select`.")
    ] = None,
    targets: Targets = None,
    window: options.WindowS = None,
    false_rejections: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of known smells that may be called unrecognised.")
    ] = 0.05,
    max_vectors: options.MaxVectors = None,
    max_features: Annotated[int | None, typer.Option(metavar="N", help="Cap the features of each channel.")] = None,
    device: options.Device = None,
    *,
    columns: options.Columns,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Fit an SVM to labelled exposures, and estimate its accuracy on held-out groups.

    Example: enose train recordings --selection selection.json --out model.json
    """
    from enose.acquire.storage.folder import source_arguments
    from enose.cli.second_process import second_process
    from enose.model.learning.training import train
    from enose.regression.model import Regressor

    terminal = Terminal(as_json)
    check_free(out, force=force)
    named = None if sensors is None else options.names(sensors)
    if targets:
        refuse_with_target({"--window": window, "--max-features": max_features})
    dataset = load_data(terminal, data, device, columns, targets=targets or ())
    model: Model | Regressor
    with terminal.progress() as progress:
        shared: dict[str, Any] = {"sensors": named, "selection": selection, "max_vectors": max_vectors, "seed": seed}
        if targets:
            from enose.regression.training import train_regressor

            model = train_regressor(dataset, targets, progress=progress, **shared)
        else:
            shared |= {"window_s": window, "false_rejections": false_rejections, "max_features": max_features}
            many = len(dataset.exposures) >= MANY_REPLAYS and not dataset.tabular
            with second_process("enose.model.learning.replay", wanted=many) as executor:
                model = train(dataset, progress=progress, executor=executor, **shared)
    model.save(out, force=force)

    show_rejections(terminal, model.rejected, dataset.rejected)
    if isinstance(model, Regressor):
        result, runs = show_regressor(terminal, model), model.live is not None
    else:
        describe(terminal, model)
        result = summary(model)
        runs = model.held_out_live.usable if model.held_out_live else model.scans or not model.recipe.tabular
    terminal.warn(model.warnings)
    terminal.say(f"Wrote {out}.")
    terminal.result({"model": str(out)} | result)
    terminal.suggest(*(("run", out, *source_arguments(data[-1])) if runs else ("predict", out, "NEW_DATA")))
