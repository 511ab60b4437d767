"""What a SOURCE string and a --device option stand for."""

from pathlib import Path
from typing import TYPE_CHECKING

from enose.errors import InputError
from enose.io.profile import PROFILE_NAME, Profile, load_profile
from enose.io.walk import find_above
from firmware_bridge.layout import Layout
from firmware_bridge.transports.contract import Source
from firmware_bridge.transports.replay import ReplaySource

if TYPE_CHECKING:
    from enose.acquire.storage.journal import Journal

Device = Profile | str | Path | None
"""A profile, or the path of a device.toml."""


def profile_for(source: str | Path, device: Device) -> Profile:
    """The profile given; else, for a file in a folder of recordings, that folder's."""
    if device is not None:
        return device if isinstance(device, Profile) else load_profile(device)
    if _is_file(source) and (beside := find_above(Path(source).parent, [PROFILE_NAME])):
        profile = load_profile(beside)
        # One with a layout describes a wire, and may lie beside the captures of any other device.
        if profile.layout == Layout():
            return profile
    return Profile()


def _is_file(source: str | Path) -> bool:
    return "://" not in str(source) and (Path(source).is_file() or Path(source).is_fifo())


def is_mqtt(source: str) -> bool:
    return source.lower().startswith("mqtt") and "://" in source


def source_for(source: str | Path, profile: Profile, journal: "Journal | None" = None) -> Source:
    """What a SOURCE string stands for, not yet opened. Each kind is imported when it is needed."""
    source = str(source)
    if source.startswith("sim:"):
        from enose.simulate.source import SimulatedSource

        return SimulatedSource(source)
    if is_mqtt(source):
        from firmware_bridge.transports.broker import Broker
        from firmware_bridge.transports.mqtt import MqttSource

        return MqttSource(Broker.parse(source), profile.link, journal.session if journal else None)
    if "://" not in source and Path(source).is_dir():
        raise InputError(f"{source} is a folder. Give one recording in it, a serial port, mqtt://host/topic or sim:.")
    if _is_file(source):
        return ReplaySource(Path(source))
    from firmware_bridge.transports.serial_port import SerialSource

    return SerialSource(source, profile.link)
