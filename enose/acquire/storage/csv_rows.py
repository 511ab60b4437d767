"""The rows of a recording's CSV file."""

import msgspec
import numpy as np

from enose.acquire.events import Gap, Samples
from enose.io.output import csv_text


def header_row(samples: Samples) -> bytes:
    return csv_text([["time_s", *(channel.name for channel in samples.channels)]]).encode()


def sample_rows(samples: Samples, origin_s: float = 0.0) -> bytes:
    """Format samples with every digit of each reading. A JSON encoder prints floats many times faster than `format`."""
    readings = samples.readings
    counts = np.abs(readings).max() < 2**53 and (readings == readings.round()).all()
    rows = (readings.astype(np.int64) if counts else readings).tolist()
    for row, time_s in zip(rows, (samples.time_s - origin_s).round(6).tolist(), strict=True):
        row.insert(0, time_s)
    text = msgspec.json.encode(rows)[2:-2].replace(b"],[", b"\n") + b"\n"
    return text if counts else text.replace(b".0,", b",").replace(b".0\n", b"\n").replace(b"null", b"nan")


def gap_row(gap: Gap) -> bytes:
    return f"# gap: {gap}\n".replace(",", ";").encode()
