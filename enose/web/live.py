"""What the page shows of a source: its noses, their states and verdicts, and the link. It is served as state.json."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from enose.acquire.events import Event, Gap, Samples
from enose.acquire.feed import Feed
from enose.acquire.monitor import Snapshot
from enose.errors import InputError
from enose.gateway.gateway import Gateway, Observer
from enose.model.live.status import Status
from enose.web.forms import Form, blaming
from enose.web.history import NO_TRACE, History

MAX_VERDICTS, MAX_NOTES = 50, 10
COMMAND_TIMEOUT_S = 10.0
EXPLAIN_AFTER_S = 5.0
_VERDICT_STATES = frozenset({"detected", "unrecognised", "fault"})
_numbers = itertools.count()


@dataclass
class _Verdict:
    status: Status
    answer: str | None = None
    """The label that the user gave."""
    number: int = field(default_factory=_numbers.__next__)
    made_s: float = field(default_factory=time.monotonic)


class LiveView(Observer):
    """Follows a feed, or a gateway, on its thread, and describes it on the server's threads."""

    def __init__(self, source: str = "") -> None:
        self.source, self.asked_s = source, -float("inf")
        self.stopped: str | None = None
        """The error that ended the command."""
        self._feed: Feed | None = None
        self._link: dict[str, object] = {}
        self._problem: str | None = None
        self._link_wanted = True
        """Only the feed's thread may look into the feed. It does so once for each time that a page asks."""
        self._gateway: Gateway | None = None
        self._started_s, self._lock = time.monotonic(), threading.Lock()
        self._histories: dict[str, History] = {}
        self._statuses: dict[str, Status] = {}
        self._verdicts: deque[_Verdict] = deque(maxlen=MAX_VERDICTS)
        self._notes: deque[tuple[int, float, str]] = deque(maxlen=MAX_NOTES)

    def follow(self, feed: Feed) -> None:
        self._feed, self.source, self._started_s = feed, feed.name, time.monotonic()

    @contextmanager
    def attached(self, gateway: Gateway) -> Iterator[None]:
        self._gateway = gateway
        self.follow(gateway.feed)
        yield

    def on_event(self, event: Event) -> None:
        if self._link_wanted and self._feed:
            self._look_at_link(self._feed, has_frames=isinstance(event, Samples) or bool(self._histories))
        if isinstance(event, Samples):
            history = self._histories.get(event.device)
            if history is None or (history.channels is not event.channels and history.channels != event.channels):
                history = self._histories[event.device] = History(event)
            history.add(event)
        elif isinstance(event, Gap):
            for name, history in self._histories.items():
                if event.device in (None, name):
                    history.interrupt()

    def _look_at_link(self, feed: Feed, has_frames: bool) -> None:
        health = self._gateway.link_health if self._gateway else msgspec.structs.asdict(feed.health)
        self._link = {name: value for name, value in health.items() if isinstance(value, int)}
        overdue = not has_frames and time.monotonic() - self._started_s > EXPLAIN_AFTER_S
        self._problem, self._link_wanted = feed.explain_wait() if overdue else feed.health.problem, False

    def on_status(self, status: Status) -> None:
        before, self._statuses[status.nose] = self._statuses.get(status.nose), status
        if status.state not in _VERDICT_STATES or "silent" in status.faults.values():
            return
        latest = next((verdict for verdict in self._verdicts if verdict.status.nose == status.nose), None)
        if latest and before and _is_same_verdict(before, status):
            latest.status = status
        else:
            self._verdicts.appendleft(_Verdict(status))

    def note(self, text: str) -> None:
        """Show a message that the terminal shows too."""
        self._notes.appendleft((next(_numbers), time.monotonic(), text))

    def mark_clean_air(self, form: Form) -> dict[str, str]:
        return {"message": _wait_for(self._running().mark_clean_air(str(form.get("nose") or "") or None))}

    def label(self, form: Form) -> None:
        number, label = form.integer("number"), form.text("label", required=True)
        verdict = next((verdict for verdict in list(self._verdicts) if verdict.number == number), None)
        if verdict is None or verdict.status.exposure is None:
            raise InputError("that smell is not in the log.")
        with blaming("label"):
            _wait_for(self._running().label(label, exposure=verdict.status.exposure))
        verdict.answer = label

    def _running(self) -> Gateway:
        if self._gateway is None:
            raise InputError("no model is running.")
        return self._gateway

    def state(self, query: Form) -> dict[str, object]:
        """Describe every nose in brief, and in full the one that the query names, or else the first."""
        now_s = self.asked_s = time.monotonic()
        self._link_wanted = True
        histories, gateway = dict(self._histories), self._gateway
        passed_over = dict(gateway.passed_over) if gateway else {}
        name = str(query.get("nose"))
        if name not in histories:
            name = min(histories, key=passed_over.__contains__, default="")
        with self._lock:
            noses = [self._describe_nose(each, history, passed_over.get(each)) for each, history in histories.items()]
            chosen = histories.get(name)
            channels = self._describe_channels(name, chosen) if chosen else []
            trace = chosen.trace(query.text("trace"), int(query.number("after") or 0)) if chosen else NO_TRACE
        return {
            "source": self.source,
            "simulated": self.source.startswith("sim:"),
            "problem": self.stopped or self._problem,
            "stopped": self.stopped,
            "noses": noses,
            "nose": name if chosen else None,
            "channels": channels,
            "trace": trace,
            "classes": gateway.model.labels if gateway else (),
            "verdicts": [
                _describe_status(v.status) | {"number": v.number, "age_s": now_s - v.made_s, "answer": v.answer}
                for v in list(self._verdicts)
            ],
            "link": self._link,
            "notes": [{"number": k, "age_s": now_s - made_s, "text": text} for k, made_s, text in list(self._notes)],
        }

    def _describe_nose(self, name: str, history: History, misfit: str | None) -> dict[str, object]:
        if history.is_silent:
            state: dict[str, object] = {"state": "silent"}
        elif misfit:
            state = {"state": "unfit", "detail": misfit}
        elif self._gateway:
            status = self._statuses.get(name)
            state = _describe_status(status) if status else {"state": "waiting"}
        else:
            state = _describe_health(history.catch_up(), history.was_steady)
        return {"name": name, "detail": "", "silent_s": history.silent_s} | state

    def _describe_channels(self, name: str, history: History) -> list[dict[str, object]]:
        snapshot, status = history.catch_up(), self._statuses.get(name)
        faults = {channel: fault for channel, fault in (status.faults if status else {}).items() if fault != "silent"}
        used = {channel.name.casefold() for channel in self._gateway.model.channels} if self._gateway else set()
        return [
            msgspec.structs.asdict(health)
            | {"part": channel.part, "used": channel.name.casefold() in used}
            | {"fault": health.fault or faults.get(channel.name)}
            for channel, health in zip(history.channels, snapshot.channels, strict=True)
        ]


def _is_same_verdict(before: Status, status: Status) -> bool:
    """Return whether a status only brings the last verdict up to date, as a smell goes on."""
    if status.exposure:
        return status.exposure == before.exposure
    if (before.state, status.state) == ("unrecognised", "detected"):
        return True
    return (status.state, status.label, status.faults) == (before.state, before.label, before.faults)


def _describe_status(status: Status) -> dict[str, object]:
    return msgspec.structs.asdict(status) | {"detail": status.detail}


def _describe_health(snapshot: Snapshot, was_steady: bool) -> dict[str, object]:
    if any(channel.fault and channel.role == "gas" for channel in snapshot.channels):
        return {"state": "fault", "detail": snapshot.state}
    if snapshot.steady:
        return {"state": "steady", "detail": "Warm-up is over, and every gas sensor gives readings."}
    return {"state": "changing" if was_steady else "warming-up", "detail": snapshot.state}


def _wait_for(outcome: Future[str]) -> str:
    try:
        return outcome.result(COMMAND_TIMEOUT_S)
    except TimeoutError:
        raise InputError("the gateway is busy, and will do that when it can.") from None
