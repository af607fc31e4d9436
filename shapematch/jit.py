"""How every numba kernel here is compiled."""

import inspect
import warnings
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TypeVar, cast

import numba
import numpy as np

# Kernels pass narrow and unsigned scalars to each other, for speed.
Real = float | np.floating
Index = int | np.integer


Function = TypeVar("Function", bound=Callable[..., object])

# Everything but "no NaNs" and "no infinities": distances start at infinity.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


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
    compiled = partial(numba.njit, function, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    try:
        return cast(Function, compiled(cache=True))
    except RuntimeError:  # numba found no folder that it can write to
        warnings.warn("no folder can hold the compiled code, so every run is slow; set NUMBA_CACHE_DIR", stacklevel=1)
        return cast(Function, compiled())
