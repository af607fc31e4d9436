"""TOSCA's pair of text files: NAME.vert, and NAME.tri counting from 1."""

from pathlib import Path

from shapematch.io.checks import Unusable, check_counts, check_size
from shapematch.io.text import Words, read_text
from shapematch.shape import Shape


def read(path: Path) -> Shape:
    tables = []
    for suffix in ".vert", ".tri":
        part = path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)
        if not part.is_file():
            raise Unusable(f"needs {part.name} beside it; copy both files")
        check_size(part)
        words = Words(read_text(part))
        check_counts(0, len(words.sizes))
        tables.append(words.columns(3))
    vertices, faces = tables
    if not len(faces):
        raise Unusable("its .tri file is empty; copy it again")
    return Shape(vertices, faces - 1)
