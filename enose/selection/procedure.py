"""One run of the selection on some exposures. The estimate repeats exactly this inside each outer fold."""

from dataclasses import dataclass

import numpy as np

from calibration.arrays import Ints
from calibration.response.responses import Responses
from calibration.response.sensitivity import sensitivity_matrix
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds
from enose.model.validation.nested import Tick
from enose.model.validation.tuning import fit_and_predict, tune_and_predict
from enose.selection.constraints import Constraints
from enose.selection.fronts import entropy_front
from enose.selection.search import AccuracySearch, Subset

STARTS = 12
"""How many members of each entropy front a search by accuracy starts from."""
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

    def test(self, train: Ints, test: Ints, tick: Tick) -> FoldResult:
        """Select, tune and fit on the rows `train`, then predict the rows `test`."""
        run = SelectionRun(self, train, tick)
        run.search_sizes()
        search, examples, chosen = run.search, self.examples, run.search.recommend()
        assert chosen is not None
        return FoldResult(
            chosen,
            # Training tunes afresh for the sensors that it is given, so the estimate does too.
            tune_and_predict(examples.with_sensors(chosen), train, test, self.seed),
            fit_and_predict(examples, search.tuned, train, test),
            {
                size: fit_and_predict(examples.with_sensors(keys[-1]), search.tuned, search.inner.rows, test)
                for size, keys in search.leaders.items()
            },
        )


class SelectionRun:
    """The state of one selection, which is worth reading even if the search was interrupted."""

    def __init__(self, procedure: Procedure, rows: Ints, tick: Tick) -> None:
        self._procedure, self._done = procedure, 0
        sensitivity = sensitivity_matrix(procedure.responses, rows)
        self.matrix, self.weak = sensitivity.values, sensitivity.weak
        self._weak_columns = [k for k, name in enumerate(sensitivity.sensors) if name in self.weak]
        inner = InnerFolds(procedure.examples, procedure.seed, rows)
        self.search = AccuracySearch(inner, procedure.constraints, lambda: tick(self._done))
        self.entropy_members: list[Subset] = []
        self.entropy_evaluations = 0

    def search_sizes(self) -> None:
        plan, search = self._procedure, self.search
        for size in plan.constraints.sizes:
            if plan.objective == "entropy":
                search.enter(self._entropy_members(size, plan.algorithm, plan.evaluations, RANKED))
            else:
                starts = self._entropy_members(size, "auto", 4000, STARTS)
                search.enter(starts)
                search.explore(size, starts, plan.algorithm, plan.evaluations, plan.seed)
            self._done += 1

    def _entropy_members(self, size: int, algorithm: str, evaluations: int | None, most: int) -> Ints:
        """At most `most` members, spread along the front."""
        plan = self._procedure
        if plan.objective != "entropy" and min(size, len(self.matrix)) < 2:
            return np.empty((0, size), np.int64)
        front = entropy_front(
            self.matrix, size, plan.constraints, self._weak_columns, algorithm, evaluations, plan.seed
        )
        count = len(front.subsets)
        members = front.subsets[np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)]
        self.entropy_members += map(tuple, members.tolist())
        self.entropy_evaluations += front.evaluations
        if plan.objective == "entropy":
            self.search.exact &= front.exact
        return members
