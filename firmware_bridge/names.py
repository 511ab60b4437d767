"""What the name of a column on the wire says about it."""

from firmware_bridge.schema.units import ClockUnit

_SPELLINGS: dict[ClockUnit, str] = {
    "ns": "nanos nanosecond nanoseconds",
    "us": "µs μs usec micros microsecond microseconds",
    "ms": "msec millis millisecond milliseconds 毫秒",
    "s": "sec secs second seconds 秒",
    "min": "mins minute minutes 分钟",
    "h": "hr hrs hour hours 小时",
}
TIME_UNITS: dict[str, str] = {word: unit for unit, words in _SPELLINGS.items() for word in (unit, *words.split())}
TIME_WORDS = (
    "time|timestamp|date|datetime|clock|elapsed|uptime|epoch|millis|micros|utc"
    "|zeit|uhrzeit|datum|tiempo|fecha|hora|tempo|temps|waktu|时间|日期"
)
COUNTER_WORDS = "idx|seq|sequence|counter|frame|packet|序号"
"""These three serve the readers of files too."""
