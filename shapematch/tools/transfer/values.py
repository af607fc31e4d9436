"""Files that hold one number for each vertex, such as a segmentation's labels."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from shapematch.io.atomic import PathLike, atomic_output
from shapematch.io.checks import Unusable
from shapematch.io.files import reading
from shapematch.io.text import Words, format_rows, quoted, read_text
from shapematch.shape import Shape

VALUE_SUFFIXES = ".txt", ".csv", ".seg"
_FIRST_ROW = re.compile(rb"(?im)^[ \t]*+(?:[-+]?\.?\d[^a-df-z\n]*+|nan?\s*?)$")
_SEPARATORS = bytes.maketrans(b',;"', b"   ")


def load_values(path: PathLike, shape: Shape) -> np.ndarray:
    """(n,) from a number on each line, after any titles. They are integers if all are whole."""
    path = Path(path)
    with reading(path):
        text = re.sub(rb"#[^\n]*", b"", read_text(path)).translate(_SEPARATORS)
        if not (first := _FIRST_ROW.search(text)):
            raise Unusable("has no row that is one number alone; give a single column of numbers")
        words = Words(re.sub(rb"\bNA\b", b"nan", text[first.start() :]))
        if words.sizes.max() > 1:
            line = quoted(words.line(int(words.sizes.argmax())))
            raise Unusable(f"the line {line} is not one number; give one column, with a point for decimals")
        values = words.numbers()
        if len(values) != (count := len(shape.vertices)):
            titles = text[: first.start()].strip().splitlines()
            found = f"{len(values):,} values" + (f" after the title {quoted(titles[-1])}" if titles else "")
            raise Unusable(f"has {found} and {shape.name} has {count:,} vertices; give one for each, or nan")
    whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**31
    return values.astype(np.int64) if whole else values


def save_values(path: PathLike, values: np.ndarray, inputs: Iterable[PathLike | None] = ()) -> None:
    with atomic_output(path, inputs) as scratch:
        scratch.write_bytes(format_rows("%r\n", values[:, None]))
