"""What a column's name says about it."""

import re
import unicodedata
from functools import lru_cache

from calibration.data.channels import Channel, Role
from enose.io.text import keyword
from firmware_bridge.names import COUNTER_WORDS, TIME_UNITS, TIME_WORDS

SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "days": 86400.0}


def _meanings(**spellings: str) -> dict[str, str]:
    return {word: meaning for meaning, listed in spellings.items() for word in [meaning, *listed.split()]}


_TIME_UNITS = {**TIME_UNITS, "days": "days"}
_GAS_UNITS = _meanings(
    ohm="ohms ω",
    kohm="kohms kω kiloohm kiloohms kilohm",
    megohm="megohms megaohm mohm mohms mω",
    volts="v volt",
    millivolts="mv millivolt",
    counts="count",
    ratio="",
)
_OTHER_UNITS = {"c", "f", "k", "degc", "rh", "pa", "hpa", "kpa", "ppm", "ppb", "adc", "raw", "au", "text", "unit"}

# In order of preference, where a table has several.
LABEL_NAMES = (
    "label", "labels", "class", "classes", "classlabel", "classname", "labelname", "gaslabel", "gasclass", "gasname",
    "gastype", "target", "odor", "odour", "smell", "scent", "analyte", "substance", "category", "标签", "类别",
    "klasse", "classe", "clase", "etiqueta", "kelas", "kategori", "diagnosis", "класс",
)  # fmt: skip
TEXT_LABEL_NAMES = ("gas", "气体", "type", "food", "material", "compound", "name", "sample")
"""These name the label only if the column holds a few words: `gas` may as well be a reading."""
OUTCOME_NAMES = ("freshness", "ripeness", "output", "outcome", "result", "condition", "quality", "grade", "y")
"""These name the label only if the column holds a few words or codes."""
GROUP_NAMES = (
    "group", "groupid", "batch", "batchid", "session", "sessionid", "day", "bottle", "subject", "subjectid", "批次",
)  # fmt: skip
EXPOSURE_NAMES = (
    "exposure", "exposureid", "trial", "trialid", "run", "runid", "measurement", "measurementid", "recording", "sniff",
    "experiment", "sampleid", "id", "file", "filename", "cycle", "repeat", "rep", "replicate", "sample", "patient",
    "patientid", "samplingid", "exp",
)  # fmt: skip
PHASE_NAMES = ("phase", "stage", "state")
SENSOR_KEY_NAMES = ("sensor", "sensorname", "sensorid", "channel", "entityid", "field", "variable")
VALUE_NAMES = ("value", "reading", "state")
CONCENTRATION_NAMES = ("concentrationppm", "concppm", "ppm", "concentration", "conc", "浓度")

_BOOKKEEPING = {*LABEL_NAMES, *GROUP_NAMES, *EXPOSURE_NAMES, *PHASE_NAMES, *CONCENTRATION_NAMES}
_SENSOR = re.compile(r"(mq|tgs|mics|sgp|ccs|ens|gm|mp|wsp|sp|w|r|rs|s|a|ch|ai|adc|gas|sens|sensor|channel|mox|mos) \d")
_GAS = re.compile(
    r"\b(e?co|nox?|nh|h|ch|c|o|so|[bt]?voc|iaq|lpg|gas|eth|smoke|\w+(ol|ane|ene|one|hyde)|ammonia|hydrogen)\b"
)
_PART = re.compile(r"(?i)(?<![a-z])(mq|tgs|mics)[-_ ]?(\d+)")
_WORDS: dict[Role, re.Pattern[str]] = {
    "humidity": re.compile(r"humid|feuchte|humedad|umidade|kelembab|湿度|\b(hum[id]?|rh)\b|^(dht|sht|bme)\b.* h$"),
    "temperature": re.compile(
        r"temp[eé]rat|温度|\b(temp[cf]?|tmp|suhu|degc|celsius)\b|^(dht|sht|bme)\b.* t$|^t [cfk]$"
    ),
    "pressure": re.compile(r"pressure|druck|气压|\b(press?|baro|hpa)\b"),
    "time": re.compile(rf"timestamp|时间|日期|\b({TIME_WORDS})\b"),
    "sequence": re.compile(rf"^index\b|\b({COUNTER_WORDS}|row|serial|ticks?|unnamed)\b"),
    "ignore": re.compile(
        r"编号|\b(id|uuid|altitude|alt|latitude|longitude|lat|lon|dewpoint|dew|battery|vbat|vcc|rssi|heater|valve|pump"
        r"|fan|flow|status|flag|mode|error|checksum|crc|setpoint|notes?|comments?|label|class|target|heat index"
        r"|lux|elevation"
        # Reference values, such as a total viable count, from which labels are made; and facts about the sample.
        r"|tvc|cfu|tvbn|gt|brix|firmness|score|rating|age|sex|gender|bmi|weight|price|storage)\b"
    ),
}
"""Searched for in a name's words, in lower case and between single spaces."""
_WHOLE_NAMES: dict[str, Role] = {
    **dict.fromkeys(("t", "ts", "createdat"), "time"),
    **dict.fromkeys(("n", "i", "no", "nr", "num", "number", "count", "step", "sampleno", "samplenumber"), "sequence"),
    **dict.fromkeys(("year", "month", "ah", "ph", "board", "device", "operator", "fold", "split"), "ignore"),
}


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[a-z]{3})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"\d+|[\u4e00-\u9fff]+|[^\W\d_\u4e00-\u9fff]+", spaced.casefold())


