"""The outer folds, in threads or on a Dask cluster."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import joblib

from enose.errors import InputError
from enose.model.splits import Split
from enose.progress import Progress
from enose.selection.procedure import FoldResult, Procedure

STAGE = "Repeating it in outer folds"


class _Stopped(Exception):
    """Ends the folds that are still running when the caller has gone."""


@contextmanager
def backend(scheduler: str | None) -> Iterator[None]:
    """Where the folds will run. A cluster is reached at once, so that a wrong address costs no wait."""
    if scheduler is None:
        with joblib.parallel_config("threading"):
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
    with client, joblib.parallel_config("dask"):
        yield


def run_folds(procedure: Procedure, outer: list[Split], remote: bool, progress: Progress) -> list[FoldResult]:
    """Call this inside `backend`."""
    sizes, done, stop = len(procedure.constraints.sizes), [0] * len(outer), threading.Event()

    def local(fold: int) -> FoldResult:
        def tick(sizes_done: int) -> None:
            if stop.is_set():
                raise _Stopped
            done[fold] = sizes_done
            progress(STAGE, sum(done), sizes * len(outer))

        return procedure.test(*outer[fold], tick)

    progress(STAGE, 0, sizes * len(outer))
    jobs = [
        joblib.delayed(procedure.test)(*split) if remote else joblib.delayed(local)(k) for k, split in enumerate(outer)
    ]
    try:
        return joblib.Parallel(n_jobs=len(outer), batch_size=1)(jobs)
    finally:
        stop.set()
