"""Give a point cloud what a mesh has: neighbours, areas and outward normals."""

import numpy as np

from shapematch.geometry.measures import lengths_of, mean_by, unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.proxy import Proxy, central_members, grid_keys
from shapematch.geometry.topology import piece_labels

MOST_POINTS = 30_000
NEIGHBOURS, BOUNDARY_NEIGHBOURS = 12, 48
LEAST_FLATNESS = 0.7  # of the usual neighbourhood: a surface has over 0.9, and a volume 0.5


def _thinned(points: np.ndarray) -> np.ndarray:
    """At most MOST_POINTS of the points, none repeated, by their place in a grid."""
    width = np.sqrt(np.median((points**2).sum(axis=1))) / 2000 or 1e-9
    kept = np.arange(len(points))
    while True:
        cells = np.unique(grid_keys(points[kept], width), return_inverse=True)[1]
        kept = kept[central_members(points[kept], cells)]
        if len(kept) <= MOST_POINTS:
            return kept
        width *= max(np.sqrt(len(kept) / MOST_POINTS), 1.2)


def _agreed_signs(count: int, links: np.ndarray, agreement: np.ndarray) -> np.ndarray:
    """(count,) signs that follow the links' votes. Groups merge along their strongest summed vote, round by round,
    so that no single bad link can turn a limb inside out."""
    signs, groups = np.ones(count), np.arange(count)
    while len(links):
        keys, slot = np.unique(np.minimum(*links.T) * count + np.maximum(*links.T), return_inverse=True)
        links, agreement = np.column_stack(np.divmod(keys, count)), np.bincount(slot, agreement)
        strength = np.abs(agreement) * (1 + 1e-12 * np.arange(len(links))) + 1e-300
        strongest = np.zeros(count)
        np.maximum.at(strongest, links.ravel(), np.repeat(strength, 2))
        best = (strength == strongest[links[:, 0]]) | (strength == strongest[links[:, 1]])
        # Each group stands twice, as itself and turned over: the pieces of that graph are the merged groups' two sides.
        (a, b), turned = links[best].T, agreement[best] < 0
        both = np.concatenate([np.c_[2 * a, 2 * b + turned], np.c_[2 * a + 1, 2 * b + ~turned]])
        sides = piece_labels(both, 2 * count).reshape(-1, 2)
        flips = np.where(sides[:, 0] <= sides[:, 1], 1.0, -1.0)
        merged = np.unique(np.minimum(*sides.T), return_inverse=True)[1]
        signs, groups, count = signs * flips[groups], merged[groups], merged.max() + 1
        agreement, links = agreement * flips[links[:, 0]] * flips[links[:, 1]], merged[links]
        apart = links[:, 0] != links[:, 1]
        links, agreement = links[apart], agreement[apart]
    return signs


def _mean_over(values: np.ndarray, near: np.ndarray) -> np.ndarray:
    return np.full(near.shape[1], 1 / near.shape[1]) @ values.take(near, axis=0)


def _boundary(points: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """On a boundary, a point's neighbours fill half a disc, whose centre lies 0.42 of its radius to one side."""
    gaps, near = nearest_points(points, points, min(BOUNDARY_NEIGHBOURS, len(points)))
    outward = points - _mean_over(points, near)
    outward -= normals * np.einsum("nd,nd->n", outward, normals)[:, None]
    # Round a finger or an ear they lie to one side too, but face every way.
    facing = lengths_of(_mean_over(normals, near))
    on_boundary = (lengths_of(outward) > 0.33 * gaps[:, -1]) & (facing > 0.8)
    on_boundary &= on_boundary[near[:, :NEIGHBOURS]].sum(axis=1) > 3  # chance makes lone ones
    return unit(outward) * (np.sqrt(areas) * on_boundary)[:, None]


def cloud_proxy(points: np.ndarray) -> Proxy:
    """Patches for (n, 3) points, centred on the origin."""
    origin = _thinned(points)
    points, count = points[origin], min(NEIGHBOURS + 1, len(origin))
    gaps, near = (found.reshape(len(points), count) for found in nearest_points(points, points, count))
    areas = np.pi * gaps[:, -1] ** 2 / count
    areas = np.minimum(areas, 10 * np.median(areas))  # a stray point stands for no surface
    around = points[near] - points[near].mean(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(around.transpose(0, 2, 1) @ around)
    normals, flatness = axes[:, :, 0], 1 - spreads[:, 0] / np.maximum(spreads[:, 1], 1e-300)

    a, b = np.repeat(np.arange(len(points)), count - 1), near[:, 1:].ravel()
    no_faces, zeros = np.empty((0, 3), np.int64), np.zeros_like(points)
    if np.median(flatness) < LEAST_FLATNESS:
        # A volume has no area, so it gets that of a body of its size.
        body_area = 10 * points.var(axis=0).sum()
        return Proxy(points, origin, np.full(len(points), body_area / len(points)), zeros, zeros, no_faces, np.c_[a, b])
    along = unit(points[b] - points[a])
    rise_a, rise_b = (np.einsum("ed,ed->e", normals[end], along) for end in (a, b))
    facing = np.einsum("ed,ed->e", normals[a], normals[b])
    # A normal mirrored between the two points predicts the other's, round a bend and across a thin gap (Xie 2003).
    agreement = (facing - 2 * rise_a * rise_b) * (flatness[a] * flatness[b]) ** 2
    signs = _agreed_signs(len(points), np.column_stack([a, b]), agreement)
    normals = normals * signs[:, None]

    piece = piece_labels(np.column_stack([a, b]), len(points))
    outward = np.einsum("nd,nd->n", normals, points - mean_by(piece, points, areas, piece.max() + 1)[piece])
    normals *= np.where(np.bincount(piece, outward * areas) < 0, -1.0, 1.0)[piece, None]
    on_one_sheet = facing * signs[a] * signs[b] > 0.3
    links = np.column_stack([a, b])[on_one_sheet]
    return Proxy(points, origin, areas, normals * areas[:, None], _boundary(points, normals, areas), no_faces, links)
