"""Find the surface in a raw point cloud: leave out outliers and the floor, and project noise onto a thin sheet."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.measures import lengths_of, unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.neighbours import NeighbourGraph, Planes

THIN, FILLED = 0.85, 0.52  # median flatness: the least of a clean surface, and the most of a filled volume
PROJECTIONS = 3
DEPTH_WEIGHT = 0.4
LEAST_POINTS = 200  # among fewer, an outlier cannot be told from a detail
LEAST_FOR_NOISE = 1500  # fewer points look thick because the surface curves between them
MOST_LAYERING = 0.2  # in a single view; a closed surface has about 0.5
LEAST_FLOOR = 0.03  # of the points
FLOOR_THICKNESS = 0.06  # over the cloud's root-mean-square radius


class Denoised(NamedTuple):
    cloud: NeighbourGraph  # of the k points that lie on the surface
    kept: np.ndarray  # (k,) their numbers among the n given
    outliers: np.ndarray  # (n,)
    floor: np.ndarray  # (n,)
    projected: bool


def _find_outliers(cloud: NeighbourGraph) -> np.ndarray:
    """(n,) True for points that lie off their neighbours' surface, or thinly spread through space."""
    planes, radii, usual = cloud.planes(), cloud.radii, np.median(cloud.radii)
    heights = np.abs(np.einsum("nd,nd->n", cloud.points - planes.centres, planes.normals))
    around = np.sort(radii[cloud.near[:, 1:]], axis=1)[:, (cloud.near.shape[1] - 1) // 3]
    scattered = radii > 2 * usual
    scattered[scattered] = planes.flatness[cloud.near[scattered]].mean(axis=1) < 0.7
    off_plane = heights > np.maximum(0.6 * around, 4 * np.sqrt(np.median(planes.variances[:, 0])))
    return scattered | ((radii > 1.3 * around) & off_plane) | (radii > 3 * around)


def _planes_through_noise(cloud: NeighbourGraph) -> Planes | None:
    """Fitted over the narrowest neighbourhood in which a noisy cloud is flat; None if it is not noisy.

    Noise flattens out over a wider neighbourhood, and curvature does the opposite.
    """
    best, flatness = None, np.median(cloud.planes().flatness)
    if flatness > THIN:
        return None
    flatness += 0.08
    for rings in (3, 8, 20, 50, 120):
        if (wider := np.median(cloud.planes(rings).flatness)) > flatness:
            best, flatness = cloud.planes(rings), wider
        if flatness > 0.8:
            break
    return best


def _find_interior(cloud: NeighbourGraph) -> np.ndarray:
    """(n,) in a cloud that fills a volume, True for the points that have others on all sides."""
    planes = cloud.planes(8)
    return lengths_of(cloud.points - planes.centres) < 0.4 * np.sqrt(planes.variances.sum(axis=1))


def find_view_axis(points: np.ndarray, normals: np.ndarray, spacing: float) -> np.ndarray | None:
    """The direction, if there is one, along which the cloud is a single layer, as what one camera sees is."""
    stride = -(-len(points) // 5000)
    points, normals, spacing = points[::stride], normals[::stride], spacing * np.sqrt(stride)
    step, apart = -(-len(points) // 1000), min(spacing / 2, 0.04 * np.sqrt(points.var(axis=0).sum()))

    def layering(axis: np.ndarray) -> float:
        """The share of neighbours, as seen along the axis, that lie off each other's surface."""
        seen = points @ np.linalg.svd(axis[None])[2][1:].T
        near = nearest_points(seen, seen[::step], 4)[1]
        heights = np.einsum("nkd,nd->nk", points[near[:, 1:]] - points[::step, None], normals[::step])
        return float((np.abs(heights) > apart).mean())

    # Most normals lie near the axis, but a slanted surface draws them aside.
    across, down, axis = np.linalg.eigh(normals.T @ normals)[1].T
    least = layering(axis)
    for tilt in (0.5, 0.25) if MOST_LAYERING / 3 < least < 0.4 else ():
        for other in unit(axis + tilt * np.array([across, -across, down, -down])):
            if (found := layering(other)) < least:
                least, axis = found, other
    return axis if least < MOST_LAYERING else None


def _project_onto_planes(cloud: NeighbourGraph, planes: Planes) -> NeighbourGraph:
    """Moving least squares (Levin 2004). One camera's noise lies along its rays, so depth counts for less."""
    squeeze = np.eye(3)
    if (axis := find_view_axis(planes.centres, planes.normals, 2 * np.median(cloud.radii))) is not None:
        squeeze -= (1 - DEPTH_WEIGHT) * np.outer(axis, axis)
        cloud = NeighbourGraph(cloud.points @ squeeze)
        planes = _planes_through_noise(cloud) or cloud.planes(3)
    for _ in range(PROJECTIONS):
        heights = np.einsum("nd,nd->n", cloud.points - planes.centres, planes.normals)
        cloud = NeighbourGraph(cloud.points - planes.normals * heights[:, None])
        if (flatter := _planes_through_noise(cloud)) is None:
            break
        planes = flatter
    return NeighbourGraph(cloud.points @ np.linalg.inv(squeeze))


def _find_floor(cloud: NeighbourGraph) -> np.ndarray:
    """(n,) True on a wide plane that a body stands on, touching it in a few places only.

    Only a single view has a floor: in a cloud of all sides, such a plane may be a lamp's foot.
    """
    points, planes, none = cloud.points, cloud.planes(3), np.zeros(len(cloud.points), bool)
    step = -(-len(points) // 900)
    some, normals, size = points[::step], planes.normals[::step], np.sqrt(points[::step].var(axis=0).sum())
    # Every third of these points proposes its plane. Heights are in units of the floor's thickness.
    heights = some @ normals[::3].T - np.einsum("nd,nd->n", planes.centres[:: 3 * step], normals[::3])
    heights *= np.sign(heights.mean(axis=0)) / (FLOOR_THICKNESS * size)
    on_plane = (np.abs(heights) < 1) & (np.abs(normals @ normals[::3].T) > 0.85)
    beneath, low, near, far = ((heights < level).mean(axis=0) for level in (-2, 1.5, 4.5, 15))
    # A flat side of the body itself has walls just above it, and a table's top has nothing far above but legs.
    shares = on_plane.mean(axis=0) * ((beneath < 0.01) & (near < 1.6 * low) & (1 - far > low))
    if shares.max() < LEAST_FLOOR:
        return none
    inliers = some[on_plane[:, shares.argmax()]]
    spreads, axes = np.linalg.eigh(np.cov(inliers.T))
    above = (points - inliers.mean(axis=0)) @ axes[:, 0] / (FLOOR_THICKNESS * size)
    above *= np.sign(above.mean())
    body = above > np.clip(6 * np.median(abs(above[above < 2])), 0.5, 3)  # four standard deviations of its noise
    if spreads[2] < (0.4 * size) ** 2 or body.mean() < 0.4 or np.median(abs(planes.normals[~body] @ axes[:, 0])) < 0.96:
        return none
    return none if find_view_axis(points[body], planes.normals[body], np.median(cloud.radii)) is None else ~body


def denoise(cloud: NeighbourGraph) -> Denoised:
    count = len(cloud.points)
    kept, projected = np.arange(count), False

    def drop(chosen: np.ndarray) -> np.ndarray:
        """Unless too few would be left. Returns the (n,) mask of the given points that went."""
        nonlocal cloud, kept
        gone = np.zeros(count, bool)
        if chosen.any() and (~chosen).sum() > max(LEAST_POINTS, 0.1 * len(chosen)):
            gone[kept[chosen]] = True
            cloud, kept = cloud.subset(~chosen), kept[~chosen]
        return gone

    outliers = drop(_find_outliers(cloud))
    if outliers.mean() > 0.005:
        outliers |= drop(_find_outliers(cloud))
    if len(kept) < LEAST_FOR_NOISE:
        return Denoised(cloud, kept, outliers, np.zeros_like(outliers), projected)
    if np.median(cloud.planes().flatness) < FILLED and _planes_through_noise(cloud) is None:
        drop(_find_interior(cloud))
    if (planes := _planes_through_noise(cloud)) is not None:
        cloud, projected = _project_onto_planes(cloud, planes), True
    floor = drop(_find_floor(cloud))
    return Denoised(cloud, kept, outliers, floor, projected)
