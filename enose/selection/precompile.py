"""Compiles the subset search in a second process, since Numba compiles only one kernel at a time in each."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from enose.collector import collect_rarely


@contextmanager
def compiling_search() -> Iterator[None]:
    """Fill Numba's disk cache with the search's kernels while the block runs, if there is a second core.

    Nothing waits for the other process or depends on it: a kernel that is not in the cache in time is compiled as
    usual. Numba writes its cache atomically, so the process can be ended at any moment.
    """
    if (os.cpu_count() or 1) < 2:
        yield
        return
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], stdin=nowhere, stdout=nowhere, stderr=nowhere
    ) as child:
        try:
            yield
        finally:
            child.kill()


def _compile_search() -> None:
    from enose.selection.entropy import pareto_subsets

    for algorithm in ("ga-qpso", "exhaustive"):
        pareto_subsets([[1, 2, 3], [3, 2, 1]], 2, algorithm)


if __name__ == "__main__":
    collect_rarely()
    _compile_search()
