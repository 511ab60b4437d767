"""Applies a level model, one of data with no clean air, to recordings, as the live engine would to their replay."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset
from calibration.data.segments import unbroken_runs
from calibration.features.extraction import Recipe
from calibration.features.onset_fit import run_levels
from calibration.features.running import in_ticks, running_levels
from enose.model.live.evidence import Evidence
from enose.model.live.settings import LiveSettings


class LevelTicks(NamedTuple):
    """A row for each tick that lies in an exposure."""

    features: list[Floats]
    """For each memory, (ticks, inputs, 1 or 3)."""
    exposures: Ints
    elapsed_s: Floats
    """Since the start of the run."""


def level_ticks(dataset: Dataset, recipe: Recipe, tick_s: float, memories_s: list[float]) -> LevelTicks:
    """Return the features that the engine would compute if each unbroken run were replayed."""
    to_levels, parts = recipe.levels(dataset.channels), []
    for run in unbroken_runs(dataset, np.arange(len(dataset.exposures))):
        exposures = [dataset.exposures[row] for row in run]
        time_s, levels = in_ticks(*run_levels(dataset, run, to_levels), tick_s)
        owner = np.searchsorted([e.recording.time_s[0] for e in exposures], time_s, "right") - 1
        first_s, last_s = np.array([e.recording.time_s[e.exposed][[0, -1]] for e in exposures]).T
        inside = (time_s >= first_s[owner]) & (time_s <= last_s[owner])
        features = [running_levels(time_s, levels, memory_s)[inside] for memory_s in memories_s]
        parts.append((np.array(run)[owner[inside]], time_s[inside] - time_s[0], *features))
    rows, elapsed_s, *tables = map(np.concatenate, zip(*parts, strict=True))
    return LevelTicks(tables, rows, elapsed_s)


def typical_ticks(dataset: Dataset, recipe: Recipe, live: LiveSettings) -> Floats:
    """Return, for each exposure, the features of a tick that stands for it.

    That is the tick of median confidence among those that agree with the verdict that stood longest.
    """
    assert live.classifier
    ticks = level_ticks(dataset, recipe, live.tick_s, [live.memory_s])
    features = ticks.features[0].reshape(len(ticks.exposures), -1)
    decisions, verdicts, before_s = live.classifier.decide_all(features), [], np.inf
    for decision, elapsed_s in zip(decisions, ticks.elapsed_s.tolist(), strict=True):
        if elapsed_s <= before_s:  # a new run
            evidence, before_s = Evidence(live.needed, live.wait_s, live.hold_s), -np.inf
        evidence.add(decision, min(elapsed_s - before_s, 2 * live.tick_s), 1.0)
        verdict, before_s = evidence.verdict or decision, elapsed_s
        verdicts.append(verdict.label if verdict.recognised else None)

    own = [decision.label if decision.recognised else None for decision in decisions]
    starts, typical = ticks.exposures.searchsorted(np.arange(len(dataset.exposures) + 1)).tolist(), []
    for start, stop in pairwise(starts):
        rows = range(start, stop) or [max(start - 1, 0)]  # one shorter than a tick has the verdict before it
        longest = Counter(verdicts[row] for row in rows).most_common(1)[0][0]
        agreeing = sorted([row for row in rows if own[row] == longest] or rows, key=lambda k: decisions[k].confidence)
        typical.append(agreeing[len(agreeing) // 2])
    return features[typical]
