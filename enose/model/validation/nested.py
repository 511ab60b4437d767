"""Nested cross-validation: a whole procedure, with all of its choices, is repeated on each outer fold."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import joblib
import numpy as np

from calibration.arrays import Ints
from enose.errors import InputError
from enose.model.validation.estimate import HeldOut, held_out
from enose.model.validation.splits import Split, folds
from enose.model.validation.study import Study
from enose.progress import Progress, silent

R = TypeVar("R")

Tick = Callable[[int], None]
"""A long procedure calls this often, with the number of its steps that are done. It may raise to stop the work."""


def no_tick(done: int) -> None:
    """The `Tick` of a procedure that nobody watches."""


class _Stopped(Exception):
    """Ends the folds that are still running when the caller has gone."""


class Folds:
    """Outer folds. Every figure that `select`, `train` and `recalibrate` print comes from a `run` over them."""

    def __init__(self, splits: list[Split], held_out_by: str, progress: Progress = silent) -> None:
        self.splits, self._held_out_by, self._progress = splits, held_out_by, progress

    def run(
        self, procedure: Callable[[Ints, Ints, Tick], R], stage: str = "", *, steps: int = 1, remote: bool = False
    ) -> list[R]:
        """Return `procedure(train, test, tick)` for each fold. It must learn from the rows `train` alone.

        The folds run in threads or, if `remote`, on the Dask cluster of the enclosing `cluster` block.
        """
        stage = stage or f"Holding out by {self._held_out_by}"
        done, stop = [0] * len(self.splits), threading.Event()

        def watched(fold: int) -> R:
            def tick(steps_done: int) -> None:
                if stop.is_set():
                    raise _Stopped
                done[fold] = steps_done
                self._progress(stage, sum(done), steps * len(done))

            result = procedure(*self.splits[fold], tick)
            tick(steps)
            return result

        self._progress(stage, 0, steps * len(done))
        if remote:
            with joblib.parallel_config("dask"):
                return joblib.Parallel(-1, batch_size=1)(joblib.delayed(procedure)(*s, no_tick) for s in self.splits)
        try:
            return joblib.Parallel(len(done), "threading", batch_size=1)(map(joblib.delayed(watched), range(len(done))))
        finally:
            stop.set()

    def pool(self, by_fold: Sequence[np.ndarray]) -> np.ndarray:
        """Join each fold's values for its test rows into one array, in the order of the rows."""
        return np.concatenate(by_fold)[np.argsort(np.concatenate([test for _, test in self.splits]))]


class OuterFolds(Folds):
    """The held-out groups of a study of labels."""

    def __init__(self, study: Study, seed: int, progress: Progress = silent) -> None:
        super().__init__(folds(study.labels, study.groups, seed), study.split, progress)
        self.study, self.seed = study, seed

    def accuracy(self, predicted: Sequence[Ints]) -> float:
        """Return the share of each fold's predicted labels that are right."""
        return float(np.mean(self.pool(predicted) == self.study.labels))

    def estimate(self, predicted: Sequence[Ints]) -> HeldOut:
        """Return the accuracy of each fold's predicted labels, with its interval and confusion matrix."""
        return held_out(self.study, self.pool(predicted))


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Connect to a Dask scheduler, if one is given. It is reached at once, so that a wrong address costs no wait."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install enose with its extra: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler}: {error}. Start one with `dask scheduler`."
        ) from None
    with client:
        yield
