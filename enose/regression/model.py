"""The regressor's file: everything from channel names to numbers."""

from collections.abc import Sequence
from typing import Any, ClassVar

from calibration.data.channels import Channel
from calibration.data.exposures import Rejection
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from enose.errors import InputError
from enose.io.stored import Document
from enose.model.bounds import require
from enose.model.live.settings import LiveSettings
from enose.model.provenance import Provenance
from enose.regression.engine import LiveRegressor
from enose.regression.estimate import HeldOutValues
from enose.regression.svr import Svr


class Regressor(Document, frozen=True, kw_only=True, dict=True):
    """A nose that gives numbers. Make one with `train_regressor`, or read one with `Regressor.load`.

    Its features, for each input, are the level of a table's row; the `RunningLevels` of a run with no clean air; or
    the response to a smell that rises out of clean air, and where it is heading.
    """

    FORMAT: ClassVar[str] = "enose-regressor"

    value_names: tuple[str, ...]
    recipe: Recipe
    """Only its inputs and its baseline are used."""
    onset: Thresholds | None
    live: LiveSettings | None
    """Like `onset`, None for a model of feature tables."""
    held_out: HeldOutValues | None = None
    warnings: tuple[str, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    svr: Svr
    trained_on: Provenance

    def __post_init__(self) -> None:
        inputs, live, onset = len(self.recipe.inputs), self.live, self.onset
        width = inputs * (1 if live is None else 2 if live.air else 3 if live.memory_s else 1)
        require(
            {
                "each value needs a name of its own": len({*self.value_names}) == len(self.svr.intercepts),
                "the regression must take the features of the inputs": len(self.svr.scaler.mean) == width,
                "only a model of time series has live settings": {live is None, onset is None} == {self.recipe.tabular},
                "there must be one threshold a channel": onset is None or len(onset.onset) == inputs,
                "there must be one baseline a channel": not (live and live.air) or len(live.air.clean) == inputs,
            }
        )

    def __repr__(self) -> str:
        return f"Regressor(values={self.value_names}, sensors={self.sensors}, vectors={len(self.svr.vectors)})"

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.recipe.sensors

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(source.channel for source in self.recipe.inputs)

    @property
    def labels(self) -> tuple[str, ...]:
        return ()

    @property
    def rate_hz(self) -> float:
        return self.trained_on.rate_hz

    @property
    def reading(self) -> dict[str, Any]:
        """The options with which new data is read as the training data was."""
        options = {"tabular": self.recipe.tabular, "assumed_hz": self.rate_hz}
        return options | {"targets": self.value_names, "optional_targets": True}

    def check_live(self) -> None:
        if self.live is None:
            raise InputError(
                "this model was trained on a table with one row an exposure, so it cannot follow a stream. "
                "Use `enose predict` on such tables, or train on time series."
            )

    def start(self, channels: Sequence[Channel]) -> LiveRegressor:
        self.check_live()
        assert self.onset and self.live
        named = self.trained_on.named(tuple(channels))
        return LiveRegressor(self.value_names, self.svr, self.recipe, self.onset, self.live, named)
