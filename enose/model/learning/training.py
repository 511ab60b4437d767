"""Training: the steps from labelled exposures to a model."""

from collections.abc import Iterable
from concurrent.futures import Executor
from pathlib import Path

import msgspec
import numpy as np

from calibration.blas import one_blas_thread
from calibration.response.responses import measure_responses
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.decision.novelty import FALSE_REJECTIONS
from enose.model.decision.ppm import Doses
from enose.model.inference.health import reference_of
from enose.model.learning.evaluation import evaluate, live_warnings, ppm_warnings, replay_estimate, unknown_rejected
from enose.model.learning.fitting import fit_classifier
from enose.model.learning.live_fit import begin_live_fit
from enose.model.learning.planning import Planner
from enose.model.learning.sensor_choice import SensorChoice, with_named_sensors, with_selection
from enose.model.learning.suspects import confirmed_by_replay, find_suspects
from enose.model.learning.views import Views
from enose.model.model import Model
from enose.model.provenance import Provenance
from enose.model.validation.controls import estimate_warnings
from enose.model.validation.nested import OuterFolds
from enose.progress import Progress, silent


@one_blas_thread()
def train(
    data: Data,
    *,
    sensors: Iterable[str] | None = None,
    selection: SensorChoice | str | Path | None = None,
    window_s: float | None = None,
    false_rejections: float = FALSE_REJECTIONS,
    max_vectors: int | None = None,
    max_features: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> Model:
    """Fit an RBF SVM, and estimate its accuracy by repeating all of the tuning inside folds of whole groups.

    Args:
        data: Labelled exposures, as a `Dataset` or as the paths that `read_data` takes.
        sensors: The sensors to use; by default all that pass screening.
        selection: A `Selection` or its file, in place of `sensors`. The model uses its sensors and, on the same data,
            carries its estimate, which allows for the choice of sensors.
        window_s: How long after the onset the features end; by default it is tuned.
        false_rejections: The share of known smells that may be called unrecognised.
        max_vectors: The most vectors that the SVM may keep, for a small microcontroller.
        max_features: The most features of each channel, for the same purpose.
        seed: Seeds the folds.
        progress: Called with the name of a stage, the steps done and their total.
        executor: A `ProcessPoolExecutor`, which shares the replays that measure the live accuracy.
    """
    if sensors is not None and selection is not None:
        raise InputError("give the sensors or a selection, not both.")
    if not 0 < false_rejections <= 0.5:
        raise InputError(f"false rejections must be a share above 0 and up to 0.5, not {false_rejections}.")
    choice = SensorChoice.load(selection) if isinstance(selection, str | Path) else selection
    dataset = as_dataset(data)
    chosen = with_selection(dataset, choice, window_s) if choice else with_named_sensors(dataset, sensors, window_s)
    study = chosen.study
    views, outer = Views(study), OuterFolds(study, seed, progress)
    planner = Planner(study, seed, views.thresholds, max_vectors, max_features)

    progress("Tuning", 0, 1)
    plan = planner.choose(np.arange(len(study.labels)))
    progress("Fitting the live model", 0, 1)
    finish_live_fit = begin_live_fit(outer, planner, views, plan, false_rejections, executor)
    training_set = views.training_set(plan)
    as_selected = bool(choice and window_s in (None, choice.window_s) and max_vectors is None and max_features is None)
    evaluation = evaluate(outer, planner, views, chosen.choice, as_selected)

    progress("Calibrating confidence", 0, 1)
    classifier = fit_classifier(
        training_set,
        study.classes,
        plan.settings,
        outer.splits,
        accuracy=evaluation.held_out.accuracy,
        false_rejections=false_rejections,
        doses=Doses(study.ppm, study.groups, study.split),
        one_occasion=study.ceiling_reason is not None,
    )
    responses = measure_responses(study.dataset)
    suspects = find_suspects(study, responses.change, training_set, plan.settings, outer.splits)
    progress("Replaying held-out recordings", 0, 1)
    live = finish_live_fit(evaluation.held_out.accuracy)
    replayed = replay_estimate(study, live.decisions, evaluation, chosen=chosen.choice is not None)
    held_out = replayed or evaluation.held_out
    warnings = (
        *study.warnings,
        *chosen.warnings,
        *live_warnings(live.held_out),
        *estimate_warnings(study, held_out),
        *ppm_warnings(study, classifier),
    )
    model = Model(
        **msgspec.structs.asdict(classifier),
        recipe=plan.recipe,
        onset=views.thresholds(plan.recipe),
        replays=replayed is not None,
        live=live.settings,
        held_out_live=live.held_out and live.held_out.within(evaluation.held_out, chosen=chosen.choice is not None),
        controls=msgspec.structs.replace(evaluation.controls, time_only=live.time_only),
        warnings=warnings,
        rejected=study.dataset.rejected,
        suspects=confirmed_by_replay(suspects, study, live.decisions) if replayed and live.decisions else suspects,
        reference=reference_of(study.dataset, plan.recipe, study.labels, responses),
        trained_on=Provenance.of(study.dataset, plan.recipe),
    )
    held_out = msgspec.structs.replace(held_out, unknown_rejected=unknown_rejected(model.predictor, seed))
    return msgspec.structs.replace(model, held_out=held_out)
