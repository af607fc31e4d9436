"""Give a point cloud what a mesh has: links, areas, outward normals and a boundary."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.denoising import denoise, find_view_axis
from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import link_graph
from shapematch.geometry.measures import dots, lengths_of, mean_by, unit
from shapematch.geometry.nearest import KDTree, nearest_points
from shapematch.geometry.neighbours import NeighbourGraph, Planes
from shapematch.geometry.proxy import Proxy, central_members, grid_keys
from shapematch.geometry.repair import count_note
from shapematch.geometry.rigid import Similarity, principal_frame
from shapematch.geometry.topology import piece_labels

MOST_POINTS = 20_000
BOUNDARY_NEIGHBOURS = 48


class CloudSurface(NamedTuple):
    proxy: Proxy
    proxy_of: np.ndarray  # (n,) -1 for the points that are not on the surface
    outliers: np.ndarray  # (n,)
    floor: np.ndarray  # (n,)
    notes: tuple[str, ...]


def cloud_frame(points: np.ndarray) -> Similarity:
    """The principal frame of a cloud's bulk. A depth camera writes failed pixels at one place, or very far away."""
    distinct = np.unique(points[:: len(points) // 500 + 1], axis=0)
    centre = np.median(distinct, axis=0)
    is_near = lengths_of(points - centre) <= 20 * np.median(lengths_of(distinct - centre))
    return principal_frame(points, is_near.astype(float))


def _downsample(points: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the points, none repeated, by a voxel grid. Near ones follow each other, for the cache."""
    # A grid keeps every outlier, so most of a very large cloud is first dropped at random.
    kept = np.sort(np.random.default_rng(0).choice(len(points), min(len(points), 3 * MOST_POINTS), replace=False))
    width = (np.median(lengths_of(points[kept])) or 1e-9) / (2000 if len(kept) <= most else 200)
    while True:
        cells = np.unique(grid_keys(points[kept], width), return_inverse=True)[1]
        kept = kept[central_members(points[kept], cells)]
        if len(kept) <= most:
            return kept[KDTree(points[kept]).order]
        width *= max(np.sqrt(len(kept) / most), 1.2)


def _sample_evenly(points: np.ndarray) -> tuple[np.ndarray, NeighbourGraph] | None:
    """Some of the points. Scan lines are downsampled until a point's neighbours reach the next line."""
    most = MOST_POINTS
    while len(chosen := _downsample(points, most)) > 3:
        cloud, most = NeighbourGraph(points[chosen]), len(chosen) // 2
        _, across, along = cloud.planes().variances.T
        if most < 300 or (across > 0.15 * along).mean() > 0.6:
            return chosen, cloud
    return None


def _propagate_signs(count: int, links: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """(count,) signs that agree across links with a positive vote, and differ across the others.

    Groups merge along their strongest summed vote (Borůvka), so no single bad link can turn a limb inside out.
    """
    signs, groups, (a, b) = np.ones(count), np.arange(count), links.T.copy()
    while len(votes):
        strength, strongest = np.abs(votes) * (1 + 1e-12 * np.arange(len(votes))), np.zeros(count)
        np.maximum.at(strongest, a, strength)
        np.maximum.at(strongest, b, strength)
        best = np.flatnonzero((strength == strongest[a]) | (strength == strongest[b]))
        # Each group stands twice, as itself and turned over: the pieces of that graph are the merged groups' two sides.
        same_side = np.column_stack([2 * a[best], 2 * b[best] + (votes[best] < 0)])
        front, back = piece_labels(np.concatenate([same_side, same_side ^ 1]), 2 * count).reshape(-1, 2).T
        flips, merged = np.where(front <= back, 1.0, -1.0), np.unique(np.minimum(front, back), return_inverse=True)[1]
        signs, groups, count = signs * flips[groups], merged[groups], merged.max() + 1
        votes, a, b = votes * flips[a] * flips[b], merged[a], merged[b]
        keys, slots = np.unique((np.minimum(a, b) * count + np.maximum(a, b))[a != b], return_inverse=True)
        votes, (a, b) = np.bincount(slots, votes[a != b]), np.divmod(keys, count)
    return signs


def _orient_normals(cloud: NeighbourGraph, planes: Planes, links: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(n, 3) the planes' normals, turned outward."""
    points, normals, count = cloud.points, planes.normals, len(cloud.points)
    if (axis := find_view_axis(points, normals, np.median(cloud.radii))) is None:
        narrow = normals.astype(np.float32), points.astype(np.float32)
        at_a, at_b, a, b = (each.take(end, axis=0) for each in narrow for end in (links[:, 0], links[:, 1]))
        # A normal mirrored between the two points predicts the other's, round a bend and across a thin gap (Xie 2003).
        along = unit(b - a)
        votes = dots(at_a, at_b) - 2 * dots(at_a, along) * dots(at_b, along)
        flatness = planes.flatness
        signs = _propagate_signs(count, links, votes * (flatness[links[:, 0]] * flatness[links[:, 1]]) ** 2)
        piece = piece_labels(links, count)
        heights = signs * dots(normals, points - mean_by(piece, points, areas, piece.max() + 1)[piece])
        return normals * (signs * np.copysign(1, np.bincount(piece, heights * areas))[piece])[:, None]
    # Normals face the camera. Those that graze its rays go with their neighbours.
    towards, wide = normals @ axis, cloud.planes(10)
    signs = np.copysign(1, dots(normals, smoothed(cloud.graph, normals * (towards * abs(towards))[:, None], 1)))
    # The camera is on the side that is locally convex: as a whole, a body may well bend towards it.
    convexity = signs * dots(normals, points - wide.centres) / np.sqrt(wide.variances.sum(axis=1) + 1e-300)
    return normals * (signs * np.copysign(1, areas @ convexity))[:, None]


def _find_boundary(cloud: NeighbourGraph, normals: np.ndarray) -> np.ndarray:
    """(n, 3) the unit direction off the surface's edge; zero away from it.

    On a boundary, a point's neighbours fill half a disc, whose centroid lies 0.42 of its radius to one side.
    """
    points, planes, outward = cloud.points, cloud.planes(3), np.zeros_like(normals)
    likely = np.flatnonzero(lengths_of(points - planes.centres) > 0.45 * np.sqrt(planes.variances.sum(axis=1)))
    gaps, near = nearest_points(points, points[likely], min(BOUNDARY_NEIGHBOURS, len(points)))
    centroids, facing = (np.einsum("nkd->nd", each.take(near, axis=0)) / near.shape[1] for each in (points, normals))
    offsets = points[likely] - centroids
    offsets -= normals[likely] * dots(offsets, normals[likely])[:, None]
    # Round a finger or an ear they lie to one side too, but face every way.
    on_boundary = np.zeros(len(points), bool)
    on_boundary[likely] = (lengths_of(offsets) > 0.33 * gaps[:, -1]) & (lengths_of(facing) > 0.8)
    on_boundary[likely] &= on_boundary[cloud.near[likely]].sum(axis=1) > 3  # chance makes lone ones
    outward[likely] = unit(offsets)
    return outward * on_boundary[:, None]


def _build_proxy(cloud: NeighbourGraph, origin: np.ndarray, rings: int) -> Proxy:
    radii, gaps, near = cloud.radii, cloud.gaps[:, 1:], cloud.near[:, 1:]
    areas = np.pi * radii**2 / near.shape[1]
    areas = np.minimum(areas, 10 * np.median(areas))  # a lone point stands for no surface
    # A link that is long for its denser end may lead from a surface to an outlier, and on to another limb.
    short = gaps < 1.6 * radii[near]
    links = np.column_stack([np.repeat(np.arange(len(near)), short.sum(axis=1)), near[short]])
    links = link_graph(cloud.points, links, gaps[short]).links()
    normals = _orient_normals(cloud, cloud.planes(rings), links, areas)
    on_one_sheet = dots(*(normals.take(end, axis=0) for end in links.T)) > 0.3
    boundary, no_faces = _find_boundary(cloud, normals) * np.sqrt(areas)[:, None], np.empty((0, 3), np.int64)
    links = links.compress(on_one_sheet, axis=0)
    return Proxy(cloud.points, origin, areas, normals * areas[:, None], boundary, no_faces, links)


def reconstruct_cloud(points: np.ndarray) -> CloudSurface | None:
    """For (n, 3) points, centred on the origin; None if fewer than four of them differ."""
    if not (sampled := _sample_evenly(points)):
        return None
    origin, clean = sampled[0], denoise(sampled[1])
    proxy = _build_proxy(clean.cloud, origin[clean.kept], 3 if clean.projected else 1)

    # A point that was passed over shares the fate of the nearest that was not, unless it is far from that too.
    nearest, offsets, proxy_of = np.full(len(points), -1), np.zeros(len(points)), np.full(len(origin), -1)
    nearest[origin], proxy_of[clean.kept] = np.arange(len(origin)), np.arange(len(proxy))
    if len(passed := np.flatnonzero(nearest < 0)):
        offsets[passed], nearest[passed] = nearest_points(points[origin], points[passed])
    proxy_of, floor = proxy_of[nearest], clean.floor[nearest]
    outliers = clean.outliers[nearest] | ((proxy_of >= 0) & (offsets > 2 * clean.cloud.radii[proxy_of]))
    notes = (
        *count_note(int(outliers.sum()), "set aside {} outliers"),
        *count_note(int(floor.sum()), "set aside {} points of a floor"),
        *("smoothed its noise",) * clean.projected,
    )
    return CloudSurface(proxy, proxy_of, outliers, floor, notes)
