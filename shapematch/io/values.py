"""Files that hold one number for each vertex, such as a segmentation's labels."""

import re
from collections.abc import Container, Iterable
from pathlib import Path

import numpy as np

from shapematch.arguments import as_path
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.io.checks import Unusable
from shapematch.io.files import reading
from shapematch.io.spreadsheets import strip_comments
from shapematch.io.text import Words, format_rows, quoted, read_text
from shapematch.shape import Shape

VALUE_SUFFIXES = ".txt", ".csv", ".seg"

_SEPARATORS = bytes.maketrans(b",;|\"'[]", b"       ")
_ROW_OF_NUMBERS = re.compile(rb"(?im)^[ \t]*(?:(?:[-+]?[\d.]+(?:e[-+]?\d+)?|nan?)(?:[ \t]+|$))+$")


def read_titled_numbers(path: Path, row_counts: Container[int] = ()) -> tuple[str, Words]:
    """The last of any title lines, and the rows of numbers below it. Commas part them, and NA is read as NaN.

    pandas titles unnamed columns 0, or 0,1. In a .csv that is a title if one of `row_counts` rows follow it.
    """
    text = re.sub(rb"%.*", b"", strip_comments(read_text(path)))
    text = re.sub(rb"\A\s*[,;]0\n", b"", text).translate(_SEPARATORS)  # pandas' titles, above its row numbers
    if not (first := _ROW_OF_NUMBERS.search(text)):
        raise Unusable("has no line of vertex numbers or values alone; give one for each vertex")
    title = text[: first.start()].strip().rpartition(b"\n")[2].decode()
    words = Words(re.sub(rb"NA\b", b"nan", text[first.start() :]))
    has_spare_row = len(words.sizes) - 1 in row_counts and len(words.sizes) not in row_counts
    if (
        has_spare_row
        and path.suffix.lower() == ".csv"
        and not title
        and words.line(0).split() in ([b"0"], [b"0", b"1"])
    ):
        words = Words(words.text.partition(b"\n")[2])
    return title, words


def load_values(path: PathLike, shape: Shape) -> np.ndarray:
    """(n,) from a number on each line, after any titles. They are integers if all are whole."""
    path = as_path(path)
    with reading(path):
        title, words = read_titled_numbers(path, [len(shape.vertices)])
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
