"""How every numba kernel here is compiled."""

import inspect
import logging
import warnings
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TypeVar, cast

import numba
import numpy as np
from numba.core import event

# Kernels pass narrow and unsigned scalars to each other, for speed.
Real = float | np.floating
Index = int | np.integer


Function = TypeVar("Function", bound=Callable[..., object])

# Everything but "no NaNs" and "no infinities": distances start at infinity.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


class _CompileNotice(event.Listener):
    """Says once in a process that a kernel was not in the cache. Unless logging is set up, that goes to stderr."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("shapematch."):
            self.said = True
            logging.getLogger("shapematch").warning(
                "compiling for this machine, only this once; `shapematch compile` does all of it ahead"
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


@cache
def _checksum(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes())


def _named_after_callees(function: Callable[..., object]) -> None:
    """numba's cache notices changes to a kernel's own file only, and outlives an upgrade. It goes by the kernel's name,
    so the name takes a checksum of the other files whose kernels this one's module imports, and through them of theirs.
    """
    kernels = (thing.py_func for thing in function.__globals__.values() if numba.extending.is_jitted(thing))
    imported = [each for each in kernels if each.__module__ != function.__module__]
    if stamps := sorted((each.__qualname__, _checksum(inspect.getfile(each))) for each in imported):
        function.__qualname__ += f"_{zlib.crc32(repr(stamps).encode()):08x}"


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels release the GIL, so plain threads run them in parallel."""
    _named_after_callees(function)
    compiled = partial(
        numba.njit, function, nogil=True, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True
    )
    try:
        return cast(Function, compiled(cache=True))
    except RuntimeError:  # numba found no folder that it can write to
        warnings.warn("no folder can hold the compiled code, so every run is slow; set NUMBA_CACHE_DIR", stacklevel=1)
        return cast(Function, compiled())
