"""UCI 224 and 270, gas sensor array drift (Vergara, Vembu, Ayhan, Ryan, Homer and Huerta).

A line is `gas;ppm 1:value 2:value ...`, with or without the `;ppm`.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.errors import InputError
from enose.io.exposures.feature_rows import AT_ONCE
from enose.io.limits import MAX_FILE_BYTES
from enose.io.request import Request
from enose.io.tables.dialect import WHITESPACE
from enose.io.tables.row_parser import parse_numbers
from enose.io.tables.table import check_width
from enose.io.text import check_size, read_blocks

_FEATURES = ("change", "ratio", "rise_0.001", "rise_0.01", "rise_0.1", "fall_0.001", "fall_0.01", "fall_0.1")
"""The steady change, 1 + change / baseline, and the extremes of three moving averages of the slope."""
_START = re.compile(rb"\s1:\S+\s+2:\S+\s+3:")
_TO_BLANKS = bytes.maketrans(b':;,"', b"    ")


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    return [file for file in files if (file.suffix.lower() == ".dat" or "batch" in file.stem.lower()) and _fits(file)]


def _fits(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(_START.search(stream.read(1000).replace(b"\0", b"")))


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    for file, (gases, ppm, features, cut_short) in request.read_each(files, _parse):
        if cut_short:
            request.note("The last line is cut short, so it was left out", str(file))
        names = [(f"S{column // 8 + 1}", _FEATURES[column % 8]) for column in range(features.shape[1])]
        channels = tuple(
            Channel(name=f"{sensor}_{feature}", unit="ratio" if feature == "ratio" else None, sensor=sensor)
            for sensor, feature in names
        )
        exposures = tuple(
            Exposure(
                Recording(f"{file}:{row + 1}", AT_ONCE, features[row : row + 1]),
                f"{gas:g}" if np.isfinite(gas) else None,
                file.stem,
                concentration_ppm=dose,
            )
            for row, (gas, dose) in enumerate(zip(gases.tolist(), ppm, strict=True))
        )
        request.note("Read as the UCI drift layout: eight features for each sensor, and gases under their codes")
        yield Dataset(channels, exposures, tabular=True, group_name="batch")


def _parse(file: Path) -> tuple[Floats, list[float | None], Floats, bool]:
    """Each line's gas, concentration and features, and whether a last line was cut short."""
    check_size(file, MAX_FILE_BYTES)
    lines = [line for line in b"".join(read_blocks(file)).split(b"\n") if b" 1:" in line or b"\t1:" in line]
    if not lines:
        raise InputError(f"{file} has no lines of features.")
    count = lines[0].count(b":")
    lead = len(lines[0].translate(_TO_BLANKS).split()) - 2 * count
    check_width(str(file), count)
    cut_short = len(lines) > 1 and (lines[-1].count(b":") < count or lines[-1].endswith(b":"))
    values = parse_numbers(b"\n".join(lines[: len(lines) - cut_short]).translate(_TO_BLANKS), WHITESPACE)
    whole = values is not None and lead in (1, 2) and (values[:, lead::2] == np.arange(1, count + 1)).all()
    if values is None or not whole or count % len(_FEATURES):
        raise InputError(f"{file} is not a drift batch: each line needs the features 1, 2, 3, ..., eight a sensor.")
    ppm = values[:, 1].tolist() if lead == 2 else [None] * len(values)
    return values[:, 0], ppm, values[:, lead + 1 :: 2].copy(), cut_short
