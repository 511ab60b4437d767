"""The form for a nose's channels and circuit, which is saved as the folder's device.toml."""

import statistics
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import cast, get_args

import msgspec
from msgspec.structs import replace

from calibration.data.channels import DIVIDER_UNITS, Channel, Circuit, Role
from enose.errors import InputError
from enose.io.manifest import MANIFEST_NAME
from enose.io.profile import PROFILE_NAME, Profile, load_profile, save_profile
from enose.web.forms import FieldError, Form, blaming
from enose.web.studio.files import keep_earlier
from firmware_bridge.decoder import Decoder
from firmware_bridge.layout import Layout
from firmware_bridge.schema.placeholders import is_placeholder


class DeviceForm:
    def __init__(self, folder: Path, given: Path | None) -> None:
        self.channels: Sequence[Channel] = ()
        """Of the nose that is being watched, once it has sent a frame."""
        self._folder, self._given = folder, given
        self._unnamed: list[bool] = []

    @property
    def path(self) -> Path | None:
        """The profile to open the nose with: that of `--device` until the form is saved, and else the folder's."""
        own = self._folder / PROFILE_NAME
        return self._given or (own if own.exists() else None)

    def take(self, channels: Sequence[Channel], decoder: Decoder) -> None:
        self._unnamed = [is_placeholder(name) for name in (decoder.layout or Layout()).channels]
        self.channels = channels

    def forget(self) -> None:
        self.channels = ()

    def describe(self) -> dict[str, object] | None:
        if not (channels := self.channels):
            return None
        shared = _shared_circuit(channels)
        return {
            "version": _version(channels),
            "saved": self.path == self._folder / PROFILE_NAME,
            "channels": [
                {"name": c.name, "role": c.role, "unit": c.unit, "part": c.part, "fixed": not free}
                | {"load": c.circuit.load_ohm if c.circuit and shared and c.circuit != shared else None}
                for c, free in zip(channels, self._renameable(), strict=False)
            ],
            "circuit": shared,
        }

    def _renameable(self) -> list[bool]:
        """Sensors are matched by name: that which a device sends, and that in the header of each recording."""
        has_recordings = (self._folder / MANIFEST_NAME).exists()
        return [unnamed and not has_recordings for unnamed in self._unnamed]

    def save(self, form: Form) -> None:
        channels = self.channels
        if not channels or form.get("version") != _version(channels):
            raise InputError("the channels have changed meanwhile. Look at them again.")
        circuit, edited = _read_circuit(form), dict[str, Channel]()
        replaces_circuit = circuit is not None or _shared_circuit(channels) is not None
        for k, (old, renameable) in enumerate(zip(channels, self._renameable(), strict=True)):
            new = _read_channel(form, k, old, renameable)
            if new.name.casefold() in {other.name.casefold() for other in edited.values()}:
                raise FieldError(f"name-{k}", "Another channel has this name.")
            if new.role == "gas" and circuit and not new.unit:
                raise FieldError(f"unit-{k}", "Choose a unit, to go with the circuit.")
            if new.role == "gas" and new.unit in DIVIDER_UNITS:
                own = circuit if replaces_circuit else old.circuit
                if form.text(f"load-{k}"):
                    if own is None:
                        raise FieldError("load_ohm", "Fill in the circuit, to go with the channels' own resistors.")
                    own = replace(own, load_ohm=form.positive(f"load-{k}"))
                with blaming("adc_reference_v" if form.text("adc_bits") else "adc_bits"):
                    new = replace(new, circuit=own)
            edited[old.name] = new
        if not any(channel.role == "gas" for channel in edited.values()):
            raise FieldError("role-0", "At least one channel must measure gas.")

        profile = load_profile(self.path) if self.path else Profile()
        listed = {channel.name: channel for channel in profile.channels} | edited
        path = self._folder / PROFILE_NAME
        keep_earlier(path)
        save_profile(path, replace(profile, channels=tuple(listed.values()), circuit=circuit), force=True)
        self._given = None


def _version(channels: Sequence[Channel]) -> int:
    return zlib.crc32(msgspec.json.encode(channels))


def _shared_circuit(channels: Sequence[Channel]) -> Circuit | None:
    """Return the commonest circuit of the analogue gas channels, if they differ in nothing but the load resistor.

    Where they differ more, the form starts empty, and left so it changes none of them.
    """
    circuits = [channel.circuit for channel in channels if channel.role == "gas" and channel.unit in DIVIDER_UNITS]
    alike = len({circuit and replace(circuit, load_ohm=1) for circuit in circuits}) == 1
    return statistics.mode(circuits) if alike else None


def _read_channel(form: Form, k: int, old: Channel, renameable: bool) -> Channel:
    name, role = form.text(f"name-{k}", required=True), form.text(f"role-{k}")
    if name != old.name and not renameable:
        raise FieldError(f"name-{k}", "The device, or the recordings, use the present name.")
    if role not in get_args(Role):
        raise FieldError(f"role-{k}", "Choose what it measures.")
    unit, part = form.text(f"unit-{k}") or None, form.text(f"part-{k}") or None
    return replace(old, name=name, role=cast(Role, role), unit=unit, part=part, circuit=None)


def _read_circuit(form: Form) -> Circuit | None:
    filled = {name: form.positive(name) for name in Circuit.__struct_fields__ if form.number(name)}
    if not filled:
        return None
    bits = {"adc_bits": form.integer("adc_bits", 1, 32)} if "adc_bits" in filled else {}
    return msgspec.convert(filled | bits | {"load_ohm": form.positive("load_ohm")}, Circuit)
