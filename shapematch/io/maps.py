"""Vertex maps and .vts template files. A map from another tool may count from 0 or 1, and run either way."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from shapematch.arguments import as_path
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike
from shapematch.io.checks import Unusable, check_counts
from shapematch.io.files import reading
from shapematch.io.meshes.npy import read_array
from shapematch.io.text import quoted
from shapematch.io.values import read_titled_numbers, save_values

FORWARD, BACKWARD = "forward", "backward"  # an entry for each source vertex, or for each target vertex


def save_map(path: PathLike, vertex_map: np.ndarray, inputs: Iterable[PathLike | None] = ()) -> None:
    """Line i holds the target vertex of source vertex i; both count from 0."""
    save_values(path, vertex_map, inputs)


def _text_table(path: Path, row_counts: Sequence[int]) -> np.ndarray:
    heading, words = read_titled_numbers(path, row_counts)
    if words.sizes.min() != words.sizes.max():
        odd = int(np.argmax(words.sizes != np.median(words.sizes)))
        raise Unusable(f"the line {quoted(words.line(odd))} is unlike the others; give one vertex number on each line")
    table = words.columns(1)
    if table.shape[1] == 2 and len(heading.split()) <= 3 and any(map(str.isdigit, heading.split())):
        raise Unusable(f"the line {quoted(heading)} is neither a heading nor a pair of numbers; mend it")
    if table.shape[1] == 1 and sorted(heading.lower().split()) == ["source", "target"]:
        raise Unusable("has titles for two columns but numbers in only one; fill in the other")
    is_turned = re.search(r"(?i)target.*source", heading) and (np.diff(table[:, 0]) != 1).any()
    return table[:, ::-1] if is_turned else table


def _read_table(path: Path, row_counts: Sequence[int] = ()) -> np.ndarray:
    """(k, 1) or (k, 2) whole numbers, with -1 for a missing one."""
    with reading(path):
        is_array = path.suffix.lower() == ".npy"
        table = np.array(read_array(path), float, ndmin=2) if is_array else _text_table(path, row_counts)
        table = table.T if len(table) == 1 and (table.size != 2 or path.suffix.lower() == ".vts") else table
        if table.ndim != 2 or table.shape[1] > 2 or not table.size:
            raise Unusable(f"is a table of shape {table.shape}; give one vertex number, or a pair, on each line")
        check_counts(len(table))
        table = np.where(np.isnan(table), -1, table)
        if (wrong := (table != np.round(table)) | (table < -1) | (table > 2**53)).any():
            raise Unusable(f"has {table[wrong][0]:g}, which is no vertex number; write -1 or NaN for a missing one")
        if table.shape[1] == 2 and len(table) > 1 and not table[:, 1].any():
            raise Unusable("has a second column of zeros, as decimal commas give; write whole numbers")
        return table.astype(np.int64)


def _from_zero(numbers: np.ndarray, count: int, base: int) -> np.ndarray | None:
    """The vertex numbers counted from 0, or None if they cannot have been counted from `base`.

    A file that counts from 1 may write 0 for no vertex, which is believed only if it also names the last vertex.
    """
    if numbers.max() >= count + base or (base == 1 and (numbers == 0).any() and numbers.max() < count):
        return None
    return np.maximum(numbers - base, -1)


@dataclass(frozen=True, eq=False)
class MapFile:
    """A map file's numbers as written, and the sizes of the shapes that it should relate."""

    path: Path
    table: np.ndarray
    source_count: int
    target_count: int

    def _decoded(self, direction: str, base: int) -> np.ndarray | None:
        """As `vertex_map`, but None if the file cannot be read that way."""
        rows, count = (self.source_count, self.target_count)[:: 1 if direction == FORWARD else -1]
        images, first = _from_zero(self.table[:, -1], count, base), self.table[:, 0]
        is_numbered = first[0] in (0, 1) and (np.diff(first) == 1).all()
        if self.table.shape[1] == 1 or (is_numbered and len(first) in (self.source_count, self.target_count)):
            return images if len(first) == rows else None
        if images is None or not base <= first.min() <= first.max() < rows + base or np.bincount(first).max() > 1:
            return None
        vertex_map = np.full(rows, -1)
        vertex_map[first - base] = images
        return vertex_map

    def readings(self) -> set[tuple[str, int]]:
        """Each (direction, base) under which the file fits the shapes."""
        return {way for way in product((FORWARD, BACKWARD), (0, 1)) if self._decoded(*way) is not None}

    def vertex_map(self, direction: str, base: int) -> np.ndarray:
        """For each vertex of the shape that it starts from, a vertex of the other counted from 0, or -1 for none."""
        if (vertex_map := self._decoded(direction, base)) is None:
            raise self.misfit(f"a {direction} map that counts from {base}")
        return vertex_map

    def misfit(self, wanted: str) -> InputError:
        """The error for a file that is not the `wanted` kind of map."""
        return InputError(
            f"{self.path}: its {len(self.table)} entries, from {self.table.min()} to {self.table.max()}, cannot be "
            f"{wanted} between shapes of {self.source_count} and {self.target_count} vertices; check that the files "
            "belong together, and that each vertex has one entry"
        )


