"""`enose recalibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from calibration.wording import listed
from enose.cli import options
from enose.cli.data import load_data, show_rejections
from enose.cli.model_summary import describe, summary
from enose.cli.terminal import Terminal
from enose.errors import InputError
from enose.io.output import check_free


@options.with_group
def command(
    model_file: options.ModelFile,
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the new model; never the old one's file.")],
    max_vectors: options.MaxVectors = None,
    device: options.Device = None,
    *,
    columns: options.Columns,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Teach a model new labelled exposures: a wrong verdict, a new smell, or three of each class against drift.

    DATA may be the folder of `enose run --log`, with a few labels filled in. The old model is kept.

    Example: enose recalibrate model.json this-month --out model-2.json
    """
    from enose.acquire.storage.folder import source_arguments
    from enose.model.learning.recalibration import recalibrate
    from enose.models import load_classifier

    terminal = Terminal(as_json)
    model = load_classifier(model_file)
    if out.exists() and out.samefile(model_file):
        raise InputError(f"{out} is the old model, which recalibration never replaces. Give --out another name.")
    check_free(out, force=force)
    dataset = load_data(terminal, data, device, columns, **model.reading)
    with terminal.progress() as progress:
        result = recalibrate(model, dataset, max_vectors=max_vectors, seed=seed, progress=progress)
    result.model.save(out, force=force)

    passed_over = {exposure.source for exposure in dataset.exposures if exposure.label is None}
    show_rejections(terminal, [r for r in result.skipped if r.name not in passed_over], dataset.rejected)
    learnt, kept = listed((f"{name} ({count})" for name, count in result.learnt.items()), 12), result.retained
    terminal.say(f"Learnt from: {learnt}" + f". {len(passed_over):,} more have no label." * bool(passed_over))
    terminal.say(
        f"Of the new exposures, the old model called {result.unrecognised} unrecognised. "
        f"Its nearest class was right for {result.before.accuracy:.1%} of them all."
    )
    terminal.say(
        f"On the {kept.exposures:,} exposures that it remembers: {kept.before:.1%} before, {kept.after:.1%} now"
    )
    terminal.say()
    describe(terminal, result.model)
    terminal.warn(result.warnings)
    terminal.say(f"Wrote {out}.")
    facts: dict[str, object] = {"before": result.before, "after": result.after, "unrecognised": result.unrecognised}
    facts |= {"learnt": result.learnt, "retained": kept}
    terminal.result({"model": str(out)} | facts | summary(result.model))
    runs = model.scans or not model.recipe.tabular
    terminal.suggest(*(("run", out, *source_arguments(data[-1])) if runs else ("predict", out, "NEW_DATA")))
