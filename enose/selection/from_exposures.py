"""Choosing sensors from labelled exposures, with an estimate of how well they will do on another day."""

from collections import Counter

import msgspec
import numpy as np

from calibration.data.exposures import Dataset
from calibration.response.responses import measure_responses
from calibration.wording import listed
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.learning.sensor_choice import Origin, data_digest
from enose.model.validation.controls import against_controls, estimate_warnings, run_controls
from enose.model.validation.nested import OuterFolds, cluster
from enose.model.validation.study import Study
from enose.optimize.algorithms import ALGORITHMS, check_algorithm
from enose.progress import Progress, silent
from enose.selection.procedure import FoldResult, Procedure, SelectionRun
from enose.selection.requirements import Catalogue, Requirements
from enose.selection.result import Selection, SizeEstimate

OBJECTIVES = ("accuracy", "entropy")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a selection. `selection` is the best so far, with no estimate."""

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.selection = selection


def select_sensors(
    data: Data,
    size: int | None = None,
    *,
    max_size: int | None = None,
    requirements: Requirements | None = None,
    objective: str = "accuracy",
    algorithm: str = "auto",
    evaluations: int | None = None,
    window_s: float | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Selection:
    """Choose the smallest, or with prices the cheapest, array within one standard error of the best.

    Parameters
    ----------
    data : labelled exposures, as a `Dataset` or as the paths that `read_data` takes.
    size : exactly this many sensors.
    max_size : without `size`, at most this many; by default 8.
    requirements : prices, budgets, and sensors that must or must not be in.
    objective : "accuracy", or "entropy" to rank only the members of the entropy front.
    algorithm : "auto", "ga-qpso", "qpso", "spso", "pso" or "exhaustive".
    evaluations : the most subsets to score for each size; by default it follows the size of the data.
    window_s : how long after the onset the features end; by default it is tuned.
    seed : seeds the folds and the search.
    scheduler : the address of a Dask cluster for the outer folds.
    progress : called with the name of a stage, the steps done and their total.

    Ctrl-C raises `Interrupted`, which holds the best array so far.
    """
    check_algorithm(algorithm, ALGORITHMS)
    if objective not in OBJECTIVES:
        raise InputError(f"there is no objective {objective!r}. Choose from {', '.join(OBJECTIVES)}.")
    dataset = as_dataset(data)
    study = Study.of(dataset, window_s)
    if len(study.sensors) < 2:
        raise InputError(
            f"{study.sensors[0]} is the only usable sensor, so there is nothing to choose. Use `enose train`."
        )
    parts = {channel.owner: channel.part for channel in study.dataset.gas_channels}
    catalogue = Catalogue(parts, size, max_size, requirements or Requirements(), study.dataset.rejected)
    constraints = catalogue.constraints
    responses = measure_responses(study.dataset)
    procedure = Procedure(study.examples, responses, constraints, objective, algorithm, evaluations, seed)
    with cluster(scheduler):
        progress("Searching", 0, len(constraints.sizes))
        run = SelectionRun(
            procedure, np.arange(len(study.labels)), lambda done: progress("Searching", done, len(constraints.sizes))
        )
        try:
            run.search_sizes()
            selection = _describe(run, procedure, study, catalogue, dataset, window_s)
            outer = OuterFolds(study, seed, progress)
            results = outer.run(
                procedure.test, "Repeating it in outer folds", steps=len(constraints.sizes), remote=bool(scheduler)
            )
            return _with_estimate(selection, outer, results)
        except KeyboardInterrupt:
            if run.search.recommend() is None:
                raise
            so_far = _describe(run, procedure, study, catalogue, dataset, window_s)
            warning = "Interrupted: this is the best array so far, and its accuracy has not been estimated."
            raise Interrupted(
                msgspec.structs.replace(so_far, exact=False, warnings=(warning, *so_far.warnings))
            ) from None


def _describe(
    run: SelectionRun,
    procedure: Procedure,
    study: Study,
    catalogue: Catalogue,
    dataset: Dataset,
    window_s: float | None,
) -> Selection:
    search = run.search
    chosen = search.recommend()
    assert chosen is not None
    entropic = set(run.entropy_members)
    keys = {key for leaders in search.leaders.values() for key in leaders} | (entropic & search.scores.keys())
    front = [
        catalogue.member(key, run.matrix, search.scores[key].accuracy, key in entropic)
        for key in sorted(
            keys,
            key=lambda key: (
                -(search.scores[key].accuracy or 0),
                catalogue.constraints.price(np.array(key)),
                len(key),
                key,
            ),
        )
    ]
    losses: list[float | None] = [None]
    if len(chosen) > 1:
        rest = search.complete(np.array([[k for k in chosen if k != failed] for failed in chosen]))
        losses = [(search.scores[chosen].accuracy or 0) - (score.accuracy or 0) for score in rest]
    weak = [f"{listed(list(run.weak))}: no response clears the noise, so the entropy fronts avoid them where they can."]
    sensors = tuple(study.sensors[k] for k in chosen)
    return Selection(
        sensors=sensors,
        exact=search.exact,
        front=tuple(front),
        warnings=(*study.warnings, *(weak if run.weak else ())),
        parts=tuple(map(catalogue.chosen, chosen, losses)),
        rejected=study.dataset.rejected,
        objective=procedure.objective,
        algorithm=procedure.algorithm,
        evaluations=len(search.scores) + run.entropy_evaluations,
        seed=procedure.seed,
        window_s=window_s,
        data_digest=data_digest(dataset, sensors),
        origin=Origin.of(dataset, sensors),
    )


def _with_estimate(selection: Selection, outer: OuterFolds, results: list[FoldResult]) -> Selection:
    study, estimate = outer.study, outer.estimate([result.predicted for result in results])
    all_sensors = outer.accuracy([result.predicted_by_all for result in results])
    controls = run_controls(outer)
    estimate = against_controls(study, estimate, controls)
    warnings = estimate_warnings(study, estimate)
    if all_sensors > estimate.interval[1]:
        warnings.append(
            f"All {len(study.sensors)} sensors do clearly better ({all_sensors:.0%}). Allow a larger array if you can."
        )
    sizes = sorted(set.intersection(*(set(result.predicted_by_size) for result in results)))
    votes = Counter(k for result in results for k in result.chosen)
    return msgspec.structs.replace(
        selection,
        held_out=msgspec.structs.replace(estimate, all_sensors=all_sensors),
        controls=controls,
        warnings=(*warnings, *selection.warnings),
        by_size=tuple(SizeEstimate(k, outer.accuracy([r.predicted_by_size[k] for r in results])) for k in sizes),
        chosen_share={name: votes[k] / len(results) for k, name in enumerate(study.sensors)},
    )
