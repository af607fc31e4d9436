"""Size limits and validation for every shape, whether it came from a file or a caller."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.io.missing import with_stand_ins
from shapematch.io.polygons import fan_corners, split_concave
from shapematch.shape import Groups, Shape, Skin, Texture

MAX_VERTICES = 50_000_000
MAX_FACES = 2 * MAX_VERTICES
MAX_FILE_BYTES = 8 << 30
MAX_COORDINATE = 1e30  # beyond any unit in use, and within single precision

_FIELD_TYPES: dict[str, Any] = {
    "system": str | None,
    "polygon_sizes": np.ndarray | None,
    "textures": tuple | list,
    "scalars": Mapping,
    "groups": Groups | None,
    "skin": Skin | None,
    "morphs": Mapping,
}


class Unusable(Exception):
    """Why an input cannot be used, and how to fix it. `blaming` turns it into an InputError that names the input."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Raise any Unusable from the block as an InputError that starts with `source`, a path or an argument's name."""
    try:
        yield
    except Unusable as error:
        raise InputError(" ".join(f"{source}: {error}".splitlines())) from error


def check_counts(vertices: int, faces: int = 0) -> None:
    """Call on a header's claim, before anything of that size is allocated."""
    for count, limit, what in (vertices, MAX_VERTICES, "vertices"), (faces, MAX_FACES, "faces"):
        if count > limit:
            raise Unusable(f"has {count:,} {what} and the limit is {limit:,}; simplify it first")
        if count < 0:
            raise Unusable(f"claims {count} {what}; export it again")


def check_size(path: Path) -> int:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise Unusable(f"{path.name} is over the limit of {MAX_FILE_BYTES >> 30} GiB; simplify it first")
    return size


def check_indices(indices: np.ndarray, count: int, what: str = "vertex") -> None:
    if indices.size and (indices.min() < 0 or indices.max() >= count):
        wrong = indices.min() if indices.min() < 0 else indices.max()
        raise Unusable(
            f"refers to {what} {wrong} (counting from 0) but has only {count}; "
            "check where its numbering starts, or export it again"
        )


def _vertex_array(values: object) -> np.ndarray:
    vertices = real_array(values, "vertices")
    if vertices.size == 0:
        raise Unusable("has no vertices; give a mesh or a point cloud")
    if vertices.ndim != 2 or vertices.shape[1] != 3:
        raise Unusable(f"the vertices have shape {vertices.shape}; give an (n, 3) array")
    check_counts(len(vertices))
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        return np.ascontiguousarray(vertices, np.float64)


def _find_missing(vertices: np.ndarray) -> np.ndarray | None:
    """(n,) True where a coordinate is not finite or is out of range; None if there is no such vertex."""
    if -MAX_COORDINATE <= vertices.min() <= vertices.max() <= MAX_COORDINATE:
        return None
    return ~(np.abs(vertices) <= MAX_COORDINATE).all(axis=1)


def checked_vertices(values: object) -> np.ndarray:
    """(n, 3) float64, all finite."""
    vertices = _vertex_array(values)
    if (missing := _find_missing(vertices)) is not None:
        first = missing.argmax()
        raise Unusable(f"vertex {first} is not finite or is out of range {vertices[first].tolist()}; remove or mend it")
    return vertices


def checked_faces(values: object, vertex_count: int) -> np.ndarray:
    """(m, k) int64, for any k of 3 or more."""
    faces = real_array(() if values is None else values, "faces")
    if faces.size == 0:
        return np.empty((0, 3), np.int64)
    if faces.ndim != 2 or faces.shape[1] < 3:
        raise Unusable(f"the faces have shape {faces.shape}; give an (m, 3) array of vertex numbers")
    check_counts(0, len(faces))
    if faces.dtype.kind == "f" and not np.array_equal(faces, np.rint(faces)):
        raise Unusable("the faces are not whole numbers; give an (m, 3) array of vertex numbers")
    if faces.dtype.kind == "i":  # a file's records are often unaligned, and slow to scan
        faces = np.ascontiguousarray(faces, np.int64)
    check_indices(faces, vertex_count)
    return np.ascontiguousarray(faces, np.int64)


