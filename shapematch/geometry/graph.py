"""Graphs whose shortest paths follow a surface."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.measures import dots, face_sides, lengths_of, unit
from shapematch.geometry.topology import group_slots, side_twins
from shapematch.jit import kernel

_MOST_WINDOWS = 64  # looked through from one corner


class Graph(NamedTuple):
    """Undirected, in compressed rows: the neighbours of v are `indices[indptr[v]:indptr[v + 1]]`."""

    indptr: np.ndarray
    indices: np.ndarray
    lengths: np.ndarray

    @property
    def size(self) -> int:
        return len(self.indptr) - 1

    @property
    def rows(self) -> np.ndarray:
        """The vertex that each entry of `indices` is a neighbour of."""
        return np.repeat(np.arange(self.size), np.diff(self.indptr))

    def links(self) -> np.ndarray:
        """(e, 2), each link once."""
        rows = self.rows
        return np.column_stack([rows, self.indices]).compress(rows < self.indices, axis=0)

    def within(self, kept: np.ndarray) -> tuple["Graph", np.ndarray]:
        """The graph among the vertices that an (n,) mask keeps, and the entries of `indices` that remain."""
        remaining = np.repeat(kept, np.diff(self.indptr)) & kept[self.indices]
        slots = np.flatnonzero(remaining)
        indptr = np.r_[np.searchsorted(slots, self.indptr[:-1][kept]), len(slots)]
        return Graph(indptr, (np.cumsum(kept, dtype=np.int32) - 1)[self.indices[slots]], self.lengths[slots]), slots


@kernel
def _compress(ends: np.ndarray, lengths: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts, slots = group_slots(ends, count)
    indptr = np.zeros(count + 1, np.int64)
    indices, shortest = np.empty(len(ends), np.int32), np.empty(len(ends), np.float32)
    written = np.full(count, -1, np.int64)
    filled = 0
    for vertex in range(count):
        for slot in slots[starts[vertex] : starts[vertex + 1]]:
            other, length = ends[slot ^ 1], lengths[slot >> 1]
            if written[other] >= indptr[vertex]:
                shortest[written[other]] = min(shortest[written[other]], length)
            elif other != vertex:
                written[other], indices[filled], shortest[filled] = filled, other, length
                filled += 1
        indptr[vertex + 1] = filled
    return indptr, indices, shortest


def link_lengths(points: np.ndarray, links: np.ndarray) -> np.ndarray:
    offsets = points.take(links[:, 0], axis=0)
    offsets -= points.take(links[:, 1], axis=0)
    return lengths_of(offsets)


def link_graph(points: np.ndarray, links: np.ndarray, lengths: np.ndarray | None = None) -> Graph:
    """The graph of (e, 2) links, straight unless lengths are given. Of repeated links the shortest stays."""
    lengths = link_lengths(points, links) if lengths is None else lengths
    indptr, *entries = _compress(np.asarray(links, np.int32).ravel(), np.asarray(lengths, np.float32), len(points))
    return Graph(indptr, *(each[: indptr[-1]].copy() for each in entries))


def edge_graph(vertices: np.ndarray, faces: np.ndarray) -> Graph:
    """The mesh's edges alone: paths run about 5% longer than geodesics."""
    return link_graph(vertices, face_sides(faces))


