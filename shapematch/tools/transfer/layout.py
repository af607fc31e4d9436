"""The pictures that a bake fills: which faces share one, their UVs, and the texels that each face covers."""

from typing import TYPE_CHECKING

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.measures import face_normals, sum_by, unit
from shapematch.io.distinct import distinct_rows
from shapematch.io.polygons import polygon_layout, spread
from shapematch.jit import kernel
from shapematch.shape import Shape
from shapematch.tools.matches import welded_vertices

if TYPE_CHECKING:
    import xatlas

MOST_LAYERS = 16  # UVs that cover the picture more often than this tile it, and cannot hold a painting
COARSE = 128  # texels across, to see whether two materials' UVs overlap
PADDING = 1 / 400  # of the picture's width, between islands


@kernel
def _rasterise(pixels: np.ndarray, faces: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each texel, the face over it (or -1) and its weights on that face's last two corners.

    A face also takes the free texel under its middle, so that one smaller than a texel is not left out.
    """
    owners, weights = np.full((size, size), -1, np.int32), np.zeros((size, size, 2), np.float32)
    for face in faces:
        x0, x1, x2 = pixels[face, 0, 0], pixels[face, 1, 0], pixels[face, 2, 0]
        y0, y1, y2 = pixels[face, 0, 1], pixels[face, 1, 1], pixels[face, 2, 1]
        row, column = int(np.rint((y0 + y1 + y2) / 3)) % size, int(np.rint((x0 + x1 + x2) / 3)) % size
        if owners[row, column] < 0:
            owners[row, column], weights[row, column, 0], weights[row, column, 1] = face, 1 / 3, 1 / 3
        ux, uy, vx, vy = x1 - x0, y1 - y0, x2 - x0, y2 - y0
        area, top, left = ux * vy - uy * vx, int(np.ceil(min(y0, y1, y2))), int(np.ceil(min(x0, x1, x2)))
        for row in range(top, min(int(np.floor(max(y0, y1, y2))) + 1, top + size) if area else top):
            for column in range(left, min(int(np.floor(max(x0, x1, x2))) + 1, left + size)):
                s = ((column - x0) * vy - (row - y0) * vx) / area
                t = ((row - y0) * ux - (column - x0) * uy) / area
                if s >= -1e-9 and t >= -1e-9 and s + t <= 1 + 1e-9:
                    i, j = row % size, column % size
                    owners[i, j], weights[i, j, 0], weights[i, j, 1] = face, s, t
    return owners, weights


def rasterise(uvs: np.ndarray, faces: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For the (k,) chosen faces of (m, 3, 2) UVs: (size, size) owners and (size, size, 2) weights, top row first."""
    return _rasterise((uvs * [1, -1] + [0, 1]) * size - 0.5, faces, size)


def _uv_areas(shape: Shape) -> np.ndarray:
    if shape.uvs is None:
        return np.zeros(len(shape.faces))
    u, v = (shape.uvs[:, 1:] - shape.uvs[:, :1]).transpose(1, 2, 0)
    return np.abs(u[0] * v[1] - u[1] * v[0]) / 2


def _material_ids(shape: Shape) -> np.ndarray:
    return shape.materials.ids if shape.materials else shape.texture_ids() + 1


def check_layout(shape: Shape) -> None:
    if np.bincount(_material_ids(shape), _uv_areas(shape)).max() > MOST_LAYERS:
        raise InputError(f"{shape.name}: its UVs tile the texture; unwrap it, or remove its UVs, before baking into it")


def _pack(atlas: "xatlas.Atlas", size: int) -> np.ndarray:
    """(k, 3, 2) UVs, for the one mesh that was added."""
    import xatlas

    packing = xatlas.PackOptions()
    packing.resolution = min(max(size, 256), 1024)
    packing.padding = max(round(packing.resolution * max(PADDING, 1 / size)), 1)
    atlas.generate(xatlas.ChartOptions(), packing)
    _, corners, uvs = atlas[0]
    return np.nan_to_num(uvs[corners].astype(np.float64))


def _unwrap(shape: Shape, chosen: np.ndarray, size: int) -> np.ndarray:
    """(k, 3, 2) new UVs for the faces that a mask marks, by xatlas."""
    import xatlas

    used, faces = np.unique(welded_vertices(shape)[shape.faces[chosen]], return_inverse=True)
    points, faces = shape.vertices[used] - shape.vertices[used].mean(axis=0), faces.reshape(-1, 3)
    points *= np.sqrt(len(points)) / (np.abs(points).max() or 1)  # xatlas ignores faces under a fixed area
    atlas = xatlas.Atlas()
    atlas.add_mesh(points.astype(np.float32), faces.astype(np.uint32))
    uvs = _pack(atlas, size)

    # xatlas knows only triangles. A polygon that it has cut through is laid flat as an island of its own.
    sizes = polygon_layout(shape)[0]
    polygons = spread(np.arange(len(sizes)), sizes)[chosen]
    owners = np.repeat(polygons, 3)
    firsts = distinct_rows(np.column_stack([owners, faces.ravel(), uvs.reshape(-1, 2)]))[0]
    is_cut = (np.bincount(owners[firsts], minlength=len(sizes)) > sizes)[polygons]
    if not is_cut.any():
        return uvs
    uvs *= np.array([atlas.width, atlas.height]) / atlas.texels_per_unit
    normals = unit(sum_by(polygons, face_normals(points, faces), len(sizes)))[polygons[is_cut]]
    across = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    uvs[is_cut] = points[faces[is_cut]] @ np.stack([across, np.cross(normals, across)], axis=2)
    islands = np.repeat(np.where(is_cut, polygons + 1, 0), 3)
    firsts, corners = distinct_rows(np.column_stack([islands, uvs.reshape(-1, 2)]))
    atlas = xatlas.Atlas()
    atlas.add_uv_mesh(
        uvs.reshape(-1, 2)[firsts].astype(np.float32),
        corners.reshape(-1, 3).astype(np.uint32),
        islands[::3].astype(np.uint32),
    )
    return _pack(atlas, size)


def with_layout(shape: Shape, size: int) -> tuple[Shape, np.ndarray]:
    """The shape, unwrapped wherever a material has no UVs, and (m,) the picture that each face is painted in.

    Faces that share a texture share a picture. So do materials without one, unless their UVs overlap.
    """
    materials = _material_ids(shape)
    bare = (np.bincount(materials, _uv_areas(shape)) == 0)[materials]
    pictures = np.where(bare, -1, shape.texture_ids())
    uvs = np.zeros((len(bare), 3, 2)) if shape.uvs is None else shape.uvs
    covers: list[np.ndarray] = []
    for number in np.unique(materials[(pictures < 0) & ~bare]):
        faces = np.flatnonzero((materials == number) & (pictures < 0))
        cover = rasterise(uvs, faces, COARSE)[0] >= 0
        place = next((i for i, each in enumerate(covers) if (each & cover).sum() < 0.2 * cover.sum()), len(covers))
        covers[place : place + 1] = [cover | covers[place] if place < len(covers) else cover]
        pictures[faces] = len(shape.textures) + place
    if bare.any():
        uvs = uvs.copy()
        uvs[bare] = _unwrap(shape, bare, size)
        shape = shape.replace(uvs=uvs)
    return shape, np.unique(pictures, return_inverse=True)[1]
