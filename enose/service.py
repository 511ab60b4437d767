"""A systemd unit that keeps the gateway running."""

import getpass
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from enose.acquire.sources import profile_for, source_for
from enose.errors import InputError
from enose.gateway.topics import Topics
from enose.io.output import write_file
from enose.models import load_model
from enose.web.server import parse_address
from firmware_bridge.ports import lasting_name
from firmware_bridge.transports.schemes import scheme_of, without_login

ENVIRONMENT_FILE = "/etc/enose.env"

_UNIT = """\
[Unit]
Description=enose gateway
Wants=network-online.target
After=network-online.target
# A nose that is unplugged at boot, or a broker that is down, is tried for as long as it takes.
StartLimitIntervalSec=0

[Service]
ExecStart={command}
User={user}
{groups}# For ENOSE_MQTT_USER, ENOSE_MQTT_PASSWORD and ENOSE_WEB_KEY. Keep the file readable by root alone.
EnvironmentFile=-{environment_file}
Restart=on-failure
RestartSec=10
NoNewPrivileges=yes
ProtectSystem=full

[Install]
WantedBy=multi-user.target
"""

# systemd undoes C escapes, and expands specifiers (%) and variables ($) even inside quotes.
_ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("$"): "$$"} | {
    code: f"\\x{code:02x}" for code in (*range(32), 127)
}


def write_service(
    model: str | Path,
    source: str,
    out: str | Path = "enose.service",
    *,
    user: str | None = None,
    device: str | Path | None = None,
    publish: str | None = None,
    discovery_prefix: str | None = "homeassistant",
    web: bool | str = False,
    log: str | Path | None = None,
    force: bool = False,
) -> None:
    """Write a systemd unit that runs `enose run`, having checked the settings that need no device or broker.

    Args:
        model: The model's file.
        source: A serial port, `iio:` or `mqtt://host/topic`, with no login in it. A USB port that is plugged in is
            named by its link in /dev/serial/by-id, because its number can change at a reboot.
        out: The unit to write.
        user: Whom it runs as; by default, you.
        device: As for `run_gateway`, like `publish`, `discovery_prefix`, `web` and `log`.
        force: Replace a unit that exists.
    """
    if not re.fullmatch(r"\w[\w.-]*\.service", Path(out).name, re.ASCII):
        raise InputError(
            f"systemd will not take a unit called {Path(out).name!r}. Use a name like enose-kitchen.service."
        )
    load_model(model).check_live()
    source_for(source, profile_for(source, device))  # opens nothing, but refuses a mistyped address without quoting it
    if publish:
        Topics(publish, discovery_prefix, source)
    if any(without_login(url) != url for url in (source, publish or "")):
        raise InputError(
            "every user can read a unit, so it must not hold a login. Take it out of the URL, and set "
            f"ENOSE_MQTT_USER and ENOSE_MQTT_PASSWORD in {ENVIRONMENT_FILE}."
        )
    if source == "-":
        raise InputError("a service has no standard input. Give a serial port, iio: or mqtt://host/topic.")
    address = source if scheme_of(source) else str(lasting_name(Path(source).absolute()))
    arguments = [str(Path(model).absolute()), address]
    if device:
        arguments.append(f"--device={Path(device).absolute()}")
    if publish:
        arguments.append(f"--publish={publish}")
        arguments.append("--no-discovery" if discovery_prefix is None else f"--discovery-prefix={discovery_prefix}")
    if isinstance(web, str):
        parse_address(web)
    if web:
        arguments.append("--web" if web is True else f"--web-address={web}")
    if log:
        arguments.append(f"--log={Path(log).absolute()}")
    group = _port_group(Path(source)) if source.startswith("/dev/") else None
    write_file(Path(out), _unit(arguments, user or getpass.getuser(), group), force=force)


def _port_group(port: Path) -> str | None:
    """The group that may open a serial port. For one that is not plugged in, that of Raspberry Pi OS and Debian."""
    group = port.group() if port.exists() else "dialout"
    return None if group == "root" else group


def _unit(arguments: Sequence[str], user: str, group: str | None) -> str:
    if not re.fullmatch(r"\w[\w.@-]*", user):
        raise InputError(f"{user!r} is not the name of a user.")
    words = [sys.executable, "-m", "enose", "run", *arguments]
    return _UNIT.format(
        command=" ".join(f'"{word.translate(_ESCAPES)}"' for word in words),
        user=user,
        groups=f"SupplementaryGroups={group}\n" if group else "",
        environment_file=ENVIRONMENT_FILE,
    )
