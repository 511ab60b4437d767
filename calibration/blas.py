"""Keeps BLAS to one thread, for work on small matrices that shares itself out."""

from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401 - it has a BLAS of its own, which must be loaded to be found
from threadpoolctl import ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")
BLAS_THREADS: int = max((library["num_threads"] for library in _BLAS.info()), default=1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread: the matrices are small, and NumPy's and SciPy's pools would spin on each other."""
    with _BLAS.limit(limits=1):
        yield
