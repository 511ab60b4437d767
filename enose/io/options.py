"""How DATA is to be read, where the files do not show it: the options, which a profile can keep as `[data]`."""

import re
from functools import lru_cache
from pathlib import PurePath
from typing import Literal

import msgspec

from enose.errors import InputError

Rows = Literal["sample", "exposure", "sensor"]
_WILDCARD = re.compile(r"(\{\w*\}|\*+)")
_MOST_WILDCARDS = 12


class DataOptions(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """`read_data` explains each."""

    pattern: str | None = None
    rows: Rows | None = None
    label_column: str | None = None
    group_column: str | None = None
    time_column: str | None = None
    ignore: tuple[str, ...] = ()
    drop_label: tuple[str, ...] = ()
    rename_label: dict[str, str] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.pattern is not None:
            _compile(self.pattern)
        if not all(old.strip() and new.strip() for old, new in self.rename_label.items()):
            raise InputError("--rename-label takes OLD=NEW, such as --rename-label lemonn=lemon.")


def match_path(pattern: str, path: PurePath) -> tuple[str | None, str | None] | None:
    """The label and group that a `--pattern` finds at the end of a path; None if it does not fit."""
    fields, expressions = _compile(pattern)
    whole = "/".join(path.parts[-1 - pattern.count("/") - pattern.count("\\") :])
    for expression in expressions:
        if match := expression.fullmatch(whole.removesuffix(path.suffix)) or expression.fullmatch(whole):
            found = [[text for f, text in zip(fields, match.groups(), strict=True) if f == name] for name in "lg"]
            return " ".join(found[0]) or None, "/".join(found[1]) or None
    return None


@lru_cache(maxsize=64)
def _compile(pattern: str) -> tuple[str, list[re.Pattern[str]]]:
    """The initial of each field, and the expressions to try in turn.

    In the first a field does not hold the character before it, so `*_{label}` finds `tea` in `2024_03_tea`.
    """
    parts = _WILDCARD.split(pattern.replace("\\", "/"))
    wildcards = parts[1::2]
    fields = "".join(part[1] for part in wildcards if part in ("{label}", "{group}"))
    known = all(part[0] == "*" or part in ("{label}", "{group}", "{number}") for part in wildcards)
    if not fields or not known or len(wildcards) > _MOST_WILDCARDS or pattern.startswith(("/", "./")):
        raise InputError(
            f"the pattern {pattern!r} must be the end of a path, with {{label}} or {{group}} in it, and may hold * and "
            f"{{number}} (at most {_MOST_WILDCARDS} in all). Try --pattern '{{group}}/{{label}}_*'."
        )

    def expression(narrow: bool) -> re.Pattern[str]:
        text = re.escape(parts[0])
        for before, wildcard, after in zip(parts[::2], wildcards, parts[2::2], strict=False):
            barred = re.escape(before[-1:]) if narrow and not before[-1:].isalnum() else ""
            text += "[^/]*?" if wildcard[0] == "*" else r"\d+" if wildcard == "{number}" else f"([^/{barred}]+?)"
            text += re.escape(after)
        return re.compile(text, re.IGNORECASE)

    return fields, [expression(narrow=True), expression(narrow=False)]
