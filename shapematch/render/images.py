"""Pictures as arrays and as files."""

import io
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


class Picture(np.ndarray):
    """A (height, width, 3) uint8 array that a notebook displays as an image. Arithmetic on it gives plain arrays."""

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def _repr_png_(self) -> bytes | None:
        is_image = self.size and self.dtype == np.uint8 and self.shape[2:] == (3,)  # a slice of one may not be
        return encode_png(self) if is_image else None


def encode_png(image: np.ndarray) -> bytes:
    encoded = io.BytesIO()
    as_image(image).save(encoded, "PNG")
    return encoded.getvalue()


def check_image_name(path: PathLike) -> None:
    """Refuse a file name that no picture can be saved under. Cheap, so call it before long work."""
    if as_path(path).suffix.lower() not in _OPTIONS:
        raise InputError(f"{path}: is not the name of a picture; end it in .png, .jpg, .webp, .tif or .bmp")


def save_image(path: PathLike, image: np.ndarray, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write a uint8 picture in the format that the suffix names, whole or not at all, and never over an input."""
    check_image_name(path)
    with atomic_output(path, inputs) as scratch:
        as_image(image).save(scratch, **_OPTIONS[scratch.suffix.lower()])
