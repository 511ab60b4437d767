"""What a column's name says about it. `roles` checks that against its values."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, cast

from firmware_bridge.schema.units import TIME_UNITS, ClockUnit, is_unit, unit_named

Role = Literal["gas", "temperature", "humidity", "pressure", "time", "sequence", "ignore"]
Kind = Literal[Role, "device", "state", "housekeeping"]
"""A role, or a reason for the role `ignore` under which a stream's column is not even recorded."""

CLIMATE = ("temperature", "humidity", "pressure")
_NOT_RECORDED = ("device", "state", "housekeeping")

_TIME = (
    "time|timestamp|date|datetime|clock|elapsed|uptime|runtime|epoch|unix|millis|micros|utc"
    "|zeit|uhrzeit|datum|tiempo|fecha|hora|tempo|temps|waktu"
)
_TIME_UNIT = "|".join(TIME_UNITS)
_ITEM = "seq|sequence|sample|frame|packet|pkt|msg|message|line|row|record|loop|reading|measurement|serial"

_WHOLE_NAMES: dict[Kind, str] = {
    "time": rf"t|ts|ticks?|(?:t|ts|time|timestamp|uptime) ?(?:{_TIME_UNIT})|(?!.$)(?:{_TIME_UNIT})",
    "sequence": rf"(?:{_ITEM}) ?(?:no|nr|num|number|count|counter|index|idx)|(?:msg|message|pkt|packet|frame|seq) ?id"
    r"|pkt|n|i|no|nr|num|number|count|",
    "device": r"(?:device|dev|node|nose|board|station|client|host)(?: ?id| ?name)?|(?:chip|unit|sensor) ?id|id|uid|mac"
    r"|serial|sn|dev ?eui|location|room|sensor index",
    "state": r"label|class|state|status|phase|mode|stage|event|flags?|valve|pump|fan|alarm|ok|valid|error|err|gain"
    r"|error code|(?:heater |gas )?step|(?:heater|gas|step) index|ch|chan|channel|pin|addr|address|version|ver|fw"
    r"|crc|checksum",
    "housekeeping": r"rssi|snr|lqi|wi ?fi(?: \w+)*|battery|batt?|vbat|link ?quality|signal (?:strength|quality)|sleep"
    r"|(?:\w+ )*(?:heap|psram)(?: \w+)*|(?:free )?(?:mem|memory|ram)(?: free)?|load ?avg|cpu(?: \w+)*|f ?cnt|f ?port"
    r"|(?:boot|mqtt|link|wake|restart|reset|retry|error) ?count|reconnects|retries|reset reason",
    # What describes the sample or the occasion. Readers of files look for labels and groups among these.
    "ignore": r"(?:gas|class|label)? ?(?:labels?|class(?:es)?|name)|gas ?type"
    r"|analyte|substance|category|diagnosis|klasse|classe|clase|etiqueta|kelas|kategori|класс|标签|类别|批次|浓度"
    r"|(?:group|batch|session|subject|exposure|trial|run|measurement|sample|sampling|patient)(?: ?id)?|day|month|year"
    r"|bottle|recording|sniff|exp|experiment|file(?: ?name)?|cycle|repeat|rep|replicate|operator|fold|split"
    r"|conc(?:entration)?(?: ?ppm)?"
    # Settings, and what other sensors on the board measure.
    r"|(?:sample |sampling |update |tele )?(?:interval|period|duration|delay)(?: \w+)?|(?:\w+ )?accuracy|threshold"
    r"|light(?: level)?|ldr|illuminance|brightness|uv(?: index)?|sound(?: level)?|distance|motion|pir|rpm|pwm|duty"
    r"|(?:acc|accel|gyro|mag) ?[xyz]|(?:wind )?speed|wind direction|rain|soil moisture|satellites|ah"
    r"|(?:light|ldr|illuminance|lux|distance|switch) \d+|errors|resets|restarts|reboots|boots"
    # Climate of another kind, which must not be taken for the air's own.
    r"|ahumidity|(?:\w+ )*abs(?:olute)? humidity|(?:\w+ )*sea(?: level)? pressure"
    r"|(?:\w+ )*(?:chip|die|mcu) temp(?:erature)?(?: [cf])?",
}
_KEYWORDS: dict[Kind, str] = {
    "ignore": r"编号|\b(?:id|uuid|altitude|alt|elevation|latitude|longitude|lat|lon|dewpoint|dew|heat index|lux|battery"
    r"|vbat|vcc|rssi|heater|valve|pump|fan|(?:air)?flow(?:rate)?|status|flag|mode|error|checksum|crc|setpoint|notes?"
    r"|comments?|label|class|target|door|lid|relay|button)\b|\bage m?s$",
    "humidity": r"humid|feuchte|humedad|umidade|kelembab|湿度|\b(?:hum[id]?|rh)\b|^(?:dht|sht|bme)\b.* h$",
    "temperature": r"temp[eé]rat|温度|\b(?:temp[cf]?|tmp|suhu|degc|celsius)\b|^(?:dht|sht|bme)\b.* t$|^t [cfk]$",
    "pressure": r"pressure|druck|气压|\b(?:press?|baro|hpa)\b",
    "time": rf"timestamp|时间|日期|\b(?:{_TIME})\b|\w\w+ at$",
    "sequence": r"\b(?:index|idx|seq|sequence|counter|frame|packet|序号|row|serial|ticks?|unnamed)\b",
}
"""The first table matches all of a name's `words`, and the second is searched for in them. Earlier entries win."""

