"""Non-rigid ICP in which every vertex is free, for what is finer than the deformation graph.

Each step finds correspondences both ways, and then minimises over the positions x

    Σ weight · (plane distance² + 0.01 · distance² + boundary distance² + feature difference²) / stiffness
    + Σ spring_ij |(x_j − x_i) − ½ s (R_i + R_j)(p_j − p_i)|² + Σ hold_i |x_i − start_i|²

with the symmetric point-to-plane distance of Rusinkiewicz 2019, and the as-rigid-as-possible energy of Sorkine and
Alexa 2007 with smoothed rotations. A weight is near 0 unless the normals agree and the correspondence is mutual, so the
source keeps its own shape wherever the target has no such surface.
"""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.deformation_graph import blend_weights, move_points
from shapematch.geometry.fields import smoothed
from shapematch.geometry.membrane import Membrane, solve_membrane
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.rotations import nearest_rotations, turn_towards
from shapematch.geometry.vectors import Vector, add_outer, dot, minus, plus, row, set_row, times, transformed
from shapematch.jit import Index, Real, kernel
from shapematch.matching.upsample.sheet import Sheet
from shapematch.threads import at_once

NORMAL_WEIGHT = 0.007  # in choosing correspondences, against 1 for position
POINT_WEIGHT, BOUNDARY_WEIGHT = 0.01, 3.0  # against 1 for the distance to a plane
MUTUAL = 3.0  # a correspondence counts a quarter where the way back misses by this many vertex spacings
REACH = 0.03  # it counts half at this distance


class Features(NamedTuple):
    """Values that should agree where the surfaces correspond, scaled so that a difference of 0.5 is a poor match."""

    ours: np.ndarray  # (n, d)
    theirs: np.ndarray  # (n_target, d)
    slopes: np.ndarray  # (n_target, d, 3) the gradients of theirs
    weights: np.ndarray  # (d,) the squared distance that a difference of 1 is worth


