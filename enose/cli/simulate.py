"""`enose simulate`."""

import math
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from calibration.wording import counted
from enose.acquire.stop_signals import stop_signals
from enose.cli.options import Json, Seed
from enose.cli.terminal import Terminal
from enose.errors import InputError


class LineFormat(StrEnum):
    REFERENCE = "reference"
    CSV = "csv"
    JSON = "json"


def command(
    pty: Annotated[bool, typer.Option("--pty", help="Serve on a pseudo-terminal. [default]")] = False,
    tcp: Annotated[str | None, typer.Option(metavar="[HOST:]PORT", help="Serve on TCP; loopback by default.")] = None,
    mqtt: Annotated[str | None, typer.Option(metavar="URL", help="Publish to mqtt://host/topic.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a labelled data set instead.")] = None,
    sensors: Annotated[int, typer.Option(metavar="N", help="Gas sensors in the array.")] = 32,
    gases: Annotated[int, typer.Option(metavar="N", help="Smells that it is given.")] = 8,
    board: Annotated[int, typer.Option(metavar="N", help="Another number is a twin, built of the same parts.")] = 0,
    age_days: Annotated[float, typer.Option(metavar="D", help="How long the sensors have aged.")] = 0,
    exposures: Annotated[int, typer.Option(metavar="N", help="In the data set, in all.")] = 100,
    days: Annotated[int, typer.Option(metavar="N", help="That the data set spans.")] = 5,
    rate_hz: Annotated[float, typer.Option("--rate", metavar="HZ", help="Frames in a simulated second.")] = 1,
    speed: Annotated[float, typer.Option(metavar="X", min=0.001, help="Simulated seconds in a real one.")] = 10,
    every_s: Annotated[float, typer.Option("--every", metavar="S", help="Between puffs; 0 for clean air.")] = 400,
    exposure_s: Annotated[float, typer.Option("--exposure", metavar="S", help="How long each puff stays.")] = 30,
    build_s: Annotated[float, typer.Option("--build", metavar="S", help="How long each takes to build up.")] = 0,
    duration_s: Annotated[float | None, typer.Option("--duration", metavar="S", help="Stop after this long.")] = None,
    line_format: Annotated[LineFormat, typer.Option("--format", help="How frames are printed.")] = LineFormat.REFERENCE,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Serve the virtual nose on a pty, TCP or MQTT, or write a simulated data set.

    The options from --rate to --format are for a served nose. It obeys `expose LABEL` and `purge`.

    Example: enose simulate --out simulated --sensors 16
    """
    from enose.simulate.board import BoardSettings, VirtualBoard
    from enose.simulate.dataset import record_dataset
    from enose.simulate.nose import VirtualNose
    from enose.simulate.servers import MqttServer, PtyServer, TcpServer, serve_board

    if sum(map(bool, (pty, tcp, mqtt, out))) > 1:
        raise InputError("choose one of --pty, --tcp, --mqtt and --out.")
    terminal, nose = Terminal(as_json), VirtualNose(sensors, gases, seed, age_days=age_days, board=board)
    if out:
        serving = rate_hz, speed, every_s, exposure_s, build_s, duration_s, line_format
        if serving != (1, 10, 400, 30, 0, None, "reference"):
            raise InputError("the options from --rate to --format are for a served nose, not for --out.")
        with terminal.progress() as progress:
            record_dataset(nose, out, exposures, days, progress=progress)
        terminal.result({"folder": str(out), "exposures": exposures, "labels": nose.gas_names})
        made = counted(exposures, "simulated exposure")
        terminal.say(f"Wrote {made} of {counted(gases, 'gas')} on {counted(sensors, 'sensor')} to {out}.")
        return terminal.suggest("inspect", out)
    simulated_s = math.inf if duration_s is None else duration_s * speed
    settings = BoardSettings(
        rate_hz=rate_hz, speed=speed, every_s=every_s, exposure_s=exposure_s, build_s=build_s, duration_s=simulated_s
    )
    virtual = VirtualBoard(nose, settings, line_format.value)
    with (
        stop_signals() as stop,
        closing(TcpServer(tcp) if tcp else MqttServer(mqtt) if mqtt else PtyServer()) as server,
    ):
        terminal.result({"source": server.source})
        terminal.say(f"A simulated nose is at {server.source}. Ctrl-C stops it.")
        terminal.suggest("watch", server.source)
        serve_board(virtual, server, stop)
