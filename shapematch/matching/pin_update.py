"""Meet pins that nearly agree with a match by sliding its map along the target, with no new registration.

The pins' residuals are interpolated by compactly supported radial basis functions (Wendland 1995), so nothing moves
that is far from them.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import walk_to_closest, weight_matrix
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import distance_table
from shapematch.matching.hints import Pins, checked_hints
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.result import Match
from shapematch.matching.upsample.pins import meet_pins, pinned_vertices
from shapematch.matching.upsample.untangling import SurfaceMap, build_mesh, untangle
from shapematch.threads import serial_blas

# Lengths are over √area.
MOST_SLIDE = 0.05  # farther than this, the shape of the surface must have its say
LEAST_SUPPORT, MOST_SUPPORT = 0.04, 0.25  # at 5 times the slide, the map stretches by 42% at most and does not fold
SUPPORT_PER_SLIDE = 12.0  # a map's errors are alike over about this many times their size
MOST_PINS = 64  # near the new ones
STEPS = 3  # each moves in a straight line, and lands on the target again


def _basis(source: Prepared, pins: Pins, chosen: np.ndarray, support: float) -> tuple[np.ndarray, np.ndarray]:
    """The vertices within `support` of the chosen pins, and the (vertices, chosen) basis functions there."""
    surface, centres = source.surface, pins.placed[chosen]
    points, cells = surface.frame(source.vertices), pins.on_proxy[chosen]
    # Straight distances are smooth. The proxy's geodesics only add the detour, which keeps two legs apart.
    straight = np.linalg.norm(surface.proxy.points[:, None] - surface.proxy.points[cells], axis=2)
    detours = np.maximum(distance_table(surface.geodesic, cells) - 1.3 * straight, 0)
    is_near = ((straight + detours).min(axis=1) < support + LEAST_SUPPORT)[surface.proxy_of]
    is_near[pins.weights[chosen].indices] = True
    rows = np.flatnonzero(is_near & np.isfinite(points).all(axis=1))
    distances = np.linalg.norm(points[rows, None] - centres, axis=2) + detours[surface.proxy_of[rows]]
    along = np.minimum(distances / support, 1)
    is_inside = along.min(axis=1) < 1
    return rows[is_inside], ((1 - along) ** 4 * (4 * along + 1))[is_inside]


def _land(target: Prepared, points: np.ndarray, starts: np.ndarray) -> SurfaceMap:
    """The target's closest points, each on the sheet of its start vertex."""
    surface = target.surface
    if len(surface.faces):
        corners, weights = walk_to_closest(target.vertices, surface.faces, points, surface.welded[starts][:, None])
    else:
        allowed = np.flatnonzero(surface.taking_part)
        corners = np.repeat(allowed[nearest_points(target.vertices[allowed], points)[1]][:, None], 3, axis=1)
        weights = np.tile([1.0, 0, 0], (len(points), 1))
    return SurfaceMap(corners, weights, np.einsum("kc,kcd->kd", weights, target.vertices[corners]))


def _unfold(source: Prepared, target: Prepared, rows: np.ndarray, mapped: SurfaceMap, movable: np.ndarray) -> None:
    """In place, on the faces that `rows` span. Copies of a vertex along a seam then follow it."""
    local = np.full(len(source.vertices), -1)
    local[rows] = np.arange(len(rows))
    faces = local[source.surface.faces[local[source.surface.faces[:, 0]] >= 0]]
    if len(faces := faces[faces.min(axis=1) >= 0]) and len(target.surface.faces):
        meshes = build_mesh(source.vertices[rows], faces), build_mesh(target.vertices, target.surface.faces)
        untangle(*meshes, mapped, movable, 1.0)
        leaders = local[source.surface.welded[rows]]
        for values in mapped:
            values[leaders >= 0] = values[leaders[leaders >= 0]]


@serial_blas
def slide_to_pins(result: Match, pins: np.ndarray) -> Match | None:
    """The match with these (k, 2, 3) pins for its own; None where a slide cannot meet them.

    Its shapes must be prepared ones. What holds of the match as a whole, such as its reliability, stays as it was.
    """
    source, target = result.source, result.target
    if not (isinstance(source, Prepared) and isinstance(target, Prepared)):
        return None
    if (sides := checked_hints(source, target, pins, None).pins) is None:
        return None
    known, (ours, theirs), scale = {pin.tobytes() for pin in result.pins}, sides, target.surface.frame.scale
    is_new, goals = np.array([pin.tobytes() not in known for pin in pins]), theirs.weights @ target.vertices
    slides = lengths_of(goals - ours.weights @ result.points) * scale
    corners = ours.weights[np.flatnonzero(is_new)].indices
    if not is_new.any() or slides[is_new].max() > MOST_SLIDE or not result.matched[corners].all():
        return None
    to_corners = nearest_points(ours.placed, source.surface.frame(source.vertices[corners]))[0]
    support = max(np.clip(SUPPORT_PER_SLIDE * slides[is_new].max(), LEAST_SUPPORT, MOST_SUPPORT), 2 * to_corners.max())
    chosen = np.flatnonzero(nearest_points(ours.placed[is_new], ours.placed)[0] < 2 * support)
    if len(chosen) > MOST_PINS:
        return None

    rows, basis = _basis(source, ours, chosen, support)
    at_pins, goals = ours.weights[chosen][:, rows], goals[chosen]
    spread = basis @ np.linalg.pinv(at_pins @ basis, rcond=1e-4)  # (rows, chosen) from residuals to displacements
    points, starts = result.points[rows], result.vertex_map[rows]
    for _ in range(STEPS):
        mapped = _land(target, points + spread @ (goals - at_pins @ points), starts)
        points, starts = mapped.points, mapped.corners[np.arange(len(rows)), mapped.weights.argmax(axis=1)]
    # A pin on another sheet, such as the back of an ear, is near in space and yet out of reach.
    reached = _land(target, goals, starts[np.ravel(at_pins.argmax(axis=1))]).points
    misses = scale * np.maximum(lengths_of(reached - goals), lengths_of(at_pins @ points - goals) / 4)
    if (misses > 0.05 * np.maximum(slides[chosen], LEAST_SUPPORT))[is_new[chosen]].any():
        return None
    is_free = result.matched[rows] & (basis.max(axis=1) > 0.01) & ~source.surface.hidden[rows]
    is_free[at_pins.indices] = False
    _unfold(source, target, rows, mapped, is_free)

    order, deformed, confidence = np.arange(len(source.vertices)), result.deformed.copy(), result.confidence.copy()
    order[rows] = len(order) + np.arange(len(rows))
    deformed[rows] += mapped.points - result.points[rows]
    confidence[pinned_vertices(ours.weights)[1]] = 1
    moved = weight_matrix(mapped.corners, mapped.weights, len(target.vertices))
    matrix = sparse.vstack([result.matrix, moved], format="csr")[order]
    deformed, matrix = meet_pins(deformed, matrix, (ours.weights, theirs.weights), target.vertices)
    return replace(result, matrix=matrix, deformed=deformed, confidence=confidence, pins=np.array(pins, float))