def is_unit(text: str) -> bool:
    word = keyword(text)
    return not word or text[0] in "([" or word in _TIME_UNITS or word in _GAS_UNITS or word in _OTHER_UNITS


def unit_named(text: str, role: Role) -> str | None:
    """Our spelling of a unit, if it is one that means something for this role."""
    return {"time": _TIME_UNITS, "gas": _GAS_UNITS}.get(role, {}).get(keyword(text))


@lru_cache(maxsize=8192)
def names_a_sensor(name: str) -> bool:
    """True of `MQ-3`, `TGS2600`, `s4` or `A0`."""
    return bool(_PART.search(name) or _SENSOR.match(" ".join(_words(name))))


def names_a_gas(name: str) -> bool:
    """True of `CO`, `eCO2` or `Alcohol`, as sensors are often called, but not of a set concentration."""
    words = " ".join(_words(name))
    return bool(_GAS.search(words)) and "conc" not in words


def _role(name: str, words: list[str]) -> Role:
    whole = keyword(name)
    if whole in _BOOKKEEPING:
        return "ignore"
    if whole in _WHOLE_NAMES:
        return "temperature" if name == "T" else _WHOLE_NAMES[whole]
    found = [role for role, pattern in _WORDS.items() if pattern.search(" ".join(words))]
    if "ignore" in found:
        return "ignore"
    if names_a_sensor(name):  # MQ3_rise_time is a feature of a sensor, not a clock
        return next((role for role in found if role in ("humidity", "temperature", "pressure")), "gas")
    if found:
        return found[0]
    if words and words[-1] in _TIME_UNITS and words[:-1] in ([], ["t"]) and len(whole) > 1:
        return "time"
    return "gas" if words else "sequence"


@lru_cache(maxsize=8192)
def guess_channel(name: str) -> Channel:
    """The role, unit and part that a column's name suggests. A name that suggests nothing is a gas sensor."""
    words = _words(name)
    role = _role(name, words)
    unit = unit_named(words[-1], role) if len(words) > (role == "gas") else None
    if role == "gas" and (part := _PART.search(name)):
        family = part[1].upper()
        return Channel(name=name, unit=unit, part=f"{family}{'' if family == 'TGS' else '-'}{part[2]}")
    return Channel(name=name, role=role, unit=unit)


def seconds_per_unit(channel: Channel) -> float | None:
    return SECONDS_PER_UNIT.get(unit_named(channel.unit or "", "time") or "")


def sensors_of_features(names: list[str]) -> dict[str, str]:
    """The sensor of each column, where names such as `MQ3_mean` and `MQ3_max` give every sensor the same features."""
    for pattern in (
        r"(?P<sensor>[^\W\d_]+-?\d+)[_. ](?P<feature>\D.+)",
        r"(?P<feature>\D.+?)[_. ](?P<sensor>[^\W\d_]+-?\d+)",
    ):
        found = {
            name: match for name in names if (match := re.fullmatch(pattern, name)) and names_a_sensor(match["sensor"])
        }
        sensors, features = ({match[part] for match in found.values()} for part in ("sensor", "feature"))
        if len(sensors) > 1 and len(features) > 1 and len(sensors) * len(features) == len(found):
            return {name: match["sensor"] for name, match in found.items()}
    return {}
