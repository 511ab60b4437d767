"""What the live page shows. The acquiring thread writes it and the server's threads read it."""

import re
import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from calibration.data.channels import Channel
from enose.acquire.events import Samples

MAX_POINTS = 600
MIN_SPACING_S = 0.24
"""Faster frames are thinned, so that a trace spans minutes at any rate."""
MAX_DECISIONS = 50
DECISIVE_STATES = frozenset({"detected", "unrecognised", "fault"})


@dataclass
class _Nose:
    channels: tuple[Channel, ...] = ()
    points: deque[tuple[float, list[float]]] = field(default_factory=lambda: deque(maxlen=MAX_POINTS))
    state: str = "waiting"
    detail: str = ""


class Board:
    def __init__(self, title: str) -> None:
        self._title, self._lock = title, threading.Lock()
        self._noses: dict[str, _Nose] = {}
        self._decisions: deque[tuple[float, str, str, str]] = deque(maxlen=MAX_DECISIONS)
        self._link: dict[str, str] = {}

    def add_samples(self, samples: Samples) -> None:
        with self._lock:
            shown = self._nose(samples.device)
            if shown.channels is not samples.channels:
                shown.channels = samples.channels
                shown.points.clear()
            for row, time_s in enumerate(samples.time_s.tolist()):
                if not shown.points or time_s - shown.points[-1][0] >= MIN_SPACING_S:
                    shown.points.append((time_s, samples.readings[row].tolist()))

    def set_state(self, nose: str, state: str, detail: str = "") -> None:
        with self._lock:
            shown = self._nose(nose)
            if state in DECISIVE_STATES and (state, detail) != (shown.state, shown.detail):
                self._decisions.appendleft((time.monotonic(), nose, state, detail))
            shown.state, shown.detail = state, detail

    def set_link(self, health: Mapping[str, object]) -> None:
        self._link = {
            re.sub("_s$", " (s)", name): _worded(value) for name, value in health.items() if value is not None
        }

    def snapshot(self, nose: str | None = None) -> dict[str, object]:
        """Every nose's state, and the traces of this one or else of the first."""
        with self._lock:
            if nose not in self._noses:
                nose = next((name for name, shown in self._noses.items() if shown.points), None)
            chosen = _Nose() if nose is None else self._noses[nose]
            # Ages, not dates: a Pi with no network has no idea what time it is, but the browser does.
            now_s = time.monotonic()
            return {
                "title": self._title,
                "noses": [{"name": name, "state": n.state, "detail": n.detail} for name, n in self._noses.items()],
                "nose": nose,
                "channels": [channel.name for channel in chosen.channels],
                "points": list(chosen.points),
                "decisions": [
                    {"age_s": now_s - made_s, "nose": name, "state": state, "detail": detail}
                    for made_s, name, state, detail in self._decisions
                ],
                "link": self._link,
            }

    def _nose(self, name: str) -> _Nose:
        if name not in self._noses:
            if name and "" in self._noses and not self._noses[""].points:
                del self._noses[""]  # it stood for the source as a whole, before any nose had spoken
            self._noses[name] = _Nose()
        return self._noses[name]


def _worded(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.1f}" if isinstance(value, float) else str(value)
