"""The plan of a guided run, and its result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from enose.acquire.events import Health
from enose.errors import InputError
from enose.io.manifest import Entry

MAX_TRIALS = 100_000


class Trial(NamedTuple):
    label: str
    ppm: float | None

    def __str__(self) -> str:
        return f"{self.label} at {self.ppm:g} ppm" if self.ppm else self.label


@dataclass(frozen=True)
class Plan:
    """What `record_exposures` records: each label, at each concentration, `repeats` times.

    Args:
        labels: The names of the smells.
        repeats: The number of exposures of each label at each concentration.
        exposure_s: The length of an exposure.
        baseline_s: The clean air that is kept before each onset, and for which the sensors must have been steady.
        ppm: The concentrations, if they are known.
        every_s: If given, the run is unattended, with onsets at least this far apart.
        max_wait_s: The longest wait for a steady baseline.
        group: What to hold out together in cross-validation, such as a bottle. By default, the day.
        seed: Fixes the shuffled order.
    """

    labels: Sequence[str]
    repeats: int = 5
    exposure_s: float = 30.0
    baseline_s: float = 20.0
    ppm: Sequence[float] = ()
    every_s: float | None = None
    max_wait_s: float = math.inf
    group: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.labels, str) or not self.labels:
            raise InputError("a guided run needs a list of labels")
        for label in self.labels:
            if not label.strip() or not label.isprintable():
                raise InputError(f"{label!r} cannot be a label: it is empty, or holds a control character")
        if len({label.strip().casefold() for label in self.labels}) < len(self.labels):
            raise InputError("a label is given twice. Use --repeats for more exposures of each.")
        amounts = [("--duration", self.exposure_s), ("--baseline", self.baseline_s), ("--repeats", self.repeats)]
        for name, amount in [*amounts, *(("--ppm", ppm) for ppm in self.ppm)]:
            if not 0 < amount < math.inf:
                raise InputError(f"{name} must be a number above 0, not {amount:g}.")
        if not 0 <= (self.every_s or 0) < math.inf:
            raise InputError(f"--every must be a number of seconds, 0 or more, not {self.every_s:g}.")
        if not self.max_wait_s >= 0:
            raise InputError(f"--max-wait must be a number of seconds, 0 or more, not {self.max_wait_s:g}.")
        if self.repeats * len(self.labels) * max(1, len(self.ppm)) > MAX_TRIALS:
            raise InputError(f"that is over {MAX_TRIALS:,} exposures, the limit for one run")

    def rounds_left(self, kept: int) -> int:
        """Return the `repeats` with which another run makes up for one that kept only `kept` exposures."""
        return self.repeats - kept // (len(self.labels) * max(1, len(self.ppm)))

    def trials(self, session: int) -> list[Trial]:
        """Return shuffled rounds that each hold every trial once, so that a run cut short is still balanced.

        Each round and each `session` has its own order: a fixed one lets a model learn the time or the smell before.
        """
        kinds = [Trial(label.strip(), ppm) for label in self.labels for ppm in self.ppm or (None,)]
        rng = np.random.default_rng([self.seed, session])
        return [kinds[index] for _ in range(self.repeats) for index in rng.permutation(len(kinds))]


class Session(msgspec.Struct):
    """The result of a guided run."""

    source: str
    planned: int
    kept: list[Entry] = []
    set_aside: dict[str, str] = {}
    """File name to reason."""
    warnings: list[str] = []
    health: Health | None = None
