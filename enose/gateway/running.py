"""The gateway: any source through the live classifier, to its caller, a broker, a page and a log."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from enose.acquire.events import Gap, Note, Samples
from enose.acquire.feed import open_feed
from enose.acquire.sources import Device, profile_for
from enose.errors import InputError
from enose.gateway.noses import Noses
from enose.io.profile import Profile
from enose.model.live.classifier import live_thresholds
from enose.model.live.status import Status
from enose.model.model import Model
from enose.web.board import Board

if TYPE_CHECKING:
    from enose.gateway.publishing import Publisher

CHORES_S = 0.2
"""How often to look for silent noses, serve the publishing queue and refresh the page's link health."""


def run_gateway(
    model: Model | str | Path,
    source: str | Path,
    *,
    device: Device = None,
    publish: str | None = None,
    discovery_prefix: str | None = "homeassistant",
    web: bool | str = False,
    log: str | Path | None = None,
    real_time: bool = False,
    stop: threading.Event | None = None,
    notify: Callable[[str], None] = warnings.warn,
) -> Iterator[Status]:
    """Yield each change of state of each nose, until a replay ends, `stop` is set or the iterator is closed.

    `publish` is an `mqtt://host/topic` URL. `web` is True, or the `[HOST:]PORT` for the page. `log` is a folder for the
    raw frames. `notify` is given each message for people, such as a lost link.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    live_thresholds(model)
    profile = _with_rate(profile_for(source, device), source, model.trained_on.rate_hz, notify)
    with ExitStack() as stack:
        # What is not asked for is not imported, for a quick start on a small Pi.
        publisher = board = log_writer = None
        if publish:
            from enose.gateway.publishing import Destination, Publisher

            destination = Destination.parse(publish, discovery_prefix, str(source))
            publisher = stack.enter_context(Publisher(destination, profile.link, notify))
        feed = stack.enter_context(open_feed(source, profile, real_time=real_time, notes=True, stop=stop))
        if web:
            from enose.web.server import serve

            board = Board(f"enose: {feed.name}")
            notify(f"The live page is at {stack.enter_context(serve(board, None if web is True else web))}")
        if log:
            from enose.acquire.logs.writer import LogWriter

            log_writer = stack.enter_context(LogWriter(Path(log)))

        noses, chores_s = Noses(model, notify, time.monotonic() if feed.live else None), 0.0
        for event in feed:
            now_s, changes = time.monotonic(), []
            if log_writer:
                log_writer.write(event)
            if isinstance(event, Samples):
                changes = noses.add(event, now_s)
                if board and noses.follows(event.device):
                    board.add_samples(event)
            elif isinstance(event, Gap):
                noses.interrupt(event)
            elif isinstance(event, Note) and event.device is None:
                notify(event.text)
            if now_s >= chores_s:
                chores_s = now_s + CHORES_S
                changes += noses.check_silence(now_s) if feed.live else []
                if publisher:
                    publisher.pump()
                if board:
                    board.set_link(msgspec.structs.asdict(feed.health) | (publisher.health if publisher else {}))
            yield from _shared(changes, publisher, board)
        if not feed.stop.is_set():
            if not feed.health.frames:
                raise InputError(feed.explain())
            yield from _shared(noses.finish(), publisher, board)
        if feed.health.gaps or feed.health.skipped:
            notify(f"{feed.name}: {feed.health}")


def _with_rate(profile: Profile, source: str | Path, rate_hz: float, notify: Callable[[str], None]) -> Profile:
    """A file that says nothing of time most likely comes from the nose that the model was trained on."""
    if profile.rate_hz or rate_hz == 1 or not Path(source).is_file():
        return profile
    with open_feed(source, profile) as feed:
        first = next((event for event in feed if isinstance(event, Samples)), None)
        if first is None or feed.decoders[first.device].time_base != "assumed":
            return profile
    notify(f"{source} has no clock, so the {rate_hz:.3g} Hz of training is assumed. Give rate_hz with --device.")
    return msgspec.structs.replace(profile, rate_hz=rate_hz)


def _shared(changes: list[Status], publisher: "Publisher | None", board: Board | None) -> Iterator[Status]:
    for status in changes:
        if publisher:
            publisher.publish(status)
        if board:
            board.set_state(status.nose, status.state, status.detail)
        yield status
