"""`load_landmarks` and `save_landmarks`: choose a format by its suffix."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from shapematch.arguments import as_path, require_count, require_instance
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.io.checks import Unusable, blaming
from shapematch.io.conventions import fold_name
from shapematch.io.files import reading
from shapematch.io.landmarks import fcsv, landmark_editor, markups, picked_points, table, tps, vertex_list
from shapematch.io.landmarks.record import Landmarks
from shapematch.io.spreadsheets import refuse_errors
from shapematch.io.text import read_text

MAX_LANDMARK_BYTES = 128 << 20

_POINT_FORMATS = {".json": markups, ".fcsv": fcsv, ".pp": picked_points, ".pts": landmark_editor, ".csv": table}
_FIRST_VERTEX = {".txt": 0, ".idx": 0, ".vts": 1}
_COMPOSERS: dict[str, Callable[[Landmarks], str]] = {
    **{suffix: module.compose for suffix, module in {**_POINT_FORMATS, ".tps": tps}.items()},
    **{suffix: partial(vertex_list.compose, first=first) for suffix, first in _FIRST_VERTEX.items()},
}

POINT_SUFFIXES = ".mrk.json", ".fcsv", ".pp", ".tps", ".pts", ".csv"
_KNOWN = ", ".join([*POINT_SUFFIXES, *_FIRST_VERTEX])


def load_specimens(path: PathLike) -> list[Landmarks]:
    """Every specimen in a landmark file. Only TPS holds more than one."""
    path = as_path(path)
    with reading(path):
        if (suffix := path.suffix.lower()) not in (*_COMPOSERS, ".tsv"):
            raise Unusable(f"is not in a known landmark format; give one of {_KNOWN}")
        if path.stat().st_size > MAX_LANDMARK_BYTES:
            raise Unusable(f"is over the limit of {MAX_LANDMARK_BYTES >> 20} MiB for landmarks; split it")
        specimens = _parse(read_text(path).decode(), suffix)
        if not any(map(len, specimens)):
            raise Unusable("holds no landmarks; place some and save it again")
    return [replace(specimen, name=specimen.name or _stem(path), path=path.absolute()) for specimen in specimens]


def load_landmarks(path: PathLike, specimen: str | int | None = None) -> Landmarks:
    """Read landmarks as they are written. `specimen` picks one of several, by name or by number from 0.

    A list of vertex numbers gives `.vertices`; its points are NaN until `place_landmarks` puts it on a shape.
    """
    specimens = load_specimens(path)
    if specimen is None:
        chosen = specimens
    elif isinstance(specimen, str):
        chosen = [candidate for candidate in specimens if fold_name(candidate.name) == fold_name(specimen)]
    else:
        require_count(0, specimen=specimen)
        chosen = specimens[specimen : specimen + 1]
    if len(chosen) == 1:
        return chosen[0]
    names = ", ".join(candidate.name for candidate in specimens[:6]) + ", ..." * (len(specimens) > 6)
    problem = "" if specimen is None else f" and {len(chosen) or 'none'} of them fit {specimen!r}"
    with blaming(path):
        raise Unusable(f"holds {len(specimens)} specimens ({names}){problem}; choose one by name, or by number from 0")


def save_landmarks(landmarks: Landmarks, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write landmarks as they are, in the format that the suffix names."""
    require_instance(Landmarks, "a Landmarks record", landmarks=landmarks)
    path = as_path(path)
    with blaming(path), atomic_output(path, [landmarks.path, *inputs]) as scratch:
        if (suffix := path.suffix.lower()) not in _COMPOSERS:
            raise Unusable(f"landmarks cannot be written in that format; use one of {_KNOWN}")
        if suffix not in _FIRST_VERTEX and landmarks.vertices is not None and not landmarks.present.any():
            raise Unusable("these landmarks are vertex numbers; use place_landmarks first, to give them points")
        named = replace(landmarks, name=landmarks.name or _stem(path))
        scratch.write_bytes(_COMPOSERS[suffix](named).encode(errors="replace"))


def _parse(text: str, suffix: str) -> list[Landmarks]:
    if suffix == ".tps":
        return tps.parse_specimens(text)
    if (module := _POINT_FORMATS.get(suffix, table)) is not table:
        return [module.parse(text)]
    refuse_errors(text)
    return [vertex_list.parse(text, _FIRST_VERTEX.get(suffix, 0)) or table.parse(text)]


def _stem(path: Path) -> str:
    return path.stem[:-4] if path.stem.lower().endswith(".mrk") else path.stem
