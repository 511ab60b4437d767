"""What `enose train` prints of the replays through the live engine."""

from string import ascii_lowercase
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from enose.cli.terminal import Terminal
    from enose.model.model import Model

MAX_CLASSES_SHOWN = 12
HOW = {
    (True, "ticks"): "every {tick:.2g} s, against a baseline that follows the clean air",
    (False, "ticks"): "every {tick:.3g} s, from the levels themselves, since the data has no clean air",
    (True, "window"): "{window:.4g} s after each onset, since single moments do not tell these smells apart. Shorter "
    "sniffs and slow smells will be unrecognised",
    (False, "window"): "every {window:.4g} s",
    (True, "windows"): "on windows of {window:.4g} s while a smell lasts, with early verdicts in the first",
    (False, "windows"): "on one window of {window:.4g} s after another, with early verdicts in the first",
}


def show_live_score(terminal: "Terminal", model: "Model") -> None:
    """Say how the model runs live, what the held-out replays gave, and which classes they confused."""
    from calibration.wording import counted, listed

    score, live = model.held_out_live, model.live
    if score is None or live is None:
        return
    how = HOW[live.air is not None, live.evidence].format(tick=live.tick_s, window=model.recipe.window_s)
    by_time = live.air is None and live.evidence == "ticks"
    terminal.say(f"`enose run` decides {how}.")
    terminal.say(f"Live, {'share of the time right' if by_time else 'replayed'}: {score.describe()}", "bold")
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
    if len(names) <= MAX_CLASSES_SHOWN:
        letters = ascii_lowercase[: len(names)]
        rows = zip(letters, names, confusion, score.no_label, strict=True)
        terminal.table(
            ["Truth; its verdicts:", *letters, "no label"],
            [(f"({letter}) {name}", *map(str, (*row, none))) for letter, name, row, none in rows],
        )
    elif score.wrong:
        cells = [(count, i, j) for i, row in enumerate(confusion) for j, count in enumerate(row) if count and i != j]
        worst = (f"{names[i]} as {names[j]} ({count})" for count, i, j in sorted(cells, reverse=True))
        terminal.say(f"  Most confused: {listed(worst, 6)}")
