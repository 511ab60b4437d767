"""How a model runs on a stream. It is stored in the model file under `live`."""

from typing import Annotated, Literal

import msgspec

from calibration.features.extraction import Recipe
from calibration.features.recipes import ACTIVITY
from calibration.features.tracking import AirSettings
from enose.model.bounds import Positive
from enose.model.decision.classifier import Classifier

_NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e12)]

SHORTEST_TICK_S = 0.4
PLUME_S = 300.0
"""A shorter window is mostly the sensors' own rise, which comes only once."""
RECHECK_TICKS, RECHECK_HOLD = 3.5, 0.25
OTHER = ""
"""The class of made-up strangers, which gives a model of one smell something to tell it from."""


class LiveSettings(msgspec.Struct, frozen=True, kw_only=True):
    """There are four kinds of live model: with or without `air`, and deciding on ticks or on windows."""

    tick_s: Positive
    air: AirSettings | None = None
    """The baseline tracker's settings; None for data with no clean air."""
    evidence: Literal["ticks", "window", "windows"] = "ticks"
    """What is classified: each tick; the recipe's window, once a smell; or one such window after another."""
    classifier: Classifier | None = None
    """Of ticks. None where the model's own classifier decides."""
    memory_s: _NonNegative = 0.0
    """Of `RunningLevels`, for ticks with no clean air."""
    needed: _NonNegative = 0.0
    wait_s: _NonNegative = 0.0
    hold_s: _NonNegative = 0.0
    """These three are the settings of `Evidence`."""
    ppm_from_s: _NonNegative = 0.0
    ppm_until_s: _NonNegative = 0.0
    """The times after an onset at which ticks give ppm. Earlier the response has not settled; later is untried."""
    blanks: tuple[str, ...] = ()
    """The classes that mean clean air."""
    blank_size: _NonNegative = 0.0
    """The largest response that can be a blank."""
    least_share: tuple[_NonNegative, ...] = ()
    """For each input, its least share of a response to any smell. A sensor that gives far less has failed."""
    scatter: Positive = 1.0
    """The standard deviation of a baseline in training, apart from what all sensors share."""
    portable: tuple[str, ...] = ()
    """The classes that are so unlike the others that they can be named on another board too."""

    @property
    def recheck_s(self) -> float:
        """How often a label is checked while nothing speaks against it."""
        return max(RECHECK_TICKS * self.tick_s, RECHECK_HOLD * self.hold_s)

    def fits(self, inputs: int, classes: tuple[str, ...]) -> bool:
        """Whether these settings can belong to a model with this many inputs and these classes."""
        if self.air and not len(self.air.clean) == len(self.least_share) == inputs:
            return False
        if self.classifier is None or self.evidence != "ticks":
            return self.classifier is None and self.evidence != "ticks"
        width = inputs + 1 if self.air else inputs * (3 if self.memory_s else 1)
        return self.classifier.width == width and {*self.classifier.classes} <= {*classes, OTHER}


def repeats_windows(recipe: Recipe) -> bool:
    """Whether the features are long means over a plume, which any stretch of it gives, whole or in part."""
    return recipe.window_s >= PLUME_S and not set(ACTIVITY).isdisjoint(recipe.features)
