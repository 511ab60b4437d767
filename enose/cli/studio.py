"""`enose studio`."""

from pathlib import Path
from typing import Annotated

import typer

from enose.acquire.stop_signals import stop_signals
from enose.cli.options import Device, WebAddress
from enose.cli.terminal import Terminal


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for recordings and results; new or in use.")],
    source: Annotated[
        str | None, typer.Argument(metavar="[SOURCE]", help="The nose to connect to. Without one, the page asks.")
    ] = None,
    device: Device = None,
    web_address: WebAddress = None,
) -> None:
    """Do the whole job in a browser: connect, record, review, train and run.

    It prints a link that holds a secret. Whoever has the link can read and change the folder.

    Example: enose studio /dev/ttyACM0 --out my-nose
    """
    from enose.web.studio.app import open_studio

    terminal = Terminal(False)
    with stop_signals() as stop, open_studio(out, source, device, address=web_address) as link:
        terminal.say(f"The studio is at {link}")
        terminal.say("Ctrl-C stops it.")
        while not stop.wait(1):  # on Windows, a wait with no end cannot be interrupted
            pass
