"""Conventions that several mesh formats share."""

import re
import unicodedata

import numpy as np


def fold_name(name: str) -> str:
    """A name as Windows and macOS compare those of files: in any letter case, with accents joined or apart."""
    return unicodedata.normalize("NFC", name).casefold()


def marked_system(header: bytes) -> str | None:
    """3D Slicer marks a mesh with SPACE=RAS or SPACE=LPS."""
    mark = re.search(rb"SPACE=(RAS|LPS)", header)
    return mark[1].decode() if mark else None


def unit_colors(values: np.ndarray, full: float | None = None) -> np.ndarray:
    """To [0, 1]. Where the file does not say what `full` brightness is, any value above 1 means that it is 255."""
    values = np.nan_to_num(values.astype(np.float64))
    return np.clip(values / (full or (255 if values.max(initial=0) > 1.001 else 1)), 0, 1)


def byte_colors(colors: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(colors, 0, 1) * 255).astype(np.uint8)


def is_far(vertices: np.ndarray) -> bool:
    """Whether single precision would move points by more than about a hundred thousandth of the shape's size."""
    low, high = np.array([(np.nanmin(column), np.nanmax(column)) for column in vertices.T]).T
    return bool(max(-low.min(), high.max()) > 100 * (high - low).max())


def narrowed(values: np.ndarray) -> np.ndarray:
    """Four bytes each where that loses nothing, since a few programs read no doubles; otherwise doubles."""
    kind = "<f4" if values.dtype.kind == "f" else "<i4"
    with np.errstate(over="ignore"):
        narrow = values.astype(kind)
    return narrow if ((narrow == values) | np.isnan(narrow)).all() else np.asarray(values, "<f8")


def widened(values: np.ndarray) -> np.ndarray:
    """As a Shape holds scalars: doubles, or 64-bit integers for labels."""
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int64)


def property_name(name: str, taken: set[str]) -> str:
    """`name` as one plain word that is not in `taken`, to which it is added."""
    word = re.sub(r"[^A-Za-z0-9_]", "_", name) or "scalar"
    while word.lower() in taken:
        word += "_"
    taken.add(word.lower())
    return word
