"""Guided recording with a page as its operator."""

import itertools
import threading
from collections import deque
from collections.abc import Callable

import msgspec

from enose.acquire.events import Samples
from enose.acquire.guided.plan import Plan
from enose.acquire.operator import Choice, Operator, Question, RunStatus
from enose.errors import InputError
from enose.web.forms import FieldError, Form, blaming
from enose.web.live import LiveView

MAX_MESSAGES = 50
MAX_REPEATS = 1000
MAX_SECONDS = 86_400
_numbers = itertools.count()


def read_plan(form: Form) -> Plan:
    if not (labels := form.lines("labels")):
        raise FieldError("labels", "Name at least one smell.")
    if len({label.casefold() for label in labels}) < len(labels):
        raise FieldError("labels", "A smell is named twice. Raise the repeats for more of each.")
    repeats, group = form.integer("repeats", 1, MAX_REPEATS), form.text("group") or None
    exposure_s, baseline_s = form.positive("exposure_s", MAX_SECONDS), form.positive("baseline_s", MAX_SECONDS)
    with blaming("labels"):
        return Plan(
            labels, repeats, exposure_s, baseline_s, every_s=0 if form.get("pace") == "auto" else None, group=group
        )


class PageOperator(Operator):
    """Holds what the recorder says for the page, and the page's answer for the recorder."""

    def __init__(self, plan: Plan, view: LiveView) -> None:
        self.plan, self.kept, self._view = plan, 0, view
        self._status = RunStatus("connecting", "Opening the nose")
        self._messages: deque[tuple[int, str]] = deque(maxlen=MAX_MESSAGES)
        self._lock = threading.Lock()
        self._question: tuple[int, Question] | None = None
        self._answer: Choice | None = None

    def say(self, text: str) -> None:
        self._messages.append((next(_numbers), text))

    def show(self, status: Callable[[], RunStatus]) -> None:
        self._status = status()
        self.kept = self._status.kept

    def plot(self, samples: Samples) -> None:
        self._view.on_event(samples)

    def ask(self, question: Question) -> None:
        with self._lock:
            self._question, self._answer = (next(_numbers), question), None

    def answer(self) -> Choice | None:
        return self._answer

    def take_answer(self, form: Form) -> None:
        """Take the first answer to the open question. A second tap, or an old tab's, must not answer the next."""
        with self._lock:
            if self._question is None or self._question[0] != form.integer("number"):
                return
            choices = self._question[1].choices
            if form.get("choice") not in choices:
                raise InputError(f"the answer is one of {', '.join(choices)}.")
            self._question, self._answer = None, choices[choices.index(form["choice"])]

    def describe(self) -> dict[str, object]:
        asked = self._question
        return {
            "status": self._status,
            "question": asked and {"number": asked[0]} | msgspec.structs.asdict(asked[1]),
            "exposure_s": self.plan.exposure_s,
            "kept": self.kept,
            "messages": list(self._messages),
        }
