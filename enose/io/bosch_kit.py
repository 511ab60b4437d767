"""The files of Bosch's BME688 and BME690 development kit: `.bmerawdata`, and the `.bmelabelinfo` beside it."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from operator import itemgetter
from pathlib import Path
from types import GenericAlias
from typing import Any, NamedTuple, TypeVar

import msgspec

from calibration.data.channels import Channel
from calibration.data.heater import HeaterProfile
from enose.errors import InputError
from enose.io.limits import MAX_FILE_BYTES, MAX_SETTINGS_BYTES
from enose.io.text import check_size, read_utf8, utf8_chunks
from firmware_bridge.decoding.scanner import Description, Scan, Scanner
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.json_objects import decode_json
from firmware_bridge.schema.scans import ScanColumns

T = TypeVar("T")

DATA_SUFFIX, LABELS_SUFFIX = ".bmerawdata", ".bmelabelinfo"

_CLOCK = "timestamp_since_poweron"
_CLIMATE = {"temperature": "temperature", "humidity": "relative_humidity", "pressure": "pressure"}
_SCAN = ScanColumns("heater_profile_step_index", "sensor_index", ("resistance_gassensor",), _CLIMATE, ())
_BLOCK_START, _BLOCK_END = re.compile(rb'"dataBlock"\s*:\s*\['), re.compile(rb"\]\s*+(\])")
_POWER_ON = re.compile(r"Board_\w+?_PowerOnOff_\d+_[^_]+")
_CHUNK_BYTES = 2**15
"""Small, so that the rows of a chunk are still in the processor's cache when they are gathered."""
_SET_CLOCK_S = 1.6e9
"""The kit came out in 2021, so an earlier date is that of a clock that was never set."""


class _Part(msgspec.Struct, rename="camel"):
    pass


class _Heater(_Part):
    id: str
    time_base: float
    temperature_time_vectors: list[tuple[float, float]]


class _DutyCycle(_Part):
    id: str
    number_sleeping_cycles: int = 0


class _SensorSettings(_Part):
    sensor_index: int
    heater_profile: str | None = None
    duty_cycle_profile: str | None = None


class _Config(_Part):
    heater_profiles: list[_Heater] = []
    duty_cycle_profiles: list[_DutyCycle] = []
    sensor_configurations: list[_SensorSettings] = []


class _Column(_Part):
    key: str


class _Body(_Part):
    data_columns: list[_Column]


class _Header(_Part):
    raw_data_body: _Body
    config_body: _Config = msgspec.field(default_factory=_Config)


class _Label(_Part):
    label_tag: int
    label_name: str


class _LabelInfo(_Part):
    label_information: list[_Label]


class KitScan(NamedTuple):
    time_s: float
    values: tuple[float, ...]
    channels: tuple[Channel, ...]
    tag: float
    epoch_s: float | None
    """The Unix time at which the kit was powered on, if its clock was set."""


