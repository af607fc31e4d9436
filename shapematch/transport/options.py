"""Checks of the numbers that solvers take as options."""

import math
from numbers import Integral, Real

from shapematch.errors import InputError

from .space import Space

DENSE_POINTS = 10_000
"""The most points a side for a method that holds several (n, m) tables."""

SDP_ENTRIES = 150
"""The most pairs of points for `sdp`: its matrix has side n·m + 1, and the time grows with the cube of that."""


def require_count(least: int = 1, **options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name}={value!r}: give a whole number of at least {least}")


def require_positive(**options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, Real) or not 0 < float(value) < math.inf:
            raise InputError(f"{name}={value!r}: give a number above 0")


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name}={value!r}: unknown; choose from {', '.join(choices)}")


def require_dense_size(method: str, *spaces: Space) -> None:
    size = max(map(len, spaces))
    if size > DENSE_POINTS:
        raise InputError(f"{method}: {size:,} points, and it takes {DENSE_POINTS:,}; pass samples=1000 or use min-gsgw")
