"""Flash and RAM, worked out without a compiler. The tests hold these figures just above real compilers' sizes."""

import math
from collections.abc import Iterable
from typing import NamedTuple, get_args

from enose.export.boards import AVR_TABLE_BYTES, BOARDS, Board, Family
from enose.export.contract import Program, Size
from enose.export.wiring import analogue_inputs

_SELF_TEST_STACK: tuple[Size, ...] = ((4, "FEATURES"), (4, "READINGS"), (24,))


class Footprint(NamedTuple):
    """Upper bounds on what an exported model takes of one family of processors."""

    flash_bytes: int
    """Code and tables, with the self-test."""
    table_bytes: int
    """The part of that which is constants."""
    nose_bytes: int
    """One `enose_nose`."""
    stack_bytes: int
    """The deepest that `enose_add` or `enose_decide_row` goes."""
    ram_bytes: int
    """The most at once: one nose, and the stack of the self-test."""


def footprints(program: Program) -> dict[Family, Footprint]:
    """The program's footprint on each family of processors."""
    modules, sizes = program.modules, program.sizes

    def total(products: Iterable[Size]) -> int:
        return sum(math.prod(sizes[n] if isinstance(n, str) else n for n in product) for product in products)

    tables = total(table.size for module in modules for table in (*module.tables, *module.cases))
    nose, arrays = sum(total(module.state) for module in modules), sum(total(module.stack) for module in modules)
    found = {}
    for family in get_args(Family):
        code = [module.code[family] for module in modules if module.code]
        flash, stack = tables + sum(part.flash for part in code), arrays + sum(part.stack for part in code)
        found[family] = Footprint(flash, tables, nose, stack, nose + stack + total(_SELF_TEST_STACK))
    return found


def spare_bytes(program: Program, board: Board) -> tuple[int, int]:
    """The flash and the RAM that are left beside the example sketch; negative where the program does not fit."""
    used = footprints(program)[board.family]
    flash = board.memory.flash - board.memory.sketch_flash - used.flash_bytes
    if board.family == "avr":
        flash = min(flash, AVR_TABLE_BYTES - used.table_bytes)
    return flash, board.memory.ram - board.memory.sketch_ram - program.sizes["TEXT_BYTES"] - used.ram_bytes


def fits(program: Program, board: Board) -> bool:
    too_slow = board.family == "avr" and any(module.slow for module in program.modules)
    return min(spare_bytes(program, board)) >= 0 and not too_slow


def fitting_boards(program: Program, sketch: bool = False) -> tuple[str, ...]:
    """Return the boards that have the memory and, for the example `sketch`, a pin for each analogue sensor."""
    pins = len(analogue_inputs(program.readings)) if sketch and program.live else 0
    return tuple(name for name, board in BOARDS.items() if fits(program, board) and len(board.pins) >= pins)
