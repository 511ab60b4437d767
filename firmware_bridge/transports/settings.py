"""What a device profile says about reaching the device."""

from pathlib import Path
from typing import Self

import msgspec

BOOTLOADER_BAUD = 1200


class Link(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The `[link]` table. It holds no secrets: a broker's login comes from the environment."""

    baud: int | None = None
    """Without it, the usual rates are tried."""
    dtr: bool | None = None
    rts: bool | None = None
    usb_id: str | None = None
    """`vendor:product[:serial]` as `enose ports` prints it; finds the board when its port has another name."""
    start: str | None = None
    """Sent to a board that is silent until asked."""
    poll: str | None = None
    """Sent every `poll_interval_s` to a board that answers with one frame."""
    poll_interval_s: float = 1.0
    line_end: str = "\n"
    client_id: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    command_topic: str | None = None

    def __post_init__(self) -> None:
        if self.baud == BOOTLOADER_BAUD:
            raise ValueError("opening a port at 1200 baud starts the bootloader of many boards; use another rate")
        if self.baud is not None and not 0 < self.baud <= 100_000_000:
            raise ValueError(f"baud must be a rate such as 9600 or 115200, not {self.baud}")
        if not 0.001 <= self.poll_interval_s <= 86_400:
            raise ValueError(f"poll_interval_s must be from 0.001 to 86400, not {self.poll_interval_s}")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs the cert_file that it belongs to")
        if self.command_topic and set(self.command_topic) & set("+#"):
            raise ValueError("command_topic cannot hold the wildcards + and #")

    def relative_to(self, folder: Path) -> Self:
        """These settings with the certificate files that lie in, or are named relative to, the profile's `folder`."""
        paths = {key: folder / name for key in ("ca_file", "cert_file", "key_file") if (name := getattr(self, key))}
        found = {key: str(path.absolute()) for key, path in paths.items() if path.exists()}
        return msgspec.structs.replace(self, **found)


class Commands(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The `[commands]` table: what to send to pumps and valves during a guided run."""

    expose: str | None = None
    """Starts an exposure; `{label}` stands for its label."""
    labels: dict[str, str] = {}
    """Used instead of `expose` for these labels."""
    purge: str | None = None
    """Lets clean air in."""
    safe: str | None = None
    """Sent however the run ends; `purge` if not given."""

    def __post_init__(self) -> None:
        if (self.expose or self.labels) and not self.purge:
            raise ValueError("commands that start an exposure need a purge command that ends it")

    def to_expose(self, label: str) -> str | None:
        return self.labels.get(label) or (self.expose and self.expose.replace("{label}", label))
