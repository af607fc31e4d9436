"""The layer of the source that shows at a point of the target. A short ray along the normal finds it."""

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.intersections import box_tree, morton_order
from shapematch.geometry.measures import face_areas, vertex_normals
from shapematch.geometry.topology import piece_labels
from shapematch.geometry.vectors import cross, dot, minus, row
from shapematch.io.materials import BASE_COLOR, get_setting
from shapematch.jit import kernel
from shapematch.matching import Match
from shapematch.tools.matches import welded_vertices
from shapematch.tools.transfer.locating import SurfacePoints
from shapematch.tools.transfer.polygons import PolygonMap
from shapematch.tools.transfer.texels import MaterialSampler

REACH = 0.02  # of √area, each way along the normal
MOST_HITS = 8


@kernel
def _cast(
    points: np.ndarray, faces: np.ndarray, boxes: np.ndarray, origins: np.ndarray, rays: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each segment, origin ± ray, meets faces: (j, 2) rays and faces, and (j, 3) t in [-1, 1] and two weights."""
    found, places = np.empty((len(rays) * MOST_HITS, 2), np.int64), np.empty((len(rays) * MOST_HITS, 3))
    stack, leaves, count = np.empty(64, np.int64), len(boxes) // 2, 0
    for index in range(len(rays)):
        origin, ray, top, stack[0], room = row(origins, index), row(rays, index), 1, 1, count + MOST_HITS
        per = 1 / (ray[0] + 1e-30), 1 / (ray[1] + 1e-30), 1 / (ray[2] + 1e-30)
        while top and count < room:
            top -= 1
            box, near, far = stack[top], -1.0, 1.0
            for axis in range(3):
                low, high = (
                    (boxes[box, axis] - origin[axis]) * per[axis],
                    (boxes[box, 3 + axis] - origin[axis]) * per[axis],
                )
                near, far = max(near, high if per[axis] < 0 else low), min(far, low if per[axis] < 0 else high)
            if near <= far + 1e-9 and box < leaves:
                stack[top], stack[top + 1], top = 2 * box, 2 * box + 1, top + 2
            elif near <= far + 1e-9:  # Möller and Trumbore 1997
                a, b, c = row(faces, box - leaves)
                u, v = minus(row(points, b), row(points, a)), minus(row(points, c), row(points, a))
                offset, p = minus(origin, row(points, a)), cross(ray, v)
                q, scale = cross(offset, u), 1 / dot(u, p)
                along, s, t = scale * dot(v, q), scale * dot(offset, p), scale * dot(ray, q)
                if abs(along) <= 1 and s >= 0 and t >= 0 and s + t <= 1:  # type: ignore[operator]
                    found[count, 0], found[count, 1] = index, box - leaves
                    places[count, 0], places[count, 1], places[count, 2], count = along, s, t, count + 1
    return found[:count], places[:count]


def _outward_normals(vertices: np.ndarray, faces: np.ndarray, welded: np.ndarray) -> np.ndarray:
    """Smoothed, since a ray should not turn at every crease."""
    normals = smoothed(edge_graph(vertices, faces), vertex_normals(vertices, faces), 1)[welded]
    return normals * np.copysign(1, np.vdot(normals, vertices - vertices.mean(axis=0)))


def _best_hits(rays: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """(count,) each ray's hit with the highest score; -1 for a ray without hits."""
    best, chosen = np.full(count, -np.inf), np.full(count, -1)
    np.maximum.at(best, rays, scores)
    winners = np.flatnonzero((scores == best[rays]) & np.isfinite(scores))
    chosen[rays[winners]] = winners
    return chosen


class VisibleSurface:
    """Call it with points on the target for what shows there, as points on the source.

    A source in one piece has no layers, and its map is followed as it is.
    """

    def __init__(self, result: Match, mapping: PolygonMap, look: MaterialSampler) -> None:
        source, target = result.source, result.target
        self._result, self._prints, self._look = result, mapping, look
        self._shells = piece_labels(mapping.welded_source.faces, len(source.vertices))[
            mapping.welded_source.faces[:, 0]
        ]
        self._order = morton_order(source.vertices[source.faces].mean(axis=1))
        self._order = self._order[result.matched[source.faces[self._order]].any(axis=1)]
        self._is_layered = bool(np.ptp(self._shells) and len(self._order))
        if not self._is_layered:
            return
        self._faces = source.faces[self._order]
        self._boxes = box_tree(source.vertices, self._faces)
        welded = welded_vertices(target)
        faces = welded[target.faces]
        self._target_shells = piece_labels(faces, len(welded))[welded]
        sizes = [REACH * np.sqrt(face_areas(each, faces).sum()) for each in (mapping.points, target.vertices)]
        self._rays = sizes[0] * _outward_normals(mapping.points, faces, welded)
        self._normals, self._reach = _outward_normals(target.vertices, faces, welded), sizes[1] + 1e-300
        modes = (get_setting(each, "alphaMode", "OPAQUE") for each in look.materials.definitions)
        self._has_alpha = any(mode != "OPAQUE" for mode in modes)

    def __call__(self, spots: SurfacePoints) -> SurfacePoints:
        if not self._is_layered:
            return self._prints.within(spots.faces, spots.weights)
        result, count = self._result, len(spots.faces)
        source, target = result.source, result.target
        origins, rays, places, normals = (
            spots.blend_vertices(target.faces, each)
            for each in (self._prints.points, self._rays, target.vertices, self._normals)
        )
        found, where = _cast(source.vertices, self._faces, self._boxes, origins, rays)
        rays, (along, s, t) = found[:, 0], where.T
        hits = SurfacePoints(self._order[found[:, 1]], np.column_stack([1 - s - t, s, t]))
        is_solid = self._look.sample(BASE_COLOR, hits)[:, 3] >= 0.5 if self._has_alpha else True
        base = _best_hits(rays, np.where(is_solid, -np.abs(along), -np.inf), count)

        # What lies over the nearest layer covers it only if the match lays it on this point, as it does a collar that
        # the target lacks. The next finger, or an eyelid that the target has too, lands as far above as it was.
        heights = np.einsum("kd,kd->k", hits.blend_vertices(source.faces, result.points) - places[rays], normals[rays])
        shells, rise = self._shells[hits.faces], along - along[base[rays]]
        slack = np.where(shells == shells[base[rays]], -0.05, 0.25)
        lands_on = self._target_shells[result.vertex_map[hits.nearest(source.faces)]]
        covers = (rise > 0) & (heights / self._reach < rise / 2 + slack) & is_solid
        covers &= lands_on == self._target_shells[target.faces[spots.faces[rays], 0]]
        cover = _best_hits(rays, np.where(covers, along, -np.inf), count)

        chosen = np.where(cover >= 0, cover, base)
        shown, missed = SurfacePoints(np.empty(count, np.int64), np.empty((count, 3))), chosen < 0
        walked = self._prints.within(spots.faces[missed], spots.weights[missed])
        for rows, part in (missed, walked), (~missed, hits[chosen[~missed]]):
            shown.faces[rows], shown.weights[rows] = part.faces, part.weights
        return shown
