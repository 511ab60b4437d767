"""`enose service`."""

from pathlib import Path
from typing import Annotated

import typer

from enose.cli.options import (
    Device,
    Discovery,
    DiscoveryPrefix,
    Force,
    Json,
    Log,
    ModelFile,
    Publish,
    Source,
    Web,
    WebAddress,
)
from enose.cli.terminal import Terminal


def command(
    model: ModelFile,
    source: Source,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The unit to write.")] = Path("enose.service"),
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Whom it runs as. [default: you]")] = None,
    device: Device = None,
    publish: Publish = None,
    discovery: Discovery = True,
    discovery_prefix: DiscoveryPrefix = "homeassistant",
    web: Web = False,
    web_address: WebAddress = None,
    log: Log = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a systemd unit that starts `enose run` at boot and keeps it running.

    It takes the options of `enose run`. It installs nothing, but prints the commands that do.

    Example: enose service model.json /dev/ttyACM0 --publish mqtt://localhost/enose/kitchen
    """
    import shlex

    from enose.service import ENVIRONMENT_FILE, write_service

    write_service(
        model,
        source,
        out,
        user=user,
        device=device,
        publish=publish,
        discovery_prefix=discovery_prefix if discovery else None,
        web=web_address or web,
        log=log,
        force=force,
    )
    terminal = Terminal(as_json)
    terminal.say(f"Wrote {out}.")
    if publish or source.startswith("mqtt"):
        terminal.say(f"If the broker needs a login, set ENOSE_MQTT_USER and ENOSE_MQTT_PASSWORD in {ENVIRONMENT_FILE}.")
    if source.startswith(("/dev/ttyACM", "/dev/ttyUSB")):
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
