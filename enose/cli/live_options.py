"""The options that the commands which read a SOURCE share."""

from pathlib import Path
from typing import Annotated

import typer

RealTime = Annotated[bool, typer.Option("--real-time", help="Replay a file at its own pace.")]
Web = Annotated[bool, typer.Option("--web", help="Serve a live page, and print its link.")]
WebAddress = Annotated[
    str | None,
    typer.Option(
        metavar="[HOST:]PORT",
        help="Where to serve it. 0.0.0.0:8080 opens it to the network, without TLS. [default: 127.0.0.1:8080]",
    ),
]
Publish = Annotated[
    str | None, typer.Option(metavar="URL", help="Publish each change of state under mqtt://host[:port]/topic.")
]
Discovery = Annotated[bool, typer.Option(help="With --publish, announce each nose to Home Assistant.")]
DiscoveryPrefix = Annotated[str, typer.Option(metavar="TOPIC", help="Home Assistant's discovery prefix.")]
Log = Annotated[Path | None, typer.Option(metavar="DIR", help="Also keep the raw frames, in a CSV file a day.")]
