"""What `enose train` and `enose recalibrate` print about a classifier."""

from string import ascii_lowercase
from typing import TYPE_CHECKING

from calibration.wording import counted, listed
from enose.cli.terminal import Terminal

if TYPE_CHECKING:
    from enose.model.decision.svm import Svm
    from enose.model.model import Model

MAX_SUSPECTS = 5
MAX_CLASSES_SHOWN = 12
_WHEN_IT_DECIDES = {
    (True, "ticks"): "every {tick:.2g} s, against a baseline that follows the clean air",
    (False, "ticks"): "every {tick:.3g} s, from the levels themselves, since the data has no clean air",
    (True, "window"): "{window:.4g} s after each onset, since single moments do not tell these smells apart. Shorter "
    "sniffs and slow smells will be unrecognised",
    (False, "window"): "every {window:.4g} s",
    (True, "windows"): "on windows of {window:.4g} s while a smell lasts, with early verdicts in the first",
    (False, "windows"): "on one window of {window:.4g} s after another, with early verdicts in the first",
}


def describe(terminal: Terminal, model: "Model") -> None:
    """Print what the model is, how well it did on held-out data, and which exposures look wrong."""
    recipe = model.recipe
    terminal.say(f"A model of {listed(model.classes, 12)}, from {listed(model.sensors, 16)}.")
    terminal.say(f"Its SVM has {_deployed_svm(model).describe()}.")
    if climate := recipe.compensation:
        terminal.say(f"It compensates for {climate.humidity} and {climate.temperature}, so it needs both channels.")
    if model.replays:
        terminal.say("\n`enose predict` gives each recording the label that lasts longest when it is replayed.")
    elif not recipe.tabular:
        terminal.say(f"\n`enose predict` decides {recipe.window_s:.4g} s after the onset.")
    if model.held_out:
        terminal.say(f"Accuracy: {model.held_out.describe()}", "bold")
    if model.controls:
        terminal.say(f"  Controls, which see no smell: {model.controls.describe()}")
    if (share := model.predictor.recognition.false_rejections) is not None:
        rejected = model.held_out.unknown_rejected if model.held_out else None
        unknown = "" if rejected is None else f", and {rejected:.0%} of synthetic unknown ones"
        terminal.say(f"  Called unrecognised: {share:.1%} of held-out exposures of known smells{unknown}")
    _show_live_score(terminal, model)
    rows = [
        (name, f"{c.low_ppm:.4g} to {c.high_ppm:.4g}", "unknown" if c.error is None else f"{c.error:.0%}, by {c.split}")
        for name, c in zip(model.classes, model.ppm, strict=True)
        if c
    ]
    if rows:
        terminal.say()
        terminal.table(["gas", "calibrated ppm", "median held-out error"], rows)
    if model.suspects:
        terminal.say(f"{counted(len(model.suspects), 'exposure')} to check; correct or remove any, and train again:")
        for suspect in model.suspects[:MAX_SUSPECTS]:
            terminal.say(f"  {suspect.source}, labelled {suspect.label!r}, {suspect.reason}", "yellow")
        if len(model.suspects) > MAX_SUSPECTS:
            terminal.say("  --json lists them all.")


def summary(model: "Model") -> dict[str, object]:
    """Return what `--json` gives of the model."""
    return {
        "sensors": model.sensors,
        "classes": model.classes,
        "window_s": None if model.recipe.tabular else model.recipe.window_s,
        "support_vectors": _deployed_svm(model).support_count,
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


def _show_live_score(terminal: Terminal, model: "Model") -> None:
    """Say how the model runs live, what the held-out replays gave, and which classes they confused."""
    score, live = model.held_out_live, model.live
    if score is None or live is None:
        return
    how = _WHEN_IT_DECIDES[live.air is not None, live.evidence].format(tick=live.tick_s, window=model.recipe.window_s)
    by_time = live.air is None and live.evidence == "ticks"
    terminal.say(f"\n`enose run` decides {how}.")
    terminal.say(f"Live accuracy{', by time' * by_time}: {score.describe()}", "bold")
    facts = [f"{score.wrong} wrong", f"{score.unrecognised} unrecognised", f"{score.missed} missed"]
    if score.verdict_s is not None and not by_time:
        facts.append(f"median {score.verdict_s:.3g} s to a verdict")
    if score.false_alarms_per_hour is not None and score.clean_air_s:
        alarms = round(score.false_alarms_per_hour * score.clean_air_s / 3600)
        facts.append(f"{counted(alarms, 'false alarm')} in {score.clean_air_s / 60:.3g} minutes of clean air")
    terminal.say(f"  {'; '.join(facts)}")
    if score.ceiling_reason and not (model.held_out and model.held_out.ceiling):
        terminal.say(f"  {score.ceiling_reason}")
    names, confusion = score.classes, score.confusion
    if len(names) <= MAX_CLASSES_SHOWN and (score.wrong or any(score.no_label)):
        letters = ascii_lowercase[: len(names)]
        rows = zip(letters, names, confusion, score.no_label, strict=True)
        terminal.table(
            ["true label, and what it was called:", *letters, "no label"],
            [(f"({letter}) {name}", *map(str, (*row, none))) for letter, name, row, none in rows],
        )
    elif score.wrong:
        cells = [(count, i, j) for i, row in enumerate(confusion) for j, count in enumerate(row) if count and i != j]
        worst = (f"{names[i]} as {names[j]} ({count})" for count, i, j in sorted(cells, reverse=True))
        terminal.say(f"  Most confused: {listed(worst, 6)}")


def _deployed_svm(model: "Model") -> "Svm":
    """Return the SVM that `enose run` and `enose export` use."""
    return model.live.classifier.svm if model.live and model.live.classifier else model.svm
