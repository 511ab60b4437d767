"""Turns the state of a selection, and the results of its outer folds, into the `Selection` that users get."""

import math
from collections import Counter

from msgspec.structs import replace

from calibration.wording import listed
from enose.model.decision.whitening import MAX_FEATURES
from enose.model.validation.controls import against_controls, estimate_warnings, run_controls
from enose.model.validation.nested import OuterFolds
from enose.model.validation.study import Study
from enose.selection.fronts import SHORT_SEARCH
from enose.selection.procedure import FoldResult, SelectionRun
from enose.selection.recommendation import Recommendation
from enose.selection.requirements import Catalogue
from enose.selection.result import Selection, SizeEstimate

SHOWN_ENTROPIC = 4
"""Members of each entropy front that are scored for comparison, when accuracy is the objective."""
CLEARLY_BETTER = 0.05


def summarise(run: SelectionRun, study: Study, catalogue: Catalogue) -> Selection:
    """Describe the recommended array and its rivals. Nothing is nested yet, so `by_size` has no accuracies."""
    search, procedure, sensitivity = run.search, run.procedure, run.sensitivity
    recommendation = Recommendation(search, run.unknowns(procedure.seed))
    chosen, by_size = recommendation.chosen, recommendation.by_size
    if procedure.objective != "entropy" and not run.entropy_members:
        for size in (size for size in by_size if min(size, len(sensitivity.values)) > 1):
            search.complete(map(tuple, run.add_entropy_front(size, "auto", SHORT_SEARCH, SHOWN_ENTROPIC)[1].tolist()))

    # The unknowns that the choice was made on would flatter it, so the figures come from others.
    unknowns, featured = run.unknowns(procedure.seed + 1), {chosen, *by_size.values(), *search.all_leaders()}
    entropic = set(run.entropy_members) & search.scores.keys()
    accuracies = {key: search.scores[key].accuracy or 0.0 for key in featured | entropic}
    members = {
        key: catalogue.member(
            key,
            sensitivity.values,
            accuracy=accuracies[key],
            on_entropy_front=key in entropic,
            unknown_rejected=unknowns.rejected(key) if key in featured else None,
            accuracy_if_failed=recommendation.accuracy_if_failed(key) if key in featured and len(key) > 1 else None,
        )
        for key in sorted(accuracies, key=lambda key: (-accuracies[key], search.price(key), len(key), key))
    }
    losses: list[float | None] = [accuracies[chosen] - left for left in recommendation.accuracies_without_each(chosen)]
    weak = f"{listed(list(sensitivity.weak))}: no response clears the noise, so the entropy fronts avoid them."
    recipe = study.recipes[run.tuned.recipe]
    narrow = study.tables[run.tuned.recipe][0].size <= MAX_FEATURES
    return Selection(
        sensors=members[chosen].sensors,
        exact=search.exact,
        front=tuple(members.values()),
        warnings=(*study.warnings, *([weak] if sensitivity.weak and procedure.objective == "entropy" else [])),
        parts=tuple(map(catalogue.chosen, chosen, losses or [None], map(recommendation.substitutes, chosen))),
        by_size=tuple(
            SizeEstimate(size, math.nan, members[key].unknown_rejected, members[key].accuracy_if_failed)
            for size, key in by_size.items()
        ),
        all_sensors_rejected=unknowns.rejected(range(len(study.sensors))) if narrow else None,
        rejected=study.dataset.rejected,
        objective=procedure.objective,
        algorithm=procedure.algorithm,
        evaluations=len(search.scores) + (run.entropy_evaluations if procedure.objective == "entropy" else 0),
        seed=procedure.seed,
        features=recipe.features,
        tuned_window_s=recipe.window_s,
    )


def with_estimate(selection: Selection, outer: OuterFolds, results: list[FoldResult]) -> Selection:
    """Add the nested accuracies, the controls, and how often the outer folds chose each sensor."""
    study, controls = outer.study, run_controls(outer)
    estimate = against_controls(study, outer.estimate([result.predicted for result in results]), controls)
    all_sensors = outer.accuracy([result.predicted_by_all for result in results])
    warnings = estimate_warnings(study, estimate)
    if all_sensors > max(estimate.interval[1], estimate.accuracy + CLEARLY_BETTER):
        warnings.append(
            f"All {len(study.sensors)} sensors do clearly better ({all_sensors:.0%}). Allow a larger array if you can."
        )
    rejected = next(member.unknown_rejected for member in selection.front if member.sensors == selection.sensors)
    votes = Counter(k for result in results for k in result.chosen)
    return replace(
        selection,
        held_out=replace(estimate, all_sensors=all_sensors, unknown_rejected=rejected),
        controls=controls,
        warnings=(*warnings, *selection.warnings),
        by_size=tuple(
            replace(row, accuracy=outer.accuracy([result.predicted_by_size[row.size] for result in results]))
            for row in selection.by_size
            if all(row.size in result.predicted_by_size for result in results)
        ),
        chosen_share={name: votes[k] / len(results) for k, name in enumerate(study.sensors)},
    )
