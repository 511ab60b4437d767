"""Where a sketch publishes over Wi-Fi. The login stays in a header that only the user writes to."""

from pathlib import Path
from typing import NamedTuple

from enose.errors import InputError
from enose.export.boards import BOARDS, Board
from enose.export.templating import render_template
from enose.io.output import write_file

SECRETS = "arduino_secrets.h"
MAX_TOPIC_BYTES = 200


class Network(NamedTuple):
    """A broker's address without a login."""

    host: str
    port: int
    topic: str
    tls: bool


def parse_network(url: str, board: Board) -> Network:
    """From `mqtt://host[:port]/topic`, or `mqtts://`. No message quotes the URL, which may hold a password."""
    from firmware_bridge.transports.broker import Broker

    if not board.wifi:
        names = ", ".join(other.name for other in BOARDS.values() if other.wifi)
        raise InputError(f"--mqtt needs a board with Wi-Fi. Give --board one of {names}.")
    if "@" in url:
        raise InputError(f"give --mqtt with no login. That goes into {SECRETS}, which is written beside the sketch.")
    broker = Broker.parse(url)
    if not 0 < len(broker.topic.encode()) <= MAX_TOPIC_BYTES or {"+", "#"} & set(broker.topic):
        raise InputError(f"--mqtt needs a topic of up to {MAX_TOPIC_BYTES} bytes with no + or #: mqtt://host/nose.")
    if broker.host in ("localhost", "::1") or broker.host.startswith("127."):
        raise InputError("on the board, that address is the board itself. Give --mqtt the broker's own name.")
    return Network(broker.host, broker.port, broker.topic, broker.tls)


def write_secrets(sketch_folder: Path) -> Path:
    """Write the empty header for the login, and keep it out of Git. Files that are there stay, even under --force."""
    for name, content in {SECRETS: render_template(SECRETS), ".gitignore": f"{SECRETS}\n"}.items():
        if not (sketch_folder / name).exists():
            write_file(sketch_folder / name, content, force=False)
    return sketch_folder / SECRETS
