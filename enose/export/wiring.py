"""How each sensor is wired to a board, so that no reading can put more on a pin than the pin takes.

A level divider is made by splitting the load resistor in two, with the pin between the halves. The sensor then sees
the load that it saw in training, which it would not if a second divider hung across the load.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from calibration.data.channels import Channel, Circuit
from calibration.wording import listed
from enose.errors import InputError
from enose.export.boards import Board

USUAL_CIRCUIT = Circuit(load_ohm=10_000.0)
"""Drawn for a sensor whose own circuit is not known."""


class Wire(NamedTuple):
    """One sensor on one analogue pin."""

    name: str
    pin: str
    circuit: Circuit

    def describe(self) -> str:
        """The parts and where they go. None of it is the user's own text."""
        load_ohm, divider = self.circuit.load_ohm, self.circuit.divider
        upper = f"{load_ohm * (1 - divider):.0f} ohm, " if divider < 1 else ""
        return f"{self.circuit.supply_v:g} V, sensor, {upper}pin {self.pin}, {load_ohm * min(divider, 1):.0f} ohm, GND"

    def most_ohm(self, board: Board) -> float:
        """The largest resistance of the sensor that keeps the pin above the floor of the board's ADC."""
        circuit, floor_v = self.circuit, board.adc.floor_v
        return circuit.load_ohm * (circuit.supply_v * circuit.divider / floor_v - 1) if floor_v else math.inf


def is_safe(circuit: Circuit, board: Board) -> bool:
    """Whether the pin survives a sensor of no resistance, as in a strong smell or a short circuit."""
    return circuit.supply_v * circuit.divider <= board.adc.pin_max_v * 1.001


def safe_wire(name: str, pin: str, circuit: Circuit, board: Board) -> Wire:
    """The circuit as it is if that is safe; else with a divider of 1/2, 1/3, ... that fits the ADC's range."""
    divider = circuit.divider if is_safe(circuit, board) else 1 / math.ceil(circuit.supply_v / board.adc.reference_v)
    return Wire(name, pin, Circuit(load_ohm=circuit.load_ohm, supply_v=circuit.supply_v, divider=divider))


def analogue_inputs(channels: Sequence[Channel]) -> list[int]:
    """Return the indices of the readings that need a pin. A sensor with several, such as heater steps, gets none."""
    return [n for n, channel in enumerate(channels) if channel.role == "gas" and not channel.sensor]


def analogue_wires(channels: Sequence[Channel], board: Board) -> dict[int, Wire]:
    """Return the wire of each reading that gets a pin, by its index."""
    pins = zip(analogue_inputs(channels), board.pins, strict=False)
    return {n: safe_wire(channels[n].name, pin, channels[n].circuit or USUAL_CIRCUIT, board) for n, pin in pins}


def overvoltage(channels: Sequence[Channel], board: Board) -> str | None:
    """A sentence on the channels whose circuit would damage this board, if there are any."""
    unsafe = {c.name: c.circuit for c in channels if c.circuit and not is_safe(c.circuit, board)}
    if not unsafe:
        return None
    worst = max(unsafe.values(), key=lambda circuit: circuit.supply_v * circuit.divider)
    divider = "no divider" if worst.divider == 1 else f"a divider of {worst.divider:g}"
    return (
        f"circuit of {listed(unsafe)} is fed from {worst.supply_v:g} V with {divider}, "
        f"and the pins of the {board.name} take {board.adc.pin_max_v:g} V."
    )


def check_floor(wire: Wire, clean_ohm: float, board: Board) -> None:
    """Refuse a circuit in which clean air would already read as the ADC's floor."""
    if clean_ohm > (most_ohm := wire.most_ohm(board)):
        raise InputError(
            f"{wire.name} has about {clean_ohm:,.0f} ohm in clean air, but the {board.name} reads nothing below "
            f"{board.adc.floor_v:g} V, which is {most_ohm:,.0f} ohm in this circuit. Fit a load of about "
            f"{clean_ohm / 3:,.0f} ohm, and give it in a device.toml with --device."
        )
