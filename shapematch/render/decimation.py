"""A lighter copy of a large shape, for drawing: vertex clustering on a grid (Rossignac and Borrel 1993)."""

import numpy as np

from shapematch.geometry.measures import face_areas
from shapematch.geometry.proxy import central_members, grid_keys
from shapematch.shape import Shape

_CUBES_CROSSED = 1.5  # by a square of one cube's width, on average over its tilts


def decimate(shape: Shape, most: int) -> tuple[Shape, np.ndarray]:
    """A plain mesh on about `most` of the vertices (a cloud on twice as many), and (k,) which vertices those are.

    Vertices that no face uses are left out. A mesh that is small enough keeps its faces, in order.
    """
    vertices, faces = shape.vertices, shape.faces
    if not len(faces):
        kept = np.arange(len(vertices))
        if len(kept) > 2 * most:
            kept = np.random.default_rng(0).choice(kept, 2 * most, replace=False)
        return Shape(vertices[kept], name=shape.name), kept
    kept = np.flatnonzero(np.bincount(faces.ravel()))
    cells = np.zeros(len(vertices), np.int64)
    cells[kept] = np.arange(len(kept))
    if len(kept) <= most:
        return Shape(vertices[kept], cells[faces], name=shape.name, polygon_sizes=shape.polygon_sizes), kept
    width = np.sqrt(_CUBES_CROSSED * face_areas(vertices, faces).sum() / (0.8 * most))
    cells[kept] = np.unique(grid_keys(vertices[kept], width), return_inverse=True)[1]
    kept = kept[central_members(vertices[kept], cells[kept])]
    faces = cells[faces]
    return Shape(vertices[kept], faces[(faces != faces[:, [1, 2, 0]]).all(axis=1)], name=shape.name), kept
