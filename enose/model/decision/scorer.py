"""The compiled SVM from Python: fitting it, and its held-out accuracy on any subset of the sensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from enose.model.decision.settings import Settings
from enose.model.decision.smo import Problem, Results, Singles, cross_validate

TOLERANCE = 1e-3
"""LIBSVM's. The solver stops when no pair of margins is wrong by more."""
RANKING_TOLERANCE = 0.1
"""For scores that only rank candidates. It takes half of the steps, and hardly moves a soft score."""
MANY_CLASSES = 12
"""With more, scores come from neighbouring classes alone, so that their cost does not grow with the square."""


@dataclass(frozen=True, slots=True, eq=False)
class Score:
    smoothed: float
    """Accuracy with partial credit near the boundary, which tells apart the subsets that tie on few exposures."""
    accuracy: float | None = None
    """The share whose class wins all its pairs. None for a subset dropped as hopeless: `smoothed` is then a bound."""
    soft_scores: Singles | None = None
    """The values whose mean is `smoothed`, in an order that all scorers of the same labels share."""

    def error_against(self, other: "Score") -> float:
        """Return the standard error of the paired difference between two complete scores."""
        assert self.soft_scores is not None and other.soft_scores is not None
        return float(np.std(self.soft_scores - other.soft_scores) / np.sqrt(max(len(self.soft_scores) - 1, 1)))


class Scorer:
    """Cross-validates subsets of the sensors. What they share is laid out once. Safe to call from threads."""

    def __init__(self, z: Floats, owners: Ints, labels: Ints, fold_sets: Sequence[Ints]) -> None:
        """`z` is scaled (exposures, features), `owners` each feature's sensor, a fold set each exposure's fold."""
        problem, self._owners = _problem(z, labels, fold_sets)[0], owners
        # The classes that lie closest lose most, so they go first, and a hopeless subset is dropped sooner.
        means = np.add.reduceat(problem.features, problem.starts[:-1], axis=1) / np.diff(problem.starts)
        products, (a, b) = means.T @ means, problem.pairs.T
        self._problem = problem._replace(
            pairs=problem.pairs[np.argsort(products[a, a] + products[b, b] - 2 * products[a, b], kind="stable")],
            tolerance=RANKING_TOLERANCE,
            ranking=True,
            neighbours_only=len(products) > MANY_CLASSES,
        )

    def score(self, subset: Ints, settings: Settings, floor: float = -1.0) -> Score:
        """Cross-validate the SVM on these sensors, and give up once `floor` is out of reach."""
        return self.score_all(np.asarray(subset)[None], settings, np.array([floor]))[0]

    def score_all(self, subsets: Ints, settings: Settings, floors: Floats) -> list[Score]:
        """Return the `score` of each row of `subsets`."""
        chosen = np.zeros((len(subsets), self._owners.max() + 1), bool)
        chosen[np.arange(len(subsets))[:, None], subsets] = True
        out = _run(self._problem, chosen.take(self._owners, axis=1), settings, floors)
        return [
            Score(smoothed) if accuracy < 0 else Score(smoothed, accuracy, soft)
            for smoothed, accuracy, soft in zip(
                out.smoothed.tolist(), out.accuracy.tolist(), out.soft_scores, strict=True
            )
        ]


def held_out_labels(z: Floats, labels: Ints, fold_of: Ints, settings: Settings) -> Ints:
    """Return each exposure's label by an SVM fitted without its fold. Those of fold -1 only train, and keep theirs."""
    problem, order = _problem(z, labels, [fold_of])
    return np.unique(labels)[_run(problem, np.ones((1, z.shape[1]), bool), settings).predicted][np.argsort(order)]


def solve_dual(z: Floats, labels: Ints, weights: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """Fit a one-vs-one SVM. Returns its coefficients (classes - 1, exposures) and intercepts, laid out as in `Svm`."""
    problem, order = _problem(z, labels, [np.full(len(z), -1)])
    problem = problem._replace(weights=weights[order].astype(np.float32))
    out = _run(problem, np.ones((1, z.shape[1]), bool), settings)
    rivals = np.arange(len(problem.starts) - 2)[:, None]
    coefficients = np.take_along_axis(out.duals[0].T, rivals + (rivals >= problem.labels), axis=0)
    return coefficients[:, np.argsort(order)].astype(float), out.biases[0][tuple(problem.pairs.T)].astype(float)


def _problem(z: Floats, labels: Ints, fold_sets: Sequence[Ints]) -> tuple[Problem, Ints]:
    """The problem as LIBSVM would solve it, and the order of its exposures."""
    order = np.argsort(labels, kind="stable")
    _, codes, counts = np.unique(labels[order], return_inverse=True, return_counts=True)
    problem = Problem(
        features=np.ascontiguousarray(z[order].T, dtype=np.float32),
        labels=codes,
        starts=np.append(0, counts.cumsum()),
        weights=np.ones(len(z), np.float32),
        fold_sets=np.array([numbers[order] for numbers in fold_sets], np.int64),
        pairs=np.column_stack(np.triu_indices(len(counts), 1)),
        tolerance=TOLERANCE,
        band=min(150 / len(z), 1.0),  # more exposures make ties rare
        ranking=False,
        neighbours_only=False,
    )
    return problem, order


def _run(problem: Problem, subsets: Bools, settings: Settings, floors: Floats | None = None) -> Results:
    count, n, classes = len(subsets), len(problem.labels), len(problem.starts) - 1
    folds = max(int(problem.fold_sets.max()), 0) + 1
    out = Results(
        soft_scores=np.zeros((count, n), np.float32),
        smoothed=np.empty(count),
        accuracy=np.empty(count),
        predicted=np.empty(n, np.int64),
        duals=np.zeros((folds, 0 if problem.ranking else n, classes), np.float32),
        biases=np.empty((folds, classes, classes), np.float32),
    )
    floors = np.full(count, -1.0) if floors is None else np.maximum(floors, -1.0)
    cross_validate(problem, subsets, float(settings.c), float(settings.relative_gamma), floors, out)
    return out
