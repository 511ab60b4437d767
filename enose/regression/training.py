"""From recordings with numbers to a regressor, with an error that no test row had a part in."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.blas import one_blas_thread
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.provenance import Provenance
from enose.model.validation.nested import Folds, Tick
from enose.progress import Progress, silent
from enose.regression.estimate import HeldOutValues, held_out_values, rmse_by_name
from enose.regression.fitting import RidgeScorer, fit_svr
from enose.regression.model import Regressor
from enose.regression.problem import MIN_ROWS, Problem
from enose.regression.result import TargetSelection

REACH_QUANTILE, REACH_MARGIN = 0.99, 1.5
"""Values are withheld beyond this many times the distance within which this share of held-out rows lay."""


@one_blas_thread()
def train_regressor(
    data: Data,
    targets: str | Sequence[str],
    *,
    sensors: Iterable[str] | None = None,
    selection: TargetSelection | str | Path | None = None,
    max_vectors: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Regressor:
    """Fit a support vector regression, and estimate its error by repeating all tuning inside folds of whole groups.

    Args:
        data: Recordings, or their paths.
        targets: The columns, of the recordings or of their manifest, that hold the numbers to predict.
        sensors: Use only these.
        selection: The result of `select_for_targets`. The model takes its sensors and, on the same data, its estimate.
        max_vectors: Cap the size of the model, for a small board.
        seed: The same seed gives the same model.
        progress: Called with the stage, the steps done and the steps in all.
    """
    if sensors is not None and selection is not None:
        raise InputError("give the sensors or a selection, not both.")
    if max_vectors is not None and max_vectors < MIN_ROWS:
        raise InputError(f"a regression needs at least {MIN_ROWS} vectors, not {max_vectors}.")
    choice = TargetSelection.load(selection) if isinstance(selection, str | Path) else selection
    targets = [targets] if isinstance(targets, str) else targets
    problem = Problem.of(as_dataset(data, targets=targets), targets, choice.sensors if choice else sensors)
    everything, inputs = np.arange(len(problem.targets)), np.arange(len(problem.owners))
    held_out, distances = evaluate(problem, lambda rows: inputs, seed, progress, max_vectors)
    tuned = RidgeScorer.of(problem, everything, seed).tune(inputs)
    svr = fit_svr(problem, everything, inputs, tuned, max_vectors)
    recipe, live, _ = problem.candidates[tuned.candidate]
    # A fold may have chosen other features, so distances are compared per feature.
    reach = REACH_MARGIN * max(float(np.quantile(distances, REACH_QUANTILE)), 0.5) * len(svr.scaler.mean) ** 0.5
    trained_on = Provenance.of(problem.dataset, recipe)
    if choice and max_vectors is None and problem.digest(choice.sensors) == choice.data_digest:
        held_out = choice.held_out
    elif choice:
        held_out = held_out.as_ceiling(
            "The data, the sensors or the settings are not those of the selection, which may have seen these "
            "recordings. Run `enose select` on this data, or test with `enose predict` on new recordings."
        )
    return Regressor(
        value_names=problem.names,
        recipe=recipe,
        onset=problem.onset,
        live=live,
        held_out=held_out,
        warnings=held_out.warnings(),
        rejected=problem.dataset.rejected,
        svr=msgspec.structs.replace(svr, reach=reach),
        trained_on=trained_on,
    )


def evaluate(
    problem: Problem,
    choose_inputs: Callable[[Ints], Ints],
    seed: int,
    progress: Progress,
    max_vectors: int | None = None,
) -> tuple[HeldOutValues, Floats]:
    """Repeat the choice of inputs, the tuning and the fit in each outer fold.

    Also returns each held-out row's distance from the nearest vector, as a root mean square over the features.
    """
    everything = np.arange(len(problem.targets))
    outer = Folds(problem.folds(everything, seed), problem.split, progress)

    def fit_and_test(train: Ints, test: Ints, tick: Tick) -> Floats:
        inputs = choose_inputs(train)
        tuned = RidgeScorer.of(problem, train, seed).tune(inputs)
        svr = fit_svr(problem, train, inputs, tuned, max_vectors)
        values, distances = svr.estimate(problem.candidates[tuned.candidate].features[test][:, inputs])
        return np.column_stack([values, distances / len(svr.scaler.mean) ** 0.5])

    pooled = outer.pool(outer.run(fit_and_test))
    groups = int(problem.held_together(everything).max()) + 1
    held_out = held_out_values(problem.names, pooled[:, :-1], problem.targets, problem.split, groups)
    if (live := problem.candidates[0].live) and not live.air:
        time_only = outer.pool([_mean_at_same_time(problem, *split) for split in outer.splits])
        held_out = msgspec.structs.replace(held_out, time_only=rmse_by_name(problem.names, time_only, problem.targets))
    return held_out.as_ceiling(problem.ceiling_reason) if problem.ceiling_reason else held_out, pooled[:, -1]


def _mean_at_same_time(problem: Problem, train: Ints, test: Ints) -> Floats:
    """Estimate the test rows by the mean of the training rows that came about as long after their start."""
    order = train[np.argsort(problem.elapsed_s[train], kind="stable")]
    bins = np.array_split(order, min(20, len(order)))
    times_s = [problem.elapsed_s[rows].mean() for rows in bins]
    means = [problem.targets[rows].mean(axis=0) for rows in bins]
    return np.column_stack([np.interp(problem.elapsed_s[test], times_s, column) for column in np.transpose(means)])