def read_map(path: PathLike, source_count: int, target_count: int) -> MapFile:
    """Text with a vertex number, or a pair of them, on each line; or the same as .npy."""
    path = as_path(path)
    return MapFile(path, _read_table(path, (source_count, target_count)), source_count, target_count)


@dataclass(frozen=True)
class Hint:
    """A map file's direction and first vertex number, where the user gave them. None is inferred from the file."""

    direction: str | None = None
    base: int | None = None

    def __post_init__(self) -> None:
        if self.direction not in (None, FORWARD, BACKWARD):
            raise InputError(f"direction: {self.direction!r} is not one; give {FORWARD} or {BACKWARD}")
        if self.base not in (None, 0, 1):
            raise InputError(f"base: maps do not count from {self.base!r}; give 0 or 1")


def agreed_reading(files: Sequence[MapFile], hint: Hint, flag: str) -> tuple[str, int]:
    """The one (direction, base) that fits files from one tool. `flag` starts the names of the options to ask for."""
    left = set(product([hint.direction] if hint.direction else (FORWARD, BACKWARD), (0, 1)))
    left = {way for way in left if hint.base in (None, way[1])}
    for file in files:
        if not (fitting := left & file.readings()):
            ways = " or ".join(f"{direction} from {base}" for direction, base in sorted(left))
            raise file.misfit("a map" if len(left) == 4 else f"read {ways}, as the options or the other files are,")
        left = fitting
    doubts, flags = [], []
    if len({base for _, base in left}) > 1:
        doubts.append("whether it counts from 0 or 1")
        flags.append(f"{flag}base 0 or 1")
    if len({direction for direction, _ in left}) > 1:
        doubts.append("which way it runs")
        flags.append(f"{flag}direction {FORWARD} (a line for each source vertex) or {BACKWARD}")
    if doubts:
        raise InputError(f"{files[0].path}: does not show {' or '.join(doubts)}; add {', and '.join(flags)}")
    return left.pop()


def load_template(path: PathLike, vertex_count: int, base: int | None = None) -> np.ndarray:
    """A .vts file: each template point's vertex, here counted from 0, or -1 for none. The format counts from 1."""
    table, base = _read_table(as_path(path)), 1 if base is None else base
    if table.shape[1] != 1:
        raise InputError(f"{path}: has two numbers on each line; give one vertex for each template point")
    if (vertices := _from_zero(table[:, 0], vertex_count, base)) is None:
        fix = "add --truth-base 0 if it counts from 0" if table.max() < vertex_count else "give its own shape"
        span = f"{table.min()} to {table.max()}"
        raise InputError(f"{path}: lists vertices {span}, but its shape has {base} to {vertex_count - 1 + base}; {fix}")
    return vertices
