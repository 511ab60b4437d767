"""`enose record`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from calibration.wording import counted
from enose.acquire.stop_signals import stop_signals
from enose.cli.options import Device, Json, RealTime, Seed, Source, option_arguments
from enose.cli.terminal import Terminal, skipped_text
from enose.errors import InputError

if TYPE_CHECKING:
    from enose.acquire.guided.plan import Session


def _seconds(name: str, text: str) -> Any:
    return typer.Option(name, metavar="S", help=text)


def command(
    source: Source,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to record into; what is there is kept.")],
    labels: Annotated[
        list[str] | None, typer.Option("--label", metavar="L", help="A smell to record; repeat for each.")
    ] = None,
    duration_s: Annotated[
        float | None, _seconds("--duration", "Of the log [default: until stopped], or of each exposure [default: 30].")
    ] = None,
    device: Device = None,
    repeats: Annotated[int | None, typer.Option(metavar="N", help="Exposures of each label. [default: 5]")] = None,
    baseline_s: Annotated[float | None, _seconds("--baseline", "Steady clean air before each. [default: 20]")] = None,
    ppm: Annotated[list[float] | None, typer.Option(metavar="C", help="A concentration; repeat for each.")] = None,
    every_s: Annotated[
        float | None, _seconds("--every", "Run unattended, with onsets at least this far apart.")
    ] = None,
    max_wait_s: Annotated[
        float | None, _seconds("--max-wait", "Go on if the baseline has not settled by then.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="What to hold out together, such as a bottle. [default: the day]")
    ] = None,
    rotate_s: Annotated[float, _seconds("--rotate", "Start a new log file this often.")] = 86_400,
    raw: Annotated[bool, typer.Option("--raw", help="Also keep the bytes as they came.")] = False,
    real_time: RealTime = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Log a nose, or with --label be guided through labelled exposures.

    Ctrl-C stops, and keeps all so far. Another run adds to the folder.

    Example: enose record /dev/ttyACM0 --out kitchen --label coffee --label tea
    """
    from enose.acquire.guided.plan import Plan
    from enose.acquire.guided.record import record_exposures
    from enose.acquire.logs.record import record_log
    from enose.cli.console_operator import console_operator

    terminal = Terminal(as_json)
    options = {
        "repeats": repeats,
        "baseline_s": baseline_s,
        "ppm": ppm,
        "every_s": every_s,
        "max_wait_s": max_wait_s,
        "group": group,
    }
    guidance: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if labels:
        plan = Plan(labels, exposure_s=Plan.exposure_s if duration_s is None else duration_s, seed=seed, **guidance)
        terminal.warn(
            f"{label!r} is taken as one smell. For several, give each its own --label."
            for label in labels
            if "," in label
        )
        with stop_signals() as stop, console_operator(terminal) as operator:
            session = record_exposures(source, out, plan, device, operator=operator, raw=raw, stop=stop)
        again = {"device": device, "out": out, "label": labels, "duration": duration_s, "seed": seed or None}
        again |= guidance | {"repeats": plan.rounds_left(len(session.kept)), "raw": raw}
        return _print_summary(terminal, session, out, ["record", session.source, *option_arguments(again)])
    if guidance:
        raise InputError(f"{option_arguments(guidance)[0]} belongs to a guided run. Name each smell with --label.")

    with stop_signals() as stop, console_operator(terminal) as operator:
        log = record_log(
            source,
            out,
            device,
            duration_s=duration_s,
            rotate_s=rotate_s,
            raw=raw,
            real_time=real_time,
            stop=stop,
            operator=operator,
        )
    terminal.result(log)
    terminal.say(f"Logged to {out}: {log.health}. Skipped: {skipped_text(log.skipped)}.")
    if log.files:
        terminal.suggest("inspect", out)


def _print_summary(terminal: Terminal, session: "Session", out: Path, resume: list[str]) -> None:
    terminal.result(session)
    terminal.warn(session.warnings)
    planned = counted(session.planned, "exposure")
    terminal.say(f"Kept {len(session.kept)} of {planned} in {out}; set aside {len(session.set_aside)}.")
    if len(session.kept) < session.planned:
        terminal.say("Another run adds to the folder.")
        terminal.suggest(*resume)
    else:
        terminal.say("Record again on other days: only that can show whether a model will last.")
        terminal.suggest("inspect", out)
