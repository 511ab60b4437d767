"""The live classifier: raw readings in, changes of status out, in constant memory."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.running import RunningLevels
from calibration.features.tracking import Air, AirTracker, Smoother, size_of
from enose.model.contract import Engine
from enose.model.decision.classifier import Classifier, Decision
from enose.model.live.board_check import RECALIBRATE, BoardCheck
from enose.model.live.evidence import Evidence, unrecognised
from enose.model.live.settings import OTHER, LiveSettings
from enose.model.live.status import State, Status
from enose.model.live.ticks import TickEngine
from enose.model.live.upkeep import PatternUpkeep, Upkeep
from enose.model.live.windows import WindowJudge

HOLE = 5
"""A wait for the next tick is a hole if it is this many times the wait before, and longer than `settle_s`."""
JUMP = 0.25
"""After a hole the heaters are taken to have cooled, if the levels have moved by this share of a typical response."""
GLITCH_TICKS = 2
"""A response that fades within `rise_s` and this many ticks was a bad reading, unless it was recognised."""
HOLDING = 0.9
"""A fading smell changes pattern. So a tick is no evidence if the response is heading for less than this share of
itself, or has a label and is falling below this share of its peak."""
OVERLAP, SPOILS_PPM, SPOILS_WINDOW = 0.05, 0.15, 0.3
"""Shares of the response: a residue that is allowed for, one that withholds ppm, and one that spoils a window."""
RECHECK = 3.5
"""In ticks: how often a label is checked while nothing speaks against it."""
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
CHECK_S = 60.0
"""How often the baseline is compared with that of training."""
LASTING_S = 3600.0
REFRESH, REFRESH_S = 1.25, 30.0
"""A standing verdict is reported again if intensity or ppm have changed by this factor, but no sooner than this."""

_SAY_SO = "If the air is clean, say so with the clean-air command."
STARTED_IN_SMELL = f"The air has looked like a smell since the start. {_SAY_SO}"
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
        super().__init__(model.recipe, thresholds, live.tick_s, channels)
        self._recipe, self._live, inputs = model.recipe, live, len(model.recipe.inputs)
        self._gas_names = self._watch.names[:inputs]
        self._evidence = Evidence(live.needed, live.wait_s, live.hold_s)
        self._check = BoardCheck(live, model.recipe.inputs, self._gas_names)
        self._upkeep = Upkeep(classifier, list(dict.fromkeys(source.channel.owner for source in model.recipe.inputs)))
        if live.air and live.evidence == "ticks":
            self._upkeep = self._patterns = PatternUpkeep(classifier, self._gas_names)
        self._tracker = AirTracker(live.air) if live.air else None
        self._smooth: Smoother | None = None
        self._running = RunningLevels(live.memory_s)
        self._window: WindowJudge | None = None
        self._lag_s = np.array(live.air.lag_s if live.air else ())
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
        """Wait for the heaters to settle, as after a reset of the board. The baseline is kept."""
        self._window = None
        if self._tracker and self._check.board in ("swapped", "rescaled"):  # that may just have been mended
            self._tracker, self._check.board = AirTracker(self._tracker.settings), "unknown"
        elif self._tracker:
            self._tracker.reheat()

    def mark_clean_air(self) -> list[Status]:
        """Take the present air as the baseline. Nothing happens in a model of data with no clean air."""
        tracker, smooth = self._tracker, self._smooth
        if tracker is None:
            return []
        tracker.vouched, tracker.doubted = True, False
        if smooth is None or tracker.phase is Air.WARMING_UP or self._faulty:
            return []
        tracker.adopt(smooth.time_s, smooth.level)
        self._check.check_baseline(tracker)
        self._evidence.settle(None)
        self._window = None
        return self._report(self._status(self._time_s))

    def take_over(self, previous: Engine) -> None:
        """Keep the baseline of the engine that this one replaces, if both have the same gas channels."""
        if not isinstance(previous, LiveClassifier) or previous._gas_names != self._gas_names:
            return
        if (previous._live.memory_s, previous._recipe) == (self._live.memory_s, self._recipe):
            self._running = previous._running
        if self._tracker and previous._tracker and previous._smooth:
            previous._catch_up()
            # Another knee or compensation gives other levels for the same air, so the baseline moves with them.
            shift = self._to_levels(previous._readings) - previous._to_levels(previous._readings)
            if np.isfinite(shift).all():
                self._tracker.take_over(previous._tracker, shift)
                self._smooth = Smoother(
                    self._tracker.settings.smooth_s, previous._tick_s, previous._smooth.level + shift
                )
                self._time_s, self._due_s, self._tick_s = previous._time_s, previous._due_s, previous._tick_s
                if self._tracker.phase is not Air.WARMING_UP:
                    self._check.check_baseline(self._tracker)

    def finish(self) -> list[Status]:
        """Decide on a window that is nearly full, because the stream has ended."""
        if self._window is None or (decision := self._window.finish()) is None:
            return []
        self._window = None
        self._settle_window(decision, self._tick_s)
        return self._report(self._status(self._time_s))

    def _tick(self, time_s: float, levels: Floats) -> Status | None:
        step_s, self._tick_s = min(time_s - self._tick_s, 2 * self._live.tick_s), time_s
        if self._tracker:
            self._track(self._tracker, time_s, levels, step_s)
        elif self._live.evidence == "ticks":
            latest = self._upkeep.decide(self._running.add(time_s, levels))
            self._evidence.add(latest, step_s, 1.0)
            self._ppm = latest.ppm if latest.label == self._label else None
        elif self._window is None:
            self._open_window(time_s, levels)
        if self._window and (decision := self._window.add(time_s, levels)):
            self._settle_window(decision, time_s)
            if self._window.full:
                # With no tracker, the first tick of a window is its baseline, unless that tick is a smell.
                baseline = self._window.baseline if self._tracker or self._label is not None else levels
                self._window = None
                if self._tracker is None or self._live.evidence == "windows":
                    self._open_window(time_s, baseline).add(time_s, levels)
        return self._status(time_s)

    def _track(self, tracker: AirTracker, now_s: float, levels: Floats, step_s: float) -> None:
        air, smooth, evidence, kind = tracker.settings, self._smooth, self._evidence, self._live.evidence
        if smooth is None:
            smooth = self._smooth = Smoother(air.smooth_s, now_s, levels)
        else:
            hole = now_s - smooth.time_s > max(air.settle_s, HOLE * smooth.step_s)
            smooth.add(now_s, levels)
            if hole and size_of(smooth.step) > JUMP * air.typical:
                self._window = None
                tracker.reheat()
        before, began_s, label = tracker.phase, tracker.since_s, self._label
        if label not in (None, self._spell) or (before is not Air.SMELL and now_s - began_s > DIP * air.rise_s):
            self._spell, self._spell_s = label, now_s
        phase = tracker.add(smooth, label is not None, now_s - self._spell_s >= SPELL * air.rise_s)
        if phase is Air.SMELL:
            # A window cannot be taken again in the middle of a smell, so its verdict outlives a reset.
            carries_on = (kind != "ticks" and before is Air.REHEATING) or (kind == "windows" and self._window)
            if before is not Air.SMELL and not carries_on:
                evidence.settle(None)
                self._latest, self._check.unresponsive = None, False
            if kind == "ticks":
                self._weigh_tick(tracker, smooth, step_s)
            else:
                self._watch_window(tracker, now_s)
        elif phase is Air.FADING and before is Air.SMELL and self._latest and evidence.verdict is None:
            if now_s - began_s >= air.rise_s + GLITCH_TICKS * self._live.tick_s:
                evidence.settle(unrecognised(self._latest))
                self._verdict_s = now_s
        elif phase is Air.CLEAN or (phase is Air.FADING and kind != "windows"):
            # A verdict stands long enough to be read, even if the smell has gone.
            if evidence.verdict and now_s - self._verdict_s >= air.settle_s:
                evidence.settle(None)
            if phase is Air.CLEAN and (kind != "windows" or now_s - tracker.since_s >= air.settle_s):
                self._window = None
        if phase is Air.CLEAN and (before is not Air.CLEAN or now_s - self._checked_s >= CHECK_S):
            self._checked_s = now_s
            self._check.check_baseline(tracker)

    def _weigh_tick(self, tracker: AirTracker, smooth: Smoother, step_s: float) -> None:
        """Follow where the response is heading, and take the verdict and ppm from that."""
        live, evidence, response = self._live, self._evidence, tracker.response
        named = self._label is not None
        if named and tracker.size < HOLDING * tracker.peak and response.dot(smooth.step) < 0:
            return
        drive = response + smooth.step * (self._lag_s / smooth.step_s - 0.5)
        if drive.dot(response) < HOLDING * len(response) * tracker.size**2:
            return
        kept = math.exp(-step_s / (DRIVE_MEMORY * tracker.settings.rise_s)) if self._latest else 0.0
        self._drive = drive + kept * (self._drive - drive)
        self._intensity = size_of(self._drive) / tracker.settings.typical
        if not named or evidence.in_doubt or smooth.time_s - self._judged_s >= RECHECK * live.tick_s:
            self._judge(tracker, smooth.time_s, drive, step_s)
        age_s = smooth.time_s - tracker.since_s
        if age_s >= live.ppm_from_s and smooth.time_s - self._ppm_s >= tracker.settings.rise_s:
            self._ppm_s = smooth.time_s
            self._measure_ppm(tracker, age_s)

    def _judge(self, tracker: AirTracker, now_s: float, drive: Floats, step_s: float) -> None:
        """Classify one tick, allowing for the residue of earlier smells, and add that to the evidence."""
        self._judged_s = now_s
        trials, ticks = [self._patterns.judge(drive)], step_s / self._live.tick_s
        if size_of(tracker.residue) > OVERLAP * tracker.size:
            left = tracker.residue * (1 - self._lag_s * tracker.decay)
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

    def _open_window(self, now_s: float, baseline: Floats) -> WindowJudge:
        early = self._live.evidence == "windows" and self._evidence.verdict is None
        self._window = WindowJudge(self._recipe, self._upkeep.decide, now_s, baseline, early)
        return self._window

    def _settle_window(self, decision: Decision, now_s: float) -> None:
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
        phase = tracker.phase if tracker else Air.SMELL
        if phase is Air.WARMING_UP or phase is Air.REHEATING:
            return "warming-up"
        if check.board == "rescaled":
            return "fault"
        if verdict is None and (phase is Air.SMELL or self._window):
            return "sampling"
        if verdict is None and phase is Air.FADING:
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

    def _status(self, now_s: float) -> Status | None:
        """Return the status, if it differs enough from the one that was last reported."""
        self._review()
        state, old = self._state(), self.status
        verdict = self._evidence.verdict if state in ("detected", "unrecognised") else None
        named = verdict if state == "detected" else None
        label, ppm, attention = named and named.label, named and self._ppm, self._attention(state, now_s)
        intensity = self._intensity if verdict and self._tracker else None
        faults = self._check.faults if state == "fault" else {}
        same = old and (state, label, attention, faults) == (old.state, old.label, old.attention, old.faults)
        if old and same:
            # The first ppm is news. Anything else waits, so that a sniff makes few statuses.
            due = now_s - old.time >= REFRESH_S and (_differs(intensity, old.intensity) or _differs(ppm, old.ppm))
            if not (ppm is not None and old.ppm is None) and (not due or self._evidence.in_doubt):
                return None
        nearest = verdict.label if verdict and not named and verdict.label != OTHER else None
        confidence = named and named.confidence
        ask = verdict is not None and self._upkeep.ask
        return Status(
            now_s, state, label, confidence, ppm, nearest, faults, intensity=intensity, attention=attention, ask=ask
        )


def _differs(now: float | None, then: float | None) -> bool:
    return now is not then if now is None or then is None else max(now, then) > REFRESH * min(now, then)
