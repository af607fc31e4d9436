"""A shape with its vertices moved, and with all that has a direction following them."""

from dataclasses import replace

import numpy as np

from shapematch.geometry.surface import Surface
from shapematch.io.polygons import flip_faces
from shapematch.matching import Match
from shapematch.shape import Shape
from shapematch.tools.alignment import FLIP
from shapematch.tools.matches import whole_surface
from shapematch.tools.transfer.frames import LocalFrames
from shapematch.tools.transfer.rigging import RigTransfer, has_up_axis


def move_with_rig(
    shape: Shape, vertices: np.ndarray, mirrored: bool = False, stand_up: bool = False, surface: Surface | None = None
) -> Shape:
    """Its skeleton, blend shapes and clips follow. `surface` is the shape's, if that is at hand."""
    moved = shape.with_vertices(vertices)
    if not (shape.skin or shape.morphs) or np.array_equal(vertices, shape.vertices):
        return moved
    frames = LocalFrames.between(surface or whole_surface(shape), shape.vertices, moved.vertices, mirrored)
    rig = RigTransfer(shape, shape.faces, None, frames)
    return moved.replace(skin=rig.skin, morphs=rig.carry_offsets(shape.morphs), animations=rig.carry_clips(stand_up))


def reshape(result: Match, vertices: np.ndarray) -> Shape:
    """The source at these (n, 3) vertices on the target. On a mirror image its faces are rewound, to face out."""
    moved = move_with_rig(result.source, vertices, result.mirrored, not has_up_axis(result.target))
    if not (result.mirrored and len(moved.faces)):
        return moved
    normals = moved.normals
    normals = normals and replace(normals, values=normals.values * FLIP, vertices=normals.vertices * FLIP)
    return flip_faces(moved.replace(normals=normals))
