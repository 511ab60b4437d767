"""What a selection for numbers found, as it is stored in selection.json and printed by --json."""

from typing import ClassVar

import msgspec

from calibration.data.exposures import Rejection
from enose.io.stored import Document
from enose.regression.estimate import HeldOutValues
from enose.selection.result import Chosen


class BestOfSize(msgspec.Struct, frozen=True):
    """The array of one size that had the least error."""

    sensors: tuple[str, ...]
    error: float
    """The RMSE in standard deviations of the targets, on the folds that chose these sensors. So it runs low."""


class TargetSelection(Document, frozen=True, kw_only=True):
    """The sensors to build with for predicting numbers. `select_for_targets` makes one."""

    FORMAT: ClassVar[str] = "enose-target-selection"

    sensors: tuple[str, ...]
    parts: tuple[Chosen, ...]
    sizes: tuple[BestOfSize, ...]
    held_out: HeldOutValues
    """Of the whole selection, repeated inside outer folds."""
    warnings: tuple[str, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    data_digest: str
    """Of the chosen sensors' rows, the targets and the groups."""
