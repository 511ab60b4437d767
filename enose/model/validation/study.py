"""Labelled exposures made ready to learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset, Rejection
from calibration.data.labels import encode
from calibration.data.segments import STRETCH, group_by_stretch, split_into_windows
from calibration.diagnosis.leaks import find_leaks
from calibration.features.extraction import Recipe, feature_tables
from calibration.features.recipes import candidate_recipes
from calibration.quality.screening import screen
from calibration.wording import listed
from enose.errors import InputError
from enose.io.data import why_unlabelled
from enose.io.limits import MAX_CLASSES
from enose.model.validation.examples import Examples
from enose.model.validation.nuisance import without_nuisances
from enose.model.validation.occasions import ceiling_line, ceiling_reason, grouped_by_date
from enose.model.validation.splits import groups_per_class

MIN_EXPOSURES = 3
"""Of each class: one to test on, one to tune on and one to learn from."""


@dataclass(frozen=True, eq=False)
class Study:
    """A screened data set with its features under each candidate recipe. Rows are exposures throughout."""

    dataset: Dataset
    classes: tuple[str, ...]
    labels: Ints
    groups: Ints
    split: str
    """What is held out together: "day", "exposure"."""
    recipes: tuple[Recipe, ...]
    tables: tuple[Floats, ...]
    """For each recipe, (exposures, inputs, features)."""
    warnings: tuple[str, ...] = ()
    ceiling_reason: str | None = None
    """Why any accuracy on this study is only an upper bound, if it is."""
    nuisance_accuracy: float | None = None
    """What the recipes could reach on the clean air and the sampling alone."""

    @classmethod
    def of(cls, dataset: Dataset, window_s: float | None = None) -> Self:
        """Screen the labelled exposures and compute their features. Raises `InputError` if none can be held out."""
        dataset = _scans_by_stretch(grouped_by_date(screen(_enough(_labelled(dataset)))))
        names, labels = dataset.encode_labels()
        group_names, groups = encode(e.group for e in dataset.exposures)
        if group_names and groups.min() < 0:
            raise InputError(
                f"{dataset.exposures[groups.argmin()].source} has no {dataset.group_name}, but other exposures do. "
                "Give one to all or to none."
            )
        groups, split = (groups, dataset.group_name) if group_names else (np.arange(len(labels)), "exposure")
        warnings = _check_design(names, labels, groups, split, dataset.rejected)
        leaks = [ceiling_line(*leak) for leak in find_leaks(dataset)]
        candidates = candidate_recipes(dataset, window_s)
        tables = feature_tables(dataset, candidates)
        whole = [k for k, table in enumerate(tables) if np.isfinite(table).all()]
        if not whole:
            row, column, _ = np.argwhere(~np.isfinite(tables[-1]))[0]
            raise InputError(
                f"{dataset.exposures[row].source}: {dataset.gas_channels[column].name} has no valid reading in "
                f"the first {candidates[-1].window_s:g} s. Take a longer --window, or leave that exposure out."
            )
        recipes, tables = [candidates[k] for k in whole], [tables[k] for k in whole]
        usable, nuisance_accuracy = without_nuisances(dataset, labels, groups, recipes, tables)
        reasons = [*leaks, *filter(None, [ceiling_reason(dataset, labels, groups, tables[0])])]
        return cls(
            dataset,
            names,
            labels,
            groups,
            split,
            tuple(recipes[k] for k in usable),
            tuple(tables[k] for k in usable),
            (*warnings, *reasons[1:]),
            reasons[0] if reasons else None,
            nuisance_accuracy,
        )

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.recipes[0].sensors

    @property
    def owners(self) -> Ints:
        """For each input, the index of its sensor."""
        index = {name: i for i, name in enumerate(self.sensors)}
        return np.array([index[i.channel.owner] for i in self.recipes[0].inputs])

    @property
    def ppm(self) -> Floats:
        """Each exposure's concentration; NaN where it is not known."""
        return np.array([exposure.concentration_ppm for exposure in self.dataset.exposures], dtype=float)

    @property
    def examples(self) -> Examples:
        decorrelate = tuple(recipe.decorrelate for recipe in self.recipes)
        return Examples(self.tables, decorrelate, self.owners, self.labels, self.groups)

    def with_sensors(self, indices: Sequence[int] | Ints) -> Self:
        kept, sensors = np.flatnonzero(np.isin(self.owners, indices)), self.sensors
        return replace(
            self,
            dataset=self.dataset.with_sensors(sensors[i] for i in indices),
            recipes=tuple(recipe.with_inputs(kept) for recipe in self.recipes),
            tables=tuple(table[:, kept] for table in self.tables),
        )


def _labelled(dataset: Dataset) -> Dataset:
    rows = [row for row, e in enumerate(dataset.exposures) if e.label is not None]
    if not rows:
        raise InputError(f"no exposure has a label. {why_unlabelled(dataset)}")
    left = tuple(Rejection("exposure", e.source, "it has no label") for e in dataset.exposures if e.label is None)
    return replace(dataset.take(rows), rejected=dataset.rejected + left)


def _enough(dataset: Dataset) -> Dataset:
    """Too few runs to tune on are cut into windows, if they are long."""
    few = min(Counter(e.label for e in dataset.exposures).values()) < MIN_EXPOSURES
    return split_into_windows(dataset) if few else dataset


def _scans_by_stretch(dataset: Dataset) -> Dataset:
    """Where each smell was scanned in one long recording, as is usual with a kit, hold out stretches: a ceiling."""
    if dataset.group_name != "recording" or not any(channel.heater for channel in dataset.channels):
        return dataset
    labels, groups = dataset.encode_labels()[1], encode(e.group for e in dataset.exposures)[1]
    return dataset if (groups_per_class(labels, groups + 1) > 1).sum() > 1 else group_by_stretch(dataset)


def _check_design(
    classes: tuple[str, ...], labels: Ints, groups: Ints, split: str, rejected: Sequence[Rejection]
) -> tuple[str, ...]:
    """Refuse data on which nothing can be held out, and return warnings about the rest."""
    lost = [rejection for rejection in rejected if rejection.kind != "channel"]
    why = f" Left out: {lost[-1].name} ({lost[-1].reason}), and {len(lost) - 1:,} more." if lost else ""
    if len(classes) < 2:
        raise InputError(
            f"every usable exposure has the label {classes[0]!r}. Record at least two classes to tell apart.{why}"
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"there are {len(classes):,} labels, and the limit is {MAX_CLASSES}. Is that the label column?"
        )
    counts = np.bincount(labels)
    if few := [f"{name!r} has {count}" for name, count in zip(classes, counts, strict=True) if count < MIN_EXPOSURES]:
        raise InputError(
            f"too few usable exposures: {listed(few)}. Each class needs {MIN_EXPOSURES} to be tuned and tested, "
            f"and 10 or more to do well. Record more, or leave the class out.{why}"
        )
    confined = [repr(classes[k]) for k in np.flatnonzero(groups_per_class(labels, groups) == 1)]
    if len(classes) - len(confined) < 2:
        otherwise = (
            f"pass --group-column {STRETCH} to hold out stretches of time, which says nothing about another {split}"
            if split in ("run", "recording")
            else "remove the group column to hold out single exposures"
        )
        raise InputError(
            f"too few groups: each of {listed(confined)} comes from a single {split}, so none can be held out. "
            f"Record each class in another {split}, or {otherwise}."
        )
    if confined:
        return (f"Only one {split} has {listed(confined)}, which therefore count as wrong when it is held out.",)
    return ()
