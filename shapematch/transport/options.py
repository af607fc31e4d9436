"""A solver's options: how they are written on a command line, and the limits that several solvers share."""

import ast
import re
from typing import Any

from shapematch.errors import InputError

from .space import Space

DENSE_POINTS = 10_000
"""The most points a side for a method that holds several (n, m) tables."""

SDP_ENTRIES = 150
"""The most pairs of points for `sdp`: its matrix has side n·m + 1, and the time grows with the cube of that."""

_OPTION = re.compile(r",\s*([A-Za-z_]\w*)=")


def named_options(text: str) -> tuple[str, dict[str, Any]]:
    """The parts of `NAME,option=value,...`. A value is a Python literal, or else text."""
    name, *rest = _OPTION.split(text)
    return name, {option: _value(value.strip()) for option, value in zip(rest[::2], rest[1::2], strict=True)}


def _value(text: str) -> object:
    if text == "inf":
        return float(text)
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def require_dense_size(method: str, *spaces: Space) -> None:
    size = max(map(len, spaces))
    if size > DENSE_POINTS:
        raise InputError(f"{method}: {size:,} points, and it takes {DENSE_POINTS:,}; pass samples=1000 or use min-gsgw")