def check_attributes(shape: Shape) -> None:
    """Each attribute has one entry for each vertex or face, and refers only to what exists."""
    for name, kind in _FIELD_TYPES.items():
        if not isinstance(getattr(shape, name), kind):
            raise Unusable(f"its {name} cannot be a {type(getattr(shape, name)).__name__}; see the fields of Shape")
    n, m = len(shape.vertices), len(shape.faces)
    sized: list[tuple[str, np.ndarray | None, tuple[int, ...]]] = [
        ("uvs", shape.uvs, (m, 3, 2)),
        ("colors", shape.colors, (n, 3)),
        ("missing", shape.missing, (n,)),
        ("face_textures", shape.face_textures, (m,)),
        *((f"scalar {name!r}", values, (n,)) for name, values in shape.scalars.items()),
        *((f"morph {name!r}", offsets, (n, 3)) for name, offsets in shape.morphs.items()),
    ]
    if shape.groups:
        sized.append(("group ids", shape.groups.ids, (m,)))
    if skin := shape.skin:
        per_vertex, j = (n, np.shape(skin.joints)[-1]), len(skin.names)
        sized += [("skin joints", skin.joints, per_vertex), ("skin weights", skin.weights, per_vertex)]
        sized += [("skin parents", skin.parents, (j,)), ("skin rest", skin.rest, (j, 4, 4))]
    for name, values, size in sized:
        is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "fiub"
        if values is not None and not (is_numeric and values.shape == size):
            raise Unusable(f"{name} does not fit the shape; give a NumPy array of numbers, of shape {size}")
    if shape.colors is not None and not -0.001 <= shape.colors.min() <= shape.colors.max() <= 1.001:
        raise Unusable("its colors are not all from 0 to 1; divide bytes by 255, and replace any NaN")
    if not all(isinstance(texture, Texture) for texture in shape.textures):
        raise Unusable("its textures are not Texture records; make each with Texture.from_image")
    if shape.groups:
        check_indices(shape.groups.ids, len(shape.groups.names), "group")
    if skin:
        check_indices(skin.joints, j, "joint")
        check_indices(skin.parents[skin.parents >= 0], j, "joint")
    rigging = [*shape.morphs.values(), *((skin.weights, skin.rest) if skin else ())]
    if not all(np.isfinite(values).all() for values in rigging):
        raise Unusable("a morph, joint or skin weight is not finite; mend it or export it again")
    if shape.face_textures is not None:
        check_indices(shape.face_textures[shape.face_textures >= 0], len(shape.textures), "texture")
    if (sizes := shape.polygon_sizes) is not None and ((sizes - 2).sum() != m or (sizes < 3).any()):
        raise Unusable("polygon_sizes does not add up to the faces; a polygon of k corners is k - 2 triangles")


def checked(shape: Shape) -> Shape:
    """Validate a shape. It is copied only if it lacks standard arrays, triangles or finite vertices."""
    vertices = _vertex_array(shape.vertices)
    faces = checked_faces(shape.faces, len(vertices))
    if has_polygons := faces.shape[1] > 3:
        sizes = np.full(len(faces), faces.shape[1])
        shape = shape.replace(vertices=vertices, faces=faces.ravel()[fan_corners(sizes)], polygon_sizes=sizes)
    elif vertices is not shape.vertices or not _same_faces(faces, shape.faces):
        shape = shape.replace(vertices=vertices, faces=faces)
    check_attributes(shape)
    if (missing := _find_missing(vertices)) is not None:
        if (missing[faces].any(axis=1) if len(faces) else missing).all():
            unusable = "every face has a vertex that is" if len(faces) else "every point is"
            raise Unusable(f"{unusable} not finite or is out of range; export it again")
        shape = with_stand_ins(shape, missing)
    return split_concave(shape) if has_polygons else shape


def _same_faces(faces: np.ndarray, given: object) -> bool:
    return faces is given or (isinstance(given, np.ndarray) and given.shape == (0, 3) and given.dtype == np.int64)


def any_array(values: object, what: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise Unusable(f"the {what} do not form an array; give rows of equal length") from error


def real_array(values: object, what: str) -> np.ndarray:
    array = any_array(values, what)
    if array.dtype.kind not in "fiub":
        raise Unusable(f"the {what} are not real numbers; give a numeric array")
    return array
