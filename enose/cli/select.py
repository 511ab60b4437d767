"""`enose select`."""

from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from calibration.wording import counted, plural
from enose.cli import options
from enose.cli.data import data_words, load_data, show_rejections
from enose.cli.targets import Targets, refuse_with_target, show_selection
from enose.cli.terminal import Terminal, unused
from enose.errors import InputError
from enose.io.output import check_free
from enose.shell import expand_wildcards

if TYPE_CHECKING:
    from calibration.data.exposures import Dataset
    from enose.io.matrix import Matrix
    from enose.model.validation.estimate import HeldOut
    from enose.regression.result import TargetSelection
    from enose.selection.result import Member, Selection

SHOWN_MEMBERS = 10
_MERITS = {"accuracy": ".1%", "if one fails": ".1%", "unknowns rejected": ".0%", "price": "g"}
_merits = attrgetter("accuracy", "accuracy_if_failed", "unknown_rejected", "price")


@options.with_group
def command(
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="DATA...", callback=expand_wildcards, help="Folders or files of labelled recordings."),
    ] = None,
    matrix: Annotated[
        Path | None, typer.Option(metavar="S.csv", help="Choose from a sensitivity matrix, not DATA.")
    ] = None,
    size: Annotated[int | None, typer.Option(metavar="K", help="Exactly this many sensors.")] = None,
    max_size: Annotated[int | None, typer.Option(metavar="K", help="At most this many sensors. [default: 8]")] = None,
    objective: Annotated[
        str | None, typer.Option(metavar="O", help="accuracy (the default with DATA) or entropy.")
    ] = None,
    algorithm: Annotated[str, typer.Option(metavar="A", help="auto, ga-qpso, qpso, spso, pso or exhaustive.")] = "auto",
    evaluations: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most subsets to score for each size.")
    ] = None,
    parts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV of price and heater power per sensor.")
    ] = None,
    max_price: Annotated[float | None, typer.Option(metavar="P", help="The most that the sensors may cost.")] = None,
    max_power: Annotated[float | None, typer.Option(metavar="MW", help="The most heater power, in milliwatts.")] = None,
    require: Annotated[str | None, typer.Option(metavar="A,B", help="Sensors that must be in.")] = None,
    exclude: Annotated[str | None, typer.Option(metavar="A,B", help="Sensors that must not be in.")] = None,
    by: Annotated[
        str, typer.Option(metavar="UNIT", help="What to choose: sensor, or in heater scans profile or step.")
    ] = "sensor",
    heater: Annotated[
        str | None, typer.Option(metavar="NAME", help="Choose among this heater profile's steps.")
    ] = None,
    targets: Targets = None,
    window: options.WindowS = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write selection.json, chosen-parts.csv and report.html here.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the outer folds on this Dask cluster.")
    ] = None,
    device: options.Device = None,
    *,
    columns: options.Columns,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Choose the few sensors worth building with.

    Example: enose select recordings --max-size 4 --out selection
    """
    import msgspec

    from enose.report.selection.saving import output_paths, save_selection
    from enose.selection.heater import by_heater, compare_profiles
    from enose.selection.requirements import Requirements
    from enose.selection.result import Selection

    if bool(data) == (matrix is not None):
        raise InputError("give either DATA (labelled recordings) or --matrix S.csv.")
    terminal, dataset, interrupted = Terminal(as_json), None, False
    check_free(*(output_paths(out) if out else ()), force=force)
    wishes = Requirements(
        parts=parts,
        max_price=max_price,
        max_power_mw=max_power,
        require=options.names(require),
        exclude=options.names(exclude),
    )
    reading = (data or [], device, columns)
    shared: dict[str, Any] = {"requirements": wishes, "algorithm": algorithm, "evaluations": evaluations, "seed": seed}
    if targets:
        for_labels = {"--matrix": matrix, "--objective": objective, "--window": window, "--scheduler": scheduler}
        refuse_with_target(for_labels | {"--by": None if by == "sensor" else by, "--heater": heater})
    given: Dataset | Matrix
    selection: Selection | TargetSelection
    if matrix is not None:
        from enose.io.matrix import read_matrix
        from enose.selection.from_matrix import select_from_matrix

        if size is None or max_size is not None:
            raise InputError("--matrix needs --size K: entropies of different sizes cannot be compared.")
        if by != "sensor" or heater:
            raise InputError("--by and --heater need DATA of heater scans, not a matrix.")
        if objective not in (None, "entropy") or window is not None:
            raise InputError("a matrix has only the objective entropy, and no window. Accuracy needs labelled DATA.")
        selection = select_from_matrix(given := read_matrix(matrix), size, **shared)
    else:
        from enose.selection.from_exposures import Interrupted, select_sensors
        from enose.selection.precompile import compiling_kernels

        with compiling_kernels(terminal.say):
            dataset = load_data(terminal, *reading, targets=targets or ())
        lone_scanner = not targets and len(dataset.sensors) == 1 and any(channel.heater for channel in dataset.channels)
        if (by := "step" if by == "sensor" and (heater or lone_scanner) else by) != "sensor":
            dataset = by_heater(dataset, by, heater)
            size = 1 if by == "profile" and size is None and max_size is None else size
        given = dataset
        try:
            with terminal.progress() as progress:
                shared |= {"max_size": max_size, "progress": progress}
                if targets:
                    from enose.regression.selection import select_for_targets

                    selection = select_for_targets(dataset, targets, size, **shared)
                else:
                    shared |= {"objective": objective or "accuracy", "window_s": window, "scheduler": scheduler}
                    selection = select_sensors(dataset, size, **shared)
        except Interrupted as stop:
            selection, interrupted = stop.selection, True
        show_rejections(terminal, selection.rejected, dataset.rejected)
    alone = compare_profiles(dataset, seed) if dataset is not None and by == "profile" and not interrupted else {}
    if isinstance(selection, Selection):
        show(terminal, selection, by)
        if dataset is not None and any(channel.heater for channel in dataset.channels):
            _show_heaters(terminal, dataset, selection, by, alone)
    else:
        show_selection(terminal, selection)
    if out:
        terminal.say(f"Wrote {', '.join(map(str, save_selection(selection, out, given, force=force)))}")
    elif dataset is not None:
        terminal.say("Add --out DIR for a report, and for a selection.json that gives the model this estimate.")
    terminal.result(msgspec.structs.asdict(selection) | {"profiles": alone} if alone else selection)
    if dataset is None:
        terminal.suggest("record", "SOURCE", "--out", "recordings", "--label", "A", "--label", "B")
    else:
        choice = ("--selection", output_paths(out)[0]) if out else ("--sensors", ",".join(selection.sensors))
        words = *data_words(*reading), *options.option_arguments({"target": targets})
        terminal.suggest("train", *words, *choice, "--out", unused("model.json"))
    if interrupted:
        raise typer.Exit(130)


def show(terminal: Terminal, selection: "Selection", noun: str = "sensor") -> None:
    """Print the candidates and then the answer, which comes last because the eye ends there."""
    estimate, front = selection.held_out, selection.front
    entropic = selection.objective == "entropy"
    shown = front[:SHOWN_MEMBERS] if entropic else _best_of_each_size(selection)
    how = "every subset considered" if selection.exact else f"{selection.evaluations:,} subsets scored"
    split = estimate.split if estimate else "group"
    ranked = f"; accuracy is held out by {split}, but runs high for the best" if front[0].accuracy is not None else ""
    terminal.say(f"\nCandidates ({len(shown)} of {len(front)}; {how}{ranked})", "bold")
    if entropic:
        columns = {plural(noun): "", "sensor entropy": ".3f", "gas entropy": ".3f"} | _MERITS
        terminal.table(columns, ((" ".join(m.sensors), m.sensor_entropy, m.gas_entropy, *_merits(m)) for m in shown))
    else:
        terminal.table({plural(noun): ""} | _MERITS, ((" ".join(m.sensors), *_merits(m)) for m in shown))
    terminal.say(f"\nBuild with {', '.join(selection.sensors)}", "bold green")
    share = selection.chosen_share
    terminal.table(
        {noun: "", "part": "", "price": "g", "heater mW": "g"}
        | {"chosen in folds": ".0%", "loss if it fails": ".1%", "substitutes": ""},
        (
            (p.sensor, p.part, p.price, p.power_mw, share.get(p.sensor), p.loss_if_failed, " ".join(p.substitutes))
            for p in selection.parts
        ),
    )
    everything = f"all {counted(len(share), noun)}"
    if estimate and selection.controls:
        terminal.say(f"\nExpect {estimate.describe()}.")
        terminal.say(f"On the same splits: {everything} {estimate.all_sensors:.1%}, {selection.controls.describe()}.")
    if estimate and estimate.unknown_rejected is not None:
        whole = "" if (most := selection.all_sensors_rejected) is None else f"; {everything}, {most:.0%}"
        terminal.say(
            f"A quick test, for comparing arrays, rejects {estimate.unknown_rejected:.0%} of synthetic unknown "
            f"smells{whole}. `enose train` measures the model's own share."
        )
    terminal.warn(selection.warnings)


def _show_heaters(
    terminal: Terminal, dataset: "Dataset", selection: "Selection", by: str, alone: "dict[str, HeldOut]"
) -> None:
    from enose.selection.heater import heater_costs

    terminal.say()
    formats = {"heater profile": "", "steps": "d", "scan, s": ".1f", "mean, C": ".0f", "heat, K s": ",.0f"}
    accuracy = {name: f"{'at most ' * own.ceiling}{own.accuracy:.1%}" for name, own in alone.items()}
    costs = heater_costs(dataset, selection.sensors)
    terminal.table(formats | {"held out, alone": ""}, [(*cost, accuracy.get(cost.name)) for cost in costs])
    if by == "step":
        terminal.say(
            "A model of these steps runs on the profile as it is. To save their time and heat, set a shorter profile "
            "and record again, since each step's resistance depends on the steps before it."
        )
    elif by == "sensor":
        terminal.say("Add --by profile to compare heater profiles, or --by step to choose among their steps.")


def _best_of_each_size(selection: "Selection") -> list["Member"]:
    """Return the best array of each size. At the size of the recommendation, that is the recommendation."""

    def merit(m: "Member") -> tuple[bool, float]:
        return m.sensors == selection.sensors, sum(filter(None, (m.accuracy, m.accuracy_if_failed, m.unknown_rejected)))

    by_size = {len(member.sensors): member for member in sorted(selection.front, key=merit)}
    return [by_size[size] for size in sorted(by_size)]
