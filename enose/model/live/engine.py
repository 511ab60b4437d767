"""The live classifier: raw readings in, changes of status out, in constant memory."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.extraction import Recipe, Window
from calibration.features.onset import Thresholds
from calibration.features.tracking import HOLDING, AirTracker, size_of
from enose.model.decision.classifier import Classifier, Decision
from enose.model.live.board_check import RECALIBRATE
from enose.model.live.evidence import Evidence, unrecognised
from enose.model.live.settings import OTHER, LiveSettings
from enose.model.live.status import State, Status
from enose.model.live.ticks import TickEngine
from enose.model.live.upkeep import PatternUpkeep, Upkeep

GLITCH_TICKS = 2
"""A response that fades within `rise_s` and this many ticks was a bad reading, unless it was recognised."""
OVERLAP, SPOILS_PPM, SPOILS_WINDOW = 0.05, 0.15, 0.3
"""Shares of the response: a residue that is allowed for, one that withholds ppm, and one that spoils a window."""
DRIVE_MEMORY = 0.7
"""In `rise_s`: the time constant of the running mean that gives intensity and ppm."""
RESIDUE_SHARES = (0.5, 1.0)
"""An earlier smell adds to a new one on some sensors, and is displaced by it on others. So besides none of the
residue, these shares of it are taken off, and the result that is most like a known smell counts."""
RIVAL = 3.0
"""A tick is no evidence if another of those results has another label, within this factor of the novelty."""
WANDER = 0.35
"""The label of a single window is withdrawn when the pattern has moved this far."""
SPELL, DIP = 20, 10
"""In `rise_s`: a smell is lasting once it has had one label for SPELL, with no dip longer than DIP."""
FIRST_LOOK = 7.5
"""In steps. From then on, the first of a run of windows gives a verdict at each step."""
ENOUGH = 0.75
"""The share of its window that an exposure needs for a decision, when the stream ends first."""
LASTING_S = 3600.0
REFRESH, REFRESH_S = 1.25, 30.0
"""A standing verdict is reported again if intensity or ppm have changed by this factor, but no sooner than this."""

_IDLE = {"clean": "clean-air", "fading": "recovering"}
_SAY_SO = "If the air is clean, say so with the clean-air command."
STARTED_IN_SMELL = f"The air has looked like a smell since the start, or has slowly come to. {_SAY_SO}"
LASTING_SMELL = f"An unknown smell has stayed for over an hour. {_SAY_SO}"
NEVER_RECOGNISED = f"Nothing has been recognised since the start. If the board or its scale has changed, {RECALIBRATE}."


class Runnable(Protocol):
    """What the engine needs of a `Model`."""

    @property
    def recipe(self) -> Recipe: ...

    @property
    def live_parts(self) -> tuple[Thresholds, LiveSettings, Classifier]: ...


class LiveClassifier(TickEngine):
    """Classifies the stream of one nose. How the stream is cut into batches makes no difference.

    Args:
        model: A `Model` that was trained on time series.
        channels: The columns of the readings that `add` will be given. They are matched to the model's by name.
    """

    def __init__(self, model: Runnable, channels: Sequence[Channel]) -> None:
        thresholds, live, classifier = model.live_parts
        super().__init__(model.recipe, thresholds, live, channels)
        self._evidence, inputs = Evidence(live.needed, live.wait_s, live.hold_s), len(model.recipe.inputs)
        if live.air and live.evidence == "ticks":
            self._patterns = PatternUpkeep(classifier, self._gas_names)
            self._upkeep: Upkeep = self._patterns
        else:
            self._upkeep = Upkeep(classifier, model.recipe.sensors)
        self._window: Window | None = None
        self._look_s = math.inf  # when it next gives an early verdict
        self._latest: Decision | None = None  # on the latest tick of this smell
        self._pattern = np.zeros(inputs)  # at a single window's verdict
        self._tick_s = self._verdict_s = self._judged_s = self._checked_s = self._ppm_s = -math.inf  # last times
        self._drive = np.zeros(inputs)  # a running mean of where the response is heading
        self._ppm: float | None = None
        self._intensity = self._ppm_intensity = self._window_residue = 0.0
        self._spell: str | None = None  # the label since `_spell_s`, but for short dips
        self._spell_s = math.inf
        self._ever_recognised = False
        self._reviewed: Decision | None = None

    def restart(self) -> None:
        super().restart()
        self._window = None

    def _report_clean_air(self) -> list[Status]:
        self._evidence.settle(None)
        self._window = None
        return self._status(self._time_s)

    def finish(self) -> list[Status]:
        """Decide on a window that is nearly full."""
        if self._window is None or self._window.end_s - self._tick_s > (1 - ENOUGH) * self._recipe.window_s:
            return []
        self._settle_window(self._window, self._tick_s)
        self._window = None
        return self._status(self._time_s)

    def _tick(self, time_s: float, levels: Floats) -> list[Status]:
        step_s, self._tick_s = min(time_s - self._tick_s, 2 * self._live.tick_s), time_s
        if self._tracker:
            self._track(self._tracker, time_s, levels, step_s)
            if self._is_idle(self._tracker, time_s):
                return []
        elif self._live.evidence == "ticks":
            latest = self._upkeep.decide(self._running.add(time_s, levels))
            self._evidence.add(latest, step_s, 1.0)
            self._ppm = latest.ppm if latest.label == self._label else None
        elif self._window is None:
            self._open_window(time_s, levels)
        if self._window:
            self._fill_window(self._window, time_s, levels)
        return self._status(time_s)

    def _is_idle(self, tracker: AirTracker, now_s: float) -> bool:
        """Return whether there is no smell to judge and the status is sure to stand, as it is for most ticks."""
        busy = self._evidence.verdict or self._reviewed or self._window or self._checked_s == now_s
        return not busy and self.status is not None and self.status.state == _IDLE.get(tracker.phase)

    def _track(self, tracker: AirTracker, now_s: float, levels: Floats, step_s: float) -> None:
        air, evidence, kind = tracker.settings, self._evidence, self._live.evidence
        before, began_s, label = tracker.phase, tracker.since_s, self._label
        if label not in (None, self._spell) or (before != "smell" and now_s - began_s > DIP * air.rise_s):
            self._spell, self._spell_s = label, now_s
        phase = self._follow_air(tracker, now_s, levels, label is not None, now_s - self._spell_s >= SPELL * air.rise_s)
        if phase == "reheating":
            self._window = None
        elif phase == "smell":
            # A window cannot be taken again in the middle of a smell, so its verdict outlives a reset.
            carries_on = (kind != "ticks" and before == "reheating") or (kind == "windows" and self._window)
            if before != "smell" and not carries_on:
                evidence.settle(None)
                self._latest, self._check.unresponsive = None, False
            if kind == "ticks":
                self._weigh_tick(tracker, now_s, step_s)
            else:
                self._watch_window(tracker, now_s)
        elif phase == "fading" and before == "smell" and self._latest and evidence.verdict is None:
            if now_s - began_s >= air.rise_s + GLITCH_TICKS * self._live.tick_s:
                evidence.settle(unrecognised(self._latest))
                self._verdict_s = now_s
        elif phase == "clean" or (phase == "fading" and kind != "windows"):
            # A verdict stands long enough to be read, even if the smell has gone.
            if evidence.verdict and now_s - self._verdict_s >= air.settle_s:
                evidence.settle(None)
            if phase == "clean" and (kind != "windows" or now_s - tracker.since_s >= air.settle_s):
                self._window = None

    def _weigh_tick(self, tracker: AirTracker, now_s: float, step_s: float) -> None:
        """Follow where the response is heading, and take the verdict and ppm from that. A fading one is no evidence."""
        live, evidence, response = self._live, self._evidence, tracker.response
        if evidence.verdict and tracker.size < HOLDING * tracker.peak and response.dot(tracker.step) < 0:
            return
        drive = tracker.heading()
        if drive.dot(response) < HOLDING * len(response) * tracker.size**2:
            return
        kept = math.exp(-step_s / (DRIVE_MEMORY * tracker.settings.rise_s)) if self._latest else 0.0
        self._drive = drive + kept * (self._drive - drive)
        self._intensity = size_of(self._drive) / tracker.settings.typical
        if self._label is None or evidence.in_doubt or now_s - self._judged_s >= live.recheck_s:
            self._judge(tracker, now_s, drive, step_s)
        age_s = now_s - tracker.since_s
        if age_s >= live.ppm_from_s and now_s - self._ppm_s >= tracker.settings.rise_s:
            self._ppm_s = now_s
            self._measure_ppm(tracker, age_s)

    def _judge(self, tracker: AirTracker, now_s: float, drive: Floats, step_s: float) -> None:
        """Classify one tick, allowing for the residue of earlier smells, and add that to the evidence."""
        self._judged_s = now_s
        trials, ticks = [self._patterns.judge(drive)], step_s / self._live.tick_s
        if size_of(tracker.residue) > OVERLAP * tracker.size:
            left = tracker.residue * (1 - tracker.lag_s * tracker.decay)
            trials += [self._patterns.judge(drive - share * left) for share in RESIDUE_SHARES]
            ticks /= 2
        decision, mended, drive = min(trials, key=lambda trial: trial.decision.novelty)
        limit = min(RIVAL * decision.novelty, 1.0)
        if any(other.label != decision.label and other.novelty <= limit for other, _, _ in trials):
            ticks = 0.0
        self._patterns.latest = drive
        before, self._latest = self._evidence.verdict, decision
        decision = unrecognised(decision) if decision.label == OTHER else self._check.trusted(decision)
        if self._evidence.add(decision, step_s, ticks):
            self._verdict_s, self._ppm, self._ppm_s = now_s, None, -math.inf
            self._check.check_response(tracker, mended, before is None)

    def _measure_ppm(self, tracker: AirTracker, age_s: float) -> None:
        if age_s <= self._live.ppm_until_s:
            decision = self._check.trusted(self._patterns.judge(self._drive).decision)
            alone = size_of(tracker.residue) <= SPOILS_PPM * tracker.size
            self._ppm = decision.ppm if alone and decision.label == self._label else None
            self._ppm_intensity = self._intensity
        elif _differs(self._intensity, self._ppm_intensity):  # until then, the last one stands
            self._ppm = None

    def _watch_window(self, tracker: AirTracker, now_s: float) -> None:
        """Open a window on a new smell, and withdraw a single window's label if the smell changes."""
        verdict, once = self._evidence.verdict, self._live.evidence == "window"
        self._intensity = tracker.size / tracker.settings.typical
        if self._window is None and (verdict is None or not once):
            self._open_window(now_s, tracker.baseline)
            self._window_residue = size_of(tracker.residue)
        elif verdict and once and size_of(tracker.response / tracker.size - self._pattern) > WANDER:
            self._evidence.settle(unrecognised(verdict))

    def _open_window(self, now_s: float, baseline: Floats) -> Window:
        early = self._live.evidence == "windows" and self._evidence.verdict is None
        self._look_s = now_s + FIRST_LOOK * self._recipe.step_s if early else math.inf
        self._window = Window(self._recipe, now_s, baseline)
        return self._window

    def _fill_window(self, window: Window, now_s: float, levels: Floats) -> None:
        window.add(now_s, levels)
        if now_s >= min(self._look_s, window.end_s):
            self._look_s += self._recipe.step_s
            self._settle_window(window, now_s)
        if now_s >= window.end_s:
            # With no tracker, the first tick of a window is its baseline, unless that tick is a smell.
            baseline, self._window = window.baseline if self._tracker or self._label is not None else levels, None
            if self._tracker is None or self._live.evidence == "windows":
                self._open_window(now_s, baseline).add(now_s, levels)

    def _settle_window(self, window: Window, now_s: float) -> None:
        decision = self._upkeep.decide(window.features())
        if (tracker := self._tracker) and self._live.evidence == "window":
            decision = unrecognised(decision) if self._window_residue > SPOILS_WINDOW * tracker.size else decision
            self._pattern = tracker.response / (tracker.size or 1.0)
            self._check.check_response(tracker, tracker.response, True)
        decision = self._check.trusted(decision)
        self._evidence.add(decision, 0.0, 1.0)
        self._ppm = decision.ppm
        self._verdict_s = now_s

    @property
    def _label(self) -> str | None:
        verdict = self._evidence.verdict
        return verdict.label if verdict and verdict.recognised and verdict.label not in self._live.blanks else None

    def _state(self) -> State:
        tracker, verdict, check = self._tracker, self._evidence.verdict, self._check
        phase = tracker.phase if tracker else "smell"
        if phase in ("warming-up", "reheating"):
            return "warming-up"
        if check.board == "rescaled":
            return "fault"
        if verdict is None and (phase == "smell" or self._window):
            return "sampling"
        if verdict is None and phase == "fading":
            return "recovering"
        if verdict and check.unresponsive:
            return "fault" if check.faults else "unrecognised"
        if self._label is not None:
            return "detected"
        blank = verdict is None or (verdict.recognised and (tracker is None or tracker.size <= self._live.blank_size))
        return "clean-air" if blank and not (tracker and tracker.doubted) else "unrecognised"

    def _attention(self, state: State, now_s: float) -> tuple[str, ...]:
        tracker, sentences = self._tracker, self._check.attention + self._upkeep.attention
        if state != "unrecognised":
            self._ever_recognised |= state in ("detected", "clean-air")
            return sentences
        if tracker is None:
            return sentences if self._ever_recognised else (NEVER_RECOGNISED,)
        if tracker.doubted:
            return (*sentences, STARTED_IN_SMELL)
        return (*sentences, LASTING_SMELL) if now_s - tracker.since_s >= LASTING_S else sentences

    def _review(self) -> None:
        """Pass on the first verdict of each smell. With no clean air between smells, that is each change of label."""
        verdict, before = self._evidence.verdict, self._reviewed
        if verdict and (before is None or (self._tracker is None and verdict.label != before.label)):
            self._upkeep.review(verdict)
        self._reviewed = verdict

    def _status(self, now_s: float) -> list[Status]:
        """Report the status, if it differs enough from the last."""
        self._review()
        state, old = self._state(), self.status
        verdict = self._evidence.verdict if state in ("detected", "unrecognised") else None
        named = verdict if state == "detected" else None
        label, ppm, attention = named and named.label, named and self._ppm, self._attention(state, now_s)
        intensity = self._intensity if verdict and self._tracker else None
        faults = self._check.faults if state == "fault" else {}
        if old and (state, label, faults, attention) == old.summary:
            # The first ppm is news. Anything else waits, so that a sniff makes few statuses.
            due = now_s - old.time >= REFRESH_S and (_differs(intensity, old.intensity) or _differs(ppm, old.ppm))
            if not (ppm is not None and old.ppm is None) and (not due or self._evidence.in_doubt):
                return []
        nearest = verdict.label if verdict and not named and verdict.label != OTHER else None
        confidence, ask = named and named.confidence, verdict is not None and self._upkeep.ask
        self.status = Status(
            now_s, state, label, confidence, ppm, nearest, faults, intensity=intensity, attention=attention, ask=ask
        )
        return [self.status]


def _differs(now: float | None, then: float | None) -> bool:
    return now is not then if now is None or then is None else max(now, then) > REFRESH * min(now, then)
