"""Writes out the reference firmware."""

import re
from collections.abc import Sequence
from pathlib import Path

from enose.errors import InputError
from enose.io.output import write_file
from firmware_bridge.reference import sketch

DEFAULT_SENSORS = ("MQ2", "MQ3", "MQ4", "MQ135")


def write_firmware(
    folder: str | Path,
    sensors: Sequence[str] = DEFAULT_SENSORS,
    *,
    board: str = "uno",
    load_ohm: float = 10_000,
    rate_hz: float = 2.0,
    force: bool = False,
) -> Path:
    """Write the reference firmware as an Arduino sketch, and return its path.

    Args:
        folder: The sketch's folder, after which it is named.
        sensors: Their names. They take the board's analogue pins in order.
        board: Decides the pins and the level divider.
        load_ohm: The load resistor of each sensor.
        rate_hz: Frames a second.
        force: Whether to replace a sketch that exists.
    """
    folder = Path(folder)
    name = folder.resolve().name
    if not re.fullmatch(r"\w[\w.-]{0,62}", name, re.ASCII):
        raise InputError(f"Arduino names a sketch after its folder, and refuses {name!r}. Use letters, digits and _.")
    path = folder / f"{name}.ino"
    write_file(path, sketch(sensors, board=board, load_ohm=load_ohm, rate_hz=rate_hz), force=force)
    return path
