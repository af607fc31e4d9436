"""Cut the bridges that a scanner leaves where two parts touch: shortcuts that the body itself does not have.

A bridge is a handle with a short loop round it, or a longer one that runs in a crease. Each edge gets a bit mask such
that a loop's masks cancel unless it runs round a handle (tree-cotree decomposition, Eppstein 2003).
"""

import numpy as np

from shapematch.geometry.graph import link_lengths
from shapematch.geometry.heap import drop_first, push
from shapematch.geometry.measures import dots, face_normals, face_sides, sum_by, unit
from shapematch.geometry.topology import group_slots, root_of, side_twins
from shapematch.jit import kernel

MOST_HANDLES = 12  # a shape with more is built that way, as a skull is
WIDEST_BRIDGE = 0.15  # its girth, over √area: about a wrist's
CREASE_SLOPES, CREASE_DISCOUNT = (0.1, 0.4), 0.1  # as a crease steepens, length along it counts down to this


@kernel
def _side_masks(sides: np.ndarray, twins: np.ndarray, vertex_count: int) -> np.ndarray:
    """(3m,) a bit for each independent loop; all zero where there are no handles, or too many."""
    parents, in_tree = np.arange(vertex_count), twins < 0
    # Boundaries are joined first, which caps every hole.
    for on_boundary in (True, False):
        for side in range(len(sides)):
            if twins[side] < 0 if on_boundary else twins[side] > side:
                a, b = root_of(parents, sides[side, 0]), root_of(parents, sides[side, 1])
                parents[max(a, b)] = min(a, b)
                if a != b and not on_boundary:
                    in_tree[side] = in_tree[twins[side]] = True
    count, masks = len(sides) // 3, np.zeros(len(sides), np.int64)
    order, entered_by = np.empty(count, np.int64), np.full(count, -2, np.int64)
    tail = loops = 0
    for seed in range(count):
        head = tail
        if entered_by[seed] == -2:
            order[tail], entered_by[seed] = seed, -1
            tail += 1
        while head < tail:
            face = order[head]
            head += 1
            for side in range(3 * face, 3 * face + 3):
                twin = twins[side]
                if in_tree[side] or side == entered_by[face] or masks[side]:
                    continue
                if entered_by[twin // 3] == -2:
                    order[tail], entered_by[twin // 3] = twin // 3, twin
                    tail += 1
                elif loops == 2 * MOST_HANDLES:
                    return np.zeros_like(masks)
                else:
                    masks[side] = masks[twin] = 1 << loops
                    loops += 1
    for face in order[::-1]:
        if entered_by[face] >= 0:
            masks[entered_by[face]] = masks[twins[entered_by[face]]] = (
                masks[3 * face] ^ masks[3 * face + 1] ^ masks[3 * face + 2]
            )
    return masks


@kernel
def _shortest_loop(
    sides: np.ndarray, lengths: np.ndarray, masks: np.ndarray, vertex_count: int, longest: float
) -> np.ndarray:
    """The vertices of the shortest loop round a handle; none if it is longer than `longest`."""
    first, leaving = group_slots(sides[:, 0].copy(), vertex_count)
    keys, items = np.empty(len(sides) + 1, np.float32), np.empty(len(sides) + 1, np.int64)
    distances, carried = np.empty(vertex_count, np.float32), np.empty(vertex_count, np.int64)
    before, search_of = np.empty(vertex_count, np.int64), np.full(vertex_count, -1, np.int64)
    covered, loop = np.zeros(vertex_count, np.bool_), [np.int64(0)][:0]
    for search in range(len(sides)):
        start = sides[search, 0]
        if masks[search] == 0 or covered[start]:
            continue
        distances[start], carried[start], before[start], search_of[start] = 0, 0, -1, search
        size = push(keys, items, np.int64(0), np.float32(0), start)
        while size and keys[0] < longest / 2:
            distance, vertex = keys[0], items[0]
            size = drop_first(keys, items, size)
            if distance > distances[vertex]:
                continue
            covered[vertex] |= distance < longest / 16
            for side in leaving[first[vertex] : first[vertex + 1]]:
                other, further, mask = (
                    sides[side, 1],
                    np.float32(distance + lengths[side]),
                    carried[vertex] ^ masks[side],
                )
                if search_of[other] != search or further < distances[other]:
                    distances[other], carried[other], before[other], search_of[other] = further, mask, vertex, search
                    size = push(keys, items, size, further, other)
                elif mask != carried[other] and further + distances[other] < longest:
                    longest, loop = further + distances[other], [vertex, other]
                    for end in (vertex, other):
                        while before[end] >= 0:
                            end = before[end]
                            loop.append(end)
    return np.array(loop)


def _measure_creases(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(n,) about the sine of the angle at which the walls of a valley rise from each vertex; 0 where it is convex."""
    (a, b), normals = face_sides(faces).T, unit(sum_by(faces, unit(face_normals(points, faces)), len(points)))
    rises = np.maximum(dots(normals.take(a, axis=0), unit(points.take(b, axis=0) - points.take(a, axis=0))), 0)
    return np.sqrt(2 * np.bincount(a, rises**2, len(points)) / np.maximum(np.bincount(a, minlength=len(points)), 1))


def without_bridges(points: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, int]:
    """On a surface of unit area: the faces that stay, and the number of cuts."""
    cut, cuts, costs = np.zeros(len(points), bool), 0, None
    while cuts < MOST_HANDLES:
        sides = face_sides(faces)
        masks = _side_masks(sides, side_twins(faces, len(points)), len(points))
        if not masks.any():
            break
        if costs is None:
            costs = np.interp(_measure_creases(points, faces), CREASE_SLOPES, (1, CREASE_DISCOUNT))
        lengths = link_lengths(points, sides) * (costs[sides[:, 0]] + costs[sides[:, 1]]) / 2
        loop = _shortest_loop(sides, lengths, masks, len(points), WIDEST_BRIDGE)
        if not len(loop):
            break
        cut[loop], cuts = True, cuts + 1
        faces = faces.compress(~(cut[faces[:, 0]] | cut[faces[:, 1]] | cut[faces[:, 2]]), axis=0)
    return faces, cuts
