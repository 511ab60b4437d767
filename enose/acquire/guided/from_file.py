"""A capture, added to a manifest folder as one labelled exposure."""

from contextlib import ExitStack, closing

from enose.acquire.events import Gap, Note, Samples
from enose.acquire.feed import Feed
from enose.acquire.guided.exposure_file import ExposureFile
from enose.acquire.guided.plan import Plan, Session
from enose.acquire.storage.folder import Folder
from enose.io.manifest import Entry


def add_whole(feed: Feed, folder: Folder, plan: Plan) -> Session:
    """Its onset and its day are not known, so the manifest leaves them blank."""
    (label, ppm), session, file = plan.trials(session=0)[0], Session(feed.name, planned=1), None
    with ExitStack() as stack:
        for event in feed:
            feed.check_alone()
            if isinstance(event, Samples) and file is None:
                folder.describe(event.channels, alone=True)
                file = stack.enter_context(closing(ExposureFile(folder.path, label, event)))
            elif isinstance(event, Samples | Gap) and file:
                file.write(event)
            elif isinstance(event, Note) and event.device is None:
                session.warnings.append(event.text)
        if file and not feed.stop.is_set():
            session.kept.append(file.keep(Entry("", label, plan.group, concentration_ppm=ppm)))
    session.health = feed.health
    return session
