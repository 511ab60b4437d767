"""Warnings about what a trained model cannot do."""

from collections.abc import Sequence

import numpy as np

from calibration.wording import listed
from enose.model.decision.classifier import Classifier
from enose.model.decision.ppm import MIN_EXPOSURES
from enose.model.validation.study import Study


def detector_warnings(study: Study, missed: Sequence[bool]) -> list[str]:
    """Name the classes whose onsets are often missed. No accuracy shows this, since a miss gets no label at all."""
    sizes, misses = np.bincount(study.labels), np.bincount(study.labels, missed).astype(int)
    often = np.flatnonzero(misses > np.maximum(sizes / 10, 1))
    named = [f"{study.classes[k]} ({misses[k]} of {sizes[k]})" for k in often]
    warning = (
        f"`enose run` would not notice the start of {listed(named)}. That is as it should be for clean air; "
        "a smell needs a response well above the noise, and steady air before it."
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
