"""Numbers and users' text as C literals."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from enose.errors import InputError

MAX_TEXT_BYTES = 255
MAX_MS = 2**31 - 1
MIN_STEP_S = 0.002
"""The shortest time step that a millisecond clock can follow."""
_FLOAT = np.finfo(np.float32)
_LARGEST, _SMALLEST = float(_FLOAT.max), float(_FLOAT.smallest_normal)
_INT_MAX = 2**15 - 1
"""An AVR's. Larger whole numbers are times, which are unsigned."""
_PER_LINE = 6


class Symbol(str):
    """C source, which is written as it is. A user's text gets into one only through `c_string`."""


def c_float(value: float | None) -> str:
    """A literal of nine significant digits, which is all that a float holds. None is NAN."""
    if value is None or math.isnan(value):
        return "NAN"
    if math.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    if abs(value) > _LARGEST:
        raise InputError(f"the model holds the number {value:g}, which is too large for a float. Train it again.")
    digits = f"{value if abs(value) >= _SMALLEST else 0.0:.9g}"
    return f"{digits}.0f" if digits.lstrip("-").isdigit() else f"{digits}f"


def c_initialiser(value: Any, indent: str = "") -> str:
    """A number, a text or a `Symbol` as a literal; a sequence or an array of them in braces, a few to a line."""
    if value is None or isinstance(value, float):
        return c_float(value)
    if isinstance(value, str):
        return value if isinstance(value, Symbol) else c_string(value)
    if isinstance(value, np.ndarray | np.generic):
        return c_initialiser(value.tolist(), indent)
    if isinstance(value, int):
        return f"{value:d}UL" if value > _INT_MAX else f"{value:d}"
    words = [c_initialiser(item, indent + "  ") for item in value]
    per_line = 1 if words[0][0] in '{"' else _PER_LINE
    lines = [", ".join(words[start : start + per_line]) for start in range(0, len(words), per_line)]
    return f"{{{lines[0]}}}" if len(lines) == 1 else "{" + ",".join(f"\n{indent}  {line}" for line in lines) + "}"


def c_string(text: str) -> str:
    """A UTF-8 literal in plain ASCII that is also safe inside a comment, and to Arduino's sketch preprocessor."""
    content = text.encode()
    if b"\0" in content or len(content) > MAX_TEXT_BYTES:
        raise InputError(
            f"{text[:40]!r} cannot be a name in C: the limit is {MAX_TEXT_BYTES} bytes, none of them zero. Rename it."
        )
    # Always three octal digits: a shorter or a hexadecimal escape would swallow a digit that follows it.
    return '"' + re.sub(rb"[^\w .,:+=%#@&-]", lambda found: b"\\%03o" % found[0][0], content).decode() + '"'


def c_names(texts: Iterable[str]) -> Symbol:
    """One literal of all the texts, each with a final zero."""
    return Symbol(' "\\0"\n  '.join(map(c_string, texts)) or '""')


def passed_ms(seconds: float) -> int:
    """For whole milliseconds, `age_s > seconds` is `age_ms > passed_ms(seconds)`."""
    return 2**32 - 1 if math.isinf(seconds) else math.floor(_milliseconds(seconds))


def reached_ms(seconds: float) -> int:
    """For whole milliseconds, `age_s >= seconds` is `age_ms >= reached_ms(seconds)`."""
    return math.ceil(_milliseconds(seconds))


def _milliseconds(seconds: float) -> float:
    if seconds * 1000 > MAX_MS:
        raise InputError(f"the model holds a time of {seconds:g} s; the limit in C is {MAX_MS // 86_400_000} days.")
    return round(seconds * 1000, 6)
