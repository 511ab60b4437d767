"""The text of every exported file: the runtime as it is, and the templates filled in from a `Program`."""

from collections.abc import Container
from importlib.resources import files
from typing import Literal

from enose.export.boards import AVR_TABLE_BYTES, Board
from enose.export.contract import Program, Table
from enose.export.footprint import fitting_boards, footprints
from enose.export.literals import c_initialiser
from enose.export.network import Network
from enose.export.readings import describe
from enose.export.sketch import SKETCH, sketch_context
from enose.export.templating import render_template

Target = Literal["c", "arduino"]

_FOLDERS = {"c": "", "arduino": "src/"}
_GENERATED = ("enose_model.h", "enose_model.c", "enose_self_test_cases.h")


def render(program: Program, target: Target, board: Board, network: Network | None) -> dict[str, str]:
    """Each file's path in the output folder, and its content. The board and the network are the example sketch's."""
    context = vars(program) | {
        "define": _define,
        "describe": describe,
        "sizes": program.sizes,
        "target": target,
        "footprints": footprints(program),
        "fits": fitting_boards(program, target == "arduino"),
        "avr_table_limit": AVR_TABLE_BYTES,
    }
    folder, extras = _FOLDERS[target], ["example/main.c", "README.md"]
    if target == "arduino":
        extras = [SKETCH, "library.properties", "README.md"]
        context |= sketch_context(program, board, network)
    runtime = sorted(name for module in program.modules for name in module.files)
    texts = {folder + name: (files("enose.export") / "runtime" / name).read_text("utf-8") for name in runtime}
    for path in (*(folder + name for name in _GENERATED), *extras):
        texts[path] = render_template(path.rpartition("/")[2], **context)
    return texts


def left_over(target: Target, paths: Container[str]) -> list[str]:
    """The paths of the runtime's files that are not among these."""
    everything = (_FOLDERS[target] + file.name for file in (files("enose.export") / "runtime").iterdir())
    return [path for path in everything if path not in paths]


def _define(table: Table) -> str:
    """The table's definition. Only names that begin with `enose_` are seen outside their file, in C++ too."""
    shape = "".join(f"[ENOSE_{size}]" if isinstance(size, str) else f"[{size}]" for size in table.shape)
    array = f"const {table.ctype} {table.name}{shape} ENOSE_FLASH"
    storage = f"extern {array};\n" if table.name.startswith("enose_") else "static "
    return f"{storage}{array} = {c_initialiser(table.values)};"
