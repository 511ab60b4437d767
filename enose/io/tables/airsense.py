"""`.nos` files of the Airsense PEN3: sections of settings and channel names above a bare table of G/G0."""

import re

import numpy as np

from enose.errors import InputError
from enose.io.path_words import find_date
from enose.io.tables.delimited import read_delimited
from enose.io.tables.table import Column, Table

_SETTINGS = 4
"""The last channels that a file lists are the dilution, two flows and the autosampler."""


def is_airsense(start: bytes) -> bool:
    return start.startswith(b"[") and b"\n[Channels]" in start and b"\n[Data]" in start


def read_airsense(source: str, data: bytes) -> Table:
    """The sensors under their names, after a clock made from the start time and the sample interval."""
    sections = dict(re.findall(r"(?ms)^\[([\w -]+)\][^\n]*\n(.*?)(?=^\[|\Z)", data.decode()))
    names = [line.split("\t")[0].strip() for line in sections.get("Channels", "").split("\n") if "\t" in line]
    names, rows = names[:-_SETTINGS], sections.get("Data", "")
    table = read_delimited(source, re.sub(r"(?m)^;.*\n", "", rows).encode(), iter(()))
    if not 0 < len(names) <= len(table.names):
        raise InputError(f"{source} lists {len(names)} sensors for {len(table.names)} columns. Export it again.")
    columns = [Column(name, table.numbers(index), unit="ratio") for index, name in enumerate(names)]
    if interval := re.search(r"SampleInterval *= *(\d+(?:[.,]\d+)?)", sections.get("Measurement-Method", "")):
        date = find_date(rows.partition("\n")[0]) if rows.startswith(";") else None
        time_s = ((date and date.unix_s) or 0.0) + np.arange(len(table)) * float(interval[1].replace(",", "."))
        columns.insert(0, Column("time_s", time_s))
    return table.with_columns(columns, "Read as Airsense PEN data, without its flows and settings")
