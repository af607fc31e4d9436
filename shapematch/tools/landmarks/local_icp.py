"""Local ICP: fit the template's surface around each landmark rigidly to the specimen's.

A match must serve the whole shape, so it smooths over the shift of one small feature. Here each landmark's
neighbourhood starts where the match put it and moves by itself, until its ridges and hollows sit on the specimen's.
"""

from dataclasses import dataclass

import numpy as np

from shapematch.geometry.icp import point_to_plane_steps
from shapematch.geometry.measures import vertex_areas, vertex_normals
from shapematch.geometry.nearest import KDTree
from shapematch.geometry.rigid import fit_similarity
from shapematch.shape import Shape

_WIDTH = 0.07  # of a neighbourhood's Gaussian, over the shape's root mean square radius
_SAMPLES, _FEWEST_DISTINCT, _MOST_CANDIDATES = 200, 20, 100_000
_STEPS = 12
# In widths: the length of a normal in the search for correspondences, the gap that halves a weight, the longest move.
_NORMAL_WEIGHT, _OUTLIER_GAP, _FURTHEST_MOVE = 0.5, 0.3, 2.0
_POINT_TO_POINT_WEIGHT = 0.1  # beside 1 for point to plane; holds a neighbourhood still on a featureless surface


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Samples of a template's surface around k landmarks."""

    landmarks: np.ndarray  # (k, 3)
    vertices: np.ndarray  # (k, s) their numbers
    points: np.ndarray  # (k, s, 3)
    normals: np.ndarray  # (k, s, 3)
    width: float  # in the template's units


def sample_neighbourhoods(shape: Shape, landmarks: np.ndarray) -> Neighbourhoods:
    random, areas = np.random.default_rng(0), vertex_areas(shape.vertices, shape.faces)
    candidates = random.permutation(np.flatnonzero(areas > 0))[:_MOST_CANDIDATES]
    points, areas = shape.vertices[candidates], areas[candidates]
    offsets = points - np.average(points, axis=0, weights=areas)
    width = _WIDTH * np.sqrt(np.average((offsets**2).sum(axis=1), weights=areas))
    vertices = np.empty((len(landmarks), _SAMPLES), np.int64)
    for row, landmark in enumerate(landmarks):
        squares = np.einsum("ij,ij->i", offsets := points - landmark, offsets) / width**2
        near = np.flatnonzero(squares < squares.min() + 9)
        weights = areas[near] * np.exp((squares.min() - squares[near]) / 2)
        vertices[row] = candidates[random.choice(near, _SAMPLES, p=weights / weights.sum())]
    normals = vertex_normals(shape.vertices, shape.faces)[vertices]
    return Neighbourhoods(landmarks, vertices, shape.vertices[vertices], normals, width)


def fit_neighbourhoods(
    around: Neighbourhoods, mapped: np.ndarray, found: np.ndarray, target: Shape, mirrored: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Better places, near the target's surface, for the (k, 3) landmarks `found` on it; and the fits' (k,) residuals.

    `mapped` is where the match puts each of the template's vertices. A landmark stays as found where its neighbourhood
    wanders off, or where the mesh is too coarse for one, in which case its residual is 0.
    """
    images, better, residuals = mapped[around.vertices], found.copy(), np.zeros(len(found))
    distinct = (np.diff(np.sort(around.vertices), axis=1) > 0).sum(axis=1)
    usable = np.flatnonzero((distinct >= _FEWEST_DISTINCT) & (np.ptp(images, axis=1).max(axis=1) > 0))
    if not len(usable):
        return better, residuals
    points, images = around.points[usable], images[usable]
    starts = [fit_similarity(own, image, mirror=mirrored) for own, image in zip(points, images, strict=True)]
    turns = np.array([start.rotation.T for start in starts])
    scale = np.median(np.sqrt(images.var(axis=1).sum(axis=1) / points.var(axis=1).sum(axis=1)))
    width, origin = scale * around.width, images.mean(axis=(0, 1))

    # From here on lengths are in widths, and each neighbourhood is held as offsets from its landmark.
    offsets = (points - around.landmarks[usable, None]) @ turns / around.width
    centres = (images.mean(axis=1) - origin) / width - offsets.mean(axis=1)
    surface, surface_normals = (target.vertices - origin) / width, vertex_normals(target.vertices, target.faces)
    centres, heights = _run_icp(centres, offsets, around.normals[usable] @ turns, surface, surface_normals)
    fitted, residuals[usable] = origin + width * centres, width * heights
    stays_near = np.linalg.norm(fitted - found[usable], axis=1) < _FURTHEST_MOVE * width
    better[usable[stays_near]] = fitted[stays_near]
    return better, residuals


def _run_icp(
    centres: np.ndarray, offsets: np.ndarray, normals: np.ndarray, surface: np.ndarray, surface_normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All neighbourhoods at once, pairing by position and normal: their (k, 3) centres and (k,) residuals."""
    tree = KDTree(np.hstack([surface, _NORMAL_WEIGHT * surface_normals]))

    def pair(facing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        queries = np.concatenate([centres[:, None] + offsets, _NORMAL_WEIGHT * facing], axis=2)
        distances, nearest = tree.query(queries.reshape(-1, 6))
        return distances, nearest.reshape(offsets.shape[:2])

    if pair(-normals)[0].mean() < pair(normals)[0].mean():  # one file is wound inside out
        normals = -normals
    axes = np.broadcast_to(np.sqrt(_POINT_TO_POINT_WEIGHT) * np.eye(3), (*offsets.shape, 3))
    for _ in range(_STEPS):
        nearest = pair(normals)[1]
        gaps = surface[nearest] - centres[:, None] - offsets
        weights = (1 + (gaps**2).sum(axis=2) / _OUTLIER_GAP**2) ** -0.5
        # Each sample is held along the surface's normal, and weakly along the three axes.
        directions = np.concatenate([surface_normals[nearest][:, :, None], axes], axis=2)
        along = directions @ gaps[..., None]
        rows = np.concatenate([np.cross(offsets[:, :, None], directions), directions, along], axis=3)
        turns, shifts = point_to_plane_steps(
            (rows * weights[..., None, None]).reshape(len(rows), -1, 7), np.full(6, 1e-3)
        )
        centres, offsets, normals = centres + shifts, offsets @ turns.swapaxes(1, 2), normals @ turns.swapaxes(1, 2)
    return centres, np.sqrt((along[:, :, 0, 0] ** 2).mean(axis=1))
