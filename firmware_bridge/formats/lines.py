"""Bytes and messages to whole lines of clean text."""

import re

import msgspec

from firmware_bridge.formats.cells import date_seconds
from firmware_bridge.limits import MAX_LINE_BYTES

_CR = ord("\r")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_LATIN_DEGREE = re.compile(rb"(?<!\xc2)\xb0(?=[CF])")
_PREFIX = re.compile(
    r"(?P<stamp>\d\d:\d\d:\d\d\.\d{3}) -?> "  # Arduino's and PlatformIO's serial monitors
    r"|\[(?P<esphome>\d\d:\d\d:\d\d(?:\.\d+)?)\](?=\[)"
    r"|[\d:.]{8,12}(?:-\d+(?:/\d+)?)? (?:MQT|RSL): (?P<tasmota>\S+) = "
    r"|[IWEDV] \(\d+\) [\w.-]+: "  # ESP-IDF's log
    r"|\[ *\d+\]\[[IWEDV]\]\[[\w.]+:\d+\] \w+\(\): "  # that of Arduino on an ESP32
    r"|\[ *[\d:.]+\] +(?=\S)"
    r"|(?!(?i:n/a|rs?/r[0o])\b)(?=\S*[A-Za-z])"  # mosquitto_sub -v
    r"(?P<topic>[\w$.:-]*+(?:/[\w.:-]++)++(?<!:)|[\w-]++(?= \{)) (?![=:])"
)


class Line(msgspec.Struct, frozen=True, gc=False):
    """A line or a message. One with a `fault` only marks the place where something was lost."""

    text: str
    arrival_s: float | None = None
    topic: str = ""
    prefix: str = ""
    """What a logger or monitor put before the text."""
    fault: str = ""


def stream_line(raw: bytes, arrival_s: float | None) -> Line:
    """Decode a line of a byte stream, and take off the prefix that a logger or a serial monitor has given it."""
    line = _clean(raw, arrival_s, "")
    if not (prefix := _PREFIX.match(line.text)):
        return line
    if arrival_s is None and (stamp := prefix["stamp"] or prefix["esphome"]):
        arrival_s = date_seconds(stamp)
    return Line(line.text[prefix.end() :], arrival_s, prefix["topic"] or prefix["tasmota"] or "", prefix[0])


def message_lines(topic: str, payload: bytes, arrival_s: float | None) -> list[Line]:
    """Split a payload into lines. Its last is whole without a newline."""
    payload = payload.removesuffix(b"\0")  # from firmware that publishes sizeof(buffer)
    if len(payload) > MAX_LINE_BYTES:
        return [Line("", arrival_s, topic, fault="too long")]
    return [_clean(raw, arrival_s, topic) for raw in payload.splitlines()]


def _clean(raw: bytes, arrival_s: float | None, topic: str) -> Line:
    if len(raw) > MAX_LINE_BYTES:
        return Line("", arrival_s, topic, fault="too long")
    try:
        text = (raw if raw.isascii() else _LATIN_DEGREE.sub("°".encode(), raw)).decode()
    except UnicodeDecodeError:
        return Line("", arrival_s, topic, fault="noise")
    if not text.isprintable():
        text = _COLOUR.sub("", text).lstrip("\ufeff\x02").rstrip("\x03")
        if _CONTROL.search(text):
            return Line("", arrival_s, topic, fault="noise")
    return Line(text.strip(" "), arrival_s, topic)


class LineSplitter:
    """Gathers reads into whole lines, in bounded memory. CR, LF and CRLF each end a line."""

    def __init__(self) -> None:
        self._rest = bytearray()
        self._after_cr = False
        self.joining = False
        """Whether the line in progress began before we listened."""

    def split(self, data: bytes) -> bytes:
        """Return the lines that `data` completes, each ended by LF alone."""
        if not data:
            return b""
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data[-1:] == b"\r"
        if _CR in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = data.rfind(b"\n") + 1
        if end == len(data) and not self._rest:
            return data
        whole = data[:end]
        if end and self._rest:
            whole = bytes(self._rest) + whole
            self._rest.clear()
        # One byte past the limit is enough for the line to be refused when it ends.
        self._rest += data[end : end + MAX_LINE_BYTES + 1 - len(self._rest)]
        return whole

    @property
    def unfinished(self) -> Line:
        """The line in progress, as the fault that it would be if it never ended. With none, an empty line."""
        return Line("", fault="too long" if len(self._rest) > MAX_LINE_BYTES else "cut" if self._rest else "")

    def drop(self) -> Line:
        """Forget the line in progress, and return it as `unfinished` does."""
        line, self._rest, self._after_cr = self.unfinished, bytearray(), False
        return line
