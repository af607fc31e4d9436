"""Read a saved match, of any version."""

import zipfile
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from shapematch.arguments import as_path
from shapematch.errors import InputError
from shapematch.io import shape_from_arrays
from shapematch.io.atomic import PathLike
from shapematch.matching.pipeline import find_alternatives
from shapematch.matching.result import ADVICE, Match
from shapematch.matching.saving import VERSION, Arrays
from shapematch.shape import Shape
from shapematch.transport import Coupling, Space

MOST_BYTES = 32 * 2**30  # unpacked; the largest shapes that load need less
VERSION_1_POOR_CONFIDENCE = 0.45


def _folder(arrays: Arrays, folder: str) -> Arrays:
    return {key.removeprefix(f"{folder}/"): values for key, values in arrays.items() if key.startswith(f"{folder}/")}


def _unpack_matrix(arrays: Arrays, shape: tuple[int, int]) -> np.ndarray | sparse.csr_array:
    if "dense" in arrays:
        return arrays["dense"].reshape(shape)
    matrix = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
    matrix.check_format(full_check=True)
    return matrix


def _unpack_space(arrays: Arrays) -> Space:
    distances = arrays.get("distances")  # as version 1 has them
    if "upper_distances" in arrays:
        rows, columns = np.triu_indices(len(arrays["weights"]))
        distances = np.empty((len(arrays["weights"]),) * 2)
        distances[rows, columns] = distances[columns, rows] = arrays["upper_distances"]
    return Space(arrays.get("points"), distances, arrays["weights"])


def _reliability(arrays: Arrays, confidence: np.ndarray) -> float:
    """Version 1 has none. Its matches get one from their median confidence, and are poor exactly if they were."""
    if "reliability" in arrays:
        return float(np.clip(arrays["reliability"], 0, 1))
    return float(
        np.interp(np.median(confidence) if len(confidence) else 0, (0, VERSION_1_POOR_CONFIDENCE, 1), (0, 0.5, 1))
    )


def unpack_map(arrays: Arrays, source: Shape, target: Shape, repairs: tuple[tuple[str, ...], ...] = ((), ())) -> Match:
    """The inverse of `pack_map`."""
    count, coupling = len(source.vertices), None
    if plan := _folder(arrays, "plan"):
        ours, theirs = _unpack_space(_folder(arrays, "source_space")), _unpack_space(_folder(arrays, "target_space"))
        samples = arrays.get("samples/source"), arrays.get("samples/target")
        coupling = Coupling(_unpack_matrix(plan, (len(ours), len(theirs))), ours, theirs, *samples)
    matrix = sparse.csr_array(_unpack_matrix(_folder(arrays, "matrix"), (count, len(target.vertices))))
    deformed = np.ascontiguousarray(arrays["deformed"].reshape(count, 3), np.float64)
    confidence, matched = arrays["confidence"].reshape(count).astype(np.float64), arrays["matched"].reshape(count) != 0
    doubt = str(arrays.get("doubt", "unlike"))
    if not (np.isfinite(deformed).all() and np.isfinite(matrix.data).all() and np.diff(matrix.indptr).all()):
        raise ValueError("the map has gaps")
    if doubt not in ADVICE:
        raise ValueError("unknown cause of doubt")
    return Match(
        source,
        target,
        matrix,
        deformed,
        confidence,
        matched,
        covered=arrays["covered"].reshape(len(target.vertices)) != 0 if "covered" in arrays else None,
        reliability=_reliability(arrays, confidence[matched]),
        doubt=doubt,
        mirrored=bool(arrays["mirrored"]),
        method=str(arrays["method"]),
        refined=bool(arrays["refined"]),
        coupling=coupling,
        pins=arrays["pins"].reshape(-1, 2, 3),
        repairs=(repairs[0], repairs[1]),
    )


def _read(path: Path) -> Arrays:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        if "shapematch_version" not in stored:
            raise InputError(f"{path}: is not a saved match; give a file that `shapematch match -o` wrote")
        if stored["shapematch_version"] > VERSION:
            raise InputError(f"{path}: was saved by a newer shapematch; upgrade to open it")
        if stored.zip and sum(entry.file_size for entry in stored.zip.infolist()) > MOST_BYTES:
            raise InputError(f"{path}: unpacks to over {MOST_BYTES >> 30} GB; match smaller shapes")
        return {key: np.asarray(stored[key]) for key in stored}


def _unpack_match(arrays: Arrays, path: Path) -> Match:
    source, target = (shape_from_arrays(_folder(arrays, side), path) for side in ("source", "target"))
    repairs = tuple(tuple(arrays[f"{side}_repairs"].tolist()) for side in ("source", "target"))
    match = unpack_map(arrays, source, target, repairs)
    if search := _folder(arrays, "search"):
        given = {name: value if value.ndim else value.item() for name, value in search.items()}
        return replace(match, find_alternatives=partial(find_alternatives, source, target, **given))
    others: list[Match] = []
    while stored := _folder(arrays, f"alternative_{len(others)}"):
        others.append(unpack_map(stored, source, target, repairs))
    return replace(match, find_alternatives=partial(list, others))


def load_match(path: PathLike) -> Match:
    """Read what `Match.save` wrote."""
    path = as_path(path)
    try:
        return _unpack_match(_read(path), path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except (ValueError, KeyError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is damaged or is not a saved match; save the match again") from error
