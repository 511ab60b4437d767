"""Shares the first run's compiling between two processes, since Numba compiles only one kernel at a time in each."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from enose.collector import collect_rarely
from enose.jit import awaits_cache
from enose.model.decision.scorer import held_out_labels
from enose.model.decision.settings import Settings
from enose.model.decision.smo import cross_validate
from enose.model.validation.inner_folds import cores


@contextmanager
def compiling_kernels(say: Callable[[str], None]) -> Iterator[None]:
    """On a first run, compile the SVM in a second process, while this one runs the block and compiles the search.

    The SVM comes back through Numba's disk cache. If the other process fails, it is compiled when it is first used.
    It is a plain subprocess, since Ctrl-C must kill it in mid-task, and an executor can hang when its worker is killed.
    """
    if not awaits_cache(cross_validate) or cores() < 2:
        yield
        return
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], stdin=nowhere, stdout=nowhere, stderr=nowhere
    ) as child:
        try:
            yield
            say("Compiling the search and the SVM. Only the first run needs this.")
            _compile_search()
            child.wait()
        finally:
            child.kill()  # Numba writes its cache atomically, so this is safe at any moment


def _compile_search() -> None:
    from enose.optimize.subsets import search_subsets

    search_subsets(lambda subsets: subsets.sum(axis=1), 3, 2, algorithm="ga-qpso")


def _compile_svm() -> None:
    held_out_labels(np.eye(4), np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), Settings(1.0, 1.0))


if __name__ == "__main__":
    collect_rarely()
    _compile_svm()