class KitFile:
    """A `.bmerawdata` file. Iterating gives its scans, in memory that does not grow with the file."""

    def __init__(self, path: Path) -> None:
        if not check_size(path, MAX_FILE_BYTES):
            raise InputError(f"{path} is empty.")
        self.path = path
        self.cut_short = False
        """Whether the kit lost power before it closed the file. Known after the last scan."""
        pieces = self._pieces()
        head, tail = next(pieces), b"]}}"
        if not (b'"dataColumns"' in head and b'"configBody"' in head):  # saved again, with the keys in another order
            for tail in pieces:  # noqa: B007 - only the last is wanted
                pass
        header = self._decoded(head + tail, _Header)
        self._keys = [column.key for column in header.raw_data_body.data_columns]
        if missing := [k for k in (*_SCAN[:2], _CLOCK, *_SCAN.gas, *_CLIMATE.values()) if k not in self._keys]:
            raise InputError(f"{path} lacks the columns {', '.join(missing)}.")
        self._heaters = _heater_profiles(header.config_body)

    def __iter__(self) -> Iterator[KitScan]:
        described, channels, found = None, tuple[Channel, ...](), False
        tag, date = (self._index(key) for key in ("label_tag", "real_time_clock"))
        for scan in self._scans():
            if scan.channels is not described:
                described, channels = scan.channels, self._channels(scan.channels)
            row: Any = scan.row
            epoch_s = row[date] - scan.tick / 1000 if date is not None and row[date] > _SET_CLOCK_S else None
            found = True
            yield KitScan(scan.tick / 1000, scan.values, channels, 0 if tag is None else row[tag], epoch_s)
        if not found:
            raise InputError(f"{self.path} ends before its first whole scan of the heater steps.")

    def _scans(self) -> Iterator[Scan]:
        scanner = Scanner(_SCAN, self._keys, {}, 1e-3, [float(sensor) for sensor in self._heaters])
        clock, ohms, error = self._keys.index(_CLOCK), self._keys.index(_SCAN.gas[0]), self._index("error_code")
        try:
            for rows in self._rows():
                if error is not None and any(map(itemgetter(error), rows)):
                    rows = [(*row[:ohms], math.nan, *row[ohms + 1 :]) if row[error] else row for row in rows]
                yield from chain.from_iterable(filter(None, map(scanner.add, rows, map(itemgetter(clock), rows))))
            yield from scanner.finish()
        except LayoutError:
            raise InputError(f"{self.path} is damaged: its sensors do not go through their heater steps.") from None

    def _index(self, key: str) -> int | None:
        return self._keys.index(key) if key in self._keys else None

    def _channels(self, described: Description) -> tuple[Channel, ...]:
        """The scanner's channels, with the heater profiles that the file states in place of the measured ones."""
        stated = {f"sensor{index}": heater for index, heater in self._heaters.items()}
        channels = (msgspec.convert(fields | {"name": name}, Channel) for name, fields in described.items())
        return tuple(
            msgspec.structs.replace(c, heater=stated[c.owner])
            if c.heater and c.owner in stated and len(stated[c.owner].durations_s) == len(c.heater.durations_s)
            else c
            for c in channels
        )

    def _rows(self) -> Iterator[list[tuple[float, ...]]]:
        """Yield the rows that have a time, in blocks. A missing value is NaN."""
        rows_type: Any = GenericAlias(list, GenericAlias(tuple, (float,) * len(self._keys)))
        decoder = msgspec.json.Decoder(rows_type)  # tuples, unlike lists, soon cost the garbage collector nothing
        for piece in takewhile(lambda piece: not piece.startswith(b"]"), islice(self._pieces(), 1, None)):
            piece = b"[%b]" % piece.lstrip().removeprefix(b",")
            try:
                yield decoder.decode(piece)
            except msgspec.DecodeError:
                loose = self._decoded(piece, list[list[float | bool | None]])
                if any(len(row) != len(self._keys) for row in loose):
                    raise InputError(f"{self.path} is damaged: not every row has {len(self._keys)} values.") from None
                timed = (row for row in loose if row[self._keys.index(_CLOCK)] is not None)
                yield [tuple(math.nan if cell is None else float(cell) for cell in row) for row in timed]

    def _pieces(self) -> Iterator[bytes]:
        """Yield the JSON up to the first row, then runs of whole rows, then the rest, which starts with `]`."""
        chunks, text = utf8_chunks(self.path, None, _CHUNK_BYTES), b""
        while not (start := _BLOCK_START.search(text)):
            text += (chunk := next(chunks, b""))
            if not chunk or len(text) > 4 * MAX_SETTINGS_BYTES:
                raise InputError(f"{self.path} is damaged, or is not from a BME688 kit: it has no dataBlock.")
        yield text[: start.end()]
        text = b"]" + text[start.end() :]  # from here on, the text starts with the end of the row before
        while not (end := _BLOCK_END.search(text)):
            whole = text.rfind(b"]")
            yield text[1 : whole + 1]
            if (more := next(chunks, None)) is None:
                self.cut_short = True
                yield b"]}}"
                return
            if len(text := text[whole:] + more) > 4 * MAX_SETTINGS_BYTES:
                raise InputError(f"{self.path} is damaged: one of its rows does not end.")
        yield text[1 : end.start(1)]
        rest = text[end.start(1) :]
        while len(rest) < 4 * MAX_SETTINGS_BYTES and (chunk := next(chunks, b"")):
            rest += chunk
        self.cut_short = rest.count(b"}") - rest.count(b"{") < 2
        yield b"]}}" if self.cut_short else rest

    def _decoded(self, text: bytes, kind: type[T]) -> T:
        try:
            return msgspec.convert(decode_json(text.decode()), kind, strict=False)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path} is damaged, or is not from a BME688 kit: {error}.") from None


def _heater_profiles(config: _Config) -> dict[int, HeaterProfile]:
    heaters = {heater.id: heater for heater in config.heater_profiles if len(heater.temperature_time_vectors) > 1}
    sleeps = {duty.id: duty.number_sleeping_cycles for duty in config.duty_cycle_profiles}
    profiles = {}
    for sensor in config.sensor_configurations:
        if heater := heaters.get(sensor.heater_profile or ""):
            celsius, ticks = zip(*heater.temperature_time_vectors, strict=True)
            durations_s = tuple(round(count * heater.time_base / 1000, 3) for count in ticks)
            sleep_s = round(sleeps.get(sensor.duty_cycle_profile or "", 0) * sum(durations_s), 3)
            profiles[sensor.sensor_index] = HeaterProfile(
                durations_s=durations_s, celsius=celsius, sleep_s=sleep_s, name=heater.id
            )
    return profiles


def is_kit_file(path: str | Path) -> bool:
    return str(path).lower().endswith(DATA_SUFFIX) and "://" not in str(path)


def power_on_key(path: Path) -> str:
    """What all the files of one power-on share. Their dates differ, and a full file is followed by the next number."""
    found = _POWER_ON.search(path.stem)
    return found[0] if found else re.sub(r"_File_\d+$", "", path.stem)


def read_tag_names(path: Path) -> list[tuple[int, str]]:
    """The tags in a `.bmelabelinfo` file, with their names. A tag that was renamed is listed again."""
    if not path.stat().st_size:
        return []
    try:
        labels = msgspec.json.decode(read_utf8(path, MAX_SETTINGS_BYTES), type=_LabelInfo).label_information
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}. Mend or remove it.") from None
    return [(label.label_tag, label.label_name) for label in labels]
