"""A Match as one .npz of plain arrays. docs/matching.md lists them."""

import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from scipy import sparse

from shapematch.arguments import as_list, as_path
from shapematch.errors import InputError
from shapematch.io import shape_from_arrays, shape_to_arrays
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.matching.result import Match
from shapematch.shape import Shape
from shapematch.transport import Coupling, Space

VERSION = 1
MOST_BYTES = 32 * 2**30  # unpacked; the largest shapes that load need less

Arrays = dict[str, np.ndarray]


def _within(folder: str, arrays: Mapping[str, np.ndarray | None]) -> Arrays:
    return {f"{folder}/{key}": values for key, values in arrays.items() if values is not None}


def _folder(arrays: Arrays, folder: str) -> Arrays:
    return {key.removeprefix(f"{folder}/"): values for key, values in arrays.items() if key.startswith(f"{folder}/")}


def _pack_matrix(matrix: np.ndarray | sparse.sparray) -> Arrays:
    if isinstance(matrix, np.ndarray):
        return {"dense": matrix}
    rows = sparse.csr_array(matrix)
    return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}


def _unpack_matrix(arrays: Arrays, shape: tuple[int, int]) -> np.ndarray | sparse.csr_array:
    if "dense" in arrays:
        return arrays["dense"].reshape(shape)
    matrix = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
    matrix.check_format(full_check=True)
    return matrix


def _pack_map(match: Match) -> Arrays:
    names = "vertex_map", "deformed", "confidence", "matched", "mirrored", "method", "refined", "pins"
    arrays = {name: np.asarray(getattr(match, name)) for name in names} | _within("matrix", _pack_matrix(match.matrix))
    if coupling := match.coupling:
        arrays |= _within("plan", _pack_matrix(coupling.plan))
        for side in ("source", "target"):
            space, samples = getattr(coupling, side), getattr(coupling, f"{side}_samples")
            parts = {"points": space.points, "distances": space.distances, "weights": space.weights}
            arrays |= _within(f"{side}_space", parts) | _within("samples", {side: samples})
    return arrays


def _unpack_map(
    arrays: Arrays, source: Shape, target: Shape, repairs: tuple[tuple[str, ...], tuple[str, ...]], others: list[Match]
) -> Match:
    count, coupling = len(source.vertices), None
    if plan := _folder(arrays, "plan"):
        ours, theirs = Space(**_folder(arrays, "source_space")), Space(**_folder(arrays, "target_space"))
        samples = arrays.get("samples/source"), arrays.get("samples/target")
        coupling = Coupling(_unpack_matrix(plan, (len(ours), len(theirs))), ours, theirs, *samples)
    matrix = sparse.csr_array(_unpack_matrix(_folder(arrays, "matrix"), (count, len(target.vertices))))
    deformed = np.ascontiguousarray(arrays["deformed"].reshape(count, 3), np.float64)
    if not (np.isfinite(deformed).all() and np.isfinite(matrix.data).all() and np.diff(matrix.indptr).all()):
        raise ValueError("the map has gaps")
    return Match(
        source,
        target,
        matrix,
        deformed,
        arrays["confidence"].reshape(count).astype(np.float64),
        arrays["matched"].reshape(count).astype(bool),
        mirrored=bool(arrays["mirrored"]),
        method=str(arrays["method"]),
        refined=bool(arrays["refined"]),
        coupling=coupling,
        pins=arrays["pins"].reshape(-1, 2, 3),
        repairs=repairs,
        find_alternatives=lambda: others,
    )


def save_match(match: Match, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    arrays = {"shapematch_version": np.array(VERSION)} | _pack_map(match)
    for side, shape, repairs in zip(("source", "target"), (match.source, match.target), match.repairs, strict=True):
        arrays |= _within(side, shape_to_arrays(shape)) | {f"{side}_repairs": np.array(repairs, str)}
    for number, other in enumerate(match.alternatives):
        arrays |= _within(f"alternative_{number}", _pack_map(other))
    with (
        atomic_output(path, [*as_list(inputs, "inputs"), *match.source.files, *match.target.files]) as scratch,
        scratch.open("wb") as file,
    ):
        np.savez(file, allow_pickle=False, **arrays)


def _read(path: Path) -> Arrays:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        if "shapematch_version" not in stored:
            raise InputError(f"{path}: is not a saved match; give a file that `shapematch match -o` wrote")
        if stored["shapematch_version"] > VERSION:
            raise InputError(f"{path}: was saved by a newer shapematch; upgrade to open it")
        if stored.zip and sum(entry.file_size for entry in stored.zip.infolist()) > MOST_BYTES:
            raise InputError(f"{path}: unpacks to over {MOST_BYTES >> 30} GB; match smaller shapes")
        return {key: np.asarray(stored[key]) for key in stored}


def load_match(path: PathLike) -> Match:
    """Read what `Match.save` wrote."""
    path = as_path(path)
    try:
        arrays = _read(path)
        source, target = (shape_from_arrays(_folder(arrays, side), path) for side in ("source", "target"))
        repairs = tuple(arrays["source_repairs"].tolist()), tuple(arrays["target_repairs"].tolist())
        others: list[Match] = []
        while stored := _folder(arrays, f"alternative_{len(others)}"):
            others.append(_unpack_map(stored, source, target, repairs, []))
        return _unpack_map(arrays, source, target, repairs, others)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except (ValueError, KeyError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is damaged or is not a saved match; save the match again") from error
