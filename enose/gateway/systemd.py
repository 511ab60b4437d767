"""A systemd unit that keeps the gateway running."""

import getpass
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from enose.errors import InputError
from enose.gateway.publishing import Destination
from enose.io.output import write_file
from enose.io.profile import load_profile
from enose.model.live.classifier import live_thresholds
from enose.model.model import Model
from enose.web.server import parse_address
from firmware_bridge.transports.broker import Broker
from firmware_bridge.transports.schemes import is_mqtt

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
{groups}# For ENOSE_MQTT_USER and ENOSE_MQTT_PASSWORD. Keep the file readable by root alone.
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
    """Write a system unit for `enose run` with these settings, having checked those that need no device or broker."""
    if not re.fullmatch(r"\w[\w.-]*\.service", Path(out).name, re.ASCII):
        raise InputError(
            f"systemd will not take a unit called {Path(out).name!r}. Use a name like enose-kitchen.service."
        )
    live_thresholds(Model.load(model))
    for url in (source, publish or ""):
        if re.match(r"\w+://[^/]*@", url):
            raise InputError(
                "every user can read a unit, so it must not hold a login. Take it out of the URL, and set "
                f"ENOSE_MQTT_USER and ENOSE_MQTT_PASSWORD in {ENVIRONMENT_FILE}."
            )
    is_path = "://" not in source and not source.startswith("sim:")
    if is_mqtt(source):
        Broker.parse(source)
    # Not resolved: a link such as /dev/serial/by-id/... is the stable name, and its target is not.
    arguments = [str(Path(model).absolute()), str(Path(source).absolute()) if is_path else source]
    if device:
        load_profile(Path(device))
        arguments.append(f"--device={Path(device).absolute()}")
    if publish:
        Destination.parse(publish, discovery_prefix, source)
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
