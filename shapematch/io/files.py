"""`load` and `save`: choose a format by its suffix. Its module is imported only when it is needed."""

import importlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from shapematch.arguments import as_list, as_path, require_instance
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike, atomic_output, check_output, writing
from shapematch.io.checks import Unusable, blaming, check_size, checked
from shapematch.io.missing import without_stand_ins
from shapematch.io.polygons import split_concave
from shapematch.io.sidecars import SidecarWriter
from shapematch.shape import Shape

_READERS = {
    **{f".{name}": f"meshes.{name}" for name in ("ply", "obj", "off", "stl", "pcd", "npy", "mat")},
    **dict.fromkeys((".glb", ".gltf"), "gltf.reader"),
    **dict.fromkeys((".vtk", ".vtp"), "meshes.vtk_reader"),
    ".gii": "meshes.gifti",
    **dict.fromkeys((".vert", ".tri"), "meshes.vert_tri"),
    **dict.fromkeys((".xyz", ".pts", ".asc", ".csv", ".txt"), "meshes.xyz"),
}
_WRITERS = {
    **{suffix: _READERS[suffix] for suffix in (".ply", ".obj", ".off", ".stl", ".gii")},
    **dict.fromkeys((".vtk", ".vtp"), "meshes.vtk_writer"),
    ".glb": "gltf.writer",
}
_FINITE_ONLY = ".glb", ".stl"  # a missing vertex is written at its stand-in
_HELD = {
    ".ply": {"polygon_sizes", "uvs", "textures", "colors", "scalars", "groups"},
    ".obj": {"polygon_sizes", "uvs", "textures", "colors", "groups"},
    ".off": {"polygon_sizes", "colors"},
    ".stl": set(),
    ".vtk": {"polygon_sizes", "colors", "scalars"},
    ".vtp": {"polygon_sizes", "colors", "scalars"},
    ".gii": set(),
    ".glb": {"uvs", "textures", "colors", "scalars", "groups", "skin", "morphs", "animations"},
}
_IN_WORDS = {
    **{"polygon_sizes": "polygons", "uvs": "UVs", "textures": "textures", "colors": "colours"},
    **{name: name for name in ("scalars", "groups", "skin", "morphs")},
}

READ_SUFFIXES = tuple(_READERS)
WRITE_SUFFIXES = tuple(_WRITERS)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuse a missing, empty or oversized file, and name it in whatever goes wrong inside the block."""
    # A damaged file is full of NaNs and overflows; the checks that follow report those.
    with blaming(path), np.errstate(all="ignore"):
        try:
            if not path.is_file():
                raise Unusable("is a folder; give a file" if path.is_dir() else "no such file; check the name")
            if check_size(path) == 0:
                raise Unusable("is empty; copy or export it again")
            yield
        except OSError as error:
            raise Unusable(f"cannot be read ({error.strerror}); check its name and permissions") from error
        except MemoryError as error:
            raise Unusable("does not fit in memory; simplify it first") from error


def load(path: PathLike) -> Shape:
    """Read a mesh or point cloud, with its vertices in file order and units. The suffix names the format."""
    path = as_path(path)
    with reading(path):
        if (suffix := path.suffix.lower()) not in _READERS:
            raise Unusable(f"is not in a known format; give one of {', '.join(READ_SUFFIXES)}")
        shape = importlib.import_module(f"shapematch.io.{_READERS[suffix]}").read(path)
        if shape.uvs is not None and not np.isfinite(shape.uvs).all():  # exporters leave NaN on faces with no area
            shape = shape.replace(uvs=np.nan_to_num(shape.uvs, posinf=0, neginf=0))
        return split_concave(checked(shape.replace(name=path.stem, path=path.absolute())))


def _written_suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in _WRITERS:
        raise InputError(f"{path}: shapes cannot be written in that format; use one of {', '.join(WRITE_SUFFIXES)}")
    return suffix


def check_shape_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that `save` would refuse. Cheap, so call it before long work."""
    _written_suffix(check_output(path, inputs))


def can_hold(path: PathLike, name: str) -> bool:
    """Whether this file's format keeps that field of a Shape."""
    return name in _HELD[_written_suffix(as_path(path))]


def lost_attributes(shape: Shape, path: PathLike) -> list[str]:
    """What the shape has that this file's format cannot hold, in words."""
    require_instance(Shape, "a Shape", shape=shape)
    return [word for name, word in _IN_WORDS.items() if not can_hold(path, name) and shape.has(name)]


def save(shape: Shape, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write a shape with all that the format can hold; never over `inputs` or the files that it came from."""
    require_instance(Shape, "a Shape", shape=shape)
    save_all([shape], [as_path(path)], [*shape.files, *as_list(inputs, "inputs")])


def save_all(shapes: Iterable[Shape], paths: Sequence[Path], inputs: Sequence[PathLike | None]) -> None:
    """Write several shapes into one folder, all or none. Equal textures are written once."""
    with ExitStack() as pending:
        sidecars = SidecarWriter(paths[0], pending)
        for shape, path in zip(shapes, paths, strict=True):
            suffix = _written_suffix(path)
            writer = importlib.import_module(f"shapematch.io.{_WRITERS[suffix]}")
            scratch = pending.enter_context(atomic_output(path, inputs))
            with blaming(path), writing(path), scratch.open("wb") as stream:
                valid = checked(shape)
                writer.write(valid if suffix in _FINITE_ONLY else without_stand_ins(valid), stream, sidecars)
