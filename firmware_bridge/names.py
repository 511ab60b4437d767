"""What the name of a column on the wire says about it."""

import re
from collections.abc import Callable
from functools import lru_cache

from firmware_bridge.schema.units import ClockUnit

_SPELLINGS: dict[ClockUnit, str] = {
    "ns": "nanos nanosecond nanoseconds",
    "us": "µs μs usec micros microsecond microseconds",
    "ms": "msec millis millisecond milliseconds 毫秒",
    "s": "sec secs second seconds 秒",
    "min": "mins minute minutes 分钟",
    "h": "hr hrs hour hours 小时",
}
TIME_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in (unit, *words.split())}
TIME_WORDS = (
    "time|timestamp|date|datetime|clock|elapsed|uptime|epoch|millis|micros|utc"
    "|zeit|uhrzeit|datum|tiempo|fecha|hora|tempo|temps|waktu|时间|日期"
)
COUNTER_WORDS = "idx|seq|sequence|counter|frame|packet|序号"
"""These three serve the readers of files too."""

_ANY_UNIT = "|".join(TIME_UNITS)
_TIME = f"{TIME_WORDS}|time stamp|ts|up time|run ?time|unix|ticks?|date time"


@lru_cache(maxsize=8192)
def _words(name: str) -> str:
    """The last part of a path, in lower-case words: `env.upTime(ms)` gives `up time ms`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rstrip(".").rpartition(".")[2])
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _test(expression: str) -> Callable[[str], bool]:
    pattern = re.compile(expression)
    return lambda name: bool(pattern.fullmatch(_words(name)))


is_clock = _test(
    rf"(?:(?:device|sample|host|local|real|rtc|{_TIME}) )?(?:{_TIME})(?: since \w+)?(?: ?(?:in )?(?:{_ANY_UNIT}))?"
    rf"|t ?(?:{_ANY_UNIT})|ms|us|msec|(?:milli|micro)?seconds?|secs?|minutes?"
)
may_be_clock = _test("t|s|x|now|stamp")
is_counter = _test(
    r"(?:seq|sequence|sample|frame|packet|pkt|msg|message|line|row|record|loop|reading|measurement)"
    rf" ?(?:id|no|nr|num|number|count|counter|index|idx)|{COUNTER_WORDS}|index|pkt|unnamed 0"
)
may_be_counter = _test("count|cnt|n|i|no|nr|num|id|sample|samples|row|line|loop|cycle|iter|iteration|reading|msg|x|")
is_device = _test(
    r"(?:device|dev|node|nose|board|station|client|chip|unit|host|sensor) ?id|(?:device|node|board|host) ?name"
    r"|id|uid|device|dev|node|nose|board|station|client|host|mac|serial|sn|dev ?eui|location|room|sensor index"
)
is_numbered_device = _test(r"(?:(?:e ?)?nose|node|dev|device|board|esp|unit|station|id) ?\d*")
is_data_tag = _test(r"[a-z]|data|raw|start|sensors?|values?|gas|readings?|meas\w*")
is_phase = _test(r"(?:clean |fresh |room )?air|ambient|baseline|idle|purg\w+|flush\w*|clean\w*|expos\w+|recover\w*")
is_sensor_key = _test("name|sensor|sensor name|channel|key|type")
is_state = _test(
    r"label|class|state|status|phase|mode|stage|event|flags?|valve|pump|fan|alarm|ok|valid|error|err|error code"
    r"|(?:heater |gas )?(?:step|index)|step index|ch|chan|channel|pin|addr|address|version|ver|fw|crc|checksum|gain"
)
is_housekeeping = _test(r"rssi|snr|wi ?fi(?: \w+)*|(?:free )?heap|battery|batt?|vbat|link ?quality|up ?time(?: \w+)?")
is_humidity = _test(r"h|rh|hum\w*")
_is_quantity = _test(
    r"(?:mq|tgs|bm[ep]|sgp|sht|dht|ccs|ens|mics|gm|ads|adc|scd|aht) ?\d.*|gas(?:es)?|env|environment|climate|raw"
    r"|temp\w*|hum\w*|rh|press\w*|alcohol|ethanol|methane|ammonia|smoke|lpg|t?voc|co2?|no2|nh3|h2s?|ch4|value"
)


def is_bookkeeping(name: str) -> bool:
    """Whether a column is, by its name alone, no reading."""
    if re.search(r"(?i)(?:voc|nox|sgp\d+|aq)\.index$", name):
        return False
    return any(test(name) for test in (is_clock, is_counter, is_device, is_state, is_housekeeping))


def is_known(name: str) -> bool:
    return _is_quantity(name) or is_clock(name) or is_counter(name)


def is_placeholder(name: str) -> bool:
    """Whether a column is known only by its position."""
    return bool(re.fullmatch(r"(?!(?i:.*pm ?\d+\.))(?:ch|step|text|.*\.|)\d+", name))


def clock_unit(name: str) -> ClockUnit | None:
    last = _words(name).rpartition(" ")[2]
    return TIME_UNITS.get(re.sub("^(?:timestamp|time|uptime)", "", last))
