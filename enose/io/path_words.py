"""The dates and the words in the names of folders, files and sheets."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

_DATE = re.compile(
    r"(?<!\d)(?:(?P<year>(?:19|20)\d\d)(?:(?P<month>\d\d)(?P<day>\d\d)|[-_./](?P<m>\d\d?)[-_./](?P<d>\d\d?))"
    r"(?:[T _.-]?(?P<hour>[01]\d|2[0-3])[-_.:h]?(?P<minute>[0-5]\d)(?:[-_.:m]?(?P<second>[0-5]\d))?)?"
    r"|(?P<unix>[12]\d{9})(?:\d{3})*"
    r"|\d\d?[-_./]\d\d?[-_./]20\d\d|[0-3]\d[-.][0-3]\d[-.][123]\d|[123]\d[01]\d[0-3]\d(?=[-_ ][0-2]\d[0-5]\d[0-5]\d)"
    r"|\d\d?[-_ ]?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[-_ ]?(?:20)?\d\d)(?!\d)"
)
_SESSION = "day|batch|session|week|month|board|device|bottle|subject"
_REPEAT = "run|trial|rep|round|unit|sample|exp"
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
SESSION = re.compile(rf"(?i)(?<![a-z])(?:(?:{_SESSION})[\W_]?\d+|{_WEEKDAY})(?![a-z])")
"""An occasion that several recordings share, within a name: `day2`, `batch_3`."""
OCCASION = re.compile(rf"(?i)(?:{_SESSION}|{_REPEAT})[\W_]*(?:\d+|[a-z])|{_WEEKDAY}|\d\d?[-_.]\d\d?[-_.]\d\d|")
"""The whole name of a folder, less its date, that says when and not what."""
SPLIT = re.compile(r"(?i)(.*[\W_])?(train(ing)?|test(ing)?|val(id|idation)?)([\W_]?(set|data))?")
TOKEN = re.compile(r"(?:^\d(?:,\d)*-(?=[^\W\d_]{4}))?[^\W_]+")
"""Letters and digits between separators, or a name such as `2-butanol`."""
_FORMULA = re.compile(r"(?i)(?:(?:cl|[chonsf])(?:[2-9]|1\d)?)+")
_RANDOM_ID = re.compile(r"(?=.{6})(?:\D*\d+\D+\d.*|[\da-f]*\d[\da-f]*)")
_NUMBERS_AROUND = re.compile(r"^[\d,-]+|\d+$")


class Date(NamedTuple):
    day: str
    unix_s: float | None
    """None unless the year is written first and in full, for the other orders can be mistaken."""


class Word(NamedTuple):
    letters: str
    """Without a number at either end, unless it is a formula such as `NO2`."""
    written: str


def find_date(text: str) -> Date | None:
    """The date, with any time of day, in a name: `2024-03-04`, `20240304_101500`, or a Unix time."""
    if not (match := _DATE.search(text)):
        return None
    if match["unix"]:
        moment = datetime.fromtimestamp(int(match["unix"]), UTC)
    elif match["year"]:
        fields = [match["year"], match["month"] or match["m"], match["day"] or match["d"]]
        year, month, day, hour, minute, second = (
            int(f or 0) for f in (*fields, *match.group("hour", "minute", "second"))
        )
        try:
            moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
        except ValueError:
            return None
    else:
        return Date(match[0], None)
    return Date(moment.date().isoformat(), moment.timestamp())


def undated(text: str) -> str:
    """A name without its date."""
    return _DATE.sub("", text).strip(" _.-") if find_date(text) else text


def words_of(names: Iterable[str]) -> dict[str, list[Word]]:
    """The words of each name, without dates, numbers, sessions, random ids, `train` and `test`."""
    tokens = {name: [t for t in TOKEN.findall(SESSION.sub("", undated(name))) if not t.isdigit()] for name in {*names}}
    distinct = {token for own in tokens.values() for token in own}
    counted = {token.rstrip("01") for token in distinct if token[-1] in "01"}  # CO2 beside CO1 is no formula
    words = {}
    for token in distinct:
        letters = _NUMBERS_AROUND.sub("", token)
        if _FORMULA.fullmatch(token) and letters not in counted:
            words[token] = Word(token, token)
        elif letters and not _RANDOM_ID.fullmatch(token) and not SPLIT.fullmatch(letters):
            words[token] = Word(letters, token)
    return {name: [words[token] for token in own if token in words] for name, own in tokens.items()}
