"""device.toml: what a device's files and frames cannot say about it."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from calibration.data.channels import DIVIDER_UNITS, Channel, Circuit, Role
from enose.errors import InputError
from enose.io.limits import MAX_CHANNELS, MAX_SETTINGS_BYTES
from enose.io.options import DataOptions
from enose.io.output import write_file
from enose.io.roles import guess_channel
from enose.io.text import fold, keyword, read_utf8, tidy
from firmware_bridge.layout import HELP, Layout
from firmware_bridge.schema.placeholders import column_placeholder
from firmware_bridge.schema.units import unit_named
from firmware_bridge.transports.settings import Commands, Link

PROFILE_NAME = "device.toml"
VERSION = 1


class Profile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename={"channels": "channel"}):
    version: int = VERSION
    rate_hz: float | None = None
    encoding: str | None = None
    """The code page of text files that are not Unicode, such as "cp1250". Without it, one is detected."""
    channels: tuple[Channel, ...] = ()
    circuit: Circuit | None = None
    """Loading gives it to each gas channel in counts or volts that has none of its own."""
    link: Link = Link()
    commands: Commands = Commands()
    layout: Layout = Layout()
    data: DataOptions = DataOptions()

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise InputError(f"version is that of the file's format, {VERSION}, not {self.version}")
        if self.rate_hz is not None and not 1e-6 <= self.rate_hz <= 1e6:
            raise InputError(f"rate_hz is the samples in a second, such as 1 or 18.5, not {self.rate_hz}")
        try:
            b"a".decode(self.encoding or "utf-8", "replace")
        except LookupError:
            raise InputError(f'encoding is a name such as "utf-8" or "cp1251", not {self.encoding!r}') from None
        if len(self.channels) > MAX_CHANNELS:
            raise InputError(f"there are {len(self.channels)} channels; the limit is {MAX_CHANNELS}")
        if twice := [name for name, count in Counter(c.name for c in self.channels).items() if count > 1]:
            raise InputError(f"two channels are named {twice[0]!r}")

    @property
    def described(self) -> tuple[Channel, ...]:
        """The channels, after the columns that the layout sets aside."""
        layout = self.layout
        aside: dict[str, Role] = dict.fromkeys(layout.ignore, "ignore")
        aside |= {layout.sequence: "sequence", layout.clock: "time"}
        unit = layout.clock_unit
        others = (Channel(name=n, role=r, unit=unit if r == "time" else None) for n, r in aside.items() if n.strip())
        return (*others, *self.channels)

    def channels_for(self, names: Sequence[str] | None, count: int) -> tuple[Channel, ...]:
        """A channel for each of `count` columns: by name, or by position if no name of a reading is ours."""
        if names is None and count == len(self.layout.columns) != len(self.channels):
            names = self.layout.columns
        listed = {spell(c.name): c for spell in (keyword, fold, str) for c in self.described}
        found = [listed.get(name) or listed.get(fold(name)) or listed.get(keyword(name)) for name in names or ()]
        titles = names or list(map(column_placeholder, range(count)))
        if not any(c.role == "gas" for c in self.channels) or any(c and c.role == "gas" for c in found):
            repeats = Counter(c.name for c in found if c)
            return tuple(
                own if own and (repeats[own.name] == 1 or own.name == title) else guess_channel(title)
                for own, title in zip(found or [None] * count, titles, strict=True)
            )
        guessed = list(map(guess_channel, titles))
        measured = [c for c in self.channels if c.role not in ("time", "sequence")]
        free = [i for i, c in enumerate(guessed) if c.role not in ("time", "sequence", "ignore")]
        for channels, indices in ((self.channels, range(count)), (measured, free)):
            if len(channels) == len(indices):
                placed = dict(zip(indices, channels, strict=True))
                clash = any(c.role not in ("gas", placed[i].role) for i, c in enumerate(guessed) if i in placed)
                if not clash:
                    return tuple(placed.get(i, guess) for i, guess in enumerate(guessed))
        here = f"the columns are {', '.join(names)}" if names else f"there are {count} unnamed columns"
        raise InputError(
            f"{PROFILE_NAME} lists {len(self.channels)} channels ({', '.join(c.name for c in self.channels)}), "
            f"but {here}. List a [[channel]] for each column, under the column's name or in its order."
        )


def load_profile(path: str | Path) -> Profile:
    """Read and check the device.toml at `path`."""
    profile = parse_profile(read_utf8(Path(path), MAX_SETTINGS_BYTES).decode(), str(path))
    return replace(profile, link=profile.link.relative_to(Path(path).parent))


def parse_profile(text: str, source: str = PROFILE_NAME) -> Profile:
    try:
        settings = _lower_keys(tomllib.loads(re.sub(r"(?m)^[^=\n#]*=[ \u00a0]*", _plain_spaces, text)))
    except RecursionError:
        raise InputError(f"{source} is nested too deeply to be a device profile.") from None
    except ValueError as error:
        raise InputError(
            f"{source} is not valid TOML: {error}. Put text in quotes, and write 1.5 with a point."
        ) from None
    if isinstance(version := settings.get("version"), int) and version > VERSION:
        raise InputError(f"{source} was written by a newer enose (format version {version}). Upgrade enose.")
    if not settings:
        raise InputError(f"{source} is empty. Write one with `enose probe SOURCE --save {PROFILE_NAME}`, or remove it.")
    if isinstance(channels := settings.get("channel"), list):
        settings["channel"] = [
            _normalised_channel(entry, source) if isinstance(entry, dict) else entry for entry in channels
        ]
    if isinstance(circuit := settings.get("circuit"), dict):
        settings["circuit"] = _lower_keys(circuit)
    try:
        profile = msgspec.convert(settings, Profile, strict=False)
        return replace(profile, channels=tuple(_with_circuit(channel, profile.circuit) for channel in profile.channels))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{source}: {error}. Correct that setting.") from None


def _plain_spaces(key: re.Match[str]) -> str:
    """Replace the no-break spaces of a setting that was copied from a web page, which TOML refuses."""
    return key[0].replace("\u00a0", " ")


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in table.items()}


def _normalised_channel(entry: dict[str, Any], source: str) -> dict[str, Any]:
    """A [[channel]] with our spelling of its role and unit. Without a role, its name gives one."""
    entry = {key: tidy(value) if isinstance(value, str) else value for key, value in _lower_keys(entry).items()}
    name, role, unit = (entry.get(key) for key in ("name", "role", "unit"))
    if not name or not isinstance(name, str):
        return entry
    entry["role"] = keyword(str(role)) if role else guess_channel(name).role
    if entry["role"] not in get_args(Role):
        raise InputError(f"{source}: channel {name!r} has the role {role!r}. Choose from {', '.join(get_args(Role))}.")
    if isinstance(unit, str):
        entry["unit"] = unit_named(unit, entry["role"]) or unit or None
    if isinstance(entry.get("circuit"), dict):
        entry["circuit"] = _lower_keys(entry["circuit"])
    return entry


def _with_circuit(channel: Channel, shared: Circuit | None) -> Channel:
    if channel.role == "gas" and channel.unit is None and (channel.circuit or shared):
        raise InputError(f'channel {channel.name!r} needs a unit, such as "counts" or "volts", to go with the circuit')
    if channel.role != "gas" or channel.circuit or channel.unit not in DIVIDER_UNITS:
        return channel
    return replace(channel, circuit=shared)


def save_profile(path: str | Path, profile: Profile, *, force: bool = False) -> None:
    """Write `profile` to `path` as TOML. An existing file is replaced only with `force`."""
    write_file(Path(path), profile_text(profile), force=force)


_CIRCUIT_HELP = {
    "load_ohm": "the load resistor; measure it, for modules vary",
    "supply_v": "across the sensor and the load together",
    "adc_bits": "10 on an Uno, 12 on an ESP32",
    "adc_reference_v": "the voltage that reads as full scale",
    "adc_floor_v": "any less reads the same: 0.15 on an ESP32",
    "divider": "volts at the pin for each volt across the load",
}
_EXAMPLE_CIRCUIT = Circuit(load_ohm=10_000.0, adc_bits=10, adc_reference_v=5.0)


def profile_text(profile: Profile) -> str:
    """The profile as TOML, with what is still to be filled in as comments."""
    gas = [channel for channel in profile.channels if channel.role == "gas"]
    lines = _settings({"version": VERSION, "encoding": profile.encoding, "rate_hz": profile.rate_hz}, {})
    if not profile.rate_hz:
        lines.append("# rate_hz = 1.0  # needed only without a clock")
    if profile.circuit:
        lines += _section("[circuit]", profile.circuit, _CIRCUIT_HELP)
    elif not gas or not all(channel.gives_resistance for channel in gas):
        lines += ["", "# To get resistances from counts or volts, give each gas channel its unit and fill this in."]
        lines += [f"# {line}" for line in _section("[circuit]", _EXAMPLE_CIRCUIT, _CIRCUIT_HELP)[1:]]
    lines += _section("[data]", profile.data, {})
    lines += _section("[link]", profile.link, {})
    lines += _section("[commands]", profile.commands, {})
    lines += _section("[layout]", profile.layout, HELP)
    lines += ["", f"# One [[channel]] for each column, in order. Roles: {', '.join(get_args(Role))}."]
    for channel in profile.channels:
        own = replace(channel, circuit=None) if channel.circuit == profile.circuit else channel
        lines += _section("[[channel]]", {"name": own.name, "role": own.role} | msgspec.to_builtins(own), {})
        if channel.role == "gas" and not channel.unit:
            lines.append('# unit = "counts"  # or volts, millivolts, ohm, kohm, megohm')
        if channel.role == "gas" and not channel.part:
            lines.append('# part = "MQ-3"')
    return "\n".join(lines) + "\n"


def _section(title: str, settings: object, comments: dict[str, str]) -> list[str]:
    lines = _settings(msgspec.to_builtins(settings), comments)
    return ["", title, *lines] if lines else []


def _settings(values: dict[str, Any], comments: dict[str, str]) -> list[str]:
    """A line of TOML for each setting that has a value."""
    import tomlkit

    document = tomlkit.document()
    for key, value in values.items():
        if value is None:
            continue
        item = tomlkit.inline_table() if isinstance(value, dict) else tomlkit.item(value)
        if isinstance(item, dict):
            item.update({name: own for name, own in value.items() if own is not None})
        document[key] = item.comment(comments[key]) if key in comments else item
    return document.as_string().split("\n")[:-1]