_PART = re.compile(r"(?i)(?<![a-z])(mq|tgs|mics)[-_ ]?(\d+)")
_SENSOR = re.compile(r"(mq|tgs|mics|sgp|ccs|ens|gm|mp|wsp|sp|w|r|rs|s|a|ch|ai|adc|gas|sens|sensor|channel|mox|mos) \d")
_GAS = re.compile(
    r"\b(e?co|nox?|nh|h|ch|c|o|so|[bt]?voc|iaq|lpg|gas|eth|smoke|\w+(ol|ane|ene|one|hyde)|ammonia|hydrogen)\b"
)
_GAS_INDEX = re.compile(r"\b(?:t?voc|nox|sgp \d+|i?aq|quality|odou?r|smell|pollution) index\b")
_OTHER_PATH = re.compile(r"(?:^|\.)(?:ENERGY\.|INA\d{3,4}[-\w]*\.|ESP32\.Temperature$)")
"""What Tasmota reports of a power meter, and of the processor's own heat."""
_READING = re.compile(r"\b(?:resistance|res|ohms?|raw|adc|analog|volt\w*|sensor|value|signal|level|pp[mb])\b")


@lru_cache(maxsize=8192)
def words(name: str) -> str:
    """Split a name into lower-case words, joined by spaces: `upTime(ms)` gives `up time ms`, and `MQ3` `mq 3`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[a-z]{3})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"\d+|[\u4e00-\u9fff]+|[^\W\d_\u4e00-\u9fff]+", spaced.casefold()))


def leaf(name: str) -> str:
    """Return the last part of a path such as `BME680.Gas`."""
    return name.rstrip(".").rpartition(".")[2]


def matcher(expression: str) -> Callable[[str], bool]:
    """Make a test of whether the `words` of a name's `leaf` match a regular expression."""
    pattern = re.compile(expression)
    return lambda name: bool(pattern.fullmatch(words(leaf(name))))


may_be_clock = matcher("t|s|x|now|stamp|min")
may_be_counter = matcher(
    "count|cnt|n|i|no|nr|num|id|sample|samples|row|line|loop|cycle|iter|iteration|reading|msg|x|(?:sample|record) ?id|"
)
"""These two hold for names that are a clock's or a counter's only if the values behave so."""
is_numbered_device = matcher(r"(?:(?:e ?)?nose|node|dev|device|board|esp|unit|station|id) ?\d*(?: \d+)?")
is_sensor_key = matcher("name|sensor|sensor name|channel|key|type")
_is_quantity = matcher(
    r"(?:mq|tgs|bm[ep]|sgp|sht|dht|ccs|ens|mics|gm|ads|adc|scd|aht) \d.*|gas(?:es)?|env|environment|climate|raw"
    r"|alcohol|ethanol|methane|ammonia|smoke|lpg|t?voc|co|(?:co|no|h) 2|nh 3|h 2 s|ch 4|value"
)


