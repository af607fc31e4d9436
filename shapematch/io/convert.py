"""Convert other libraries' meshes to a Shape. They are recognised by their attributes, so no library is imported."""

import os
from typing import Any

import numpy as np

from shapematch.io.checks import Unusable, blaming, checked
from shapematch.io.files import load
from shapematch.shape import Shape, Texture


def as_shape(thing: Any, name: str = "shape") -> Shape:
    """A validated Shape from a path, a Shape, a trimesh or Open3D mesh or cloud, (vertices, faces) or (n, 3) points.

    `name` is given to a shape that has none, and starts any error about it.
    """
    if isinstance(thing, str | os.PathLike):
        return load(thing)
    if isinstance(thing, Shape):
        with blaming(thing.path or thing.name):
            return checked(thing)
    with blaming(name):
        return checked(_unpack(thing).replace(name=name))


def _unpack(thing: Any) -> Shape:
    if hasattr(thing, "to_legacy"):  # Open3D's tensor geometry
        thing = thing.to_legacy()
    if hasattr(thing, "graph") and hasattr(thing, "to_geometry"):  # a trimesh scene
        thing = thing.to_geometry()
    if hasattr(thing, "has_triangle_uvs"):
        return Shape(
            np.array(thing.vertices),
            np.array(thing.triangles),
            colors=np.clip(thing.vertex_colors, 0, 1) if thing.has_vertex_colors() else None,
            uvs=np.array(thing.triangle_uvs).reshape(-1, 3, 2) if thing.has_triangle_uvs() else None,
        )
    if hasattr(thing, "has_points"):
        return Shape(np.array(thing.points), colors=np.clip(thing.colors, 0, 1) if thing.has_colors() else None)
    if hasattr(thing, "vertices"):
        return _from_trimesh(thing)
    if isinstance(thing, tuple | list) and len(thing) == 2 and _is_table(thing[0]):
        return Shape(*thing)
    if isinstance(thing, tuple | list) or hasattr(thing, "__array__"):
        return Shape(thing)  # type: ignore[arg-type]  # `checked` makes the array
    raise Unusable(f"a {type(thing).__name__} is not a shape; give a path, a mesh, (vertices, faces) or (n, 3) points")


def _is_table(values: Any) -> bool:
    if isinstance(values, tuple | list):
        return not values or hasattr(values[0], "__len__")
    return getattr(values, "ndim", 0) == 2


def _from_trimesh(mesh: Any) -> Shape:
    shape = checked(Shape(np.array(mesh.vertices), np.array(getattr(mesh, "faces", ()))))
    visual: Any = getattr(mesh, "visual", None)
    kind = getattr(visual, "kind", None)
    if kind == "vertex" and len(visual.vertex_colors) == len(shape.vertices):
        return shape.replace(colors=np.asarray(visual.vertex_colors)[:, :3] / 255)
    if kind == "texture" and visual.uv is not None and len(visual.uv) == len(shape.vertices):
        picture = getattr(visual.material, "image", None) or getattr(visual.material, "baseColorTexture", None)
        textures = (Texture.from_image(np.asarray(picture.convert("RGB"))),) if picture else ()
        return shape.replace(uvs=np.asarray(visual.uv)[shape.faces], textures=textures)
    return shape
