"""Replays held-out recordings through the live engine, and scores what it says."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset, Exposure
from calibration.data.labels import is_clean_air
from calibration.data.segments import unbroken_runs
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from enose.model.decision.classifier import Classifier
from enose.model.live.engine import LiveClassifier
from enose.model.live.score import HeldOutLive
from enose.model.live.settings import LiveSettings
from enose.model.live.status import Status
from enose.model.validation.estimate import grouped_interval

if TYPE_CHECKING:  # so that a second process need not import Numba
    from enose.model.validation.study import Study

MISSED, UNRECOGNISED = -1, -2
PARTS = 24
"""So many that two processes finish at about the same time."""
LEAST_BATCH = 32
"""In samples. Smaller batches cost more than an earlier stop saves."""


class FoldModel(NamedTuple):
    """As much of a model as the engine needs."""

    recipe: Recipe
    live_parts: tuple[Thresholds, LiveSettings, Classifier]


class Outcome(NamedTuple):
    """What the engine made of one exposure."""

    verdict: int
    """A class, `MISSED` or `UNRECOGNISED`."""
    verdict_s: float
    right_s: float
    """Only for a model of levels: the replay of a sniff stops once its verdict is certain."""
    length_s: float
    false_alarms: int
    clean_air_s: float


_NO_MODEL = Outcome(MISSED, np.nan, 0.0, 1.0, 0, 0.0)


class Replay:
    """Replays each model's `rows`. Each run starts a new engine, which is told of no onset.

    The engine is plain Python, which threads only slow down. So an `executor` of processes begins at once, and
    `outcomes` does the parts that it has not come to.
    """

    def __init__(
        self, models: Sequence[FoldModel | None], study: "Study", rows: Sequence[Ints], executor: Executor | None = None
    ) -> None:
        data, self._rows = study.dataset, rows
        fitted = {k: model for k, model in enumerate(models) if model}
        self._runs = [(k, run) for k in fitted for run in unbroken_runs(data, rows[k])]
        jobs = [(fitted[k], data.take(run)) for k, run in self._runs]
        size = len(jobs) // PARTS + 1
        self._parts = [partial(_replay_runs, jobs[i : i + size], study.classes) for i in range(0, len(jobs), size)]
        self._futures = [executor.submit(part) if executor else None for part in self._parts]

    def outcomes(self) -> list[dict[int, Outcome]]:
        """Return the outcome of each row, for each model."""
        pairs = reversed(list(zip(self._futures, self._parts, strict=True)))
        done = [future.result() if future and not future.cancel() else part() for future, part in pairs]
        outcomes = [dict.fromkeys(sorted(rows.tolist()), _NO_MODEL) for rows in self._rows]
        for (k, run), found in zip(self._runs, chain.from_iterable(reversed(done)), strict=True):
            outcomes[k] |= zip(run, found, strict=True)
        return outcomes


def _replay_runs(runs: Sequence[tuple[FoldModel, Dataset]], classes: tuple[str, ...]) -> list[list[Outcome]]:
    return [_replay_run(model, run, classes) for model, run in runs]


def _replay_run(model: FoldModel, run: Dataset, classes: tuple[str, ...]) -> list[Outcome]:
    engine, live = LiveClassifier(_warmed(model, run.exposures[0]), run.channels), model.live_parts[1]
    changes: list[Status] = []
    for exposure in run.exposures:
        time_s, readings, start = exposure.recording.time_s, exposure.recording.readings, 0
        may_stop = exposure is run.exposures[-1] and _goes_by_majority(exposure, live)
        while start < len(time_s):
            until_s = _open_until_s(exposure, changes, time_s[max(start - 1, 0)], classes) if may_stop else np.inf
            if until_s is None:
                break
            stop = max(int(time_s.searchsorted(until_s)), start) + LEAST_BATCH
            changes += engine.add(time_s[start:stop], readings[start:stop])
            start = stop
    changes += engine.finish()
    return [_outcome(exposure, classes, changes, live) for exposure in run.exposures]


def _goes_by_majority(exposure: Exposure, live: LiveSettings) -> bool:
    """Whether all that counts after the onset is the first verdict, and the one that stands longest."""
    return live.air is not None and live.evidence == "ticks" and not is_clean_air(exposure.label)


def _open_until_s(
    exposure: Exposure, changes: Sequence[Status], now_s: float, classes: tuple[str, ...]
) -> float | None:
    """Return the earliest time at which a verdict can be sure to stand longest; None if one already is."""
    now_s, standing_s = max(now_s, exposure.start_s), defaultdict[int, float](float)
    for status, end_s in zip(changes, [*(status.time for status in changes[1:]), now_s], strict=False):
        if (code := _code(status, classes)) != MISSED:
            standing_s[code] += max(end_s - max(status.time, exposure.start_s), 0.0)
    second_s, longest_s = sorted([0.0, 0.0, *standing_s.values()])[-2:]
    short_s = exposure.recording.time_s[-1] - now_s - (longest_s - second_s)
    return None if short_s < 0 and longest_s > 0 else now_s + short_s / 2


def _warmed(model: FoldModel, exposure: Exposure) -> FoldModel:
    """A recording with too little clean air to warm up in takes its first sample as the baseline, as training did."""
    onset, live, classifier = model.live_parts
    if live.air is None or exposure.start_s - exposure.recording.time_s[0] >= 1.5 * live.air.settle_s:
        return model
    live = msgspec.structs.replace(live, air=msgspec.structs.replace(live.air, starts_clean=True))
    return model._replace(live_parts=(onset, live, classifier))


def _outcome(exposure: Exposure, classes: tuple[str, ...], changes: Sequence[Status], live: LiveSettings) -> Outcome:
    label = classes.index(exposure.label)
    time_s, blank = exposure.recording.time_s, is_clean_air(exposure.label)
    starts_s = np.array([status.time for status in changes])
    ends_s = np.append(starts_s[1:], np.inf)

    def spans_s(first_s: float, last_s: float) -> Floats:
        return (np.minimum(ends_s, last_s) - np.maximum(starts_s, first_s)).clip(0)

    codes = np.array([_code(status, classes) for status in changes])
    clean = np.array([status.state == "clean-air" for status in changes])
    awake = np.array([status.state != "warming-up" for status in changes])
    # A verdict may come a little after a short sniff has ended.
    last_s = time_s[-1 if live.air else exposure.exposed.stop - 1]
    standing_s = spans_s(exposure.start_s, np.nextafter(last_s, np.inf))
    given = np.flatnonzero((standing_s > 0) & ((codes != MISSED) | (clean & (live.air is None))))
    codes = np.where(clean & blank, label, codes)
    if not len(given):
        verdict = label if blank and clean.any() else MISSED
    elif live.evidence == "windows":
        verdict = codes[given[-1]]
    else:
        verdict = max(set(codes[given].tolist()), key=lambda code: standing_s[codes == code].sum())
    air_ends_s = last_s if blank else exposure.start_s
    in_air_s = spans_s(time_s[0], air_ends_s) * awake
    alarmed = np.array([status.state in ("detected", "unrecognised") for status in changes])
    alarms = alarmed & ~np.append(False, alarmed[:-1]) & (in_air_s > 0)
    return Outcome(
        verdict=int(verdict),
        verdict_s=max(starts_s[given[0]] - exposure.start_s, 0.0) if len(given) and not blank else np.nan,
        right_s=float(standing_s[codes == label].sum()),
        length_s=float(standing_s.sum()),
        false_alarms=int(alarms.sum()),
        clean_air_s=float(in_air_s.sum()),
    )


def _code(status: Status, classes: tuple[str, ...]) -> int:
    if status.label is not None:
        return classes.index(status.label)
    return UNRECOGNISED if status.state in ("unrecognised", "fault") else MISSED


def summarise_replay(study: "Study", outcomes: dict[int, Outcome], by_time: bool) -> HeldOutLive:
    """Pool the outcomes. With `by_time`, accuracy counts seconds, and otherwise exposures."""
    rows = list(outcomes)
    verdicts, verdict_s, right_s, length_s, alarms, air_s = map(np.array, zip(*outcomes.values(), strict=True))
    labels, groups = study.labels[rows], np.unique(study.groups[rows], return_inverse=True)[1]
    confusion = np.zeros((len(study.classes),) * 2, np.int64)
    np.add.at(confusion, (labels[verdicts >= 0], verdicts[verdicts >= 0]), 1)
    weights = length_s / length_s.mean() if by_time else np.ones(len(rows))
    right = right_s / length_s.mean() if by_time else verdicts == labels
    by_class = np.bincount(labels, weights)
    return HeldOutLive(
        accuracy=float(right.sum() / weights.sum()),
        balanced_accuracy=float(np.mean(np.bincount(labels, right)[by_class > 0] / by_class[by_class > 0])),
        interval=grouped_interval(np.bincount(groups, right), np.bincount(groups, weights)),
        split=study.split,
        groups=int(groups.max()) + 1,
        exposures=len(rows),
        classes=study.classes,
        confusion=tuple(map(tuple, confusion.tolist())),
        missed=int((verdicts == MISSED).sum()),
        unrecognised=int((verdicts == UNRECOGNISED).sum()),
        no_label=tuple(np.bincount(labels[verdicts < 0], minlength=len(study.classes)).tolist()),
        wrong=int(confusion.sum() - confusion.trace()),
        false_alarms_per_hour=float(3600 * alarms.sum() / air_s.sum()) if air_s.sum() > 0 else None,
        clean_air_s=float(air_s.sum()),
        verdict_s=None if np.isnan(verdict_s).all() else float(np.nanmedian(verdict_s)),
    )
