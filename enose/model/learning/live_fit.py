"""Chooses how a model runs on a stream, and measures what it delivers by replaying held-out recordings."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Ints
from calibration.data.labels import is_clean_air
from calibration.features.onset import Thresholds
from enose.model.decision.training_set import TrainingSet
from enose.model.learning.fitting import fit_classifier
from enose.model.learning.live_levels import LevelFitter
from enose.model.learning.live_smells import SmellFitter
from enose.model.learning.planning import Plan, Planner
from enose.model.learning.replay import FoldModel, Outcome, replay, summarise_replay
from enose.model.learning.views import Views
from enose.model.live.score import HeldOutLive
from enose.model.live.settings import LiveSettings, repeats_windows
from enose.model.validation.nested import OuterFolds, Tick
from enose.model.validation.splits import folds, thin

TICK_REJECTIONS = 0.4
"""Of `false_rejections`. A stream is harder than the recordings, with its overlaps and short sniffs."""
WORTH_WINDOWS = 0.05
"""Windows are slower than ticks, so they must be right in this many more of the exposures. Levels get no such
advantage, since they drift."""
MAX_REPLAYS = 400

_Replays = list[dict[int, Outcome]]
"""Of one fold: the outcomes of each kind of live model."""


class Live(NamedTuple):
    """The live part of a model, what it delivers, and the `time_only` control of a level model."""

    settings: LiveSettings | None = None
    held_out: HeldOutLive | None = None
    time_only: float | None = None


def fit_live(outer: OuterFolds, planner: Planner, views: Views, plan: Plan, false_rejections: float) -> Live:
    """Fit each kind of live model that the data allows, and keep the one whose held-out replays are best."""
    onset = views.thresholds(plan.recipe)
    return _LiveFit(outer, planner, views, plan, onset, false_rejections).run() if onset else Live()


@dataclass(frozen=True, eq=False)
class _LiveFit:
    outer: OuterFolds
    planner: Planner
    views: Views
    plan: Plan
    onset: Thresholds
    false_rejections: float

    @cached_property
    def _smells(self) -> SmellFitter:
        share = TICK_REJECTIONS * self.false_rejections
        return SmellFitter(
            self.outer.study, self.plan.recipe, self.onset, self.outer.seed, self.planner.max_vectors, share
        )

    @cached_property
    def _fitter(self) -> SmellFitter | LevelFitter:
        smells = self._smells
        if smells.starts_in_clean_air():
            return smells
        return LevelFitter(smells.study, smells.recipe, smells.seed, smells.max_vectors, smells.false_rejections)

    def run(self) -> Live:
        outer, study, fitter = self.outer, self.outer.study, self._fitter
        everything = np.arange(len(study.labels))
        settings = fitter.fit(everything, final=True)
        kinds = [self._on_ticks] if settings else []
        if settings is None or repeats_windows(self.plan.recipe):
            kinds.append(self._on_windows)
        replayed = thin(study.labels, study.groups, MAX_REPLAYS, outer.seed) if fitter is self._smells else everything

        def replay_fold(train: Ints, test: Ints, tick: Tick) -> _Replays:
            return [replay(kind(train), study, np.intersect1d(test, replayed)) for kind in kinds]

        by_fold = outer.run(replay_fold, "Replaying held-out recordings")
        outcomes: dict[int, Outcome] = {}
        for k, fold in enumerate(by_fold):  # each with the kind that the other folds would choose
            outcomes |= fold[self._best(by_fold[:k] + by_fold[k + 1 :])]
        if settings is None or self._best(by_fold):
            settings = self._window_settings(everything, self.plan)
        levels = fitter if isinstance(fitter, LevelFitter) and settings.evidence == "ticks" else None
        held_out = summarise_replay(study, outcomes, by_time=levels is not None)
        return Live(settings, held_out, levels.time_only(outer.splits) if levels else None)

    def _best(self, by_fold: list[_Replays]) -> int:
        labels = self.outer.study.labels
        first, last = (
            np.mean([outcome.verdict == labels[row] for fold in by_fold for row, outcome in fold[kind].items()])
            for kind in (0, -1)
        )
        return int(last > first + WORTH_WINDOWS * (self._fitter is self._smells))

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
            folds(labels, study.groups[rows], self.outer.seed, 3),
            false_rejections=self.false_rejections,
        )
        return FoldModel(plan.recipe, (self.onset, self._window_settings(rows, plan), classifier))

    def _window_settings(self, rows: Ints, plan: Plan) -> LiveSettings:
        smells, blanks = self._smells, tuple(filter(is_clean_air, self.outer.study.classes))
        live = smells.tracking(rows) if self._fitter is smells else LiveSettings(tick_s=1.0, blanks=blanks)
        evidence = "windows" if repeats_windows(plan.recipe) else "window"
        return msgspec.structs.replace(live, tick_s=smells.interval_s, evidence=evidence)
