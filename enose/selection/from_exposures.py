"""Choosing sensors from labelled exposures, with an estimate of how well they will do on another day."""

import msgspec
import numpy as np

from calibration.blas import one_blas_thread
from calibration.response.responses import measure_responses
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.learning.sensor_choice import Origin, data_digest
from enose.model.validation.nested import OuterFolds, cluster
from enose.model.validation.study import Study
from enose.optimize.algorithms import ALGORITHMS, check_algorithm
from enose.progress import Progress, silent
from enose.selection.procedure import Procedure, SelectionRun
from enose.selection.requirements import Catalogue, Requirements
from enose.selection.result import Selection
from enose.selection.summary import summarise, with_estimate

OBJECTIVES = ("accuracy", "entropy")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a selection. `selection` is the best so far, with no estimate."""

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.selection = selection


@one_blas_thread()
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
    """Choose the smallest, or with prices the cheapest, array that is about as good as the best.

    That is in accuracy, in rejecting unknown smells, and in accuracy after one of its sensors has failed.

    Args:
        data: Labelled exposures, as a `Dataset` or as the paths that `read_data` takes.
        size: Exactly this many sensors.
        max_size: Without `size`, at most this many; by default 8.
        requirements: Prices, budgets, and sensors that must or must not be in.
        objective: "accuracy", or "entropy" to rank only the members of the entropy front.
        algorithm: "auto", "ga-qpso", "qpso", "spso", "pso" or "exhaustive".
        evaluations: The most subsets to score for each size; by default it follows the size of the data.
        window_s: How long after the onset the features end; by default it is tuned.
        seed: Seeds the folds and the search.
        scheduler: The address of a Dask cluster for the outer folds.
        progress: Called with the name of a stage, the steps done and their total.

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
    procedure = Procedure(
        study.examples, responses, constraints, objective, algorithm, evaluations, seed, dataset.tabular
    )

    def so_far() -> Selection:
        found = summarise(run, study, catalogue)
        digest, origin = data_digest(dataset, found.sensors), Origin.of(dataset, found.sensors)
        return msgspec.structs.replace(found, window_s=window_s, data_digest=digest, origin=origin)

    with cluster(scheduler):
        progress("Searching", 0, len(constraints.sizes))
        run = SelectionRun(
            procedure, np.arange(len(study.labels)), lambda done: progress("Searching", done, len(constraints.sizes))
        )
        try:
            run.search_sizes()
            selection = so_far()
            outer = OuterFolds(study, seed, progress)
            results = outer.run(
                procedure.test, "Repeating it in outer folds", steps=len(constraints.sizes), remote=bool(scheduler)
            )
            return with_estimate(selection, outer, results)
        except KeyboardInterrupt:
            if not run.search.all_leaders():
                raise
            best = so_far()
            warning = "Interrupted: this is the best array so far, and its accuracy has not been estimated."
            raise Interrupted(
                msgspec.structs.replace(best, exact=False, by_size=(), warnings=(warning, *best.warnings))
            ) from None
