"""The comparison of Kong, Tao and Liang on home activity, with each method nested inside folds of whole days.

Every method chooses 4 of the 8 sensors on the training days. As in the paper, a front's figure is the mean over its
members. The SVM and its tuning are the same for all.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

import enose
from benchmarks.harness import DATA, Row
from calibration.arrays import Floats, Ints
from calibration.response.responses import measure_responses
from calibration.response.sensitivity import sensitivity_matrix
from enose.model.validation.inner_folds import InnerFolds
from enose.model.validation.splits import folds
from enose.model.validation.study import Study
from enose.model.validation.tuning import fit_and_predict, tune

SIZE = 4
PAPER = {"ga-qpso, sensor entropy alone": "79.1%", "ga-qpso, both entropies": "88.3%"}


def _greedy(inner: InnerFolds) -> list[int]:
    (recipe, settings), chosen = tune(inner), []
    scorer = inner.scorer(recipe)
    while len(chosen) < SIZE:
        free = sorted(set(inner.sensors.tolist()) - set(chosen))
        scores = [scorer.score(np.array([*chosen, k]), settings).smoothed for k in free]
        chosen.append(free[np.argmax(scores)])
    return sorted(chosen)


def _choices(study: Study, matrix: Floats, train: Ints, seed: int) -> dict[str, list]:
    choices = {}
    for alone, objectives in ((True, "sensor entropy alone"), (False, "both entropies")):
        for swarm in ("pso", "spso", "qpso", "ga-qpso"):
            front = enose.pareto_subsets(matrix, SIZE, swarm, 20_000, seed, selectivity_only=alone)
            choices[f"{swarm}, {objectives}"] = front.subsets.tolist()
    return choices | {
        "all 8 sensors": [range(8)],
        "a random subset (mean of all 70)": list(itertools.combinations(range(8), SIZE)),
        "greedy forward selection": [_greedy(InnerFolds(study.examples, seed, train))],
    }


def run(quick: bool) -> Iterator[Row]:
    if not DATA.exists():
        return
    study = Study.of(enose.read_data(DATA / "home-activity"))
    responses, seeds = measure_responses(study.dataset), range(1 if quick else 5)
    right: dict[str, float] = defaultdict(float)
    for seed in seeds:
        for train, test in folds(study.labels, study.groups, seed):
            choices = _choices(study, sensitivity_matrix(responses, train).values, train, seed)
            tuned, counts = tune(InnerFolds(study.examples, seed, train)), {}
            for subset in {tuple(subset) for subsets in choices.values() for subset in subsets}:
                predicted = fit_and_predict(study.examples.with_sensors(subset), tuned, train, test)
                counts[subset] = np.sum(predicted == study.labels[test])
            for method, subsets in choices.items():
                right[method] += np.mean([counts[tuple(subset)] for subset in subsets]) / len(study.labels)
        for method, objective in (
            ("`--objective entropy` (the front's best member)", "entropy"),
            ("our default", "accuracy"),
        ):
            right[method] += enose.select_sensors(study.dataset, SIZE, objective=objective, seed=seed).held_out.accuracy
    for method, total in right.items():
        yield Row(method, f"{total / len(seeds):.1%}", f"the paper: {PAPER[method]}" if method in PAPER else "")
