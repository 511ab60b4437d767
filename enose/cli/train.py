"""`enose train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from enose.cli import options
from enose.cli.live_score import show_live_score
from enose.cli.targets import Targets, refuse_with_target, show_regressor

if TYPE_CHECKING:
    from enose.cli.terminal import Terminal
    from enose.model.model import Model

MAX_SUSPECTS = 10

MaxVectors = Annotated[int | None, typer.Option(metavar="N", help="Cap the SVM's size, for a small board.")]


@options.with_columns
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
    max_vectors: MaxVectors = None,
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
    from enose.cli.data import load_data, show_rejections
    from enose.cli.terminal import Terminal
    from enose.io.output import check_free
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
            model = train(dataset, progress=progress, **shared)
    model.save(out, force=force)

    show_rejections(terminal, [rejection for rejection in model.rejected if rejection not in dataset.rejected])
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


def describe(terminal: "Terminal", model: "Model") -> None:
    from calibration.wording import counted, listed

    recipe, svm = model.recipe, model.svm
    terminal.say(f"Sensors: {listed(model.sensors, 32)}")
    terminal.say(f"Classes: {listed(model.classes, 12)}")
    if model.replays:
        terminal.say("`enose predict` gives each recording the label that stands longest when it is replayed.")
    elif not recipe.tabular:
        terminal.say(
            f"`enose predict` decides {recipe.window_s:.4g} s after the onset, from {', '.join(recipe.features)}."
        )
    if climate := recipe.compensation:
        terminal.say(f"Compensates for {climate.humidity} and {climate.temperature}, so it needs both channels.")
    terminal.say(f"SVM: {svm.describe()}, C {svm.c:.3g}, gamma {svm.gamma:.3g}")
    if model.live and model.live.classifier:
        terminal.say(f"The SVM that `enose run` and `enose export` use: {model.live.classifier.svm.describe()}")
    if model.held_out:
        terminal.say(f"Accuracy: {model.held_out.describe()}", "bold")
    if model.controls:
        terminal.say(f"Controls, on the same splits: {model.controls.describe()}")
    if (share := model.predictor.recognition.false_rejections) is not None:
        rejected = model.held_out.unknown_rejected if model.held_out else None
        unknown = "" if rejected is None else f", and {rejected:.0%} of synthetic unknown ones"
        terminal.say(f"Not recognised: {share:.1%} of held-out exposures of known smells{unknown}")
    show_live_score(terminal, model)
    rows = [
        (name, f"{c.low_ppm:.4g} to {c.high_ppm:.4g}", "unknown" if c.error is None else f"{c.error:.0%}, by {c.split}")
        for name, c in zip(model.classes, model.ppm, strict=True)
        if c
    ]
    if rows:
        terminal.table(["Gas", "Calibrated ppm", "Median held-out error"], rows)
    if model.suspects:
        terminal.say(f"{counted(len(model.suspects), 'exposure')} to check; correct or remove any, and train again:")
        for suspect in model.suspects[:MAX_SUSPECTS]:
            terminal.say(f"  {suspect.source}, labelled {suspect.label!r}, {suspect.reason}", "yellow")
        if len(model.suspects) > MAX_SUSPECTS:
            terminal.say("  --json lists them all.")


def summary(model: "Model") -> dict[str, object]:
    return {
        "sensors": model.sensors,
        "classes": model.classes,
        "window_s": None if model.recipe.tabular else model.recipe.window_s,
        "support_vectors": model.svm.support_count,
        "compensated": model.recipe.compensation is not None,
        "held_out": model.held_out,
        "held_out_live": model.held_out_live,
        "controls": model.controls,
        "false_rejections": model.recognition.false_rejections,
        "ppm": {
            name: {"low_ppm": c.low_ppm, "high_ppm": c.high_ppm, "error": c.error, "split": c.split}
            for name, c in zip(model.classes, model.ppm, strict=True)
            if c
        },
        "rejected": model.rejected,
        "suspects": model.suspects,
        "warnings": model.warnings,
    }
