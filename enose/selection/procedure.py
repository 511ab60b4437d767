"""One run of the selection on some exposures. The estimate repeats exactly this inside each outer fold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.arrays import Ints
from calibration.response.responses import Responses
from calibration.response.sensitivity import Sensitivity, sensitivity_matrix
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds
from enose.model.validation.nested import Tick
from enose.model.validation.tuning import fit_and_predict, tune_and_predict
from enose.model.validation.unknowns import UnknownsTest
from enose.optimize.subsets import Front
from enose.selection.constraints import Constraints
from enose.selection.fronts import entropy_front
from enose.selection.proposals import Subset
from enose.selection.recommendation import Recommendation
from enose.selection.search import svm_search

RANKED = 200
"""How many members of each entropy front are ranked when entropy is the objective."""


@dataclass(frozen=True)
class FoldResult:
    chosen: Subset
    predicted: Ints
    predicted_by_all: Ints
    predicted_by_size: dict[int, Ints]


@dataclass(frozen=True, eq=False)
class Procedure:
    """Plain arrays and settings, so that it is cheap to send to a Dask worker."""

    examples: Examples
    responses: Responses
    constraints: Constraints
    objective: str
    algorithm: str
    evaluations: int | None
    seed: int
    tabular: bool

    def test(self, train: Ints, test: Ints, tick: Tick) -> FoldResult:
        """Select, tune and fit on the rows `train`, then predict the rows `test`."""
        run, examples = SelectionRun(self, train, tick), self.examples
        run.search_sizes()
        recommendation = Recommendation(run.search, run.unknowns(self.seed))
        # Training keeps the features and window that the sensors were chosen for, and tunes the rest afresh.
        kept = examples if self.tabular else examples.with_recipe(run.tuned.recipe)
        return FoldResult(
            recommendation.chosen,
            tune_and_predict(kept.with_sensors(recommendation.chosen), train, test, self.seed),
            tune_and_predict(kept, train, test, self.seed),
            {
                size: fit_and_predict(examples.with_sensors(key), run.tuned, run.inner.rows, test)
                for size, key in recommendation.by_size.items()
            },
        )


class SelectionRun:
    """The state of one selection, which is worth reading even if the search was interrupted."""

    def __init__(self, procedure: Procedure, rows: Ints, tick: Tick) -> None:
        self.procedure, self._rows, self._done = procedure, rows, 0
        self.inner = InnerFolds(procedure.examples, procedure.seed, rows)
        self.search, self.tuned = svm_search(self.inner, procedure.constraints, lambda: tick(self._done))
        self.entropy_members: list[Subset] = []
        self.entropy_evaluations = 0

    @cached_property
    def sensitivity(self) -> Sensitivity:
        return sensitivity_matrix(self.procedure.responses, self._rows)

    def search_sizes(self) -> None:
        plan, search = self.procedure, self.search
        for size in plan.constraints.sizes:
            if plan.objective == "entropy":
                front, members = self.add_entropy_front(size, plan.algorithm, plan.evaluations, RANKED)
                search.enter(members)
                search.exact &= front.exact
            else:
                search.explore(size, plan.algorithm, plan.evaluations, plan.seed)
            self._done += 1

    def unknowns(self, seed: int) -> UnknownsTest:
        """Return a test against synthetic unknown smells, drawn with this seed."""
        inner, recipe = self.inner, self.tuned.recipe
        x, owners = inner.examples.features(recipe, inner.rows), inner.examples.feature_owners(recipe)
        return UnknownsTest(x, owners, inner.labels, inner.fold_sets[0], seed)

    def add_entropy_front(self, size: int, algorithm: str, evaluations: int | None, most: int) -> tuple[Front, Ints]:
        """Find the entropy front of one size, and add at most `most` members, spread along it, to `entropy_members`."""
        plan, sensitivity = self.procedure, self.sensitivity
        weak = [k for k, name in enumerate(sensitivity.sensors) if name in sensitivity.weak]
        front = entropy_front(sensitivity.values, size, plan.constraints, weak, algorithm, evaluations, plan.seed)
        count = len(front.subsets)
        members = front.subsets[np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)]
        self.entropy_members += map(tuple, members.tolist())
        self.entropy_evaluations += front.evaluations
        return front, members
