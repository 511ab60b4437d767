"""Sends each event of a feed to its nose's own classifier, and notices when a nose falls silent."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from calibration.data.channels import Channel
from enose.acquire.events import Gap, Samples
from enose.errors import InputError
from enose.model.live.classifier import LiveClassifier, live_thresholds
from enose.model.live.status import Status
from enose.model.model import Model

MIN_SILENCE_S = 5.0
SILENT_INTERVALS = 4
"""A nose is silent after this many of its usual waits, and never sooner than `MIN_SILENCE_S`."""


@dataclass
class _Nose:
    channels: tuple[Channel, ...]
    classifier: LiveClassifier | None
    """None for a device that lacks the model's channels."""
    heard_s: float
    wait_s: float
    """The longest recent wait for its frames, which may come in bursts."""
    silent: bool = False


class Noses:
    """`now_s` is a monotonic clock, which a replay need not give: silence has a meaning only on a live source."""

    def __init__(self, model: Model, notify: Callable[[str], None], now_s: float | None = None) -> None:
        self._model, self._notify, self._live = model, notify, now_s is not None
        self._noses: dict[str, _Nose] = {}
        self._started_s = now_s or 0.0
        self._misfit: InputError | None = None
        self._misfit_s = math.inf
        self._unheard = False

    def add(self, samples: Samples, now_s: float = 0.0) -> list[Status]:
        nose = self._noses.get(samples.device)
        if nose is None or (nose.channels is not samples.channels and nose.channels != samples.channels):
            nose = self._noses[samples.device] = self._meet(samples, now_s)
        # An outage is not the usual wait, unless it keeps happening.
        waited_s = min(now_s - nose.heard_s, _patience_s(nose.wait_s) / 2)
        nose.heard_s, nose.wait_s, nose.silent = now_s, max(waited_s, 0.9 * nose.wait_s), False
        if nose.classifier is None:
            return []
        return self._stamped(nose.classifier.add(samples.time_s, samples.readings), samples.device)

    def interrupt(self, gap: Gap) -> None:
        """A board that has reset has let its heaters cool. Other gaps matter only if they are long, and then show."""
        for name, nose in self._noses.items():
            if gap.reason == "reset" and gap.device in (None, name) and nose.classifier:
                nose.classifier.restart()

    def check_silence(self, now_s: float) -> list[Status]:
        classifiers = self._classifiers()
        patience_s = _patience_s(self._model.recipe.step_s)
        if not classifiers and self._misfit and now_s - self._misfit_s > patience_s:
            raise self._misfit
        if not classifiers and not self._unheard and now_s - self._started_s > 2 * patience_s:
            self._unheard, names = True, [source.channel.name for source in self._model.recipe.inputs]
            return self._stamped([Status(0.0, "fault", faults=dict.fromkeys(names, "silent"))], "")
        changes = []
        for name, classifier in classifiers.items():
            nose = self._noses[name]
            if not nose.silent and now_s - nose.heard_s > _patience_s(nose.wait_s):
                nose.silent = True
                changes += self._stamped(classifier.silence(), name)
        return changes

    def finish(self) -> list[Status]:
        classifiers = self._classifiers()
        if self._misfit and not classifiers:
            raise self._misfit
        if all(each.status and each.status.state == "warming-up" for each in classifiers.values()):
            self._notify(
                f"The stream ended in warm-up, which takes {live_thresholds(self._model).track_s:.3g} s of steady air. "
                "`enose predict` classifies recordings that do not start with that."
            )
        return [status for name, each in classifiers.items() for status in self._stamped(each.finish(), name)]

    def follows(self, device: str) -> bool:
        return self._noses[device].classifier is not None

    def _classifiers(self) -> dict[str, LiveClassifier]:
        return {name: nose.classifier for name, nose in self._noses.items() if nose.classifier}

    def _meet(self, samples: Samples, now_s: float) -> _Nose:
        try:
            classifier = LiveClassifier(self._model, self._model.trained_on.named(samples.channels))
        except InputError as error:
            if not samples.device:
                raise
            # A wildcard also matches things that are no nose. That is an error only if nothing else turns up.
            classifier, self._misfit, self._misfit_s = None, error, min(self._misfit_s, now_s)
            self._notify(f"Passing over {samples.device}, which does not have the model's channels.")
        return _Nose(samples.channels, classifier, now_s, self._model.recipe.step_s)

    def _stamped(self, changes: list[Status], name: str) -> list[Status]:
        if not changes:
            return changes
        utc = datetime.now(UTC).isoformat(timespec="milliseconds") if self._live else None
        return [msgspec.structs.replace(status, time=round(status.time, 3), nose=name, utc=utc) for status in changes]


def _patience_s(wait_s: float) -> float:
    return max(MIN_SILENCE_S, SILENT_INTERVALS * wait_s)
