"""Choosing the sensors that predict numbers best, with an estimate that allows for the choice."""

from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.blas import one_blas_thread
from enose.io.data import Data, as_dataset
from enose.optimize.subsets import search_subsets
from enose.progress import Progress, silent
from enose.regression.fitting import RidgeScorer
from enose.regression.problem import Problem
from enose.regression.result import BestOfSize, TargetSelection
from enose.regression.training import evaluate
from enose.selection.constraints import Constraints
from enose.selection.requirements import Catalogue, Requirements

EVALUATIONS = 80
"""For each size, beside the best of the size before with each other sensor added."""
SEARCH_ROWS = 160
MAX_CANDIDATES = 64
"""Of a wider array, only this many are searched: those that do best alone."""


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

    def search(rows: Ints) -> list[tuple[Ints, Floats]]:
        return _best_of_each_size(problem, rows, catalogue.constraints, algorithm, evaluations, seed)

    progress("Searching", 0, 1)
    found = search(np.arange(len(problem.targets)))
    chosen = _recommended(found)
    held_out, _ = evaluate(problem, lambda rows: problem.inputs_of(_recommended(search(rows))), seed, progress)
    sensors = tuple(problem.sensors[k] for k in chosen)
    return TargetSelection(
        sensors=sensors,
        parts=tuple(catalogue.chosen(k) for k in chosen.tolist()),
        sizes=tuple(BestOfSize(tuple(problem.sensors[k] for k in s), float(e.sum()) ** 0.5) for s, e in found),
        held_out=held_out,
        warnings=held_out.warnings(),
        rejected=problem.dataset.rejected,
        data_digest=problem.digest(sensors),
    )


def _best_of_each_size(
    problem: Problem, rows: Ints, constraints: Constraints, algorithm: str, evaluations: int | None, seed: int
) -> list[tuple[Ints, Floats]]:
    """Return the best subset of each size on these rows, with its error in each inner fold."""
    scorer = RidgeScorer.of(problem, rows, seed, SEARCH_ROWS)
    settings = scorer.tune(problem.inputs_of(constraints.allowed))

    def errors(subsets: Ints) -> list[float]:
        pairs = zip(subsets, constraints.fits(subsets), strict=True)
        return [scorer.fold_errors(problem.inputs_of(s), settings).sum() if fits else np.inf for s, fits in pairs]

    ranked = constraints.allowed[np.argsort(errors(constraints.allowed[:, None]), kind="stable")]
    found, best = (
        [],
        np.union1d(constraints.required, ranked[: max(constraints.sizes[0] - 1 - len(constraints.required), 0)]),
    )
    for size in constraints.sizes:
        cheapest = constraints.cheapest_subsets(size)
        order = np.concatenate([constraints.candidates(size, ranked)[: max(MAX_CANDIDATES, size)], cheapest.ravel()])
        starts = [*cheapest, *([*best, added] for added in order)]
        best = search_subsets(
            errors,
            len(problem.sensors),
            size,
            algorithm=algorithm,
            evaluations=evaluations or (None if algorithm == "exhaustive" else EVALUATIONS + len(starts)),
            seed=seed,
            starts=starts,
            order=order,
            required=constraints.required,
        ).subsets[0]
        found.append((best, scorer.fold_errors(problem.inputs_of(best), settings)))
    return found


def _recommended(found: list[tuple[Ints, Floats]]) -> Ints:
    """Return the smallest subset whose error is within one standard error of the best one's."""
    least = min((errors for _, errors in found), key=np.sum)
    excesses = ((subset, errors - least) for subset, errors in found)
    return next(subset for subset, excess in excesses if excess.sum() <= excess.std() * len(excess) ** 0.5)
