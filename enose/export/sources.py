"""The text of every exported file: the runtime as it is, and the templates filled in from a `Program`."""

from importlib.resources import files
from typing import Literal

import jinja2

from calibration.data.channels import OHMS_PER_UNIT, Channel
from enose.export.boards import AVR_TABLE_BYTES, Board
from enose.export.contract import Program, Table
from enose.export.footprint import fitting_boards, footprints
from enose.export.literals import c_float, c_initialiser, c_string
from enose.export.readings import describe

Target = Literal["c", "arduino"]

_GENERATED = ("enose_model.h", "enose_model.c", "enose_self_test_cases.h")


def render(program: Program, target: Target, board: Board) -> dict[str, str]:
    """Each file's path in the output folder, and its content. The board gives the example sketch its pins."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("enose.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "c": c_initialiser,
        "c_string": c_string,
        "define": _define,
        "describe": describe,
        "from_volts": _from_volts,
        "thousands": "{:,}".format,
    }
    context = vars(program) | {
        "sizes": program.sizes,
        "target": target,
        "board": board,
        "footprints": footprints(program),
        "fits": fitting_boards(program),
        "avr_table_limit": AVR_TABLE_BYTES,
    }
    if target == "c":
        folder, extras = "", ["example/main.c", "README.md"]
    else:
        folder, extras = "src/", ["examples/Nose/Nose.ino", "library.properties", "README.md"]
    runtime = sorted(name for module in program.modules for name in module.files)
    texts = {folder + name: (files("enose.export") / "runtime" / name).read_text("utf-8") for name in runtime}
    for path in (*(folder + name for name in _GENERATED), *extras):
        texts[path] = templates.get_template(path.rpartition("/")[2] + ".j2").render(context)
    return texts


def _define(table: Table) -> str:
    """The table's definition. Only names that begin with `enose_` are seen outside their file."""
    storage = "const" if table.name.startswith("enose_") else "static const"
    shape = "".join(f"[ENOSE_{size}]" if isinstance(size, str) else f"[{size}]" for size in table.shape)
    return f"{storage} {table.ctype} {table.name}{shape} ENOSE_FLASH = {c_initialiser(table.values)};"


def _from_volts(channel: Channel, pin: int) -> str:
    """The example sketch's expression for a reading."""
    if channel.role != "gas":
        return "NAN"
    if channel.unit in OHMS_PER_UNIT:
        return f"sensorOhms({pin}) / {c_float(OHMS_PER_UNIT[channel.unit])}"
    if channel.circuit and channel.volts_per_unit:
        return f"pinVolts({pin}) * {c_float(1 / (channel.volts_per_unit * channel.circuit.divider))}"
    return f"pinVolts({pin}) * UNITS_PER_VOLT"
