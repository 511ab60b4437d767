"""`record_log`: log a source to a folder."""

import threading
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from enose.acquire.events import Health, Note, Samples
from enose.acquire.feed import Feed
from enose.acquire.logs.draft import Draft
from enose.acquire.logs.writer import ROTATE_S, LogWriter
from enose.acquire.operator import Operator, RunStatus
from enose.acquire.sources import Device, SourceLike
from enose.acquire.storage.raw_capture import RawCapture
from enose.errors import InputError
from firmware_bridge.transports.schemes import is_mqtt

LATENCY_S = 0.5
"""How long frames may wait to be written together, and so what SIGKILL can lose of a serial stream."""


class Log(msgspec.Struct, frozen=True):
    files: tuple[str, ...]
    health: Health
    skipped: dict[str, int]


def record_log(
    source: SourceLike,
    out: str | Path,
    device: Device = None,
    *,
    duration_s: float | None = None,
    rotate_s: float = ROTATE_S,
    raw: bool = False,
    real_time: bool = False,
    stop: threading.Event | None = None,
    operator: Operator | None = None,
) -> Log:
    """Write every frame to CSV files, and return their paths and the link's counts.

    Args:
        source: A SOURCE, as `open_feed` takes it.
        out: The folder. Over MQTT, a later call with the same folder also gets what the broker kept meanwhile.
        device: A `Profile`, or the path of a device.toml.
        duration_s: How long to log. By default, until the source ends.
        rotate_s: How often to start a new file.
        raw: Whether to keep the bytes as they came, too.
        real_time: Whether to replay a file at its own pace.
        stop: An event that ends the log when it is set.
        operator: Who is shown the progress.
    """
    feed = Feed(source, device, real_time=real_time, notes=True, duration_s=duration_s, stop=stop)
    name, operator, feed.latency_s = feed.name, operator or Operator(), LATENCY_S
    with ExitStack() as stack:
        log_writer = stack.enter_context(LogWriter(out, rotate_s))
        draft = Draft(log_writer, feed.profile)
        if feed.live:
            feed.taps.append(draft.add)
        if raw:
            feed.taps.append(stack.enter_context(closing(RawCapture(Path(out)))).add)
        if is_mqtt(name):
            from enose.acquire.storage.journal import Journal

            journal = feed.journal = Journal(Path(out) / f".mqtt-{zlib.crc32(name.encode()):08x}.journal")
            journal.session.client_id = feed.profile.link.client_id or journal.session.client_id
            feed.source.session = journal.session  # type: ignore[attr-defined]
            feed.taps.append(journal.add)
            log_writer.before_write = journal.before_write
        stack.enter_context(feed.opened())
        if feed.journal:
            feed.journal.begin()
            stack.callback(feed.journal.close)
        log_writer.log_start(name, device)
        operator.say(f"Logging {name} to {out}. Ctrl-C stops.")
        for event in feed:
            log_writer.write(event)
            draft.update()
            operator.show(lambda: RunStatus("logging", str(feed.health.problem or feed.health)))
            if isinstance(event, Samples):
                operator.plot(event)
            elif isinstance(event, Note) and event.device is None:
                operator.say(event.text)
        health, skipped = feed.health, dict(feed.skipped)
        log_writer.log("stop", frames=health.frames, gaps=health.gaps, skipped=skipped, problem=health.problem)
    if not health.frames and not feed.stop.is_set():
        raise InputError(feed.explain())
    return Log(tuple(map(str, log_writer.files)), health, skipped)
