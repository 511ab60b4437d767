"""One field of a line: a number, a missing value, a date or text."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime

from firmware_bridge.schema.missing import MISSING_WORDS

Cell = float | str
Row = Sequence[Cell]

NUMBER = r"[-+]?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
UNIT = (
    r"(?i:pp[mb]|[mk]?v|volts?|[km]?ohms?|[km]?[ΩΩ]|%[ ]?(?:rh)?|rh|(?:[°º*]|deg(?:rees)?[ ]?)?[cf]|[℃℉]|[hk]?pa|mbar"
    r"|[uµm]g/(?:m3|m³|l)|[uµm]?s|ma|lux|counts|k|m)"
)
TIME_OF_DAY = r"([01]?[0-9]|2[0-3]):([0-5]?[0-9]):([0-5]?[0-9](?:\.[0-9]+)?)(?:[ ]?([AaPp])[Mm])?"
DAY = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}"
DATE = rf"(?:{DAY}[T _])?{TIME_OF_DAY}(?:Z|[-+][0-9]{{2}}:?[0-9]{{2}})?"

WITH_UNIT = re.compile(rf"(?P<number>{NUMBER}) ?(?P<unit>{UNIT})")
_NUMBER, _DAY, _DATE = map(re.compile, (NUMBER, DAY, DATE))


def parse_cell(text: str) -> Cell:
    """Parse a field into a number, NaN for what devices print in place of one, or else the text itself."""
    text = text.strip()
    if _NUMBER.fullmatch(text):
        value = float(text)
        return value if math.isfinite(value) else math.nan
    return math.nan if text.lower() in MISSING_WORDS else text


def is_number(value: Cell) -> bool:
    return isinstance(value, float) and not math.isnan(value)


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text) or _DAY.fullmatch(text))


def identifier(value: Cell | int) -> str:
    """Return the text of a cell that names a device or a step; the same for 7, 7.0 and "7"."""
    value = parse_cell(value) if isinstance(value, str) else value
    return value if isinstance(value, str) else str(value).removesuffix(".0")


def date_seconds(text: str) -> float | None:
    """Return seconds since 1970 for an ISO date (UTC where it has no zone), and since midnight for any other time.

    Other dates are left unread because 02/03 may be February or March; the clock then wraps at midnight.
    """
    if not (parts := _DATE.fullmatch(text)):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        hours, minutes, seconds, half = parts.groups()
        hour = int(hours) % 12 + 12 * (half in "Pp") if half else int(hours)
        return 3600 * hour + 60 * int(minutes) + float(seconds)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
