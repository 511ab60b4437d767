"""`record_exposures`: open the source and the folder, and run a plan."""

import threading
from contextlib import ExitStack, closing
from pathlib import Path

from enose.acquire.events import Gap, Note, Samples
from enose.acquire.feed import Feed
from enose.acquire.guided.exposure_file import ExposureFile
from enose.acquire.guided.plan import Plan, Session
from enose.acquire.guided.run import GuidedRun
from enose.acquire.guided.valves import Valves
from enose.acquire.operator import Operator
from enose.acquire.sources import Device, SourceLike
from enose.acquire.storage.folder import RecordingFolder
from enose.acquire.storage.raw_capture import RawCapture
from enose.errors import InputError
from enose.io.manifest import Entry


def record_exposures(
    source: SourceLike,
    out: str | Path,
    plan: Plan,
    device: Device = None,
    *,
    operator: Operator | None = None,
    raw: bool = False,
    stop: threading.Event | None = None,
) -> Session:
    """Record the plan's exposures, and return which were kept and which were set aside.

    Args:
        source: A SOURCE, as `open_feed` takes it. A file takes one label, and is added whole as one exposure.
        out: The folder whose manifest the exposures are added to.
        plan: The labels, and the number and timing of their exposures.
        device: A `Profile`, or the path of a device.toml.
        operator: Who is prompted and shown the progress. Without one, the run is unattended and silent.
        raw: Whether to keep the bytes as they came, too.
        stop: An event that ends the run when it is set. An unfinished exposure is set aside.
    """
    feed = Feed(source, device, notes=True, one_device=True, stop=stop)
    with ExitStack() as stack:
        folder = stack.enter_context(RecordingFolder(out))
        if raw:
            feed.taps.append(stack.enter_context(closing(RawCapture(folder.path))).add)
        valves = Valves(feed, plan.labels)
        stack.enter_context(feed.opened())
        stack.callback(valves.make_safe)
        if feed.is_stored and (len(plan.labels) > 1 or len(plan.ppm) > 1):
            raise InputError(f"{feed.name} is a file, so it is added whole, as one exposure. Give it one label.")
        if feed.name == "-" and not feed.is_stored and plan.every_s is None:
            raise InputError("standard input cannot carry both the readings and your answers. Run unattended: --every.")
        folder.log_start(feed.name, device)
        session = (
            _add_file(feed, folder, plan) if feed.is_stored else GuidedRun(feed, folder, valves, plan, operator).run()
        )
        session.health = feed.health
        folder.log("stop", kept=len(session.kept), frames=feed.health.frames, gaps=feed.health.gaps)
    if not feed.health.frames and not feed.stop.is_set():
        raise InputError(feed.explain())
    return session


def _add_file(feed: Feed, folder: RecordingFolder, plan: Plan) -> Session:
    """Add a capture as one exposure. Its onset and its day are unknown, so the manifest leaves them blank."""
    (label, ppm), session, file = plan.trials(session=0)[0], Session(feed.name, planned=1), None
    with ExitStack() as stack:
        for event in feed:
            feed.check_alone()
            if isinstance(event, Samples) and file is None:
                folder.save_channels(event.channels, one_device=True)
                file = stack.enter_context(closing(ExposureFile(folder.path, label, event)))
            elif isinstance(event, Samples | Gap) and file:
                file.write(event)
            elif isinstance(event, Note) and event.device is None:
                session.warnings.append(event.text)
        if file and not feed.stop.is_set():
            session.kept.append(file.keep(Entry("", label, plan.group, concentration_ppm=ppm)))
    return session
