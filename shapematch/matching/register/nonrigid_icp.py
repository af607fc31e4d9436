"""Non-rigid ICP: bend the source onto the target while it slides along it, so that it settles where it strains least.

Source node i has the rest position p_i, position x_i and rotation R_i, and all share the scale s. The energy is

    E = Σ_ij k_ij |(x_i − x_j) − s R_i (p_i − p_j)|² / 2                    as rigid as possible (Sorkine, Alexa 2007)
      + Σ_(i,c) w_ic / stiffness · [ (n_c · d)²                             point to plane (Chen, Medioni 1992)
                                     + point_to_point · |d|²
                                     + γ_ic |κ_i − κ_c + ∇κ_c d|² ]         curvature, linear about c
      + Σ_anchors weight · |x_i + s R_i offset − goal|²,        where d = y_c − x_i.

The pairs (i, c) are each source node with its closest target node and the reverse. w_ic is the area of the node that
chose, times the overlap weights of both (as Li, Sumner and Pauly 2008 weigh one side). Each step takes one Gauss-Newton
step in x, then updates s, R, the correspondences and the overlap in turn, while the stiffness falls (Amberg, Romdhani
and Vetter 2007).

Descriptors only choose the correspondences: they find the right region but are biased within it, so they must not
pull. Nor do normals turn the nodes, which would lock in twists.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import link_lengths
from shapematch.geometry.rotations import turn_towards
from shapematch.jit import kernel
from shapematch.matching.prepare.levels import Level
from shapematch.matching.register.arap import add_spring_forces, link_vectors, local_maps, solve_step
from shapematch.matching.register.correspondences import improve_correspondences
from shapematch.matching.register.overlap import Side, update_overlap
from shapematch.matching.register.registration import Guide, Registration
from shapematch.matching.settings import Stage

UNMATCHED_SPRINGS = 0.2  # a part with no counterpart must not hold the rest back
TEARING_STRETCH = 4.0  # a link stretched this many times is a weld between parts that only touched, and lets go


class Anchors(NamedTuple):
    """Source points, each fixed to a node, that are held to points of the target."""

    nodes: np.ndarray  # (p,)
    offsets: np.ndarray  # (p, 3) from the nodes
    goals: np.ndarray  # (p, 3)
    weights: np.ndarray  # (p,) against springs of about 1 each

    def joined(self, other: "Anchors") -> "Anchors":
        return Anchors(*(np.concatenate(parts) for parts in zip(self, other, strict=True)))


NO_ANCHORS = Anchors(
    np.empty(0, np.int64), np.empty((0, 3), np.float32), np.empty((0, 3), np.float32), np.empty(0, np.float32)
)


@kernel
def data_term(ours: Side, theirs: Side, scale: float, stage: Stage, stiffness: float) -> tuple[np.ndarray, np.ndarray]:
    """Half the Hessian, as the upper triangles of (k, 3, 3) blocks, and half the (k, 3) downhill gradient."""
    source, target, count = ours.level, theirs.level, len(ours.rows)
    hessians, forces = np.zeros((count, 3, 3), np.float32), np.zeros((count, 3), np.float32)
    grip, curvature = np.float32(stage.point_to_point), np.float32(stage.curvature**2)
    positions, points, normals, slopes = ours.rows, target.points, target.normals, target.curvature_slopes
    for pair in range(count + len(points)):
        if pair < count:
            node, other = np.uint32(pair), np.uint32(ours.closest[pair])
            area = source.areas[node] * scale * scale
        else:
            node, other = np.uint32(theirs.closest[pair - count]), np.uint32(pair - count)
            area = target.areas[other] * stage.backward
        weight = np.float32(area * ours.overlap[node] * theirs.overlap[other] / stiffness)
        x, y = points[other, 0] - positions[node, 0], points[other, 1] - positions[node, 1]
        z = points[other, 2] - positions[node, 2]
        nx, ny, nz = normals[other, 0], normals[other, 1], normals[other, 2]
        ax, ay, az = slopes[other, 0, 0], slopes[other, 0, 1], slopes[other, 0, 2]
        bx, by, bz = slopes[other, 1, 0], slopes[other, 1, 1], slopes[other, 1, 2]
        height = x * nx + y * ny + z * nz
        # The curvature's pull saturates, as a steep slope is linear only over a short way.
        gamma = curvature / (np.float32(1) + curvature * (ax * ax + ay * ay + az * az + bx * bx + by * by + bz * bz))
        gamma *= source.interior[node] * target.interior[other]
        a = gamma * (source.curvature[node, 0] - target.curvature[other, 0] + ax * x + ay * y + az * z)
        b = gamma * (source.curvature[node, 1] - target.curvature[other, 1] + bx * x + by * y + bz * z)
        forces[node, 0] += weight * (height * nx + grip * x + a * ax + b * bx)
        forces[node, 1] += weight * (height * ny + grip * y + a * ay + b * by)
        forces[node, 2] += weight * (height * nz + grip * z + a * az + b * bz)
        hessians[node, 0, 0] += weight * (nx * nx + gamma * (ax * ax + bx * bx) + grip)
        hessians[node, 1, 1] += weight * (ny * ny + gamma * (ay * ay + by * by) + grip)
        hessians[node, 2, 2] += weight * (nz * nz + gamma * (az * az + bz * bz) + grip)
        hessians[node, 0, 1] += weight * (nx * ny + gamma * (ax * ay + bx * by))
        hessians[node, 0, 2] += weight * (nx * nz + gamma * (ax * az + bx * bz))
        hessians[node, 1, 2] += weight * (ny * nz + gamma * (ay * az + by * bz))
    return hessians, forces


@kernel
def _place(side: Side, positions: np.ndarray, rotations: np.ndarray, normal_weight: float) -> None:
    """Write the source's present positions, normals and boundary directions into its side."""
    normals, boundary = side.level.normals, side.level.boundary
    for node in range(len(positions)):
        for axis in range(3):
            normal = outward = np.float32(0)
            for k in range(3):
                normal += rotations[node, axis, k] * normals[node, k]
                outward += rotations[node, axis, k] * boundary[node, k]
            side.rows[node, axis], side.rows[node, 3 + axis] = positions[node, axis], normal_weight * normal
            side.boundary[node, axis] = outward


