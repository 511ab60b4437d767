"""Sends each event of a feed to its nose's own engine, and notices when a nose falls silent."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from calibration.data.channels import Channel
from calibration.wording import listed
from enose.acquire.events import Gap, Samples
from enose.acquire.silence import SilenceWatch
from enose.errors import InputError
from enose.model.contract import Engine, LiveModel
from enose.model.live.status import Problem, Status


@dataclass
class _Nose:
    channels: tuple[Channel, ...]
    engine: Engine | None
    """None for a device that does not fit the model."""
    watch: SilenceWatch
    silent: bool = False


class Noses:
    """Runs an engine for every device of one source. `now_s` is a monotonic clock, which a replay need not give."""

    def __init__(self, model: LiveModel, notify: Callable[[str], None]) -> None:
        self.model, self._notify = model, notify
        self.passed_over: dict[str, str] = {}
        self._noses: dict[str, _Nose] = {}
        self._started_s: float | None = None
        self._misfit_s = math.inf
        self._unheard = False

    def start_clock(self, now_s: float) -> None:
        """Treat the source as live from now on: silence is a fault, and statuses get the date."""
        self._started_s = now_s

    def add(self, samples: Samples, now_s: float = 0.0) -> list[Status]:
        nose = self._noses.get(samples.device)
        if nose is None or (nose.channels is not samples.channels and nose.channels != samples.channels):
            was_running, nose = nose and nose.engine, self._meet(samples, now_s)
            self._noses[samples.device] = nose
            if was_running and not nose.engine:  # its last verdict must not stand
                fault = fault_status(self.model, "missing", self.passed_over[samples.device])
                return self._stamped([msgspec.structs.replace(fault, time=samples.time_s[0].item())], samples.device)
        nose.watch.hear(now_s)
        nose.silent = False
        if nose.engine is None:
            return []
        return self._stamped(nose.engine.add(samples.time_s, samples.readings), samples.device)

    def interrupt(self, gap: Gap) -> None:
        """Tell a nose that its board has reset. Other gaps show in the times of its samples."""
        for name, engine in self._engines().items() if gap.reason == "reset" else ():
            if gap.device in (None, name):
                engine.restart()

    def mark_clean_air(self, nose: str | None) -> list[Status]:
        engines = self._engines()
        if not engines:
            raise InputError("no nose has sent readings yet, so there is no air to call clean.")
        if nose is not None and nose not in engines:
            raise InputError(f"there is no nose {nose!r}, only {listed([repr(name) for name in engines])}.")
        named = [name for name in engines if nose in (None, name)]
        changes = [status for name in named for status in self._stamped(engines[name].mark_clean_air(), name)]
        standing = (engines[name].status for name in named)
        if not changes and any(status and status.state in ("detected", "unrecognised") for status in standing):
            raise InputError(
                "this model has no baseline, so the command changes nothing. Label this air, and recalibrate."
            )
        return changes

    def replace_model(self, model: LiveModel) -> None:
        """Go on with another model. If it does not fit a nose that is running, raise and change nothing."""
        successors = {name: model.start(self._noses[name].channels) for name in self._engines()}
        for name, previous in self._engines().items():
            successors[name].take_over(previous)
            self._noses[name].engine = successors[name]
            self._noses[name].watch.expect(model.channels, 1 / model.rate_hz)
        self._noses = {name: self._noses[name] for name in successors}  # the others may fit now
        self.model, self.passed_over, self._misfit_s = model, {}, math.inf

    def check_silence(self, now_s: float) -> list[Status]:
        if not (engines := self._engines()):
            return self._wait_for_a_nose(now_s)
        changes = []
        for name, engine in engines.items():
            nose = self._noses[name]
            if not nose.silent and nose.watch.is_silent(now_s):
                nose.silent = True
                changes += self._stamped(engine.silence(), name)
        return changes

    def finish(self) -> list[Status]:
        engines = self._engines()
        if not engines:
            self._refuse_misfits()
        changes = [status for name, engine in engines.items() for status in self._stamped(engine.finish(), name)]
        if all(engine.status and engine.status.state == "warming-up" for engine in engines.values()):
            self._notify(
                "The stream ended in warm-up, before the air had been steady for long enough. "
                "`enose predict` classifies recordings that do not start with steady air."
            )
        return changes

    def _engines(self) -> dict[str, Engine]:
        return {name: nose.engine for name, nose in self._noses.items() if nose.engine}

    def _wait_for_a_nose(self, now_s: float) -> list[Status]:
        """Raise if only misfits have been heard for long enough, and report a fault once if nothing has."""
        patience_s = self._new_watch(now_s).patience_s
        if now_s - self._misfit_s > patience_s:
            self._refuse_misfits()
        if self._unheard or now_s - (self._started_s or 0.0) <= 2 * patience_s:
            return []
        self._unheard = True
        return self._stamped([fault_status(self.model, "silent")], "")

    def _meet(self, samples: Samples, now_s: float) -> _Nose:
        """Start an engine for a new device, or for one whose channels have changed."""
        engine, name = None, samples.device
        try:
            engine = self.model.start(samples.channels)
        except InputError as error:
            if not name:
                raise
            # A wildcard also matches things that are no nose. That is an error only if nothing else turns up.
            self.passed_over, self._misfit_s = self.passed_over | {name: str(error)}, min(self._misfit_s, now_s)
            self._notify(f"Passing over {name}: {error}")
        else:
            self.passed_over = {other: why for other, why in self.passed_over.items() if other != name}
            if (known := self._noses.get(name)) and known.engine:
                engine.take_over(known.engine)
        return _Nose(samples.channels, engine, self._new_watch(now_s))

    def _refuse_misfits(self) -> None:
        if self.passed_over:
            raise InputError(next(iter(self.passed_over.values())))

    def _new_watch(self, now_s: float) -> SilenceWatch:
        return SilenceWatch(self.model.channels, now_s, 1 / self.model.rate_hz)

    def _stamped(self, changes: list[Status], name: str) -> list[Status]:
        if not changes:
            return changes
        utc = None if self._started_s is None else datetime.now(UTC).isoformat(timespec="milliseconds")
        return [msgspec.structs.replace(status, time=round(status.time, 3), nose=name, utc=utc) for status in changes]


def fault_status(model: LiveModel, problem: Problem, *attention: str, nose: str = "") -> Status:
    """Return the status of a nose whose channels all have one problem."""
    return Status(0.0, "fault", faults={c.name: problem for c in model.channels}, attention=attention, nose=nose)
