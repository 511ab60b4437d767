"""Warnings about what a trained model cannot do."""

import numpy as np

from calibration.wording import listed
from enose.model.decision.classifier import Classifier
from enose.model.decision.ppm import MIN_EXPOSURES
from enose.model.live.score import HeldOutLive
from enose.model.validation.study import Study


def live_warnings(score: HeldOutLive | None) -> list[str]:
    """Name the classes that `enose run` would often leave with no label."""
    if score is None:
        return []
    counts = (
        (name, none, none + sum(row))
        for name, none, row in zip(score.classes, score.no_label, score.confusion, strict=True)
    )
    named = [f"{name} ({none} of {total})" for name, none, total in counts if none > max(total / 4, 1)]
    warning = (
        f"`enose run` would often give no label to {listed(named)}. A smell needs a response well above the noise, "
        "and recordings from several days."
    )
    return [warning] if named else []


def ppm_warnings(study: Study, classifier: Classifier) -> list[str]:
    """Name the classes that were recorded with concentrations, but got no ppm curve."""
    failed = [study.classes[k] for k in np.unique(study.labels[study.ppm > 0]) if classifier.ppm[k] is None]
    warning = (
        f"No ppm is given for {listed(failed)}: that needs {MIN_EXPOSURES} or more exposures at differing "
        "concentrations, and estimates that beat a guess on held-out ones."
    )
    return [warning] if failed else []
