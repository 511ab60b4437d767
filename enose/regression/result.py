"""What a selection for numbers found, as it is stored in selection.json and printed by --json."""

from typing import TYPE_CHECKING, ClassVar

import msgspec

from calibration.data.exposures import Rejection
from enose.io.stored import Document
from enose.regression.estimate import HeldOutValues
from enose.selection.result import Chosen

if TYPE_CHECKING:
    from enose.regression.problem import Problem


class BestOfSize(msgspec.Struct, frozen=True):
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

    def estimate_for(self, problem: "Problem", own: HeldOutValues, same_settings: bool) -> HeldOutValues:
        """Return the estimate that a model of this problem has earned: ours, or its own as a ceiling."""
        if same_settings and problem.digest(self.sensors) == self.data_digest:
            return self.held_out
        return own.as_ceiling(
            "The data, the sensors or the settings are not those of the selection, which may have seen these "
            "recordings. Run `enose select` on this data, or test with `enose predict` on new recordings."
        )
