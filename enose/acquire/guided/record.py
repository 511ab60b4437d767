"""The guided run: baseline, exposure, check and recovery, over and over. Its timing is by the frames' own clock."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path

import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import Exposure, Recording
from enose.acquire.feed import Feed
from enose.acquire.guided.checks import Verdict, judge
from enose.acquire.guided.exposure_file import ExposureFile
from enose.acquire.guided.from_file import add_whole
from enose.acquire.guided.plan import Plan, Session, Trial
from enose.acquire.guided.reader import Bench, Ended
from enose.acquire.guided.valves import Valves
from enose.acquire.lookup import Device, profile_for, source_for
from enose.acquire.operator import Operator
from enose.acquire.storage.folder import Folder
from enose.acquire.storage.raw_capture import RawCapture
from enose.errors import InputError
from enose.io.manifest import Entry
from firmware_bridge.transports.replay import ReplaySource

ATTEMPTS = 3
SILENCE_S = 5.0
RECOVERED_SHARE = 0.15
"""Of the last response. Being steady is not enough: sensors are steady over a sample that was left in place, too."""
FAINT_CHANGE = 0.1
"""Recovery from a change of level below this cannot be told from drift."""
NEW_BASELINE_S = 600.0
"""Sensors that have been steady for this long will come back no further."""


def record_exposures(
    source: str | Path,
    out: str | Path,
    plan: Plan,
    device: Device = None,
    *,
    operator: Operator | None = None,
    raw: bool = False,
    stop: threading.Event | None = None,
) -> Session:
    """Add the plan's exposures to the manifest folder `out`. With no `operator`, it runs unattended and silently.

    A file cannot be given samples, so it takes one label and is added whole, as one exposure.
    """
    profile = profile_for(source, device)
    link = source_for(source, profile)
    if isinstance(link, ReplaySource) and (len(plan.labels) > 1 or len(plan.ppm) > 1):
        raise InputError(f"{link.name} is a file, so it is added whole, as one exposure. Give it one label.")
    with ExitStack() as stack:
        folder = stack.enter_context(Folder(out))
        taps = [stack.enter_context(closing(RawCapture(folder.path))).add] if raw else []
        feed = Feed(link, profile, notes=True, one_device=True, stop=stop, taps=taps)
        valves = Valves(feed, plan.labels)
        stack.enter_context(feed.opened())
        stack.callback(valves.make_safe)
        folder.log_start(feed.name, device)
        if isinstance(link, ReplaySource):
            session = add_whole(feed, folder, plan)
        else:
            session = _Run(feed, folder, valves, plan, operator).run()
        folder.log("stop", kept=len(session.kept), frames=feed.health.frames, gaps=feed.health.gaps)
    if not feed.health.frames and not feed.stop.is_set():
        raise InputError(feed.explain())
    return session


class _Run:
    def __init__(self, feed: Feed, folder: Folder, valves: Valves, plan: Plan, operator: Operator | None) -> None:
        self._feed, self._folder, self._valves, self._plan, self._operator = feed, folder, valves, plan, operator
        self._attended = operator is not None and plan.every_s is None and feed.live
        self._trials = plan.trials(session=len(list(folder.path.glob("*.csv"))))
        self._session = Session(feed.name, len(self._trials))
        self._bench = Bench(feed, folder, valves, plan.baseline_s, self._say)
        self._onset_s = -math.inf
        self._before: tuple[Floats, Floats] | None = None
        """The baseline of the last exposure, and its response."""

    def run(self) -> Session:
        try:
            self._wait(lambda: self._bench.has_started, lambda: "Waiting for the first frames")
            for number, trial in enumerate(self._trials, 1):
                if not any(self._attempt(trial, f"{number}/{len(self._trials)}") for _ in range(ATTEMPTS)):
                    self._warn(f"gave up on one exposure of {trial} after {ATTEMPTS} tries")
        except Ended:
            if self._bench.file and self._bench.exposing:
                self._set_aside(self._bench.file, "the run ended during it")
        finally:
            self._bench.close_file()
        self._session.health = self._feed.health
        return self._session

    def _attempt(self, trial: Trial, count: str) -> bool:
        """False if the trial should be done again."""
        was_steady = self._wait_for_baseline()
        self._bench.close_file()
        if self._attended:
            verb = "start" if self._valves.fitted else "bring it to the nose"
            reply = self._ask(f"{count}: get {trial} ready. Press Enter, then {verb} (s skips it, q quits).")
            if reply == "s":
                return True
        due_s = self._onset_s + (self._plan.every_s or 0)
        self._wait(
            lambda: self._bench.now_s >= due_s and self._bench.has_air,
            lambda: f"Next: {trial}, in {max(due_s - self._bench.now_s, 0):.0f} s",
        )
        unsteady = "the baseline moved" if was_steady else "the baseline had not settled"
        doubted = [] if self._bench.steadiness.steady else [unsteady]
        self._say(f"{count}: {trial} now.")
        file, verdict, entry = self._expose(trial)
        if verdict.spoilt:
            self._set_aside(file, "; ".join(verdict.spoilt))
            return False
        doubts = "; ".join(doubted + verdict.doubts)
        # Listed only after the answer; but a run that ends at the question must not lose a whole exposure.
        redo = False
        try:
            redo = bool(doubts) and self._attended and self._ask(f"{doubts}. Enter keeps it, r redoes it.") == "r"
        finally:
            if redo:
                self._set_aside(file, doubts)
            else:
                self._keep(file, entry, verdict, doubts)
        return not redo

    def _wait_for_baseline(self) -> bool:
        began_s = steady_since_s = self._bench.now_s

        def ready() -> bool:
            nonlocal steady_since_s
            self._check_attendance()
            if not self._bench.steadiness.steady:
                steady_since_s = self._bench.now_s
            recovered = self._share_left() <= RECOVERED_SHARE or self._bench.now_s - steady_since_s > NEW_BASELINE_S
            waited_enough = self._bench.now_s - began_s >= self._plan.max_wait_s
            return self._bench.has_air and ((self._bench.steadiness.steady and recovered) or waited_enough)

        def status() -> str:
            share = self._share_left()
            left = f"{share:.0%} of the last response is left; " if share > RECOVERED_SHARE else ""
            return f"Clean air: {left}{self._bench.steadiness}"

        self._say("Clean air: waiting for a steady baseline.")
        self._wait(ready, status)
        return self._bench.steadiness.steady

    def _share_left(self) -> float:
        if self._before is None:
            return 0.0
        baseline, change = self._before
        # Only what lies along the response counts: drift, and the tail of an earlier exposure, do not.
        return float(np.nansum((self._bench.steadiness.level - baseline) * change) / (change @ change))

    def _expose(self, trial: Trial) -> tuple[ExposureFile, Verdict, Entry]:
        baseline, self._onset_s = self._bench.steadiness.level.copy(), self._bench.now_s
        file, air_rows = self._bench.begin(trial.label)
        self._valves.expose(trial.label)
        end_s = self._onset_s + self._plan.exposure_s
        self._wait(
            lambda: self._bench.now_s >= end_s or bool(self._bench.breaks) or self._is_cut_off(),
            lambda: f"{trial}: {max(end_s - self._bench.now_s, 0):.0f} s left",
        )
        self._valves.purge()
        if self._attended and not self._valves.fitted:
            self._say("Take it away.")
        taken = self._bench.end()
        time_s = (taken.time_s - file.origin_s).round(6)
        # The last frame before the command is the last of clean air.
        onset_s, last_s = float(time_s[min(air_rows, len(time_s) - 1)]), float(time_s[-1])
        exposure = Exposure(Recording(file.name, time_s, taken.readings), trial.label, onset_s=onset_s, end_s=last_s)
        breaks = self._bench.breaks or (
            [] if self._bench.now_s >= end_s else ["silence" if self._feed.health.connected else "disconnected"]
        )
        verdict = judge(exposure, taken.channels, self._bench.steadiness.levels(taken.readings), breaks)
        self._before = (baseline, verdict.change) if np.abs(verdict.change).max() > FAINT_CHANGE else None
        day = date.today().isoformat()
        return file, verdict, Entry("", trial.label, self._plan.group, onset_s, last_s, trial.ppm, day)

    def _is_cut_off(self) -> bool:
        """With no frames there is no time, and a valve would stay open for good."""
        health = self._feed.health
        return not health.connected or health.silent_s > max(SILENCE_S, self._plan.exposure_s)

    def _keep(self, file: ExposureFile, entry: Entry, verdict: Verdict, doubts: str) -> None:
        self._session.kept.append(file.keep(entry))
        self._folder.log("kept", file=file.name, label=entry.label, doubts=doubts)
        if doubts:
            self._warn(f"kept {file.name}, though {doubts}")
        else:
            strongest = int(np.abs(verdict.change).argmax())
            name, fold = self._bench.steadiness.names[strongest], math.exp(abs(verdict.change[strongest]))
            self._say(f"Kept {file.name}: {name} changed most, {fold:.2f}-fold.")

    def _set_aside(self, file: ExposureFile, reason: str) -> None:
        self._session.set_aside[file.name] = reason
        self._folder.log("set aside", file=file.name, reason=reason)
        self._say(f"Set {file.name} aside: {reason}.")

    def _ask(self, question: str) -> str:
        assert self._operator
        self._operator.ask(question)
        while (reply := self._operator.answer()) is None:
            self._check_attendance()
            if not self._attended:
                return ""
            self._bench.tick()
        if (reply := reply.strip().lower()[:1]) == "q":
            raise Ended
        return reply

    def _check_attendance(self) -> None:
        """Valves can go on alone. Without them, clean air would be recorded under every label."""
        if not (self._attended and self._operator and self._operator.has_left()):
            return
        if self._valves.fitted:
            self._attended = False
        elif self._onset_s > -math.inf:
            raise Ended
        else:
            raise InputError(
                "standard input is closed, so nobody can say when a sample is there. Run it in a terminal; or pass "
                "--every S, to start an exposure every S seconds unasked (0: as soon as the baseline is steady)."
            )

    def _wait(self, done: Callable[[], bool], status: Callable[[], str]) -> None:
        while not done():
            if self._operator:
                self._operator.show(lambda: self._feed.health.problem or status())
            self._bench.tick()

    def _say(self, text: str) -> None:
        if self._operator:
            self._operator.say(text)

    def _warn(self, text: str) -> None:
        self._session.warnings.append(text)
        self._say(f"{text[0].upper()}{text[1:]}.")
