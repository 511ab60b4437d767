"""What is held out together, where the data's own groups will not do."""

from collections import Counter
from dataclasses import replace

from calibration.data.exposures import Dataset
from calibration.data.segments import MIN_WINDOWS, group_by_stretch, split_into_windows
from enose.io.exposures.path_labels import can_hold_out
from enose.io.request import Request

_INCIDENTAL_GROUPS = ("day", "batch", "sheet", "file", "folder")
"""Groups that the reader proposed."""


def without_useless_groups(dataset: Dataset, request: Request) -> Dataset:
    """Drop the groups that the reader proposed if holding one out would leave a label with no training data."""
    name = dataset.group_name
    labels, groups = [e.label for e in dataset.exposures], [e.group for e in dataset.exposures]
    proposed = name in _INCIDENTAL_GROUPS and any(groups) and not request.group_column
    if not proposed or request.targets or can_hold_out(labels, groups):
        return dataset
    if request.for_training and len(set(labels) - {None}) > 1 and len(set(groups)) > 1:
        request.note(
            f"Not every label occurs in more than one {name}, so none can be held out whole. "
            f"The accuracy says nothing about another {name}"
        )
    return replace(dataset, exposures=tuple(replace(e, group=None) for e in dataset.exposures), group_name="group")


def with_stretches(dataset: Dataset, request: Request) -> Dataset:
    """Group the exposures of one continuous recording by stretches of time, since neighbours share its drift."""
    exposures = dataset.exposures
    few = min(Counter(e.label for e in exposures).values()) < MIN_WINDOWS
    if not request.stretches:
        ungrouped = all(e.group is None and e.label is not None for e in exposures)
        continuous = not dataset.tabular and 2 * len({e.recording.origin for e in exposures}) <= len(exposures)
        if few or not (request.for_training and ungrouped and continuous):
            return dataset
    request.note(
        "Exposures of one continuous recording are both trained and tested on, so whole stretches of time are held "
        "out. The accuracy says nothing about another session: for that, record each label again"
    )
    return group_by_stretch(split_into_windows(dataset) if few else dataset)
