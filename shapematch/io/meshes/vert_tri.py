"""TOSCA's pair of text files: NAME.vert, and NAME.tri counting from 1."""

from pathlib import Path

import numpy as np

from shapematch.io.checks import Unusable, check_counts, check_size
from shapematch.io.text import Words, read_text
from shapematch.shape import Shape


def read(path: Path) -> Shape:
    parts = [path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix) for suffix in (".vert", ".tri")]
    vertices, faces = map(_read_table, parts)
    if not len(faces):
        raise Unusable("its .tri file is empty; copy it again")
    return Shape(vertices, faces - 1, sidecars=tuple(part.absolute() for part in parts if part != path))


def _read_table(path: Path) -> np.ndarray:
    if not path.is_file():
        raise Unusable(f"needs {path.name} beside it; copy both files")
    check_size(path)
    words = Words(read_text(path))
    check_counts(0, len(words.sizes))
    return words.columns(3)