def is_known(name: str) -> bool:
    """Whether a word is a usual name for a column, rather than any other text."""
    return _is_quantity(name) or (kind_of(name) in (*CLIMATE, "time", "sequence") and words(name).count(" ") < 2)


@lru_cache(maxsize=8192)
def names_a_sensor(name: str) -> bool:
    """Whether a name is like `MQ-3`, `TGS2600`, `s4` or `A0`."""
    return bool(_PART.search(name) or _SENSOR.match(words(name)))


def names_a_gas(name: str) -> bool:
    """Whether a name is like `CO`, `eCO2` or `Alcohol`, as sensors are often called, and no set concentration's."""
    return bool(_GAS.search(words(name))) and "conc" not in words(name)


def names_a_reading(name: str) -> bool:
    """Whether a name speaks for a reading, however evenly the values rise: a sensor, a gas, a unit or `raw`."""
    return names_a_sensor(name) or names_a_gas(name) or bool(unit_of(name, "gas") or _READING.search(words(name)))


@lru_cache(maxsize=8192)
def kind_of(name: str) -> Kind:
    """Classify a name; a gas sensor by default. In a path the last part decides, unless it says nothing."""
    last = leaf(name)
    if _GAS_INDEX.search(words(name)):
        return "gas"
    if last == name or is_unit(last):
        return _kind(name)
    if _OTHER_PATH.search(name):
        return "ignore"
    if (kind := _kind(last)) != "gas" or names_a_sensor(last) or names_a_gas(last):
        return kind
    parent = kind_of(name.rstrip(".").rpartition(".")[0][-64:])
    return parent if parent in (*CLIMATE, "housekeeping") else "gas"


def _kind(name: str) -> Kind:
    if name in ("T", "NO"):  # in lower case, a time and a number
        return "temperature" if name == "T" else "gas"
    text = words(name)
    for kind, expression in _WHOLE_NAMES.items():
        if re.fullmatch(expression, text):
            return kind
    found = [kind for kind, expression in _KEYWORDS.items() if re.search(expression, text)]
    if names_a_sensor(name):  # MQ3_rise_time is a feature of a sensor, not a clock
        found = [kind for kind in found if kind not in ("time", "sequence")]
    return found[0] if found else "gas"


def role_of(name: str) -> Role:
    """Return the role that a name suggests."""
    kind = kind_of(name)
    return "ignore" if kind in _NOT_RECORDED else cast("Role", kind)


def is_bookkeeping(name: str) -> bool:
    """Whether a column is, by its name alone, no measurement of any kind."""
    return kind_of(name) in ("time", "sequence", *_NOT_RECORDED)


def unit_of(name: str, role: Role) -> str | None:
    """Return the unit with which a name ends, as in `MQ3_kohm` or `Time (ms)`, if it means something for the role."""
    if role == "time":
        return clock_unit_of(name)
    first, _, last = words(name).rpartition(" ")
    return unit_named(last, role) if first else None


def clock_unit_of(name: str) -> ClockUnit | None:
    """Return the unit that a clock's name gives: `ms` for `t_ms`, `timeMs` and `millis`."""
    last = words(name).rpartition(" ")[2]
    return None if last == "ts" else TIME_UNITS.get(re.sub("^(?:timestamp|time|uptime|t)", "", last))


def part_of(name: str) -> str | None:
    """Return the sensor's part number in its usual spelling: `MQ-135` for `mq135_raw`."""
    if not (part := _PART.search(name)):
        return None
    family = part[1].upper()
    return f"{family}{'' if family == 'TGS' else '-'}{part[2]}"
