"""Chooses how a model runs on a stream, and measures what it delivers by replaying held-out recordings."""

import math
from collections import ChainMap
from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Ints
from calibration.data.labels import is_clean_air
from calibration.features.onset import Thresholds
from enose.model.decision.classifier import Decision
from enose.model.decision.training_set import TrainingSet
from enose.model.inference.levels import typical_ticks
from enose.model.learning.fitting import fit_classifier
from enose.model.learning.live_levels import LevelFitter
from enose.model.learning.live_smells import SmellFitter
from enose.model.learning.planning import Plan, Planner
from enose.model.learning.replay import FoldModel, Outcome, Replay, summarise_replay
from enose.model.learning.views import Views
from enose.model.live.score import HeldOutLive
from enose.model.live.settings import LiveSettings, repeats_windows
from enose.model.validation.nested import OuterFolds
from enose.model.validation.splits import calibration_folds, thin

TICK_REJECTIONS = 0.4
"""Of `false_rejections`. A stream is harder than the recordings, with its overlaps and short sniffs."""
WORTH_REPEATED_WINDOWS, WORTH_ONE_WINDOW = 0.1, 0.35
"""Windows must be worth this much more than ticks. They are slower, and a single one misses short and slow smells too.
Against ticks of levels it is the other way round, since levels drift."""
MAX_REPLAYS = 400

_Replays = list[dict[int, Outcome]]
"""The outcomes in each fold."""


class Live(NamedTuple):
    """The live part of a model, what it delivers, and the `time_only` control of a level model."""

    settings: LiveSettings | None = None
    held_out: HeldOutLive | None = None
    time_only: float | None = None
    decisions: list[Decision] | None = None
    """Of a level model: what `predict` would make of each exposure, held out."""


def begin_live_fit(
    outer: OuterFolds, planner: Planner, views: Views, plan: Plan, false_rejections: float, executor: Executor | None
) -> Callable[[float], Live]:
    """Start to fit a live model: on ticks, unless held-out replays show that whole windows do better.

    The `executor` replays in the meantime. The function that finishes the fit takes the accuracy of whole windows
    from marked onsets.
    """
    if (onset := views.thresholds(plan.recipe)) is None:
        return lambda accuracy: Live()
    return _LiveFit(outer, planner, views, plan, onset, false_rejections, executor).finish


class _LiveFit:
    def __init__(
        self,
        outer: OuterFolds,
        planner: Planner,
        views: Views,
        plan: Plan,
        onset: Thresholds,
        false_rejections: float,
        executor: Executor | None,
    ) -> None:
        self.outer, self.planner, self.views, self.plan = outer, planner, views, plan
        self.onset, self.false_rejections, self._executor = onset, false_rejections, executor
        options = outer.seed, planner.max_vectors, TICK_REJECTIONS * false_rejections
        smells = self._smells = SmellFitter(outer.study, plan.recipe, onset, *options)
        self._fitter = smells if smells.starts_in_clean_air() else LevelFitter(outer.study, plan.recipe, *options)
        # Before the folds, so that their threads find the fitter's shared arrays ready.
        self._settings = self._fitter.fit(np.arange(len(outer.study.labels)), final=True)
        self._models = self._fit_folds(self._on_ticks)
        self._ticks = self._replay(self._models)

    def finish(self, window_accuracy: float) -> Live:
        study, fitter, repeated = self.outer.study, self._fitter, repeats_windows(self.plan.recipe)
        everything, settings, replays = np.arange(len(study.labels)), self._settings, self._ticks.outcomes()
        if fitter is self._smells:
            margin = WORTH_REPEATED_WINDOWS if repeated else WORTH_ONE_WINDOW
        else:  # with no baseline, nothing says when a single window should begin
            margin = -WORTH_REPEATED_WINDOWS if repeated else math.inf
        if settings is None:
            replays = self._replay(self._fit_folds(self._on_windows)).outcomes()
        elif 2 * window_accuracy - 1 > self._worth(replays) + margin:
            ticks, windows = replays, self._replay(self._fit_folds(self._on_windows)).outcomes()
            settings = None if self._worth(windows) > self._worth(ticks) + margin else settings
            # Each fold is scored with the kind that the other folds would choose.
            replays = [
                (windows if self._worth(windows, k) > self._worth(ticks, k) + margin else ticks)[k]
                for k in range(len(ticks))
            ]
        levels = fitter if settings and isinstance(fitter, LevelFitter) else None
        return Live(
            settings or self._window_settings(everything, self.plan),
            summarise_replay(study, dict(ChainMap(*replays)), by_time=levels is not None),
            levels.time_only(self.outer.splits) if levels else None,
            self._decisions(self._models) if levels else None,
        )

    def _fit_folds(self, fit: Callable[[Ints], FoldModel | None]) -> list[FoldModel | None]:
        return self.outer.run(lambda train, test, tick: fit(train), "Fitting live models on the folds")

    def _decisions(self, models: list[FoldModel | None]) -> list[Decision] | None:
        decisions: dict[int, Decision] = {}
        for model, (_, test) in zip(models, self.outer.splits, strict=True):
            if model is None:
                return None
            _, live, classifier = model.live_parts
            ticks = typical_ticks(self.outer.study.dataset.take(test), model.recipe, live)
            decisions |= zip(test.tolist(), classifier.decide_all(ticks), strict=True)
        return [decisions[row] for row in sorted(decisions)]

    def _replay(self, models: list[FoldModel | None]) -> Replay:
        outer, study = self.outer, self.outer.study
        most = MAX_REPLAYS if self._fitter is self._smells else len(study.labels)  # a run must stay whole
        replayed = thin(study.labels, study.groups, most, outer.seed)
        return Replay(models, study, [np.intersect1d(test, replayed) for _, test in outer.splits], self._executor)

    def _worth(self, replays: _Replays, left_out: int | None = None) -> float:
        """Return the share of right labels less that of wrong ones, so that a guess is worth no more than silence."""
        outcomes, labels = ChainMap(*(fold for k, fold in enumerate(replays) if k != left_out)), self.outer.study.labels
        return float(np.mean([1 if o.verdict == labels[row] else -(o.verdict >= 0) for row, o in outcomes.items()]))

    def _on_ticks(self, rows: Ints) -> FoldModel | None:
        live = self._fitter.fit(rows, final=False)
        return FoldModel(self.plan.recipe, (self.onset, live, live.classifier)) if live and live.classifier else None

    def _on_windows(self, rows: Ints) -> FoldModel | None:
        """Repeat the whole of training on these rows."""
        study = self.outer.study
        present, labels = np.unique(study.labels[rows], return_inverse=True)
        if len(present) < 2:
            return None
        plan = self.planner.choose(rows)
        data = self.views.training_set(plan)
        classifier = fit_classifier(
            TrainingSet(data.features[:, rows], labels, data.owners, data.per_input),
            tuple(study.classes[k] for k in present),
            plan.settings,
            calibration_folds(labels, study.groups[rows], self.outer.seed, 3),
            false_rejections=self.false_rejections,
        )
        return FoldModel(plan.recipe, (self.onset, self._window_settings(rows, plan), classifier))

    def _window_settings(self, rows: Ints, plan: Plan) -> LiveSettings:
        smells, blanks = self._smells, tuple(filter(is_clean_air, self.outer.study.classes))
        live = smells.tracking(rows) if self._fitter is smells else LiveSettings(tick_s=1.0, blanks=blanks)
        evidence = "windows" if repeats_windows(plan.recipe) else "window"
        return msgspec.structs.replace(live, tick_s=smells.interval_s, evidence=evidence)
