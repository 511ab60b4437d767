"""Formats readings and counts for the live commands."""

import math
from collections.abc import Mapping


def reading_text(value: float) -> str:
    return "missing" if math.isnan(value) else f"{value:.7g}"


def ohms_text(ohms: float) -> str:
    if math.isnan(ohms):
        return ""
    size, unit = (1e6, "MOhm") if ohms >= 1e6 else (1e3, "kOhm") if ohms >= 1e3 else (1.0, "Ohm")
    return f"{ohms / size:.4g} {unit}"


def skipped_text(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in skipped.items() if count) or "nothing"
