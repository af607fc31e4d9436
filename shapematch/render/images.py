"""Pictures as arrays and as files."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from shapematch.arguments import as_path
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.shape import as_image

_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"compress_level": 2},  # Pillow's default is much slower, for a file that is little smaller
    **{suffix: {"quality": 92} for suffix in (".jpg", ".jpeg", ".webp")},
    **{suffix: {} for suffix in (".tif", ".tiff", ".bmp")},
}


def check_image_name(path: PathLike) -> None:
    """Refuse a file name that no picture can be saved under. Cheap, so call it before long work."""
    if as_path(path).suffix.lower() not in _OPTIONS:
        raise InputError(f"{path}: is not the name of a picture; end it in .png, .jpg, .webp, .tif or .bmp")


def save_image(path: PathLike, image: np.ndarray, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write a uint8 picture in the format that the suffix names, whole or not at all, and never over an input."""
    check_image_name(path)
    with atomic_output(path, inputs) as scratch:
        as_image(image).save(scratch, **_OPTIONS[scratch.suffix.lower()])
