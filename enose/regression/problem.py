"""Data with numbers to learn, made ready: its rows under each candidate set of features, and what to hold out."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.channels import match_names
from calibration.data.exposures import Dataset
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.onset_fit import fit_onset_thresholds
from calibration.features.recipes import candidate_recipes
from calibration.quality.screening import screen
from calibration.wording import listed
from enose.errors import InputError
from enose.model.learning.live_smells import SmellFitter
from enose.model.learning.sensor_choice import Origin
from enose.model.live.settings import LiveSettings
from enose.model.validation.splits import FOLDS, Split, folds
from enose.model.validation.study import Study
from enose.regression.engine import REPORT_S
from enose.regression.rows import Rows, rows_of

MAX_TARGETS = 32
MIN_ROWS = 12
MAX_TICKS = 30_000
"""Beyond this many, a tick of a long run gets longer than one sample."""
LONGEST_MEMORY = 1 / 8
"""Of a usual run. A longer running mean would tell the time since the start."""
MEMORY_STEP, MEMORIES = 4, 5


class Candidate(NamedTuple):
    """One way to compute features, and what it gives: (rows, inputs, features)."""

    recipe: Recipe
    live: LiveSettings | None
    features: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """What a `Study` is to labels. Rows are ticks of the recordings, or a table's own."""

    dataset: Dataset
    names: tuple[str, ...]
    onset: Thresholds | None
    candidates: tuple[Candidate, ...]
    targets: Floats
    elapsed_s: Floats
    occasions: Ints
    """(3, rows): each row's group, its exposure, and its stretch of time. Folds use the first that has several."""
    split: str

    @classmethod
    def of(cls, dataset: Dataset, targets: Sequence[str], sensors: Iterable[str] | None = None) -> Self:
        """Screen the data and compute its features. Nothing here learns how they relate to the targets."""
        names = tuple(dict.fromkeys(targets))
        if not 0 < len(names) <= MAX_TARGETS:
            raise InputError(f"name 1 to {MAX_TARGETS} targets, not {len(names)}.")
        if sensors is None:
            dataset = screen(dataset)
        else:
            wanted = dataset.with_sensors([sensors] if isinstance(sensors, str) else sensors)
            dataset = screen(wanted).with_sensors(wanted.sensors)
        recipes = candidate_recipes(dataset)
        onset = None if dataset.tabular else fit_onset_thresholds(dataset, recipes[0])
        kinds: Iterable[tuple[Recipe, LiveSettings | None]]
        kinds = product(recipes[:1], _live_kinds(dataset, recipes[0], onset)) if onset else product(recipes, [None])
        rows = [(recipe, live, rows_of(dataset, recipe, live, names)) for recipe, live in kinds]
        first = rows[0][2]
        known = _known_rows(first, names)
        occasions, split = _occasions(dataset, first.exposures[known])
        starts_s = np.array([exposure.start_s for exposure in dataset.exposures])
        candidates = tuple(Candidate(recipe, live, each.features[known]) for recipe, live, each in rows)
        elapsed_s = (first.time_s - starts_s[first.exposures])[known]
        return cls(dataset, names, onset, candidates, first.targets[known], elapsed_s, occasions, split)

    @cached_property
    def owners(self) -> Ints:
        """For each input, the index of its sensor."""
        return np.array(match_names([i.channel.owner for i in self.candidates[0].recipe.inputs], self.dataset.sensors))

    def inputs_of(self, sensors: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.owners, sensors))

    def digest(self, sensors: Sequence[str]) -> str:
        """Return a hash of these sensors' names and readings, with the targets and the groups."""
        marks = sorted(sensors), self.names, [exposure.group for exposure in self.dataset.exposures]
        numbers = Origin.of(self.dataset, sensors).digests + np.unique(self.targets, axis=0).tobytes()
        return hashlib.sha256(repr(marks).encode() + numbers).hexdigest()[:16]

    @property
    def ceiling_reason(self) -> str | None:
        if self.split not in ("exposure", "stretch"):
            return None
        return (
            "The error is only a lower bound: nothing shows that test and training come from separate occasions. "
            "For a real estimate, record on several days, and give the day as the group."
        )

    def held_together(self, rows: Ints) -> Ints:
        """Return, for each of these rows, a number that it shares with those that must be held out with it."""
        units = next((level for level in self.occasions[:, rows] if np.ptp(level)), np.arange(len(rows)))
        return np.unique(units, return_inverse=True)[1]

    def folds(self, rows: Ints, seed: int, count: int = FOLDS) -> list[Split]:
        """Return splits of these rows, as positions among them."""
        return folds(np.zeros(len(rows), np.int64), self.held_together(rows), seed, count)


def _live_kinds(dataset: Dataset, recipe: Recipe, onset: Thresholds) -> list[LiveSettings]:
    """Return the settings for smells that rise out of clean air, or else for a run's levels with each memory."""
    everything = np.arange(len(dataset.exposures))
    study = Study(dataset, ("smell",), everything * 0, everything, "exposure", (), ())
    smells = SmellFitter(study, recipe, onset, 0, None, 0.0)
    if np.mean([exposure.clean_air.stop > 0 for exposure in dataset.exposures]) > 0.5:
        return [smells.tracking(everything)]
    lengths_s = [exposure.duration_s for exposure in dataset.exposures]
    live = LiveSettings(tick_s=max(smells.interval_s, REPORT_S, sum(lengths_s) / MAX_TICKS))
    memories_s = LONGEST_MEMORY * float(np.median(lengths_s)) / MEMORY_STEP ** np.arange(MEMORIES)
    return [live, *(msgspec.structs.replace(live, memory_s=m) for m in memories_s.tolist() if m >= 2 * live.tick_s)]


def _known_rows(rows: Rows, names: tuple[str, ...]) -> Ints:
    known = np.flatnonzero(np.isfinite(rows.targets).all(axis=1) & np.isfinite(rows.features).all(axis=(1, 2)))
    if len(known) < MIN_ROWS:
        raise InputError(
            f"only {len(known)} rows have readings and a number for {listed(names)}, and {MIN_ROWS} are needed. "
            "Fill in the missing numbers, or record more."
        )
    for name, values in zip(names, rows.targets[known].T, strict=True):
        if not np.ptp(values):
            raise InputError(f"{name} is {values[0]:g} throughout, so there is nothing to learn. Name another target.")
    return known


def _occasions(dataset: Dataset, exposures: Ints) -> tuple[Ints, str]:
    groups = np.unique([str(e.group) for e in dataset.exposures], return_inverse=True)[1][exposures]
    stretches = np.arange(len(exposures)) // math.ceil(len(exposures) / FOLDS)
    if np.ptp(groups):
        split = "stretch" if dataset.stretches else dataset.group_name
    else:
        split = "exposure" if np.ptp(exposures) else "stretch"
    return np.array([groups, exposures, stretches]), split
