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
    """What its tables hold, such as `61 support vectors of 12 features`."""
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
