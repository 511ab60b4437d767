"""Settings of the garbage collector for enose's own processes. A program that imports enose keeps its own."""

import atexit
import gc


def collect_rarely() -> None:
    """Look for cycles less often, and not at exit.

    Imports and Numba's compiler make millions of objects that stay, and scanning them takes a tenth of a command.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