@kernel
def _squared_gap(points: np.ndarray, a: int, b: int) -> float:
    return (points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2 + (points[a, 2] - points[b, 2]) ** 2


@kernel
def _unfolded_chords(
    vertices: np.ndarray, faces: np.ndarray, twins: np.ndarray, depth: int, narrowest: float
) -> tuple[np.ndarray, np.ndarray]:
    """From each corner, lay the faces beyond it flat, and link it to every vertex that it sees through them.

    A view is followed for `depth` faces, or until the tangent of its width is under `narrowest`.
    """
    room = faces.size * min(depth * depth, 8) + _MOST_WINDOWS
    chords, lengths = np.empty((room, 2), np.int32), np.empty(room, np.float32)
    # A window is a side from `right` to `left` as seen from the corner at the origin, and the wedge still in sight.
    windows = np.empty((2 * _MOST_WINDOWS + 1, 4), np.int64)
    places = np.empty(windows.shape, np.complex128)
    count = 0
    for start in range(faces.size):
        face, k = start // 3, start % 3
        right, left, eye = faces[face, k], faces[face, (k + 1) % 3], faces[face, (k + 2) % 3]
        width = np.sqrt(_squared_gap(vertices, right, left))
        if width == 0:
            continue
        if count + _MOST_WINDOWS > len(lengths):
            chords, lengths = np.concatenate((chords, chords)), np.concatenate((lengths, lengths))
        reach = _squared_gap(vertices, eye, right)
        along = (reach - _squared_gap(vertices, eye, left) + width**2) / (2 * width)
        height = np.sqrt(max(reach - along**2, 0.0))
        windows[0, 0], windows[0, 1], windows[0, 2], windows[0, 3] = start, right, left, depth
        places[0, 0] = places[0, 2] = complex(height, -along)
        places[0, 1] = places[0, 3] = complex(height, width - along)
        top = 1
        for at in range(_MOST_WINDOWS):
            if at == top:
                break
            twin, right, left, remaining = twins[windows[at, 0]], windows[at, 1], windows[at, 2], windows[at, 3]
            at_right, at_left, right_ray, left_ray = places[at, 0], places[at, 1], places[at, 2], places[at, 3]
            base, wedge = _squared_gap(vertices, right, left), right_ray.conjugate() * left_ray
            if twin < 0 or base == 0 or (at and wedge.imag < narrowest * wedge.real):
                continue
            face, k = twin // 3, twin % 3
            far = faces[face, (k + 2) % 3]
            reach = _squared_gap(vertices, far, right) / base
            along = (reach - _squared_gap(vertices, far, left) / base + 1) / 2
            at_far = at_right + (at_left - at_right) * complex(along, -np.sqrt(max(reach - along**2, 0.0)))
            past_right = (right_ray.conjugate() * at_far).imag > 0
            before_left = (at_far.conjugate() * left_ray).imag > 0
            # To a set depth, every chord is seen from both of its ends.
            if past_right and before_left and (eye < far or narrowest > 0):
                chords[count, 0], chords[count, 1] = eye, far
                lengths[count] = np.sqrt(at_far.real**2 + at_far.imag**2)
                count += 1
            if remaining == 1:
                continue
            with_right = 2 if faces[face, k] == right else 1
            if past_right:
                windows[top, 0], windows[top, 1], windows[top, 2] = 3 * face + (k + with_right) % 3, right, far
                places[top, 0], places[top, 1], places[top, 2] = at_right, at_far, right_ray
                places[top, 3], windows[top, 3] = at_far if before_left else left_ray, remaining - 1
                top += 1
            if before_left:
                windows[top, 0], windows[top, 1], windows[top, 2] = 3 * face + (k + 3 - with_right) % 3, far, left
                places[top, 0], places[top, 1], places[top, 3] = at_far, at_left, left_ray
                places[top, 2], windows[top, 3] = at_far if past_right else right_ray, remaining - 1
                top += 1
    return chords[:count], lengths[:count]


def _flipped_diagonals(vertices: np.ndarray, faces: np.ndarray, twins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The other diagonal of each two faces laid flat, where it lies inside them.

    `_unfolded_chords` gives the same at depth 1, but takes over a second to compile.
    """
    sides, apexes = np.flatnonzero(twins > np.arange(len(twins))), faces.take([2, 0, 1], axis=1).ravel()
    chords = np.column_stack([apexes[sides], apexes[twins[sides]]])
    start, *others = (vertices.take(each, axis=0) for each in (*face_sides(faces).take(sides, axis=0).T, *chords.T))
    edge, here, there = (each - start for each in others)
    direction = unit(edge)
    x0, x1 = dots(here, direction), dots(there, direction)
    y0, y1 = (np.sqrt(np.maximum(dots(apex, apex) - x * x, 0)) for apex, x in ((here, x0), (there, x1)))
    crossing = x0 * y1 + x1 * y0
    inside = (crossing > 0) & (crossing < lengths_of(edge) * (y0 + y1))
    return chords.compress(inside, axis=0), np.sqrt((x1 - x0) ** 2 + (y0 + y1) ** 2)[inside]


def geodesic_graph(
    vertices: np.ndarray, faces: np.ndarray, links: np.ndarray | None = None, depth: int = 2, gap: float = 0.0
) -> Graph:
    """Edges (or the given links), and the straight lines across up to `depth` + 1 faces laid flat.

    Every path lies on the surface, so none is shorter than the geodesic. Each level of depth about halves the excess.
    Among slivers it takes many: give a great depth, and the `gap` in radians that may be left between two lines.
    """
    links = face_sides(faces) if links is None else links
    mesh = vertices, faces, side_twins(faces, len(vertices))
    chords, lengths = _flipped_diagonals(*mesh) if depth == 1 else _unfolded_chords(*mesh, depth, np.tan(gap))
    lengths = np.concatenate([link_lengths(vertices, links), lengths], dtype=np.float32)
    return link_graph(vertices, np.concatenate([links, chords], dtype=np.int32), lengths)
