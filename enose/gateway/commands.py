"""What a user can tell a running gateway, from Python, the page or MQTT."""

import msgspec

from enose.errors import InputError

MAX_PAYLOAD_BYTES = 4096


class CleanAir(msgspec.Struct, frozen=True):
    """The present air is clean."""

    nose: str | None = None


class Label(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The true label of a logged smell: the one that `exposure` names, or else the latest."""

    label: str
    exposure: str | None = None
    nose: str | None = None


Command = CleanAir | Label


def parse_command(name: str, nose: str | None, payload: bytes) -> Command:
    """Read an MQTT message to `.../NAME/set`. A label is plain text, or a JSON object with the fields of `Label`."""
    if name == "clean-air":
        return CleanAir(nose)
    if name != "label":
        raise InputError(f"there is no command {name!r}. Publish to clean-air/set or label/set.")
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise InputError(f"a label message is at most {MAX_PAYLOAD_BYTES:,} bytes long.")
    try:
        text = payload.decode().strip()
        label = msgspec.json.decode(text, type=Label) if text.startswith("{") else Label(text)
    except (UnicodeDecodeError, msgspec.DecodeError) as error:
        raise InputError(f'a label is UTF-8 text, or {{"label": "tea", "exposure": "FILE"}}: {error}.') from None
    return msgspec.structs.replace(label, nose=nose or label.nose)
