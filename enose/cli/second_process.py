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
    """Yield an executor whose one process starts at once, and imports `module`; None on a single core."""
    from enose.model.validation.inner_folds import cores

    if not wanted or cores() < 2:
        yield None
        return
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        executor.submit(_prepare, module)
        try:
            yield executor
        finally:
            executor.shutdown(cancel_futures=True)


def _prepare(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_rarely()
    import_module(module)


def _end_with_parent() -> None:
    """Exit if the command is killed, which an idle worker would not notice."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
