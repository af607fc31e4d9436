"""A Match as one .npz of plain arrays. docs/matching.md lists them."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from shapematch.arguments import as_list
from shapematch.io import shape_to_arrays
from shapematch.io.atomic import PathLike, atomic_output

if TYPE_CHECKING:
    from shapematch.matching.result import Match

VERSION = 2
PLAIN_FIELDS = "deformed", "confidence", "matched", "covered", "pins"
SCALAR_FIELDS = "reliability", "doubt", "mirrored", "method", "refined"

Arrays = dict[str, np.ndarray]


def _within(folder: str, values: Mapping[str, Any]) -> Arrays:
    return {f"{folder}{key}": np.asarray(value) for key, value in values.items() if value is not None}


def _narrowed(array: np.ndarray) -> np.ndarray:
    """In 32 bits, where that loses nothing."""
    if array.dtype not in (np.int64, np.float64) or not array.ndim:
        return array
    with np.errstate(over="ignore"):
        narrow = array.astype(np.int32 if array.dtype == np.int64 else np.float32)
    return narrow if np.array_equal(narrow, array) else array


def _pack_matrix(matrix: np.ndarray | sparse.sparray) -> Arrays:
    if isinstance(matrix, np.ndarray):
        return {"dense": matrix}
    rows = sparse.csr_array(matrix)
    return {"data": rows.data, "indices": _narrowed(rows.indices), "indptr": _narrowed(rows.indptr)}


def pack_map(match: "Match") -> Arrays:
    """The match without its shapes and alternatives."""
    arrays = _within("", {name: getattr(match, name) for name in ("vertex_map", *PLAIN_FIELDS, *SCALAR_FIELDS)})
    arrays |= _within("matrix/", _pack_matrix(match.matrix))
    if coupling := match.coupling:
        arrays |= _within("plan/", _pack_matrix(coupling.plan))
        for side in ("source", "target"):
            space, samples = getattr(coupling, side), getattr(coupling, f"{side}_samples")
            upper = None if space.distances is None else _narrowed(space.distances[np.triu_indices(len(space))])
            parts = {"points": space.points, "upper_distances": upper, "weights": space.weights}
            arrays |= _within(f"{side}_space/", parts) | _within("samples/", {side: samples})
    return arrays


def save_match(match: "Match", path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    arrays = {"shapematch_version": np.array(VERSION)} | pack_map(match)
    for side, shape, repairs in zip(("source", "target"), (match.source, match.target), match.repairs, strict=True):
        arrays |= _within(f"{side}/", shape_to_arrays(shape)) | {f"{side}_repairs": np.array(repairs, str)}
        arrays[f"{side}/faces"] = _narrowed(shape.faces)
    # Alternatives that nobody has asked for are saved as the arguments of the search that finds them.
    search = match.find_alternatives
    if isinstance(search, partial) and search.keywords and "alternatives" not in vars(match):
        arrays |= _within("search/", search.keywords)
    else:
        for number, other in enumerate(match.alternatives):
            arrays |= _within(f"alternative_{number}/", pack_map(other))
    with (
        atomic_output(path, [*as_list(inputs, "inputs"), *match.source.files, *match.target.files]) as scratch,
        scratch.open("wb") as file,
    ):
        np.savez(file, allow_pickle=False, **arrays)
