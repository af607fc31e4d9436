"""Files that hold one number for each vertex, such as a segmentation's labels."""

from collections.abc import Iterable

import numpy as np

from shapematch.arguments import as_path
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.io.checks import Unusable
from shapematch.io.files import reading
from shapematch.io.text import format_rows, quoted, read_titled_numbers
from shapematch.shape import Shape

VALUE_SUFFIXES = ".txt", ".csv", ".seg"


def load_values(path: PathLike, shape: Shape) -> np.ndarray:
    """(n,) from a number on each line, after any titles. They are integers if all are whole."""
    path = as_path(path)
    with reading(path):
        title, words = read_titled_numbers(path)
        if words.sizes.max() > 1:
            line = quoted(words.line(int(words.sizes.argmax())))
            raise Unusable(f"the line {line} is not one number; give one column, with a point for decimals")
        values = words.numbers()
        if len(values) != (count := len(shape.vertices)):
            found = f"{len(values):,} values" + (f" after the title {quoted(title)}" if title else "")
            raise Unusable(f"has {found} and {shape.name} has {count:,} vertices; give one for each, or nan")
    whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**31
    return values.astype(np.int64) if whole else values


def save_values(path: PathLike, values: np.ndarray, inputs: Iterable[PathLike | None] = ()) -> None:
    with atomic_output(path, inputs) as scratch:
        scratch.write_bytes(format_rows("%r\n", values[:, None]))
