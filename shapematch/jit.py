"""How every numba kernel here is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

# Kernels pass narrow and unsigned scalars to each other, for speed.
Real = float | np.floating
Index = int | np.integer


Function = TypeVar("Function", bound=Callable[..., object])

# Everything but "no NaNs" and "no infinities": distances start at infinity.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels release the GIL, so plain threads run them in parallel."""
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function))
