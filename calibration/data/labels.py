"""Labels: the words that mean clean air, and labels and groups as integer codes."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from calibration.arrays import Floats, Ints

_CLEAN_AIR = re.compile(
    "(clean|fresh|room|ambient|zero|dry)?air|ambient|background|baseline|blank|clean|empty|nogas|none|空气"
)
_PURGE = re.compile("purge|purging|flush|recovery|rest|idle|wash|cleaning|desorption")


def is_clean_air(label: str | None) -> bool:
    """Whether a label means that there is no smell, such as `air` or `Clean-Air`. Case and punctuation do not count."""
    return bool(label and _CLEAN_AIR.fullmatch(_letters(label)))


def is_air_phase(label: str | None) -> bool:
    """Whether a stretch of a long run with this label lies between smells: unlabelled, clean air, or a purge."""
    return not label or is_clean_air(label) or bool(_PURGE.fullmatch(_letters(label)))


@lru_cache(maxsize=4096)
def _letters(label: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", label).casefold())


def encode(values: Iterable[str | None]) -> tuple[tuple[str, ...], Ints]:
    """Return the sorted distinct names, and each value's index among them (-1 for None)."""
    values = list(values)
    names = sorted({value for value in values if value is not None})
    index: dict[str | None, int] = {name: code for code, name in enumerate(names)}
    return tuple(names), np.array([index.get(value, -1) for value in values], dtype=np.int64)


def by_label(values: Floats, labels: Ints) -> list[Floats]:
    """Return the rows of each label that occurs, in the order of the labels."""
    return [values[labels == label] for label in np.unique(labels)]


def label_medians(values: Floats, labels: Ints) -> Floats:
    """Return the median of the values of each label, for labels 0, 1, 2, ... that all occur."""
    return np.array([np.median(own) for own in by_label(values, labels)])
