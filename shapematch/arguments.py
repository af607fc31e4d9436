"""Checks of what callers pass. Each takes the values as keywords, so that its message can name the one at fault."""

import math
import os
import reprlib
from collections.abc import Callable, Collection, Hashable, Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from shapematch.errors import InputError

Progress = Callable[[str, float], None]  # told the stage, and the fraction of all the work that is done


def no_progress(stage: str, done: float) -> None:
    pass


def as_progress(progress: Progress | None) -> Progress:
    require(lambda value: value is None or callable(value), "give a function of (stage, done)", progress=progress)
    return progress or no_progress


def require(is_right: Callable[[Any], object], fix: str, /, **values: object) -> None:
    for name, value in values.items():
        if not is_right(value):
            shown = " ".join(reprlib.repr(value).split())
            raise InputError(f"{name}={shown}: {fix}")


def require_count(least: int = 1, most: float = math.inf, /, **values: object) -> None:
    fix = "give a whole number " + (f"from {least} to {most:,}" if most < math.inf else f"of at least {least}")
    require(lambda value: isinstance(value, Integral) and least <= int(value) <= most, fix, **values)


def require_number(least: float, most: float, /, **values: object) -> None:
    fix = f"give a number from {least:g} to {most:g}"
    require(lambda value: isinstance(value, Real) and least <= float(value) <= most, fix, **values)


def require_positive(**values: object) -> None:
    require(lambda value: isinstance(value, Real) and 0 < float(value) < math.inf, "give a number above 0", **values)


def require_flag(**values: object) -> None:
    require(lambda value: isinstance(value, Hashable) and value in (True, False), "give True or False", **values)


def require_choice(choices: Collection[str], /, **values: object) -> None:
    fix = f"unknown; choose from {', '.join(choices)}"
    require(lambda value: isinstance(value, str) and value in choices, fix, **values)


def require_instance(kind: Any, described: str, /, **values: object) -> None:
    require(lambda value: isinstance(value, kind), f"give {described}", **values)


def as_list(values: Any, name: str) -> list[Any]:
    """One name or path is a list of one."""
    if isinstance(values, str | os.PathLike):
        return [values]
    require_instance(Iterable, "a list", **{name: values})
    return list(values)


def as_path(path: Any, name: str = "path") -> Path:
    def is_name(value: object) -> bool:
        return isinstance(value, str | os.PathLike) and value != "" and "\0" not in str(value)

    require(is_name, "give the name of a file or folder", **{name: path})
    try:
        Path(path).exists()  # which raises for too long a name, or in a folder that may not be entered
    except OSError as error:
        raise InputError(f"{path}: cannot be reached ({error.strerror}); check its name and permissions") from error
    return Path(path)
