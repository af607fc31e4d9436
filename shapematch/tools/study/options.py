"""The options of `match` as a study stores and compares them."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shapematch.io.digest import resolve_files
from shapematch.io.files import reading
from shapematch.io.values import read_titled_numbers
from shapematch.matching.pipeline import match
from shapematch.matching.prepare.masks import resolve_mask
from shapematch.matching.prepare.prepared import Prepared, prepare
from shapematch.shape import Shape

MASKS = "source_mask", "target_mask"


def essential_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without those at their defaults, so that Python and the command agree, and with files as Paths."""
    defaults = {name: each.default for name, each in inspect.signature(match).parameters.items()}

    def is_default(name: str, value: object) -> bool:
        return name in defaults and type(value) is type(defaults[name]) and value == defaults[name]

    return resolve_files({name: value for name, value in options.items() if not is_default(name, value)})


def read_masks(options: Mapping[str, Any]) -> dict[str, Any]:
    """With mask files read, which a cluster's workers may not be able to reach."""
    read = dict(options)
    for name in MASKS:
        if isinstance(path := options.get(name), Path):
            with reading(path):
                read[name] = read_titled_numbers(path)[1].numbers()
    return read


def without_masks(options: Mapping[str, Any]) -> dict[str, Any]:
    """For shapes that `prepare_masked` has prepared."""
    return {name: value for name, value in options.items() if name not in MASKS}


def prepare_masked(shape: Shape, mask: object) -> Prepared:
    return prepare(shape, None if mask is None else resolve_mask(mask, shape))
