"""Shapes and exact maps for testing what is done with a match, apart from the matcher."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shapematch.cli import main
from shapematch.geometry.closest import closest_points
from shapematch.geometry.measures import unit
from shapematch.matching import Match
from shapematch.shape import Shape, Skin, Texture
from shapematch.tools.transfer.texels import colors_at

LENGTH, RADIUS = 6.0, 0.25


def tube(rings=60, around=12, twist=0.0):
    """Quads along z, open at both ends. UVs are (angle, length) in [0, 1], with a seam where the angle wraps."""
    ring, step = np.divmod(np.arange(rings * around), around)
    angles = 2 * np.pi * (step + twist) / around
    vertices = np.column_stack([RADIUS * np.cos(angles), RADIUS * np.sin(angles), LENGTH * ring / (rings - 1)])
    rows, columns = (grid[:-around, None] + shift for grid, shift in ((ring, [0, 0, 1, 1]), (step, [0, 1, 1, 0])))
    fans = [0, 1, 2, 0, 2, 3]
    uvs = np.stack([columns / around, rows / (rings - 1)], axis=2)[:, fans].reshape(-1, 3, 2)
    faces = (rows * around + columns % around)[:, fans].reshape(-1, 3)
    return Shape(vertices, faces, name="tube", polygon_sizes=np.full(len(rows), 4), uvs=uvs)


def curled(points, degrees):
    """Points of the straight tube, with its axis rolled about y into an arc of the same length."""
    radius = LENGTH / np.radians(degrees)
    x, y, z = points.T
    return np.column_stack([radius - (radius - x) * np.cos(z / radius), y, (radius - x) * np.sin(z / radius)])


def elsewhere(points):
    """In another frame, and in millimetres."""
    return 1000 * Rotation.from_rotvec([1.0, 2.0, 0.5]).apply(points) + 1e6


def exact_match(source, target, move=lambda points: points, **changes):
    """The match from a source to a target that lies on it, once the target has been moved."""
    matrix = closest_points(target.vertices, target.faces, source.vertices)
    ones = np.ones(len(source.vertices))
    moved = target.replace(vertices=move(target.vertices), name="target")
    return replace(Match(source, moved, matrix, move(source.vertices), ones, ones > 0), **changes)


def paint(points):
    """A colour for each place on the straight tube."""
    return 0.5 + 0.4 * np.column_stack([unit(points[:, :2]), np.sin(points[:, 2])])


def textured(shape, inset=0.0):
    """Painted in a texture that repeats, or that is inset in a black border."""
    v, u = (np.mgrid[255:-1:-1, :256] + 0.5).reshape(2, -1) / 256
    u, v = ((each - inset) / (1 - 2 * inset) for each in (u, v))
    pixels = paint(np.column_stack([np.cos(2 * np.pi * u), np.sin(2 * np.pi * u), LENGTH * v]))
    pixels[(np.abs(u - 0.5) > 0.51) | (np.abs(v - 0.5) > 0.51)] = 0
    texture = Texture.from_image(np.rint(255 * pixels).astype(np.uint8).reshape(256, 256, 3))
    return shape.replace(uvs=inset + (1 - 2 * inset) * shape.uvs, textures=(texture,))


def texture_error(made, straight):
    weights = np.random.default_rng(0).dirichlet((2, 2, 2), 8)
    points, uvs = (weights @ straight.vertices[made.faces]).reshape(-1, 3), (weights @ made.uvs).reshape(-1, 2)
    inner = np.abs(points[:, 2] - LENGTH / 2) < 0.48 * LENGTH
    return np.abs(colors_at(made, np.zeros(len(uvs), int), uvs) - paint(points))[inner].max()


def rigged(shape):
    along = np.clip(shape.vertices[:, 2] - LENGTH / 2 + 0.5, 0, 1)
    rest = np.tile(np.eye(4), (3, 1, 1))
    rest[:, 2, 3] = 0.5, LENGTH / 2, LENGTH - 0.5
    joints, weights = np.tile([0, 1], (len(along), 1)), np.column_stack([1 - along, along])
    morphs = {"swell": 0.2 * shape.vertices * [1, 1, 0], "nothing": 0 * shape.vertices}
    return shape.replace(skin=Skin(joints, weights, ("hip", "knee", "toe"), np.array([-1, 0, 1]), rest), morphs=morphs)


def bare(shape):
    return Shape(shape.vertices, shape.faces)


def soup(shape):
    return shape.replace(
        vertices=shape.vertices[shape.faces].reshape(-1, 3),
        faces=np.arange(shape.faces.size).reshape(-1, 3),
        polygon_sizes=None,
    )


def in_pieces(shape):
    """Cut in two with a small gap, and given a vertex that no face uses."""
    upper = shape.vertices[shape.faces].mean(axis=1)[:, 2] > LENGTH / 2
    corners = shape.faces + len(shape.vertices) * upper[:, None]
    used, faces = np.unique(corners, return_inverse=True)
    vertices = np.vstack([shape.vertices, shape.vertices + np.array([0, 0, 0.002])])[used]
    return Shape(np.vstack([vertices, vertices[:1] / 2]), faces.reshape(-1, 3), uvs=shape.uvs)


def cloud(shape):
    return Shape(shape.vertices)


AWKWARD = [bare, soup, in_pieces, cloud]


def run_command(arguments, expected=None):
    """The command's exit status, which is its message when it fails."""
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert expected is None or stop.value.code == expected
    return stop.value.code
