"""Which module reads and writes which suffix."""

from collections.abc import Iterable
from pathlib import Path

from shapematch.io.atomic import PathLike, atomic_output
from shapematch.io.checks import Unusable, blaming, checked
from shapematch.shape import Shape


def load(path: PathLike) -> Shape:
    import trimesh

    path = Path(path)
    with blaming(path):
        if not path.is_file():
            raise Unusable("no such file; check the name")
        mesh = trimesh.load(path, process=False, maintain_order=True, fix_texture=False, skip_materials=True)
        return checked(Shape(mesh.vertices, getattr(mesh, "faces", None), name=path.stem, path=path))


def save(shape: Shape, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    import trimesh

    with atomic_output(path, [shape.path, *inputs]) as scratch:
        trimesh.Trimesh(shape.vertices, shape.faces, process=False).export(scratch)
