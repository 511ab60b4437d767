"""Sensors that the Linux kernel drives, read through the Industrial I/O files in sysfs.

Names and units follow the kernel's Documentation/ABI/testing/sysfs-bus-iio.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.contract import LinkDown, Readings, Source
from firmware_bridge.transports.settings import Link

SYSFS = "/sys/bus/iio/devices"


class _Quantity(NamedTuple):
    name: str
    unit: str
    convert: Callable[[float], float] = float


_QUANTITIES = {
    "voltage": _Quantity("voltage", "mv"),
    "resistance": _Quantity("resistance", "ohm"),
    "concentration": _Quantity("concentration", ""),  # per cent by the ABI, but a fraction in some drivers
    "temp": _Quantity("temperature", "c", lambda millidegrees: millidegrees / 1000),
    # The ABI says milli-percent and kPa, but drivers have given per cent and hPa. In air the ranges do not overlap.
    "humidityrelative": _Quantity("humidity", "", lambda value: value / 1000 if value > 100 else value),
    "pressure": _Quantity("pressure", "hpa", lambda value: value if value > 200 else 10 * value),
}
_ATTRIBUTE = re.compile(
    rf"(?P<channel>in_(?P<type>{'|'.join(_QUANTITIES)})(?P<number>\d*(?:-[a-z]+\d+)?)(?P<modifier>_[a-z0-9_]+?)?)"
    r"_(?P<form>raw|input)"
)
_OTHER_PURPOSE = re.compile(r"in_(?:accel|anglvel|magn|power)")
"""A motion sensor's temperature is that of its own die, and a power monitor's voltage is the supply's."""
_STATISTICS = ("_peak", "_trough", "_mean")


class _Channel(NamedTuple):
    path: Path
    offset: float = 0.0
    scale: float = 1.0
    convert: Callable[[float], float] = float

    def read(self) -> float | None:
        value = _read_number(self.path)
        return None if value is None else float(f"{self.convert((value + self.offset) * self.scale):.9g}")


class IioSource(Source):
    """Reads the voltage, gas and climate channels of every device under a folder, each `poll_interval_s`."""

    if_silent = "Listen longer (--duration), or lower poll_interval_s under [link] in the profile."

    def __init__(self, address: str, link: Link) -> None:
        self.name, self._interval_s = address, link.poll_interval_s
        self._folder = Path(address.partition(":")[2] or SYSFS)
        self._channels: dict[str, _Channel] = {}
        self._origin_s = self._due_s = time.monotonic()

    def open(self) -> None:
        self._channels = {
            f"{name}_{suffix}": channel
            for name, device in _devices(self._folder).items()
            for suffix, channel in _channels(device)
        }
        if not self._channels:
            raise BridgeError(
                f"{self._folder} has no device with a voltage, gas or climate channel. On a Raspberry Pi, add the "
                "sensor's dtoverlay line to /boot/firmware/config.txt and reboot; `dmesg` says if it was not found."
            )
        self._due_s = time.monotonic()

    def read(self, timeout_s: float) -> list[Readings]:
        wait_s = self._due_s - time.monotonic()
        time.sleep(max(0.0, min(wait_s, timeout_s)))
        if wait_s > timeout_s:
            return []
        now_s = time.monotonic()
        self._due_s += (max(0.0, now_s - self._due_s) // self._interval_s + 1) * self._interval_s
        values = {name: channel.read() for name, channel in self._channels.items()}
        if all(value is None for value in values.values()):
            raise LinkDown(f"no channel under {self._folder} can be read. Check the wiring, and see `dmesg`")
        return [{"time_s": round(now_s - self._origin_s, 4)} | values]


def _devices(folder: Path) -> dict[str, Path]:
    """Each device by its chip's name. Twins add their bus address, since `iio:deviceN` may change at each boot."""
    paths = [path.parent.resolve() for path in (*folder.glob("name"), *sorted(folder.glob("iio*device*/name")))]
    chips = [(path / "name").read_text().strip().partition("@")[0] for path in paths]
    counts, parents = Counter(chips), Counter(path.parent for path in paths)
    devices = {}
    for chip, path in zip(chips, paths, strict=True):
        address = path.parent.name if parents[path.parent] == 1 else path.name.rpartition("device")[2]
        devices[re.sub(r"[^\w-]", "-", chip if counts[chip] == 1 else f"{chip}_{address}")] = path
    return dict(sorted(devices.items()))


def _channels(device: Path) -> Iterator[tuple[str, _Channel]]:
    """A device's channels, with names that end in their unit."""
    files = sorted(
        (path.name for path in device.iterdir()), key=lambda name: (re.sub(r"\d", "", name), len(name), name)
    )
    if any(map(_OTHER_PURPOSE.match, files)):
        return
    found = [match for name in files if (match := _ATTRIBUTE.fullmatch(name)) and match["modifier"] not in _STATISTICS]
    single_ended = {match["type"] for match in found if "-" not in match["number"]}
    for match in found:
        differential, quantity = "-" in match["number"], _QUANTITIES[match["type"]]
        if (differential and match["type"] in single_ended) or (
            match["form"] == "raw" and f"{match['channel']}_input" in files
        ):
            continue
        name, path = quantity.name + match["number"] + (match["modifier"] or ""), device / match[0]
        offset, scale = (0.0, 1.0) if match["form"] == "input" else _calibration(device, match)
        if scale:
            yield f"{name}_{quantity.unit}".rstrip("_"), _Channel(path, offset, scale, quantity.convert)
        else:  # such as an ADC whose reference voltage the kernel does not know
            yield f"{name}_{'counts' if match['type'] == 'voltage' else 'raw'}", _Channel(path, offset)


def _calibration(device: Path, attribute: re.Match[str]) -> tuple[float, float | None]:
    """A raw channel's offset and scale: its own, or those that its type shares."""
    kind = attribute["type"]
    owners = (attribute["channel"], re.sub(r"(?<=[a-z])\d+", "", attribute["channel"]), f"in_{kind}")

    def setting(name: str) -> float | None:
        return next((v for owner in owners if (v := _read_number(device / f"{owner}_{name}")) is not None), None)

    return setting("offset") or 0.0, setting("scale")


def _read_number(path: Path) -> float | None:
    """None where the driver has no value, as while a sensor starts or after an error on the bus."""
    try:
        return float(path.read_text())
    except (OSError, ValueError):
        return None
