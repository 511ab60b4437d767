"""`enose inspect`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibration.wording import counted, listed, plural
from enose.cli import options
from enose.cli.data import data_words, load_data, show_counts
from enose.cli.terminal import Terminal, unused
from enose.errors import InputError
from enose.io.output import check_free

if TYPE_CHECKING:
    from enose.inspection import Inspection

MAX_ROWS = 32


@options.with_group
def command(
    data: options.Data,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the data to this file.")] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Say which of this model's sensors have drifted or died.")
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="Write what was understood as manifest.csv and device.toml beside the data.")
    ] = False,
    device: options.Device = None,
    *,
    columns: options.Columns,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show what was read, how good it is, and what to do about each fault. Run it first on any data.

    Example: enose inspect recordings --plot recordings.png
    """
    from enose.acquire.storage.folder import source_arguments
    from enose.inspection import inspect_data
    from enose.io.save_layout import save_layout
    from enose.model.model import Reading
    from enose.models import load_classifier

    terminal = Terminal(as_json)
    if plot:
        if plot.suffix.lower() != ".png":
            raise InputError(f"{plot}: the plot is a PNG image. Give a name that ends in .png.")
        check_free(plot, force=force)
    trained = load_classifier(model) if model else None
    reading = (data, device, columns)
    as_trained: Reading = trained.reading if trained else {}
    found = inspect_data(load_data(terminal, *reading, describe=False, **as_trained), trained)
    _show_reading(terminal, found)
    _show_labels(terminal, found)
    _show_signals(terminal, found)
    _show_health(terminal, found)
    _show_findings(terminal, found)
    if save:
        try:
            written = save_layout(data, force=force, device=device, **columns.arguments())
        except InputError as error:  # these files have fixed names
            raise InputError(str(error).replace("Choose another name, or pass", "Pass")) from None
        terminal.say(f"Wrote {' and '.join(map(str, written))}. The data now needs no options; edit what is wrong.")
        reading = (data, None, options.Columns())
    if found.signals and plot:
        found.save_plot(plot, force=force)
        terminal.say(f"Wrote {plot}")
    elif found.signals:
        terminal.say("Add --plot FILE.png to see the recordings, baselines and responses.")
    terminal.result(found.summary())
    kinds = {finding.kind for finding in found.findings}
    if kinds & {"sensor-dead", "sensor-missing"} and len(found.labels) > 1:
        terminal.suggest("train", *data_words(*reading), "--out", unused("retrained.json"))
    elif "sensor-drifted" in kinds and found.labels:
        terminal.suggest("recalibrate", model, *data_words(*reading), "--out", unused("recalibrated.json"))
    elif model and not kinds & {"sensor-dead", "sensor-missing"}:
        terminal.suggest("predict", model, *data_words(*reading))
    elif found.labels and found.signals:
        terminal.suggest("calibrate", *data_words(*reading), "--out", unused("array"))
    elif found.signals:
        terminal.suggest("record", *source_arguments(data[0]), "--out", "recordings", "--label", "A", "--label", "B")


def _show_reading(terminal: Terminal, found: "Inspection") -> None:
    read, usable, timing = found.read, found.usable, found.timing
    show_counts(terminal, read)
    if (len(usable.exposures), usable.sensors) != (len(read.exposures), read.sensors):
        terminal.say(
            f"Usable: {counted(len(usable.exposures), 'exposure')} and {counted(len(usable.sensors), 'sensor')}."
        )
    if timing:
        rate = f" at {timing.rate_hz:.3g} Hz" if timing.rate_hz else ""
        air = f", after {timing.clean_air_s:.5g} s of clean air" if timing.clean_air_s else ""
        terminal.say(
            f"{counted(timing.samples, 'sample')}{rate}, with {counted(timing.gaps, 'gap')}. "
            f"A typical exposure lasts {timing.exposure_s:.5g} s{air}."
        )
    for note in usable.notes:
        terminal.say(note)
    taken_for: dict[str, list[str]] = {}
    for channel, screened in zip(read.channels, usable.channels, strict=True):
        unit = f" ({channel.unit})" if channel.unit else " (unit unknown)" if channel.role == "gas" else ""
        role = "not used as a sensor" if channel.role == "ignore" else channel.role + unit
        taken_for.setdefault(role + (", left out" if screened.role != channel.role else ""), []).append(channel.name)
    terminal.say()
    terminal.table(["taken for", "columns"], ([role, listed(names, 24)] for role, names in taken_for.items()))


def _show_labels(terminal: Terminal, found: "Inspection") -> None:
    if not (labels := found.labels):
        return
    terminal.say()
    if len(labels) > MAX_ROWS:
        terminal.say("Exposures of each label: " + ", ".join(f"{label} {count}" for label, count in labels.items()))
        return
    usable = Counter(exposure.label for exposure in found.usable.exposures)
    groups = Counter(label for label, _ in {(e.label, e.group) for e in found.usable.exposures if e.group is not None})
    header = ["label", "exposures", "usable", plural(found.read.group_name)]
    terminal.table(
        header, ([label, n, usable[label], groups[label] if groups else None] for label, n in labels.items())
    )


def _show_signals(terminal: Terminal, found: "Inspection") -> None:
    from msgspec.structs import astuple

    signals = list(found.signals)
    if not signals:
        return
    terminal.say()
    if len(signals) > MAX_ROWS:
        terminal.say(f"The {MAX_ROWS} weakest of {len(signals)} sensors; --json has them all.")
        signals = sorted(signals, key=lambda entry: entry.signal_to_noise or entry.response)[:MAX_ROWS]
    titles = ("sensor", "largest response", "noise", "signal/noise", "baseline drift")
    rows = ([sensor, *map(_number, numbers)] for sensor, *numbers in map(astuple, signals))
    terminal.table(titles, rows)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _show_health(terminal: Terminal, found: "Inspection") -> None:
    if found.health:
        terminal.say("\nAgainst the model's training", "bold")
        worst_first = sorted(found.health, key=lambda entry: entry.state == "ok")[: 2 * MAX_ROWS]
        terminal.table(["sensor", "state", ""], ([entry.sensor, entry.state, entry.detail] for entry in worst_first))


def _show_findings(terminal: Terminal, found: "Inspection") -> None:
    terminal.say()
    for finding in found.findings:
        terminal.warn([finding.text])
        terminal.say(f"  What to do: {finding.advice}")
    terminal.say("" if found.findings else "Nothing looks wrong.")
