"""`enose run`."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from enose.acquire.stop_signals import stop_signals
from enose.cli.options import GatewayOptions, ModelFile, RealTime, Source, option_arguments, with_group
from enose.cli.terminal import Terminal, unused

if TYPE_CHECKING:
    from enose.model.live.status import Status

_STYLES = {"clean-air": "green", "detected": "bold magenta", "unrecognised": "yellow", "fault": "bold red"}


@with_group
def command(
    model: ModelFile,
    source: Source,
    *,
    gateway: GatewayOptions,
    real_time: RealTime = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each change of state as a line of JSON.")] = False,
) -> None:
    """Classify a live stream, or a replay, until it ends or you press Ctrl-C.

    It prints a line whenever a nose's state or label changes: warming-up, clean-air, sampling, detected, unrecognised,
    recovering or fault. A model of numbers prints its values, as measuring. A new MODEL file is taken up as it runs.

    Example: enose run model.json /dev/ttyACM0 --publish mqtt://localhost/enose/kitchen --web
    """
    from enose.web.gateway import run_gateway
    from firmware_bridge.transports.schemes import without_login

    terminal, verdicts = Terminal(as_json, exit_on_closed_pipe=True), Counter[str]()
    latest: dict[str, Status] = {}
    with stop_signals() as stop:
        statuses = run_gateway(
            model, source, real_time=real_time, stop=stop, notify=terminal.say, **gateway.arguments()
        )
        for status in statuses:
            terminal.result(status)
            before, latest[status.nose] = latest.get(status.nose), status
            changed = not before or (before.state, before.label) != (status.state, status.label)
            if changed and status.state in ("detected", "unrecognised"):
                verdicts[status.label or status.state] += 1
            if not as_json and (changed or status.state in ("fault", "measuring")):
                terminal.say(_line(status), _STYLES.get(status.state))
            for sentence in status.attention:
                if not before or sentence not in before.attention:
                    terminal.say(": ".join(filter(None, ("Attention", status.nose, sentence))), "yellow")
    if not any(status.values for status in latest.values()):
        terminal.say(f"Smells: {', '.join(f'{count} {name}' for name, count in verdicts.most_common()) or 'none'}.")
    if 2 * verdicts["unrecognised"] > verdicts.total():
        log = gateway.log
        terminal.say(f"Fill in some labels in {log / 'manifest.csv'}." if log else "Record each smell again.")
        return terminal.suggest("recalibrate", model, log or "NEW_DATA", "--out", unused("recalibrated.json"))
    if source.startswith("sim:") or Path(source).is_file():
        return terminal.suggest("export", model, "--target", "arduino", "--out", unused("arduino"))
    options = {name: value for name, value in vars(gateway).items() if value != getattr(GatewayOptions, name)}
    options |= {"no_discovery": not gateway.discovery, "publish": gateway.publish and without_login(gateway.publish)}
    terminal.suggest("service", model, without_login(source), *option_arguments(options))


def _line(status: "Status") -> str:
    when = f"{datetime.fromisoformat(status.utc).astimezone():%F %T}" if status.utc else f"{status.time:9.1f} s"
    wanted = f"(a label for {status.exposure or 'this smell'} would help)" if status.ask else ""
    return "  ".join(filter(None, (when, status.nose, f"{status.state:12}", status.detail, wanted))).rstrip()
