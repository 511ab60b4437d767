"""The gateway: any source through a model, to its caller, a broker, a log and any observers."""

import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

import msgspec

from enose.acquire.events import Event, Gap, Note, Samples
from enose.acquire.feed import Feed, open_feed
from enose.acquire.sources import Device, SourceLike, profile_for
from enose.errors import InputError
from enose.gateway.commands import CleanAir, Command, Label
from enose.gateway.model_file import ModelFile
from enose.gateway.noses import Noses
from enose.io.profile import Profile
from enose.model.contract import LiveModel
from enose.model.live.status import Status

if TYPE_CHECKING:
    from enose.gateway.publishing import Publisher
    from enose.gateway.smell_log import SmellLog

CHORES_S = 0.2
"""How often to look for silent noses and a new model, and to serve the publishing queue."""


class Observer:
    """Follows a gateway, as the live page does. Override what you need; all is called on the gateway's thread."""

    def attached(self, gateway: "Gateway") -> AbstractContextManager[object]:
        """Return a context that is entered once the source is open, and left when the gateway ends."""
        return nullcontext()

    def on_event(self, event: Event) -> None:
        """Take an event of the feed, before the model sees it."""

    def on_status(self, status: Status) -> None:
        """Take a change of status."""


class Gateway(Iterator[Status]):
    """Runs a model on a source while it is iterated, and yields each change of status. `run_gateway` makes one."""

    feed: Feed
    """Set once the source is open."""

    def __init__(
        self,
        model: LiveModel | str | Path,
        source: SourceLike,
        *,
        device: Device = None,
        publish: str | None = None,
        discovery_prefix: str | None = "homeassistant",
        log: str | Path | None = None,
        real_time: bool = False,
        stop: threading.Event | None = None,
        notify: Callable[[str], None] = warnings.warn,
        observers: Sequence[Observer] = (),
    ) -> None:
        self._file: ModelFile | None = None
        if isinstance(model, str | Path):
            self._file = ModelFile(Path(model))
            model = self._file.load()
        else:
            model.check_live()
        self._noses, self._notify, self._observers = Noses(model, notify), notify, observers
        self._commands: SimpleQueue[tuple[Command, Future[str]]] = SimpleQueue()
        self._publisher: Publisher | None = None
        self._smells: SmellLog | None = None
        self._ended = False

        def statuses() -> Generator[Status, None, None]:  # so that nothing is opened until the iteration begins
            with ExitStack() as stack:
                stack.callback(self._refuse_commands)
                profile = _with_rate(profile_for(source, device), source, self.model.rate_hz, notify)
                # What is not asked for is not imported, for a quick start on a small Pi.
                if publish:
                    from enose.gateway.publishing import Publisher
                    from enose.gateway.topics import Topics

                    topics = Topics(publish, discovery_prefix, source)
                    publisher = Publisher(topics, profile.link, self.model, notify, self._submit, logs=bool(log))
                    self._publisher = stack.enter_context(publisher)
                self.feed = stack.enter_context(open_feed(source, profile, real_time=real_time, notes=True, stop=stop))
                if log:
                    from enose.gateway.smell_log import SmellLog

                    self._smells = stack.enter_context(SmellLog(Path(log), notify))
                for observer in observers:
                    stack.enter_context(observer.attached(self))
                yield from self._follow(self.feed)

        self._statuses = statuses()

    def __next__(self) -> Status:
        return next(self._statuses)

    def close(self) -> None:
        """Stop, and close the source, the broker's connection and the log. From another thread, set `stop`."""
        self._statuses.close()

    @property
    def model(self) -> LiveModel:
        """The model that is running now."""
        return self._noses.model

    @property
    def passed_over(self) -> dict[str, str]:
        """Each device that does not fit the model, and why."""
        return self._noses.passed_over

    @property
    def link_health(self) -> dict[str, object]:
        """Counts of frames, gaps and reconnections, and the state of publishing."""
        return msgspec.structs.asdict(self.feed.health) | (self._publisher.health if self._publisher else {})

    def mark_clean_air(self, nose: str | None = None) -> Future[str]:
        """Take the present air as clean, for one nose or for all. Use it after a lasting change that is harmless.

        Any thread may call this. It takes effect as the iteration goes on; the future then holds a sentence that says
        what was done, or an `InputError`.
        """
        return self._submit(CleanAir(nose))

    def label(self, label: str, nose: str | None = None, exposure: str | None = None) -> Future[str]:
        """Write the true label of a smell into the manifest of `log`. It takes effect as `mark_clean_air` does.

        Args:
            label: What the smell was: a class of the model, a new one, or clean air.
            nose: Whose latest smell is meant; by default, the latest of all.
            exposure: The `exposure` of a status, for an earlier smell.
        """
        return self._submit(Label(label, exposure, nose))

    def _submit(self, command: Command) -> Future[str]:
        self._commands.put((command, outcome := Future[str]()))
        if self._ended:
            self._refuse_commands()
        return outcome

    def _refuse_commands(self) -> None:
        self._ended = True
        while not self._commands.empty():
            self._commands.get()[1].set_exception(InputError("the gateway has stopped."))

    def _follow(self, feed: Feed) -> Iterator[Status]:
        noses, chores_s = self._noses, 0.0
        if feed.live:
            noses.start_clock(time.monotonic())
        for event in feed:
            now_s, changes = time.monotonic(), []
            for observer in self._observers:
                observer.on_event(event)
            if isinstance(event, Samples):
                changes = noses.add(event, now_s)
            elif isinstance(event, Gap):
                noses.interrupt(event)
            elif isinstance(event, Note) and event.device is None:
                self._notify(event.text)
            if changes or self._smells:
                yield from self._broadcast(changes, event)
            if now_s >= chores_s:
                chores_s = now_s + CHORES_S
                self._look_for_new_model()
                yield from self._broadcast(noses.check_silence(now_s) if feed.live else [])
                if self._publisher:
                    self._publisher.pump()
            while not self._commands.empty():
                yield from self._broadcast(self._execute(*self._commands.get()))
        if not feed.stop.is_set():
            if not feed.health.frames:
                raise InputError(feed.explain())
            yield from self._broadcast(noses.finish())
        if feed.health.gaps or feed.health.skipped:
            self._notify(f"{feed.name}: {feed.health}")

    def _broadcast(self, changes: list[Status], cause: Event | None = None) -> Iterator[Status]:
        """Give statuses to the log, the broker and the observers, and yield them."""
        for status in self._smells.add(cause, changes) if self._smells else changes:
            if self._publisher:
                self._publisher.publish(status)
            for observer in self._observers:
                observer.on_status(status)
            yield status

    def _execute(self, command: Command, outcome: Future[str]) -> list[Status]:
        changes = []
        try:
            if isinstance(command, CleanAir):
                changes = self._noses.mark_clean_air(command.nose)
                outcome.set_result("The present air is taken as clean.")
            elif self._smells:
                outcome.set_result(f"{self._smells.label(command)} is labelled {command.label}.")
            else:
                raise InputError("a label needs a log of the smells. Start the gateway with --log DIR.")
        except InputError as error:
            outcome.set_exception(error)
        return changes

    def _look_for_new_model(self) -> None:
        if not self._file or not self._file.has_changed():
            return
        try:
            self._noses.replace_model(self._file.load())
        except (InputError, OSError) as error:
            return self._notify(f"The running model stays, since the new one cannot be used: {error}")
        if self._publisher:
            self._publisher.describe(self.model)
        self._notify(f"Now running the new {self._file.path}.")


def _with_rate(profile: Profile, source: SourceLike, rate_hz: float, notify: Callable[[str], None]) -> Profile:
    """Give a file with no clock the rate of training: it most likely comes from the same nose."""
    if profile.rate_hz or rate_hz == 1 or not isinstance(source, str | Path) or not Path(source).is_file():
        return profile
    with open_feed(source, profile) as feed:
        first = next((event for event in feed if isinstance(event, Samples)), None)
        if first is None or feed.decoders[first.device].time_base != "assumed":
            return profile
    notify(f"{source} has no clock, so the {rate_hz:.3g} Hz of training is assumed. Give rate_hz with --device.")
    return msgspec.structs.replace(profile, rate_hz=rate_hz)
