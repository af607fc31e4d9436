"""Vertex maps as text."""

from collections.abc import Iterable

import numpy as np

from shapematch.io.atomic import PathLike, atomic_output


def save_map(path: PathLike, vertex_map: np.ndarray, inputs: Iterable[PathLike | None] = ()) -> None:
    """Line i holds the target vertex of source vertex i; both count from 0."""
    with atomic_output(path, inputs) as scratch:
        scratch.write_text("".join(f"{vertex}\n" for vertex in vertex_map.tolist()))
