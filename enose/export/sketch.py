"""The example sketch of an Arduino library: from volts at each pin to the readings that the model takes."""

from calibration.data.channels import OHMS_PER_UNIT, Channel
from enose.errors import InputError
from enose.export.boards import Board
from enose.export.contract import Program
from enose.export.literals import c_float
from enose.export.network import Network
from enose.export.wiring import Wire, analogue_wires, check_floor

SKETCH = "examples/Nose/Nose.ino"


def sketch_context(program: Program, board: Board, network: Network | None) -> dict[str, object]:
    """What the sketch's template needs. Raises `InputError` where no right sketch can be written."""
    if network and not program.live:
        raise InputError("this model was trained on a table, so it has no state to publish. Leave --mqtt out.")
    channels = program.readings
    wires = analogue_wires(channels, board) if program.live else {}
    expressions = ["NAN"] * len(channels)
    for pin, (n, wire) in enumerate(wires.items()):
        expressions[n] = _expression(channels[n], wire, pin)
        if channels[n].circuit and wire.name in program.clean_ohm:
            check_floor(wire, program.clean_ohm[wire.name], board)
    return {
        "board": board,
        "network": network,
        "wires": wires,
        "expressions": expressions,
        "in_ohms": [n for n in wires if channels[n].unit in OHMS_PER_UNIT],
        "without_circuit": [n for n in wires if not (channels[n].circuit and channels[n].gives_resistance)],
    }


def sketch_warnings(program: Program, board: Board) -> list[str]:
    """What the user must still do to the sketch."""
    channels, wires, found = program.readings, analogue_wires(program.readings, board), []
    if unread := sum(channel.role == "gas" for channel in channels) - len(wires):
        found.append(
            f"{unread} of the model's gas readings have no analogue pin on the {board.name}. "
            "The sketch reports them as missing until you read them in measure()."
        )
    if any(channel.role != "gas" for channel in channels):
        found.append("The sketch reports a fault until you read humidity and temperature in measure().")
    if not all(channels[n].circuit for n in wires):
        found.append("The model does not know every sensor's circuit. Check the constants at the sketch's top.")
    return found


def _expression(channel: Channel, wire: Wire, pin: int) -> str:
    circuit, ohms = wire.circuit, OHMS_PER_UNIT.get(channel.unit or "")
    if channel.volts_per_unit:
        return f"measuredVolts({pin}) * {c_float(1 / (channel.volts_per_unit * circuit.divider))}"
    if ohms and channel.circuit:
        # A rail gives an infinite resistance here, which the nose reports as a missing reading.
        full_v = circuit.supply_v * circuit.divider
        return f"{c_float(circuit.load_ohm / ohms)} * ({c_float(full_v)} / measuredVolts({pin}) - 1)"
    return f"sensorOhms({pin}) / {c_float(ohms)}" if ohms else f"pinVolts({pin}) / DIVIDER * UNITS_PER_VOLT"
