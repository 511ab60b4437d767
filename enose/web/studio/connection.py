"""The studio's nose. One thread at a time has it open: to watch it, to record from it or to run the model on it."""

import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from enose.acquire.events import Note, Samples
from enose.acquire.feed import open_feed
from enose.acquire.guided.plan import Plan
from enose.acquire.guided.record import record_exposures
from enose.errors import InputError
from enose.gateway.gateway import Gateway
from enose.simulate.board import VirtualBoard
from enose.web.forms import FieldError
from enose.web.live import LiveView
from enose.web.studio.device import DeviceForm
from enose.web.studio.files import MODEL
from enose.web.studio.operator import PageOperator
from firmware_bridge.errors import BridgeError

Activity = Literal["idle", "watching", "recording", "running"]
Work = Callable[[str, LiveView, threading.Event], None]

OPEN_TIMEOUT_S = 15.0
_NOSE_ADDRESS = re.compile(r"(?i)sim:.*|iio:|com\d+|(mqtts?|socket|rfc2217)://.+")


def check_address(source: str) -> None:
    """Refuse all but a device, since a page must not make enose open a file outside its folder."""
    if not (_NOSE_ADDRESS.fullmatch(source) or Path(source).is_char_device()):
        raise FieldError(
            "source",
            "There is no such serial port, and that is no mqtt:// or socket:// address. "
            "To replay a file, name it when you start enose studio.",
        )


class Connection:
    def __init__(self, folder: Path, device: DeviceForm) -> None:
        self.activity: Activity = "idle"
        self.view = LiveView()
        self.error: str | None = None
        """Why the last activity ended, if it failed."""
        self.operator: PageOperator | None = None
        """Of the recording session that is under way, or of the last."""
        self.virtual_smells: Sequence[str] = ()
        """What a virtual nose will meet when the model runs, and so should be trained on."""
        self._folder, self._device, self._source = folder, device, ""
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self._stop, self._opened = threading.Event(), threading.Event()

    def connect(self, source: str) -> None:
        """Start watching a source, and wait until it is open."""
        with self._lock:
            if self.activity != "idle":
                if source == self._source:
                    return
                raise InputError("a nose is connected already. Disconnect it first.")
            self._source = source
            self._switch("watching", self._watch)
            self._opened.wait(OPEN_TIMEOUT_S)
            if self.error:
                raise FieldError("source", self.error)

    def disconnect(self) -> None:
        with self._lock:
            self._stop.set()
            if self._thread:
                self._thread.join()
            self.activity, self.view = "idle", LiveView()

    def watch(self) -> None:
        """End recording or running; or else open the nose anew, as a changed profile needs."""
        with self._lock:
            if self.activity != "idle":
                self._switch("watching", self._watch)

    def stop(self) -> None:
        with self._lock:
            if self.activity in ("recording", "running"):
                self.watch()

    def record(self, plan: Plan) -> None:
        def work(source: str, view: LiveView, stop: threading.Event) -> None:
            session = record_exposures(source, self._folder, plan, self._device.path, operator=operator, stop=stop)
            operator.kept = len(session.kept)

        with self._lock:
            if self.activity == "recording" and self.operator and self.operator.plan == plan:
                return
            self._check_free()
            view = LiveView(self.view.source)
            operator = self.operator = PageOperator(plan, view)
            self._switch("recording", work, view)

    def run(self) -> None:
        with self._lock:
            if self.activity != "running":
                self._check_free()
                self._switch("running", self._classify)

    def _check_free(self) -> None:
        if self.activity == "idle":
            raise InputError("connect a nose first.")
        if self.activity == "recording":
            raise InputError("the nose is recording. Stop that first.")

    def _switch(self, activity: Activity, work: Work, view: LiveView | None = None) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()
        self._stop, self._opened = threading.Event(), threading.Event()
        self.activity, self.view, self.error = activity, view or LiveView(self.view.source), None
        self._thread = threading.Thread(target=self._work, args=(work, self._stop), name="nose", daemon=True)
        self._thread.start()

    def _work(self, work: Work, stop: threading.Event) -> None:
        """Do the work, and go back to watching when it ends of itself."""
        try:
            self._try(work, stop)
            if self.activity != "watching" and not stop.is_set():
                self.activity, self.view = "watching", LiveView(self.view.source)
                self._try(self._watch, stop)
        finally:
            if not stop.is_set():
                self.activity = "idle"
            self._opened.set()

    def _try(self, work: Work, stop: threading.Event) -> None:
        try:
            work(self._source, self.view, stop)
        except (InputError, BridgeError, OSError) as error:
            self.error = str(error)

    def _watch(self, source: str, view: LiveView, stop: threading.Event) -> None:
        self._device.forget()
        with open_feed(source, self._device.path, real_time=True, notes=True, stop=stop) as feed:
            view.follow(feed)
            self.virtual_smells = feed.source.nose.gas_names if isinstance(feed.source, VirtualBoard) else ()
            self._opened.set()
            for event in feed:
                view.on_event(event)
                if isinstance(event, Samples) and not self._device.channels:
                    self._device.take(event.channels, feed.decoders[event.device])
                elif isinstance(event, Note) and event.device is None:
                    view.note(event.text)

    def _classify(self, source: str, view: LiveView, stop: threading.Event) -> None:
        gateway = Gateway(
            self._folder / MODEL,
            source,
            device=self._device.path,
            log=self._folder,
            real_time=True,
            stop=stop,
            notify=view.note,
            observers=[view],
        )
        for _ in gateway:
            pass
