"""A second process for a command's plain Python, which threads cannot share out."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from enose.collector import collect_rarely


@contextmanager
def second_process(module: str, *, wanted: bool = True) -> Iterator[Executor | None]:
    """Yield an executor whose one process starts at once, and imports `module`; None on a single core.

    The block ends by waiting for the tasks that have begun, so each must be short.
    """
    from enose.model.validation.inner_folds import cores

    if not wanted or cores() < 2:
        yield None
        return
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (module,)) as executor:
        executor.submit(int)  # the first task starts the process
        try:
            yield executor
        finally:
            executor.shutdown(cancel_futures=True)


def _prepare(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an executor can hang if its process dies with work on the way
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_rarely()
    import_module(module)


def _end_with_parent() -> None:
    """Exit if the command is killed, which an idle worker would not notice."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
