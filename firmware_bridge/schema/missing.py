"""How devices, loggers and spreadsheets say that there is no reading."""

MISSING_WORDS = frozenset(
    {"", "-", "--", "---", "?", "na", "n/a", "null", "none", "err", "error", "fail", "failed", "unavailable", "unknown"}
    | {sign + word for sign in ("", "-", "+") for word in ("nan", "inf", "infinity", "ovf")}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""In lower case. They hold for a column of numbers: in a column of labels, `unknown` is a label."""

MISSING_CODES = (-127.0, -200.0, -999.0, -9999.0)
"""Numbers that loggers write for no reading; see `is_missing_code`."""

OVERLOAD = 1e30
"""A larger magnitude is missing: instruments write 9.9e37 or 3.4e38 for infinity."""


def is_missing(cell: str) -> bool:
    """Whether a cell of a numeric column stands for no reading."""
    return cell.strip().lower() in MISSING_WORDS


def is_missing_code(value: float, lowest_reading: float) -> bool:
    """Whether `value` is a logger's code for no reading, which lies far below every real one.

    `lowest_reading` is the least of the column's values that are not in `MISSING_CODES`; NaN if it has none.
    """
    return value in MISSING_CODES and not lowest_reading < value / 4
