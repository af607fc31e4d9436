"""Masks as people give them: an array, a file, or names of groups, materials and parts."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.io.given import numbers
from shapematch.io.values import VALUE_SUFFIXES, load_values
from shapematch.shape import Groups, Shape

Mask = np.ndarray | str | os.PathLike[str] | Sequence[str] | Sequence[int]
MOST_NAMES_SHOWN = 40


def resolve_mask(mask: object, shape: Shape) -> np.ndarray:
    """(n,) True for the vertices that take part.

    The mask is a 0 or 1 for each vertex, as an array or a text file; or names of groups, materials or parts, as a list
    or with commas between. `!name` leaves a part out, and `*` stands for any letters.
    """
    if isinstance(mask, os.PathLike) or (isinstance(mask, str) and _names_a_file(mask, shape)):
        mask = load_values(mask, shape)
    elif isinstance(mask, str):
        mask = _select_by_names([mask] if mask.removeprefix("!") in _known_names(shape) else mask.split(","), shape)
    elif isinstance(mask, list | tuple | set) and mask and all(isinstance(name, str) for name in mask):
        mask = _select_by_names(list(mask), shape)
    values = numbers(mask, "mask")
    if values.shape != (len(shape.vertices),) or not np.isin(values, (0, 1)).all():
        raise InputError(f"{shape.name}: its mask must be True or False for each of its {len(shape.vertices)} vertices")
    if values.sum() < 3:
        raise InputError(f"{shape.name}: its mask leaves no surface; mark the vertices that take part as True")
    return values.astype(bool)


def _groupings(shape: Shape) -> list[Groups]:
    return [value for value in shape.attributes().values() if isinstance(value, Groups)]


def _known_names(shape: Shape) -> list[str]:
    return list(dict.fromkeys(name for groups in _groupings(shape) for name in groups.names))


def _names_a_file(text: str, shape: Shape) -> bool:
    is_file = os.path.isfile(text)  # noqa: PTH113, as Path.is_file raises on a long list of names
    looks_like_one = is_file or Path(text).suffix.lower() in VALUE_SUFFIXES
    return looks_like_one and text not in _known_names(shape)


def _faces_named(name: str, shape: Shape) -> np.ndarray:
    """(m,) by the exact name where there is one, or else as a pattern in any letter case."""
    known = _known_names(shape)
    if not known:
        raise InputError(
            f"{shape.name}: has no named groups, materials or parts, and there is no file {name!r}; "
            "give a mask with 0 or 1 for each vertex"
        )
    meant = {name} if name in known else {each for each in known if fnmatchcase(each.casefold(), name.casefold())}
    if not meant:
        shown = ", ".join(known[:MOST_NAMES_SHOWN]) + ", ..." * (len(known) > MOST_NAMES_SHOWN)
        raise InputError(f"{shape.name}: has no group, material or part named {name!r}; it has {shown}")
    chosen = [np.isin(each.ids, np.flatnonzero([n in meant for n in each.names])) for each in _groupings(shape)]
    return np.logical_or.reduce(chosen)


def _select_by_names(names: list[str], shape: Shape) -> np.ndarray:
    """(n,) the corners of the faces that are named and not left out. Where names only leave out, all others count."""
    names = [name.strip() for name in names if name.strip()]
    if not names:
        raise InputError(f"{shape.name}: its mask is empty; give names of groups, materials or parts, or a file")
    wanted = [_faces_named(name, shape) for name in names if not name.startswith("!")]
    kept = np.logical_or.reduce(wanted) if wanted else np.ones(len(shape.faces), bool)
    for name in names:
        if name.startswith("!"):
            kept &= ~_faces_named(name[1:].strip(), shape)
    return np.bincount(shape.faces[kept].ravel(), minlength=len(shape.vertices)) > 0
