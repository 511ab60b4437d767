"""Choosing the sensors that predict numbers best, with an estimate that allows for the choice."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from calibration.arrays import Ints
from calibration.blas import one_blas_thread
from enose.io.data import Data, as_dataset
from enose.model.decision.novelty import choose_landmarks
from enose.model.decision.scorer import Score
from enose.progress import Progress, silent
from enose.regression.fitting import RidgeScorer
from enose.regression.problem import Problem
from enose.regression.result import BestOfSize, TargetSelection
from enose.regression.training import evaluate
from enose.selection.constraints import Constraints
from enose.selection.proposals import Proposals, Subset
from enose.selection.requirements import Catalogue, Requirements
from enose.selection.screening import Screen
from enose.selection.search import AccuracySearch

SEARCH_ROWS = 160
SCORE_COST = 1000.0
"""Of one subset on that many rows, in the units of `InnerFolds.cost`."""
SCREEN_CLASSES = 6


@one_blas_thread()
def select_for_targets(
    data: Data,
    targets: str | Sequence[str],
    size: int | None = None,
    *,
    max_size: int | None = None,
    requirements: Requirements | None = None,
    algorithm: str = "auto",
    evaluations: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> TargetSelection:
    """Choose the few sensors that predict these numbers about as well as any, and estimate the error to expect.

    Args:
        data: Recordings, or their paths.
        targets: The columns, of the recordings or of their manifest, that hold the numbers.
        size: Exactly this many sensors.
        max_size: At most this many; 8 by default.
        requirements: Budgets, and sensors that must or must not be in.
        algorithm: As for `search_subsets`.
        evaluations: The most subsets to score for each size.
        seed: The same seed gives the same result.
        progress: Called with the stage, the steps done and the steps in all.
    """
    targets = [targets] if isinstance(targets, str) else targets
    problem = Problem.of(as_dataset(data, targets=targets), targets)
    parts = {channel.owner: channel.part for channel in problem.dataset.gas_channels}
    catalogue = Catalogue(parts, size, max_size, requirements or Requirements(), problem.dataset.rejected)

    def choose(rows: Ints) -> tuple[Subset, AccuracySearch]:
        """Return the cheapest, or else the smallest, subset within one standard error of the best."""
        search = _search(problem, rows, catalogue.constraints, seed)
        for each in catalogue.constraints.sizes:
            search.explore(each, algorithm, evaluations, seed)
        good = search.near_best(search.all_leaders())
        return min(good, key=lambda key: (search.price(key), len(key))), search

    progress("Searching", 0, 1)
    chosen, search = choose(np.arange(len(problem.targets)))
    held_out, _ = evaluate(problem, lambda rows: problem.inputs_of(np.array(choose(rows)[0])), seed, progress)
    best = {len(key): key for key in search.all_leaders()}.values()
    named = {key: tuple(problem.dataset.sensors[k] for k in key) for key in search.all_leaders()}
    return TargetSelection(
        sensors=named[chosen],
        parts=tuple(catalogue.chosen(k) for k in chosen),
        sizes=tuple(BestOfSize(named[key], (1 - search.scores[key].smoothed) ** 0.5) for key in best),
        held_out=held_out,
        warnings=held_out.warnings(),
        rejected=problem.dataset.rejected,
        data_digest=problem.digest(named[chosen]),
    )


def _search(problem: Problem, rows: Ints, constraints: Constraints, seed: int) -> AccuracySearch:
    """Return the sensor search on these rows. A subset scores the share of the targets' variance that it explains."""
    scorer = RidgeScorer.of(problem, rows, seed, SEARCH_ROWS)
    settings = scorer.tune(problem.inputs_of(constraints.allowed))

    def score(subset: Ints) -> Score:
        errors = scorer.fold_errors(problem.inputs_of(subset), settings)
        explained = 1 - float(errors.sum())
        # Rounded, so that subsets which differ by no amount that matters count as tied.
        return Score(explained, round(explained, 3), (1 - errors * len(errors)).astype(np.float32))

    # The screen wants classes, so the rows are shared out among a few that lie far apart in their targets.
    y, z = scorer.targets, scorer.features[settings.candidate]
    classes = cdist(y, y[np.append(0, choose_landmarks(y, np.zeros(1, np.int64), SCREEN_CLASSES - 1))]).argmin(axis=1)
    screen = Screen(z.reshape(len(z), -1), problem.owners.repeat(z.shape[2]), classes)
    return AccuracySearch(lambda subsets, _: list(map(score, subsets)), Proposals(screen, constraints), SCORE_COST)