@kernel
def _update_rotations(
    side: Side, rest: np.ndarray, positions: np.ndarray, rotations: np.ndarray, bending: int
) -> float:
    """Also returns the scale that fits the overlap best."""
    level = side.level
    maps = smoothed(level.graph, local_maps(level, rest, positions).reshape(-1, 9), bending).reshape(-1, 3, 3)
    for node in range(len(positions)):
        turn_towards(maps, rotations, node)
    # From the links' lengths, as their best rigid fit would shrink wherever they bend.
    indptr, indices, lengths = level.graph
    now = before = 1e-12
    for node in range(len(positions)):
        for slot in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            other = np.uint32(indices[slot])
            x, y = positions[node, 0] - positions[other, 0], positions[node, 1] - positions[other, 1]
            z = positions[node, 2] - positions[other, 2]
            weight = level.springs[slot] * lengths[slot] * side.overlap[node] * side.overlap[other]
            now, before = now + weight * np.sqrt(x * x + y * y + z * z), before + weight * lengths[slot]
    return now / before


def build_side(level: Level, closest: np.ndarray, overlap: np.ndarray, guide: Guide, stage: Stage) -> Side:
    descriptors, *beliefs = (values[level.proxy_of_node] for values in guide)
    parts = (
        level.points,
        stage.normal * level.normals,
        stage.curvature * level.curvature,
        stage.descriptor * descriptors,
    )
    rows = np.concatenate(parts, axis=1, dtype=np.float32)
    return Side(level, rows, level.boundary.copy(), closest.copy(), overlap.astype(np.float32), *beliefs)


