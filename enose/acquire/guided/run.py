"""The loop of a guided run: baseline, prompt, exposure, check and recovery. All timing is by the frames' own clock."""

import math
from collections.abc import Callable
from datetime import date

import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import Exposure, Recording
from calibration.wording import counted
from enose.acquire.feed import Feed
from enose.acquire.guided.checks import ExposureCheck, check_exposure
from enose.acquire.guided.exposure_file import ExposureFile
from enose.acquire.guided.plan import Plan, Session, Trial
from enose.acquire.guided.reader import NoseReader, RunEnded
from enose.acquire.guided.valves import Valves
from enose.acquire.operator import Choice, Operator, Phase, Question, RunStatus
from enose.acquire.storage.folder import RecordingFolder
from enose.errors import InputError
from enose.io.manifest import MANIFEST_NAME, Entry

ATTEMPTS = 3
SILENCE_S = 5.0
RECOVERED_SHARE = 0.15
"""The share of the last response that may be left. Sensors are also steady over a sample that was left in place."""
FAINT_CHANGE = 0.1
"""Recovery from a change of level below this cannot be told from drift."""
NEW_BASELINE_S = 600.0
"""Sensors that have been steady for this long will recover no further."""


class GuidedRun:
    def __init__(
        self, feed: Feed, folder: RecordingFolder, valves: Valves, plan: Plan, operator: Operator | None
    ) -> None:
        self._feed, self._folder, self._valves, self._plan = feed, folder, valves, plan
        self._operator = operator or Operator()
        self._attended = operator is not None and plan.every_s is None and feed.live
        self._trials = plan.trials(session=len(list(folder.path.glob("*.csv"))))
        self._session = Session(feed.name, len(self._trials))
        self._reader = NoseReader(feed, folder, valves, self._operator, plan.baseline_s)
        self._number, self._onset_s = 1, -math.inf
        self._last_response: tuple[Floats, Floats] | None = None
        """The baseline of the last exposure, and its change of level."""

    def run(self) -> Session:
        reader = self._reader
        try:
            self._wait("connecting", lambda: reader.has_started, lambda: "Waiting for the first frames")
            for number, trial in enumerate(self._trials, 1):
                self._number = number
                if not any(self._attempt(trial) for _ in range(ATTEMPTS)):
                    self._warn(f"gave up on one exposure of {trial} after {ATTEMPTS} tries")
        except RunEnded:
            if reader.file and reader.exposing:
                self._set_aside(reader.file, "the run ended during it")
        finally:
            reader.close_file()
        return self._session

    def _attempt(self, trial: Trial) -> bool:
        """Record one exposure. Return False if it should be done again."""
        reader, count = self._reader, f"{self._number}/{len(self._trials)}"
        was_steady = self._wait_for_baseline()
        reader.close_file()
        then = "" if self._valves.fitted else " Bring it to the nose only after the start."
        left = self._response_left()
        caution = f"{left:.0%} of the last response is left: is that sample gone?" if left > RECOVERED_SHARE else ""
        if self._ask(f"{count}: get {trial} ready.{then} {caution}".rstrip(), "start", "skip", caution) == "skip":
            return True
        due_s = self._onset_s + (self._plan.every_s or 0)
        self._wait("waiting", lambda: reader.now_s >= due_s and reader.has_baseline, lambda: f"Next: {trial}", due_s)
        if was_steady and not reader.steadiness.steady and not self._attended:
            self._wait_for_baseline()
        self._operator.say(f"{count}: {trial} now.")
        file, check, entry = self._expose(trial)
        if check.faults:
            self._set_aside(file, "; ".join(check.faults))
            return False
        doubts, redo = "; ".join(check.doubts), False
        try:
            redo = bool(doubts) and self._ask(f"{doubts}.", "keep", "redo") == "redo"
        finally:  # a run that ends at the question keeps the exposure
            if redo:
                self._set_aside(file, doubts)
            else:
                self._keep(file, entry, check, doubts)
        return not redo

    def _wait_for_baseline(self) -> bool:
        """Wait for steady, recovered sensors, or for `max_wait_s`. Return whether they are steady."""
        reader = self._reader
        began_s = steady_since_s = reader.now_s

        def ready() -> bool:
            nonlocal steady_since_s
            self._check_attendance()
            if not (steady := reader.steadiness.steady):
                steady_since_s = reader.now_s
            recovered = self._response_left() <= RECOVERED_SHARE or reader.now_s - steady_since_s > NEW_BASELINE_S
            return reader.has_baseline and ((steady and recovered) or reader.now_s - began_s >= self._plan.max_wait_s)

        def text() -> str:
            share = self._response_left()
            left = f"{share:.0%} of the last response is left; " if share > RECOVERED_SHARE else ""
            return f"Clean air: {left}{reader.steadiness}"

        self._operator.say("Clean air: waiting for a steady baseline.")
        self._wait("baseline", ready, text)
        return reader.steadiness.steady

    def _response_left(self) -> float:
        """Project the present offset from the last baseline onto the last response, which leaves most drift out."""
        if self._last_response is None:
            return 0.0
        baseline, change = self._last_response
        return float(np.nansum((self._reader.steadiness.level - baseline) * change) / (change @ change))

    def _expose(self, trial: Trial) -> tuple[ExposureFile, ExposureCheck, Entry]:
        reader = self._reader
        baseline, steady, self._onset_s = reader.steadiness.level.copy(), reader.steadiness.steady, reader.now_s
        file, air_rows = reader.begin_exposure(trial.label)
        self._valves.expose(trial.label)
        end_s = self._onset_s + self._plan.exposure_s

        def is_over() -> bool:
            return reader.now_s >= end_s and not reader.scans_left

        def text() -> str:
            return f"{trial}, for {counted(reader.scans_left, 'more scan')}" if reader.scans_left else str(trial)

        self._wait("exposure", lambda: is_over() or bool(self._interruptions()), text, end_s)
        interruptions = reader.interruptions if is_over() else self._interruptions()
        self._valves.purge()
        if self._attended and not self._valves.fitted:
            self._operator.say("Take it away.")
        samples = reader.end_exposure()
        time_s = (samples.time_s - file.origin_s).round(6)
        # The last frame before the command is the last of clean air.
        onset_s, last_s = float(time_s[min(air_rows, len(time_s) - 1)]), float(time_s[-1])
        exposure = Exposure(Recording(file.name, time_s, samples.readings), trial.label, onset_s=onset_s, end_s=last_s)
        levels = reader.steadiness.levels(samples.readings)
        check = check_exposure(exposure, samples.channels, levels, interruptions, steady)
        self._last_response = (baseline, check.change) if np.abs(check.change).max() > FAINT_CHANGE else None
        day = date.today().isoformat()
        return file, check, Entry("", trial.label, self._plan.group, onset_s, last_s, trial.ppm, day)

    def _interruptions(self) -> list[str]:
        """Return why the exposure cannot go on. Without frames its clock stops, and a valve would stay open."""
        health = self._feed.health
        if self._reader.interruptions or not health.connected:
            return self._reader.interruptions or ["disconnected"]
        sleeps_s = [heater.silence_s for heater in self._reader.steadiness.heaters]
        return ["silence"] if health.silent_s > max(SILENCE_S, self._plan.exposure_s, *sleeps_s) else []

    def _keep(self, file: ExposureFile, entry: Entry, check: ExposureCheck, doubts: str) -> None:
        self._session.kept.append(file.keep(entry))
        self._folder.log("kept", file=file.name, label=entry.label, doubts=doubts)
        if file.is_pending:
            self._operator.say(
                f"{MANIFEST_NAME} is open in another program. {file.name} is safe and will be read with the rest; "
                "its row is added with the first exposure after you close it."
            )
        if doubts:
            self._warn(f"kept {file.name}, though {doubts}")
        else:
            strongest = int(np.abs(check.change).argmax())
            name, change = self._reader.steadiness.names[strongest], math.expm1(check.change[strongest])
            self._operator.say(f"Kept {file.name}: {name} changed most, by {change:+.0%}.")

    def _set_aside(self, file: ExposureFile, reason: str) -> None:
        self._session.set_aside[file.name] = reason
        self._folder.log("set aside", file=file.name, reason=reason)
        self._operator.say(f"Set {file.name} aside: {reason}.")

    def _ask(self, text: str, default: Choice, other: Choice, caution: str = "") -> Choice:
        """Ask the operator while reading on. An unattended run takes the default."""
        choice: Choice | None = None

        def answered() -> bool:
            nonlocal choice
            if (choice := self._operator.answer()) is None:
                self._check_attendance()
            return choice is not None or not self._attended

        if self._attended:
            self._operator.ask(Question(text, (default, other, "quit"), caution))
            self._wait("question", answered, lambda: text)
        if choice == "quit":
            raise RunEnded
        return choice or default

    def _check_attendance(self) -> None:
        """Once the operator has left, go on only with valves: by hand, clean air would be given every label."""
        if not (self._attended and self._operator.has_left()):
            return
        if self._valves.fitted:
            self._attended = False
        elif self._onset_s > -math.inf:
            raise RunEnded
        else:
            raise InputError(
                "standard input is closed, so nobody can say when a sample is there. Run it in a terminal; or pass "
                "--every S, to start an exposure every S seconds unasked (0: as soon as the baseline is steady)."
            )

    def _wait(
        self, phase: Phase, done: Callable[[], bool], text: Callable[[], str], until_s: float | None = None
    ) -> None:
        """Read the nose until `done`, showing `text` and a countdown to `until_s`."""

        def status() -> RunStatus:
            left_s = None if until_s is None or until_s <= self._reader.now_s else until_s - self._reader.now_s
            label, kept = self._trials[self._number - 1].label, len(self._session.kept)
            shown = self._feed.health.problem or text()
            return RunStatus(phase, shown, label, self._number, len(self._trials), kept, left_s)

        while not done():
            self._operator.show(status)
            self._reader.read()

    def _warn(self, text: str) -> None:
        self._session.warnings.append(text)
        self._operator.say(f"{text[0].upper()}{text[1:]}.")