@kernel
def _link_covariances(membrane: Membrane, rest: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(n, 9): Σ spring · (x_j − x_i)(p_j − p_i)ᵀ / Σ spring · |p_j − p_i|², whose nearest rotation is R_i."""
    indptr, indices, _ = membrane.graph
    springs, maps, zero = membrane.springs, np.empty((3 * len(rest), 3), np.float32), np.float32(0)
    for vertex in range(len(rest)):
        x: Vector = zero, zero, zero
        y = z = x
        size = np.float32(1e-30)
        for slot in range(np.uint32(indptr[vertex]), np.uint32(indptr[vertex + 1])):
            before = minus(row(rest, indices[slot]), row(rest, vertex))
            u, v, w = times(springs[slot], minus(row(positions, indices[slot]), row(positions, vertex)))
            x, y, z = plus(x, times(u, before)), plus(y, times(v, before)), plus(z, times(w, before))
            size += springs[slot] * dot(before, before)
        for axis, sums in enumerate((x, y, z)):
            set_row(maps, 3 * vertex + axis, times(np.float32(1) / size, sums))
    return maps.reshape(-1, 9)


@kernel
def _turn(maps: np.ndarray, rotations: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Bring the rotations nearer to the maps, in place. Returns the normals as they turn them."""
    turned = np.empty_like(normals)
    for vertex in range(len(maps)):
        turn_towards(maps, rotations, vertex)
        set_row(turned, vertex, transformed(rotations, vertex, row(normals, vertex)))
    return turned


@kernel
def spring_forces(membrane: Membrane, rest: np.ndarray, positions: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """(n, 3) pull of the energy Σ spring · |(x_j − x_i) − ½ (linear_i + linear_j)(p_j − p_i)|²."""
    indptr, indices, _ = membrane.graph
    springs, forces = membrane.springs, np.zeros_like(positions)
    for vertex in range(len(rest)):
        total = row(forces, vertex)
        for slot in range(np.uint32(indptr[vertex]), np.uint32(indptr[vertex + 1])):
            other = indices[slot]
            wanted = transformed(linear, vertex, minus(row(rest, other), row(rest, vertex)))
            pull = times(
                np.float32(0.5) * springs[slot], minus(minus(row(positions, other), row(positions, vertex)), wanted)
            )
            total = plus(total, pull)
            set_row(forces, other, minus(row(forces, other), pull))
        set_row(forces, vertex, total)
    return forces


@kernel
def _mismatch(points: np.ndarray, normals: np.ndarray, other: Index, point: tuple, normal: tuple) -> Real:
    apart = minus(row(points, other), point)
    return dot(apart, apart) - dot(row(normals, other), normal)


@kernel
def _improve_correspondences(ours: Sheet, theirs: Sheet, found: np.ndarray) -> None:
    """Nearest in position and normal: try the neighbours' correspondences, then walk downhill on the other shape."""
    (indptr, indices, _), (their_indptr, their_indices, _) = ours.graph, theirs.graph
    our_points, our_normals, points, normals = ours.points, ours.normals, theirs.points, theirs.normals
    for vertex in range(len(found)):
        point, normal = row(our_points, vertex), times(np.float32(2 * NORMAL_WEIGHT**2), row(our_normals, vertex))
        best = np.int32(found[vertex])
        least = _mismatch(points, normals, best, point, normal)
        for slot in range(np.uint32(indptr[vertex]), np.uint32(indptr[vertex + 1])):
            other = np.int32(found[np.uint32(indices[slot])])
            gap = _mismatch(points, normals, other, point, normal)
            best, least = (other, gap) if gap < least else (best, least)
        start: Index = -1
        while best != start:
            start = best
            for slot in range(np.uint32(their_indptr[start]), np.uint32(their_indptr[start + 1])):
                gap = _mismatch(points, normals, their_indices[slot], point, normal)
                best, least = (their_indices[slot], gap) if gap < least else (best, least)
        found[vertex] = best


@kernel
def _data_terms(
    moved: Sheet, target: Sheet, forward: np.ndarray, backward: np.ndarray, features: Features, pulls: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss-Newton blocks and forces at each source vertex, times its `pulls`; and the weight of its correspondence."""
    positions, normals, areas, boundary, _ = moved
    points, their_normals, their_areas, their_boundary, _ = target
    ours, theirs, slopes, feature_weights = features
    count, one = len(positions), np.float32(1)
    blocks, forces = np.zeros((count, 3, 3), np.float32), np.zeros((count, 3), np.float32)
    weights = np.zeros(count, np.float32)
    for pair in range(count + len(backward)):
        ahead = pair < count
        vertex = np.uint32(pair if ahead else backward[pair - count])
        other = np.uint32(forward[pair] if ahead else pair - count)
        offset = minus(row(points, other), row(positions, vertex))
        if ahead:
            returned = minus(row(positions, backward[other]), row(positions, vertex))
        else:
            returned = minus(row(points, forward[vertex]), row(points, other))
        cell = max(areas[vertex], their_areas[other])
        doubt = one + dot(returned, returned) / (np.float32(MUTUAL**2) * cell)
        off_ours, off_theirs = row(boundary, vertex), row(their_boundary, other)
        boundaries_meet = dot(off_ours, off_theirs) > 0.5
        overhang = -dot(offset, off_theirs) if ahead else dot(offset, off_ours)
        if overhang > 0 and not boundaries_meet:
            doubt *= one + np.float32(4) * overhang * overhang / cell
        facing = max(dot(row(their_normals, other), row(normals, vertex)), np.float32(0))
        far = dot(offset, offset) * np.float32(REACH**-2)
        weight = facing * facing / (doubt * doubt * (one + far * far))
        if ahead:
            weights[vertex] = weight
        weight *= pulls[vertex] * (one if ahead else their_areas[other] / areas[vertex])

        between = times(np.float32(0.5), plus(row(their_normals, other), row(normals, vertex)))
        force = plus(times(dot(offset, between), between), times(np.float32(POINT_WEIGHT), offset))
        add_outer(blocks, vertex, times(weight, between), between)
        for axis in range(3):
            blocks[vertex, axis, axis] += weight * np.float32(POINT_WEIGHT)
        if boundaries_meet:
            weighted = times(np.float32(BOUNDARY_WEIGHT), off_theirs)
            force = plus(force, times(dot(offset, off_theirs), weighted))
            add_outer(blocks, vertex, times(weight, weighted), off_theirs)
        for column, worth in enumerate(feature_weights):
            slope = slopes[other, column, 0], slopes[other, column, 1], slopes[other, column, 2]
            miss = ours[vertex, column] - theirs[other, column] + dot(slope, offset)
            # The pull saturates, as a steep slope is linear only over a short way.
            damped = worth / ((one + worth * dot(slope, slope)) * (one + np.float32(4) * miss * miss))
            force = plus(force, times(damped * miss, slope))
            add_outer(blocks, vertex, times(weight * damped, slope), slope)
        set_row(forces, vertex, plus(row(forces, vertex), times(weight, force)))
    return blocks, forces, weights


def local_maps(membrane: Membrane, rest: np.ndarray, positions: np.ndarray, smoothings: int = 2) -> np.ndarray:
    """(n, 3, 3) the linear maps that take the links around each vertex from `rest` to `positions`, up to a factor."""
    return smoothed(membrane.graph, _link_covariances(membrane, rest, positions), smoothings).reshape(-1, 3, 3)


def fit_rotations(
    membrane: Membrane, sheet: Sheet, positions: np.ndarray, mirrored: bool, smoothings: int = 2
) -> tuple[np.ndarray, float]:
    """The (n, 3, 3) rotations, and the one scale, that best take a sheet's links to (n, 3) float32 positions."""
    maps = local_maps(membrane, sheet.points, positions, smoothings)
    rotations = nearest_rotations(maps, mirrored)
    return rotations, float(np.average(np.einsum("nab,nab->n", maps, rotations), weights=sheet.areas))


class VertexFit:
    """The state of the ICP. It starts from (n, 3) positions in the target's frame, and (n,) target vertices nearby."""

    def __init__(
        self,
        source: Sheet,
        target: Sheet,
        membrane: Membrane,
        start: np.ndarray,
        rotations: np.ndarray,
        scale: float,
        forward: np.ndarray,
    ) -> None:
        self.source, self.target, self.membrane = source, target, membrane
        self.start = np.ascontiguousarray(start, np.float32)
        self.positions, self.rotations, self.scale = self.start.copy(), rotations.astype(np.float32), np.float32(scale)
        self.forward = forward.astype(np.int64)
        self.backward = np.maximum(nearest_sources(target.graph, self.forward)[1], 0).astype(np.int64)
        self.weights = np.zeros(len(start), np.float32)  # from 0 to 1: whether the target has each vertex's surface
        ours, theirs = (np.zeros((len(sheet.points), 0), np.float32) for sheet in (source, target))
        self.features = Features(ours, theirs, np.zeros((0, 0, 3), np.float32), np.zeros(0, np.float32))

    def step(self, pulls: np.ndarray, holds: np.ndarray, iterations: int) -> np.ndarray:
        """The (n, 3) move that the target asks for, pulling each vertex by its (n,) `pulls`, which are 1 / stiffness,
        while (n,) `holds` draw it back to its start. Both count against springs of about 1 each.
        """
        source = self.source
        normals = _turn(local_maps(self.membrane, source.points, self.positions), self.rotations, source.normals)
        boundary = (
            np.einsum("nab,nb->na", self.rotations, source.boundary) if source.boundary.any() else source.boundary
        )
        moved = Sheet(self.positions, normals, source.areas * self.scale**2, boundary, source.graph)
        at_once(
            lambda: _improve_correspondences(moved, self.target, self.forward),
            lambda: _improve_correspondences(self.target, moved, self.backward),
        )
        terms = _data_terms(moved, self.target, self.forward, self.backward, self.features, pulls.astype(np.float32))
        blocks, forces, self.weights = terms
        holds = holds.astype(np.float32)[:, None]
        blocks.reshape(-1, 9)[:, ::4] += holds
        forces += holds * (self.start - self.positions)
        forces += spring_forces(self.membrane, source.points, self.positions, self.scale * self.rotations)
        return solve_membrane(self.membrane, blocks, forces, iterations)

    def move(self, points: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Where (k, 3) points of the source's frame go, each near its (k,) vertex of the sheet."""
        blend = blend_weights(self.source.graph, self.source.points, owners, points)
        return move_points(blend, self.source.points, self.positions, self.scale * self.rotations, points)
