"""`enose firmware`."""

from pathlib import Path
from typing import Annotated

import typer

from enose.cli import options
from enose.cli.terminal import Terminal
from enose.export.boards import BOARDS, find_board

BOARD_NAMES = ", ".join(BOARDS)


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The sketch's folder.")] = Path("nose"),
    sensors: Annotated[
        str | None, typer.Option(metavar="A,B", help="Their names, in pin order. [default: MQ2,MQ3,MQ4,MQ135]")
    ] = None,
    board: Annotated[str, typer.Option(metavar="NAME", help=f"Decides pins and circuit: {BOARD_NAMES}.")] = "uno",
    load_ohm: Annotated[float, typer.Option(metavar="OHM", help="The load resistor of each sensor.")] = 10_000,
    rate: Annotated[float, typer.Option(metavar="HZ", help="Frames a second.")] = 2.0,
    mqtt: Annotated[
        str | None, typer.Option(metavar="URL", help="On an ESP32, also send each line to mqtt://host/topic.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write the reference firmware as an Arduino sketch.

    It names its channels and their circuit, and sends a counter, a clock and a checksum with every frame.

    Example: enose firmware --out nose --sensors MQ3,MQ135,TGS2600 --load-ohm 4700
    """
    from enose.firmware import DEFAULT_SENSORS, firmware_wires, write_firmware

    terminal, chosen = Terminal(as_json), find_board(board)
    names = DEFAULT_SENSORS if sensors is None else options.names(sensors)
    path = write_firmware(out, names, board=board, load_ohm=load_ohm, rate_hz=rate, mqtt=mqtt, force=force)
    wires, warnings = firmware_wires(names, chosen, load_ohm), []
    wiring = {wire.name: wire.describe() for wire in wires}
    terminal.table(("Sensor", "Wiring, from the supply to ground"), wiring.items())
    terminal.say(f"Wrote {path}. Check the table at its top against your wiring, and upload it with the Arduino IDE.")
    if mqtt:
        terminal.say("First fill in your Wi-Fi login in arduino_secrets.h, beside it.")
    if wires[0].circuit.divider < 1:
        warnings.append(f"This board's pins take {chosen.adc.pin_max_v:g} V at most, so each load is split in two.")
    if chosen.adc.floor_v:
        warnings.append(
            f"Its ADC reads nothing below {chosen.adc.floor_v:g} V, so a sensor above {wires[0].most_ohm(chosen):,.0f} "
            "ohm is at a rail. Such a sensor needs a larger load."
        )
    terminal.warn(warnings)
    pins = {wire.name: wire.pin for wire in wires}
    terminal.result({"sketch": str(path), "pins": pins, "wiring": wiring, "warnings": warnings})
    terminal.suggest(*(("watch", mqtt) if mqtt else ("ports",)))
