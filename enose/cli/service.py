"""`enose service`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from enose.cli.options import Force, GatewayOptions, Json, ModelFile, Source, with_group
from enose.cli.terminal import Terminal


@with_group
def command(
    model: ModelFile,
    source: Source,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The unit to write.")] = Path("enose.service"),
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Whom it runs as. [default: you]")] = None,
    *,
    gateway: GatewayOptions,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a systemd unit that starts `enose run` at boot and keeps it running.

    It takes the options of `enose run`. It installs nothing, but prints the commands that do.

    Example: enose service model.json /dev/ttyACM0 --publish mqtt://localhost/enose/kitchen
    """
    from enose.service import ENVIRONMENT_FILE, write_service
    from firmware_bridge.ports import lasting_name

    write_service(model, source, out, user=user, force=force, **gateway.arguments())
    terminal = Terminal(as_json)
    terminal.say(f"Wrote {out}.")
    if gateway.publish or source.startswith("mqtt"):
        terminal.say("If the broker needs a login, set ENOSE_MQTT_USER and ENOSE_MQTT_PASSWORD in this private file:")
        terminal.command(f"  sudo touch {ENVIRONMENT_FILE} && sudo chmod 600 {ENVIRONMENT_FILE}")
    if source.startswith(("/dev/ttyACM", "/dev/ttyUSB")) and lasting_name(Path(source)) == Path(source):
        terminal.warn(
            [f"{source} may have another number after a reboot. Its name in /dev/serial/by-id/ does not change."]
        )
    terminal.say("Next:", "bold")
    steps = [
        f"sudo cp {shlex.quote(str(out))} /etc/systemd/system/",
        f"sudo systemctl daemon-reload && sudo systemctl enable --now {out.name}",
        f"journalctl -fu {out.name}",
    ]
    for step in steps:
        terminal.command(f"  {step}")
    terminal.result({"unit": str(out), "install": steps})
