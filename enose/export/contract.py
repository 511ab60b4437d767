"""All that the exporter knows of a model: a `Program`, which is a list of C modules.

Each kind of model has one file that builds its `Program`, and one line in `programs.py`. The same description of a
table gives both its C source and its size, so the two cannot disagree.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from calibration.data.channels import Channel
from enose.export.boards import Family

Size = tuple[int | str, ...]
"""A number of bytes as a product, whose names are keys of `Module.sizes`. A float a feature is `(4, "FEATURES")`."""

_ITEM_BYTES = {"char": 1, "uint8_t": 1, "int16_t": 2, "uint16_t": 2, "uint32_t": 4, "float": 4}


class Table(NamedTuple):
    """A constant array in flash. `values` are nested sequences, as `literals.c_initialiser` takes them."""

    ctype: str
    name: str
    shape: tuple[int | str, ...]
    values: Any
    struct_bytes: int = 0
    """The size of `ctype` on a 32-bit processor, if it is a struct."""

    @property
    def size(self) -> Size:
        return (self.struct_bytes or _ITEM_BYTES[self.ctype], *self.shape)


class Code(NamedTuple):
    """Bytes that do not grow with the model, at -Os, with what they call of libm and of software floating point."""

    flash: int
    stack: int


FEW_INPUTS = 8
"""Beyond this, arrays are out of reach of the short instructions, which is the part `wide`."""
_PARTS = {  # flash on AVR, flash on 32 bits, stack on AVR, stack on 32 bits
    "base": (3_550, 9_800, 0, 156),
    "wide": (700, 700, 12, 36),
    "soft": (1_150, 350, 124, 92),
    "classifier": (1_400, 600, 0, 0),
    "ppm": (350, 200, 36, 8),
    "repair": (1_150, 600, 0, 8),
    "ticks": (1_500, 1_350, 0, 0),
    "compensation": (500, 150, 0, 0),
    "activity": (1_300, 600, 0, 0),
    "engine": (3_200, 1_950, 0, 0),
    "air": (7_000, 4_700, 0, 84),
    "smell ticks": (1_600, 1_350, 96, 120),
    "running means": (1_600, 900, 0, 0),
    "windows": (1_500, 1_050, 0, 0),
    "failures": (1_300, 500, 88, 180),
    "mending": (1_350, 1_000, 16, 0),
    "regressor": (400, 100, 76, 0),
    "volterra": (3_800, 1_500, 120, 132),
    "slopes": (750, 800, 0, 0),
}
"""What each part of the runtime takes, apart from what grows with the model. The 32-bit figures are those of RISC-V,
which needs most. tests/export/test_footprint.py holds their sums just above real builds."""


def code_size(*parts: str | None) -> dict[Family, Code]:
    """The sum over these parts. None stands for a part that a model does without."""
    avr_flash, flash, avr_stack, stack = map(sum, zip(*(_PARTS[part] for part in parts if part), strict=True))
    return {"avr": Code(avr_flash, avr_stack), "32-bit": Code(flash, stack)}


@dataclass(frozen=True, kw_only=True)
class Module:
    """Some files of the C runtime, with the constants that they need and the memory that they take."""

    title: str
    """Heads the module's part of the generated files. It never holds a user's text."""
    files: tuple[str, ...] = ()
    sizes: Mapping[str, int] = field(default_factory=dict)
    constants: Mapping[str, object] = field(default_factory=dict)
    """Each size and each constant becomes a macro, with `ENOSE_` before its name."""
    tables: Sequence[Table] = ()
    cases: Sequence[Table] = ()
    """Tables that only the self-test reads: inputs, and the answers that Python gives."""
    code: Mapping[Family, Code] = field(default_factory=dict)
    state: Sequence[Size] = ()
    """Its share of an `enose_nose`."""
    stack: Sequence[Size] = ()
    """Its arrays on the deepest path of calls."""
    slow: bool = False
    """Whether it would take an 8-bit processor longer than a tick."""


@dataclass(frozen=True, kw_only=True)
class Program:
    """A model as C."""

    readings: tuple[Channel, ...]
    """What the C code takes, in order."""
    labels: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    """The names of its numbers, if it gives those and no labels."""
    modules: tuple[Module, ...]
    live: bool
    """False if it decides on rows of a table, and cannot follow a stream."""
    clean_ohm: Mapping[str, float] = field(default_factory=dict)
    """The resistance of each sensor in the training air, where that is known."""
    contents: str
    """What its tables hold, for people, such as `90 Volterra coefficients`."""
    accuracy: str = ""
    """A sentence for the README."""
    savings: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    """Ways to shrink the model without its data, the mildest first: what each does, and the model that it gives."""
    capped: Callable[[int, int], "Program"] | None = None
    """A stand-in with the size, but not the content, that training and the first saving would give with at most so
    many vectors and so many features a channel. None if this kind of model has no such caps."""
    features_per_input: int = 0
    """The most that `capped` is asked for."""

    @property
    def sizes(self) -> Mapping[str, int]:
        """The sizes of all modules. Where two name the same one, the later holds."""
        return ChainMap(*(dict(module.sizes) for module in reversed(self.modules)))
