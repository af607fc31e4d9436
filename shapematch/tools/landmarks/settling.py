"""The last small step: fit the template's surface around each landmark to the specimen's.

A match must serve the whole shape, so it smooths over the shift of one small feature. Here each landmark's patch
starts where the match put it and moves rigidly, by itself, until its ridges and hollows sit on the specimen's.
"""

from dataclasses import dataclass

import numpy as np
from pykdtree.kdtree import KDTree

from shapematch.geometry.measures import vertex_areas, vertex_normals
from shapematch.geometry.rigid import fit_similarity
from shapematch.shape import Shape

_WIDTH = 0.07  # of a patch's Gaussian, over the shape's root mean square radius
_SAMPLES, _FEWEST_DISTINCT, _MOST_CANDIDATES = 200, 20, 100_000
_STEPS = 12
# In patch widths: the length of a normal when pairing, the gap that halves the say of a pair, and the longest move.
_NORMAL_WEIGHT, _OUTLIER_GAP, _FURTHEST_MOVE = 0.5, 0.3, 2.0
_SLIDING_COST = 0.1  # beside 1 for leaving the surface; holds a patch still where the surface is featureless


@dataclass(frozen=True, eq=False)
class Patches:
    """Samples of a template's surface around k landmarks."""

    landmarks: np.ndarray  # (k, 3)
    vertices: np.ndarray  # (k, s) their numbers
    points: np.ndarray  # (k, s, 3)
    normals: np.ndarray  # (k, s, 3)
    width: float  # in the template's units


def cut_patches(shape: Shape, landmarks: np.ndarray) -> Patches:
    random, areas = np.random.default_rng(0), vertex_areas(shape.vertices, shape.faces)
    candidates = random.permutation(np.flatnonzero(areas > 0))[:_MOST_CANDIDATES]
    points, areas = shape.vertices[candidates], areas[candidates]
    offsets = points - np.average(points, axis=0, weights=areas)
    width = _WIDTH * np.sqrt(np.average((offsets**2).sum(axis=1), weights=areas))
    chosen = []
    for landmark in landmarks:
        squares = np.einsum("ij,ij->i", offsets := points - landmark, offsets) / width**2
        near = np.flatnonzero(squares < squares.min() + 9)
        weights = areas[near] * np.exp((squares.min() - squares[near]) / 2)
        chosen.append(candidates[random.choice(near, _SAMPLES, p=weights / weights.sum())])
    vertices = np.array(chosen)
    normals = vertex_normals(shape.vertices, shape.faces)[vertices]
    return Patches(landmarks, vertices, shape.vertices[vertices], normals, width)


def settle(patches: Patches, mapped: np.ndarray, found: np.ndarray, target: Shape, mirrored: bool) -> np.ndarray:
    """Better places, near the target's surface, for the (k, 3) landmarks `found` on it.

    `mapped` is where the match puts each of the template's vertices. A landmark stays as found where the mesh is too
    coarse for a patch, or where its patch wanders off.
    """
    images = mapped[patches.vertices]
    distinct = (np.diff(np.sort(patches.vertices), axis=1) > 0).sum(axis=1)
    usable = np.flatnonzero((distinct >= _FEWEST_DISTINCT) & (np.ptp(images, axis=1).max(axis=1) > 0))
    if not len(usable):
        return found
    points, images = patches.points[usable], images[usable]
    starts = [fit_similarity(patch, image, mirror=mirrored) for patch, image in zip(points, images, strict=True)]
    turns = np.array([start.rotation.T for start in starts])
    scale = np.median(np.sqrt(images.var(axis=1).sum(axis=1) / points.var(axis=1).sum(axis=1)))
    width, origin = scale * patches.width, images.mean(axis=(0, 1))

    # From here on lengths are in patch widths, and each patch is held as offsets from its landmark.
    offsets = (points - patches.landmarks[usable, None]) @ turns / patches.width
    centres = (images.mean(axis=1) - origin) / width - offsets.mean(axis=1)
    surface, surface_normals = (target.vertices - origin) / width, vertex_normals(target.vertices, target.faces)
    settled = origin + width * _fit_patches(centres, offsets, patches.normals[usable] @ turns, surface, surface_normals)
    stays_near = np.linalg.norm(settled - found[usable], axis=1) < _FURTHEST_MOVE * width
    better = found.copy()
    better[usable[stays_near]] = settled[stays_near]
    return better


def _fit_patches(
    centres: np.ndarray, offsets: np.ndarray, normals: np.ndarray, surface: np.ndarray, surface_normals: np.ndarray
) -> np.ndarray:
    """Point-to-plane ICP of all patches at once, pairing by position and normal. Returns the (k, 3) centres."""
    tree = KDTree(np.hstack([surface, _NORMAL_WEIGHT * surface_normals]))

    def pair(facing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        queries = np.concatenate([centres[:, None] + offsets, _NORMAL_WEIGHT * facing], axis=2)
        distances, partners = tree.query(queries.reshape(-1, 6))
        return distances, partners.reshape(offsets.shape[:2])

    if pair(-normals)[0].mean() < pair(normals)[0].mean():  # one file is wound inside out
        normals = -normals
    for _ in range(_STEPS):
        partners = pair(normals)[1]
        gaps, across = surface[partners] - centres[:, None] - offsets, surface_normals[partners]
        say = 1 / (1 + (gaps**2).sum(axis=2) / _OUTLIER_GAP**2)
        # How each sample moves with its patch's shift and small turn: (k, s, 3, 6).
        turning = np.cross(np.eye(3), offsets[:, :, None]).swapaxes(2, 3)
        motion = np.concatenate([np.broadcast_to(np.eye(3), turning.shape), turning], axis=3)
        cost = (across[..., None] * across[..., None, :] + _SLIDING_COST * np.eye(3)) * say[..., None, None]
        weighted = (cost @ motion).reshape(len(centres), -1, 6).swapaxes(1, 2)
        matrices = weighted @ motion.reshape(len(centres), -1, 6) + 1e-3 * np.eye(6)
        steps = np.linalg.solve(matrices, weighted @ gaps.reshape(len(centres), -1, 1))
        shift, turn = steps[:, :3, 0], steps[:, 3:, 0]
        centres = centres + shift
        offsets, normals = offsets + np.cross(turn[:, None], offsets), normals + np.cross(turn[:, None], normals)
    return centres
