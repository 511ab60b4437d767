"""InfluxDB's line protocol: `measurement,tag=a field=1.5,other=2i 1700000000000000000`."""

import re

from enose.io.tables.json_document import records_table
from enose.io.tables.table import Table

_LINE = re.compile(r"(?m)^([^\s,=#]+)((?:,[^\s,=]+=(?:\\.|[^\s,\\])+)*) (\S+?=.*) (\d{10,19})$")
_PAIR = re.compile(r'([^\s,=]+)=("[^"]*"|(?:\\.|[^\s,\\])+)')


def is_line_protocol(start: bytes) -> bool:
    lines = [line for line in start[:4096].decode(errors="ignore").split("\n")[:-1] if not line.startswith("#")]
    return bool(lines) and all(map(_LINE.match, lines[-3:]))


def read_line_protocol(source: str, data: bytes) -> Table:
    """A table in long format, with a row for each field of each line."""
    records = [
        {"time": int(stamp), "measurement": measurement, "field": field, "value": value.rstrip("iu")}
        | {tag: text.replace("\\", "") for tag, text in _PAIR.findall(tags)}
        for measurement, tags, fields, stamp in _LINE.findall(data.decode())
        for field, value in _PAIR.findall(fields)
    ]
    return records_table(source, records)
