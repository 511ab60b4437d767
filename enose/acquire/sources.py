"""Turns a SOURCE and a --device option into a source and its profile."""

import os
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from msgspec.structs import replace

from enose.acquire.kit_source import KitSource, kit_profile
from enose.errors import InputError
from enose.io.bosch_kit import is_kit_file
from enose.io.profile import PROFILE_NAME, Profile, load_profile
from enose.io.walk import find_above
from firmware_bridge.layout import Layout
from firmware_bridge.transports import schemes
from firmware_bridge.transports.contract import Source
from firmware_bridge.transports.iterable import IterableSource
from firmware_bridge.transports.schemes import is_file, make_source, scheme_of
from firmware_bridge.transports.settings import Link

# The simulator is a layer above this one, so it is named and not imported.
SCHEMES = schemes.SCHEMES | {
    "sim": lambda address, link: resolve_name("enose.simulate.board:VirtualBoard.parse")(address)
}

SourceLike = str | Path | Source | Iterable[Any]
"""An address, a file, or the caller's own source: a `Source`, or an iterable of frames, lines or bytes."""
Device = Profile | str | Path | None
"""A profile, or the path of a device.toml."""


def profile_for(source: SourceLike, device: Device) -> Profile:
    """Return the profile given, or else that of a recording's folder. A kit file describes itself."""
    if isinstance(source, str | Path) and is_kit_file(source):
        return kit_profile(Path(source))
    if device is not None:
        return device if isinstance(device, Profile) else load_profile(device)
    if (
        isinstance(source, str | Path)
        and is_file(str(source))
        and (beside := find_above(Path(source).parent, [PROFILE_NAME]))
    ):
        profile = load_profile(beside)
        # One with a layout describes a wire, and may lie beside the captures of any other device.
        if profile.layout == Layout():
            return profile
    return Profile()


def source_for(source: SourceLike, profile: Profile) -> Source:
    """Return the source that a SOURCE stands for, not yet opened."""
    if not isinstance(source, str | Path):
        return source if isinstance(source, Source) else IterableSource(source)
    if os.path.isdir(source):  # noqa: PTH112 - `Path.is_dir` raises, and quotes, a name that is too long
        raise InputError(f"{source} is a folder. Give one recording in it, a serial port, mqtt://host/topic or sim:.")
    if is_kit_file(source):
        return KitSource(Path(source))
    link = profile.link
    if scheme_of(str(source)) == "iio" and profile.rate_hz and link.poll_interval_s == Link().poll_interval_s:
        link = replace(link, poll_interval_s=1 / profile.rate_hz)
    return make_source(str(source), link, SCHEMES)
