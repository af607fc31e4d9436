"""Specimens and their landmark files, from files and folders."""

from collections.abc import Iterable
from pathlib import Path

from shapematch.arguments import as_list, as_path
from shapematch.errors import InputError
from shapematch.io import Landmarks, list_meshes, load_specimens
from shapematch.io.atomic import PathLike
from shapematch.io.landmarks.files import POINT_SUFFIXES

# Where a specimen has several landmark files, the first of these is taken.
_LANDMARK_SUFFIXES = (*POINT_SUFFIXES, ".json", ".tsv", ".vts", ".idx", ".txt")


def find_specimens(given: PathLike | Iterable[PathLike], argument: str) -> tuple[list[Path], list[str]]:
    """The files named and the meshes in the folders named, and lines that name what was skipped in those folders."""
    paths, notes = dict[str, Path](), list[str]()
    for entry in as_list(given, argument):
        found = [target := as_path(entry, argument)]
        if not target.exists():
            raise InputError(f"{target}: no such file or folder; check the name")
        if target.is_dir():
            listing = list_meshes(target)
            found, notes = list(listing.meshes), notes + listing.notes()
        if not found:
            raise InputError(f"{target}: holds no meshes; give a folder of specimens, or name the files")
        for path in found:
            if (twin := paths.setdefault(path.stem.casefold(), path)).resolve() != path.resolve():
                raise InputError(f"{path}: has the same name as {twin}, so one's results would be lost; rename one")
    if not paths:
        raise InputError(f"{argument}: is empty; give at least one file or folder")
    return list(paths.values()), notes


def find_landmarks(place: PathLike, names: Iterable[str]) -> dict[str, Path | Landmarks]:
    """The landmarks of those specimens that have any: in a folder's files of their names, or in a TPS file of many."""
    place, names = as_path(place, "landmarks"), list(names)
    found: dict[str, Path | Landmarks] = {}
    if place.is_dir():
        files = {path.name.casefold(): path for path in place.iterdir() if path.is_file()}
        for suffix in reversed(_LANDMARK_SUFFIXES):
            found |= {name: files[key] for name in names if (key := name.casefold() + suffix) in files}
    else:
        held = {landmarks.name.casefold(): landmarks for landmarks in load_specimens(place)}
        found |= {name: held[name.casefold()] for name in names if name.casefold() in held}
    if not found:
        example = f"{names[0]}.mrk.json" if names else "NAME.mrk.json"
        raise InputError(f"{place}: has landmarks for none of the specimens; name each as its mesh, as in {example}")
    return found
