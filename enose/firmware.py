"""Writes out the reference firmware."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from calibration.data.channels import Circuit
from enose.errors import InputError
from enose.export.boards import Board, find_board
from enose.export.network import parse_network, write_secrets
from enose.export.templating import render_template
from enose.export.wiring import Wire, safe_wire
from enose.io.output import write_file
from firmware_bridge.reference import BOOKKEEPING, HEADER_PERIOD_S

MAX_RATE_HZ, MAX_READINGS_PER_S = 10.0, 60
"""A reading of 64 conversions takes about 7 ms."""
DEFAULT_SENSORS = ("MQ2", "MQ3", "MQ4", "MQ135")


def write_firmware(
    folder: str | Path,
    sensors: Sequence[str] = DEFAULT_SENSORS,
    *,
    board: str = "uno",
    load_ohm: float = 10_000,
    rate_hz: float = 2.0,
    mqtt: str | None = None,
    force: bool = False,
) -> Path:
    """Write the reference firmware as an Arduino sketch, and return its path.

    Args:
        folder: The sketch's folder, after which it is named.
        sensors: Their names. They take the board's analogue pins in order.
        board: Decides the pins and the level divider.
        load_ohm: The load resistor of each sensor.
        rate_hz: Frames a second.
        mqtt: Such as `mqtt://host/topic`, to which an ESP32 also sends each line over Wi-Fi.
        force: Whether to replace a sketch that exists.
    """
    folder = Path(folder)
    name = folder.resolve().name
    if not re.fullmatch(r"\w[\w.-]{0,62}", name, re.ASCII):
        raise InputError(f"Arduino names a sketch after its folder, and refuses {name!r}. Use letters, digits and _.")
    chosen = find_board(board)
    wires, network = firmware_wires(sensors, chosen, load_ohm), parse_network(mqtt, chosen) if mqtt else None
    if not 0.001 <= rate_hz <= (most_hz := min(MAX_RATE_HZ, MAX_READINGS_PER_S / len(wires))):
        raise InputError(f"the rate must be from 0.001 to {most_hz:.3g} Hz, not {rate_hz}")
    adc = {"adc_bits": chosen.adc.bits} if chosen.adc.bits else {"adc_floor_v": chosen.adc.floor_v}
    source = render_template(
        "firmware.ino",
        board=chosen,
        wires=wires,
        network=network,
        period_ms=round(1000 / rate_hz),
        header_period_ms=round(1000 * HEADER_PERIOD_S),
        adc_fields=msgspec.json.encode(adc | {"adc_reference_v": chosen.adc.reference_v}).decode()[1:-1],
    )
    write_file(path := folder / f"{name}.ino", source, force=force)
    if network:
        write_secrets(folder)
    return path


def firmware_wires(sensors: Sequence[str], board: Board, load_ohm: float) -> list[Wire]:
    """Each sensor on its pin, in a circuit that is safe for the board."""
    if not 0 < len(sensors) <= len(board.pins):
        raise InputError(f"give 1 to {len(board.pins)} sensors for the {board.name}, not {len(sensors)}.")
    for name in sensors:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,23}", name) or name in BOOKKEEPING:
            raise InputError(f"{name!r} cannot name a sensor. Use a letter, then up to 23 letters, digits or _ . -")
    if len({name.casefold() for name in sensors}) < len(sensors):
        raise InputError("two sensors have the same name. Tell twins apart, as in MQ3_a and MQ3_b.")
    if not 1 <= load_ohm <= 1e9:
        raise InputError(f"the load resistor is given in ohms, from 1 to 1e9, not {load_ohm}")
    circuit = Circuit(load_ohm=float(load_ohm))
    return [safe_wire(name, pin, circuit, board) for name, pin in zip(sensors, board.pins, strict=False)]
