"""The one way in which a kernel is compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending

F = TypeVar("F", bound=Callable[..., Any])


def _source_files(namespace: dict[str, Any]) -> set[str]:
    """The file of a module, and those of all the kernels that it imports."""
    callees = [value.py_func.__globals__ for value in namespace.values() if numba.extending.is_jitted(value)]
    return {namespace["__file__"]}.union(*(_source_files(other) for other in callees if other is not namespace))


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit` that releases the GIL, and caches on disk wherever something is writable."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options

    def compile_lazily(function: F) -> F:
        # Numba's cache misses a change to a callee in another file, but it names its files after the function.
        sources = b"".join(Path(name).read_bytes() for name in sorted(_source_files(function.__globals__)))
        function.__qualname__ += f"_{zlib.crc32(sources):08x}"
        try:
            return cast(F, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # a read-only install with no home: Numba has nowhere to cache
            return cast(F, numba.njit(**options)(function))

    return compile_lazily


def awaits_cache(compiled: Any) -> bool:
    """Whether a kernel can be cached on disk, and has not been yet."""
    folder = compiled.stats.cache_path
    return folder is not None and not any(Path(folder).glob(f"*.{compiled.__qualname__}-*.nbc"))
