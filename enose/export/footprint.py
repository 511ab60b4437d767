"""Flash and RAM, worked out without a compiler. The tests hold these figures just above real compilers' sizes."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from calibration.features.recipes import ACTIVITY, SHAPE
from enose.export import self_test
from enose.export.blocks import blocks_of
from enose.export.boards import AVR_TABLE_BYTES, Board, Family
from enose.export.literals import text_bytes
from enose.export.readings import channels_of
from enose.model.model import Model


class _Code(NamedTuple):
    """Bytes that do not grow with the model, at -Os, with what they call of libm and of software floating point."""

    decision_flash: int
    decision_stack: int
    live_flash: int
    live_stack: int


_CODE: dict[Family, _Code] = {"avr": _Code(6_300, 120, 8_000, 100), "32-bit": _Code(7_900, 220, 4_500, 160)}


class Footprint(NamedTuple):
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


@dataclass(frozen=True)
class Shape:
    """All that the size of an exported model depends on."""

    inputs: int
    readings: int
    features: tuple[str, ...]
    steps: int
    sources: int
    classes: int
    curves: int
    supports: int
    landmarks: int
    blocks: int
    name_bytes: int
    longest_name_bytes: int

    @classmethod
    def of(cls, model: Model) -> Self:
        names, svm = [channel.name for channel in channels_of(model)], model.svm
        return cls(
            inputs=len(model.recipe.inputs),
            readings=len(names),
            features=model.recipe.features,
            steps=model.recipe.steps,
            sources=len(svm.scaler.sources[0]),
            classes=len(model.classes),
            curves=sum(curve is not None for curve in model.ppm),
            supports=svm.support_count,
            landmarks=len(svm.vectors) - svm.support_count,
            blocks=len(blocks_of(svm)),
            name_bytes=sum(len(texts) * text_bytes(texts) for texts in (model.classes, names)),
            longest_name_bytes=text_bytes([*model.classes, *names]),
        )

    @property
    def width(self) -> int:
        return self.inputs * len(self.features)

    @property
    def support_bytes(self) -> int:
        return 4 * (self.width + self.classes)

    def footprint(self, family: Family) -> Footprint:
        code, tables, nose = _CODE[family], self._table_bytes(), self._nose_bytes()
        flash = tables + code.decision_flash + (code.live_flash if self.steps else 0)
        floats = 2 * self.width + math.comb(self.classes, 2) + 2 * self.classes + (2 * self.inputs if nose else 0)
        stack = code.decision_stack + (code.live_stack if self.steps else 0) + 4 * floats + self.readings
        return Footprint(flash, tables, nose, stack, nose + stack + 4 * (self.width + self.readings) + 24)

    def room(self, board: Board) -> tuple[int, int]:
        """The bytes of flash and of RAM that are left beside the example sketch; negative where it does not fit."""
        used = self.footprint(board.family)
        flash = board.flash_bytes - board.sketch_flash_bytes - used.flash_bytes
        if board.family == "avr":
            flash = min(flash, AVR_TABLE_BYTES - used.table_bytes)
        return flash, board.ram_bytes - board.sketch_ram_bytes - self.longest_name_bytes - used.ram_bytes

    def fits(self, board: Board) -> bool:
        return min(self.room(board)) >= 0

    def _table_bytes(self) -> int:
        vectors = self.supports * self.support_bytes + 4 * self.landmarks * (self.width + 1) + 12 * self.blocks
        per_feature = 4 * (3 + self.curves) + 6 * self.sources
        svm = vectors + self.width * per_feature + 4 * math.comb(self.classes, 2) + 16 * self.classes
        cases = (min(self.classes, self_test.MAX_CLASSES) + 1) * (4 * self.width + 24)
        total = svm + cases + 24 * self.inputs + self.name_bytes
        if self.steps:
            total += 4 * self.steps + 12 * self.readings + (28 if self.readings > self.inputs else 16) * self.inputs
            total += (self_test.AIR_SAMPLES + self_test.GAS_SAMPLES) * (4 * self.readings + 8) + 4 * self.width
        return total

    def _nose_bytes(self) -> int:
        if not self.steps:
            return 0
        names = set(self.features)
        trace = 16 + 20 * bool(names & {*SHAPE}) + 24 * bool(names & {*ACTIVITY}) + 4 * len(names - {*SHAPE, *ACTIVITY})
        return 92 + 13 * self.readings + (24 + trace) * self.inputs
