"""Shortens the paths in a selection and its report, which go to others and must not reveal the sender's folders."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import TypeVar

from msgspec.structs import replace

from calibration.data.exposures import Dataset
from enose.model.validation.estimate import HeldOut
from enose.regression.result import TargetSelection
from enose.selection.result import Selection

S = TypeVar("S", bound=Selection | TargetSelection)

_WORD_START = r"""(?<![^\s('"])"""
_ANY_FOLDERS = r"(?:/|[A-Za-z]:\\)(?:[^\s/\\]+[/\\])+"


def without_folders(selection: S, local: Callable[[str], str]) -> S:
    """Return the selection with `local` applied to each text that may name a file."""
    if isinstance(estimate := selection.held_out, HeldOut):
        mistakes = tuple(replace(mistake, source=local(mistake.source)) for mistake in estimate.mistakes)
        reason = estimate.ceiling_reason and local(estimate.ceiling_reason)
        estimate = replace(estimate, mistakes=mistakes, ceiling_reason=reason)
    rejected = tuple(replace(each, name=local(each.name), reason=local(each.reason)) for each in selection.rejected)
    return replace(selection, held_out=estimate, rejected=rejected, warnings=tuple(map(local, selection.warnings)))


def shortener_for(selection: Selection | TargetSelection, data: object) -> Callable[[str], str]:
    """Return the `path_shortener` for the files that a selection was made from."""
    sources = [exposure.source for exposure in data.exposures] if isinstance(data, Dataset) else []
    return path_shortener([*sources, *(each.name for each in selection.rejected if each.kind != "channel")])


def path_shortener(sources: Iterable[str]) -> Callable[[str], str]:
    """Return a function that cuts these files' paths, in any text, to the fewest folders that still tell them apart.

    Any other absolute path, such as that of a device.toml kept elsewhere, is cut to its name.
    """
    folders = {path.parent for path in map(PurePath, set(sources)) if path.is_absolute()}
    kept = 1
    while len({folder.parts[-kept:] for folder in folders}) < len(folders):
        kept += 1
    above = {str(parent) + os.sep for folder in folders for parent in folder.parents[kept - 1 : -1]}
    starts = "|".join([*map(re.escape, sorted(above, key=len, reverse=True)), _ANY_FOLDERS])
    pattern = re.compile(rf"{_WORD_START}(?:{starts})")
    return lambda text: pattern.sub("", text)
