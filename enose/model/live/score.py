"""What a model delivers on a stream, as it is stored and printed."""

from typing import Self

from msgspec.structs import replace

from enose.model.validation.estimate import HeldOut


class HeldOutLive(HeldOut, frozen=True, kw_only=True):
    """From replaying each held-out recording through the live engine. Counts are of exposures.

    An exposure's verdict is the one that stood longest, or the last where whole windows decide. `confusion` holds
    only those that got a label. For a level model, `accuracy` is the share of the time that had the right label.
    A model of format 1 has none of the fields below.
    """

    missed: int | None = None
    """Smells that got no verdict, or were called clean air."""
    unrecognised: int | None = None
    wrong: int | None = None
    no_label: tuple[int, ...] = ()
    """For each class, the exposures that were missed or unrecognised."""
    false_alarms_per_hour: float | None = None
    """Verdicts of a smell in the recorded clean air; None if there was none after warm-up."""
    clean_air_s: float | None = None
    """How much clean air that figure rests on."""
    verdict_s: float | None = None
    """The median time from the onset to the first verdict."""

    @property
    def usable(self) -> bool:
        """Whether the engine was right more often than a guess, or in most exposures."""
        return self.balanced_accuracy > min(0.5, 2 / len(self.classes))

    def within(self, estimate: HeldOut, chosen: bool) -> Self:
        """Return this figure as a ceiling if the model's `estimate` is one, or if it beats that of `chosen` sensors.

        The replays repeat all of training in each fold, but not a selection's choice of sensors.
        """
        if estimate.ceiling or not chosen or self.accuracy <= estimate.accuracy:
            return self.as_ceiling(estimate.ceiling_reason)
        reason = "The sensors were chosen on these exposures, which only the selection's figure allows for."
        interval = min(self.interval[0], estimate.interval[0]), self.interval[1]
        return replace(self, interval=interval, ceiling=True, ceiling_reason=reason)