def _robust_springs(fit: Registration, yield_strain: float) -> Level:
    """The source's level, with springs reweighted for the strain so far."""
    level, (rows, columns) = fit.source, (fit.source.graph.rows, fit.source.graph.indices)
    roots = np.maximum(smoothed(level.graph, fit.strain[:, None], 3)[:, 0] / yield_strain, 1) ** -0.5
    roots *= np.sqrt(np.maximum(fit.overlap[0], UNMATCHED_SPRINGS))
    usual = fit.scale * np.maximum(level.graph.lengths, np.sqrt(level.areas.mean()))
    stretch = link_lengths(fit.positions, np.column_stack([rows, columns])) / (TEARING_STRETCH * usual)
    return level._replace(springs=(level.springs * roots[rows] * roots[columns] / (1 + stretch**4)).astype(np.float32))


def _in_target_units(stage: Stage, unit: float) -> Stage:
    lengths = {name: getattr(stage, name) * unit for name in ("normal", "curvature", "descriptor")}
    areas = {name: getattr(stage, name) * unit**2 for name in ("first_stiffness", "last_stiffness")}
    return stage._replace(**lengths, **areas)


def run_stage(fit: Registration, stage: Stage, anchors: Anchors = NO_ANCHORS) -> Registration:
    stage, source = _in_target_units(stage, max(fit.scale, 1.0)), _robust_springs(fit, stage.yield_strain)
    ours = build_side(source, fit.forward, fit.overlap[0], fit.guides[0], stage)
    theirs = build_side(fit.target, fit.backward, fit.overlap[1], fit.guides[1], stage)
    positions, rotations, scale = fit.positions.copy(), fit.rotations.copy(), fit.scale
    rest, velocity = link_vectors(source), np.zeros_like(positions)
    spacings = [float(np.sqrt(level.areas.mean())) for level in (source, fit.target)]
    # Two closed wholes have nothing to estimate: all of each has a counterpart, and their areas give the scale.
    whole = not any(side.optional.any() or side.boundary.any() for side in (ours, theirs))

    def estimate_overlap() -> None:
        if not whole:
            spacing = max(scale * spacings[0], spacings[1])
            update_overlap(ours, theirs, scale, spacing)
            update_overlap(theirs, ours, 1.0, spacing)

    _place(ours, positions, rotations, stage.normal)
    estimate_overlap()
    for step, stiffness in enumerate(np.geomspace(stage.first_stiffness, stage.last_stiffness, stage.steps)):
        hessians, forces = data_term(ours, theirs, scale, stage, stiffness)
        if len(anchors.nodes):
            held = positions[anchors.nodes] + scale * np.einsum("pab,pb->pa", rotations[anchors.nodes], anchors.offsets)
            np.add.at(forces, anchors.nodes, anchors.weights[:, None] * (anchors.goals - held))
            np.add.at(hessians, anchors.nodes, anchors.weights[:, None, None] * np.eye(3, dtype=np.float32))
        add_spring_forces(source, rest, positions, rotations, scale, forces)
        # Sliding is slow and steady, so it gains from momentum; the first steps are jumps, and the last must settle.
        velocity *= stage.momentum if 1 < step < stage.steps - 1 else 0
        velocity += solve_step(source, hessians, forces, stage.iterations)
        positions += velocity
        fitted_scale = _update_rotations(ours, rest, positions, rotations, stage.bending)
        scale = scale if whole else fitted_scale
        _place(ours, positions, rotations, stage.normal)
        improve_correspondences(ours.rows, source.graph, theirs.rows, fit.target.graph, ours.closest)
        improve_correspondences(theirs.rows, fit.target.graph, ours.rows, source.graph, theirs.closest)
        estimate_overlap()
    moved = replace(fit, positions=positions, rotations=rotations, scale=scale)
    return replace(moved, forward=ours.closest, backward=theirs.closest, overlap=(ours.overlap, theirs.overlap))
