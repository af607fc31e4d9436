"""Tables of vectors: word2vec text (as fastText and GloVe write it too) and NumPy's .npy."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np

from shapematch.arguments import as_path, require_count
from shapematch.io.checks import Unusable
from shapematch.io.files import reading
from shapematch.io.meshes.npy import read_array
from shapematch.io.text import CUT_SHORT, quoted


@dataclass(frozen=True, eq=False)
class Embeddings:
    """(n, d) vectors in file order, with their n words; a .npy file has none. Accepted wherever an array is."""

    vectors: np.ndarray
    words: tuple[str, ...] | None = None

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype, copy=copy)


def load_embeddings(path: str | PathLike[str], limit: int | None = None) -> Embeddings:
    """Read a .npy table, or UTF-8 text with a word and its numbers on each line; at most the first `limit` rows."""
    path = as_path(path)
    if limit is not None:
        require_count(limit=limit)
    with reading(path):
        table = _read_array(path, limit) if path.suffix.lower() == ".npy" else _read_words(path, limit)
        if not table.vectors.size:
            raise Unusable("holds no vectors; check that it is the right file")
        if not (finite := np.isfinite(table.vectors).all(axis=1)).all():
            raise Unusable(f"vector {finite.argmin() + 1} has a NaN or infinite value; remove it")
    return table


def _read_array(path: Path, limit: int | None) -> Embeddings:
    array = read_array(path)
    if array.ndim != 2:
        raise Unusable(f"has shape {array.shape}; save an (n, d) array")
    return Embeddings(np.array(array[:limit], np.result_type(array.dtype, np.float32)))


def _read_words(path: Path, limit: int | None) -> Embeddings:
    with path.open(encoding="utf-8-sig", errors="replace") as file:  # some tools cut a word in mid character
        # Split as bytes, since a word may hold any Unicode space.
        lines = filter(bytes.strip, map(str.encode, file))
        first = next(lines, b"")
        fields = first.split()
        if len(fields) == 2 and all(map(bytes.isdigit, fields)):
            count, dimension = map(int, fields)
            table = _parse(islice(lines, limit), dimension)
            if len(table.vectors) < min(count, limit or count):
                raise Unusable(f"announces {count} words but has {len(table.vectors)}; {CUT_SHORT}")
            return table
        table = _parse(islice(chain([first], lines), limit) if first else (), len(fields) - 1)
    if table.words and _numbers([word.encode() for word in table.words]) is not None and "." in "".join(table.words):
        raise Unusable("has no words, only numbers; read it with numpy.loadtxt, or start each line with a word")
    return table


def _parse(lines: Iterable[bytes], dimension: int) -> Embeddings:
    words, vectors = [], []
    for line in lines:
        word, *values = line.rsplit(None, min(dimension, len(line)))
        vector, word_ends = _numbers(values), word.split()[1:][-1:]
        # A word may have spaces in it, but one that ends in a number is a line with too many.
        if vector is None or len(vector) != dimension or (word_ends and _numbers(word_ends) is not None):
            fix = "save it as word2vec text in UTF-8, separated by spaces"
            raise Unusable(f"the line {quoted(line)} is not a word and {dimension} numbers; {fix}")
        words.append(word.strip().decode())
        vectors.append(vector)
    return Embeddings(np.array(vectors, np.float32), tuple(words))


def _numbers(fields: list[bytes]) -> np.ndarray | None:
    try:
        return np.fromiter(map(float, fields), np.float32, len(fields)) if fields else None
    except ValueError:
        return None
