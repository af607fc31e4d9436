"""Bend the source onto the target while it slides freely along it, so that the map settles where it strains least."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.rotations import turn_towards
from shapematch.jit import Index, Real, kernel
from shapematch.matching.elastic import add_spring_forces, link_vectors, local_maps, relax
from shapematch.matching.fit import Fit
from shapematch.matching.partners import WIDTH, improve_partners
from shapematch.matching.prepare.levels import Level

PIN_HOLD = 200.0  # against springs of about 1 each


class Stage(NamedTuple):
    """One run of registration. Weights are lengths on a surface of unit area."""

    steps: int
    first_stiffness: float  # the squared length over which the source resists its partners
    last_stiffness: float
    bending: int  # how many times rotations are smoothed: more makes the source harder to bend and twist
    normal: float = 0.06  # this and the next two weigh the choice of partners, against 1 for position
    curvature: float = 0.03  # also pulls along the surface
    profile: float = 0.3
    grip: float = 0.02  # a partner's pull along the surface, against 1 across it
    iterations: int = 8  # of conjugate gradients in each step
    momentum: float = 0.75
    back: float = 1.25  # the pull of the target's nodes, against 1 for the source's
    back_reach: float = 10.0  # a target node farther than this from the source does not pull it
    yielding: float = np.inf  # beyond this strain springs soften, so that a joint takes up the bend and not the limb
    rescale: bool = False  # let the source grow or shrink as a whole


class Anchors(NamedTuple):
    """Source points, each fixed to a node, that are held to points of the target."""

    nodes: np.ndarray  # (p,)
    offsets: np.ndarray  # (p, 3) from the nodes
    goals: np.ndarray  # (p, 3)


NO_ANCHORS = Anchors(np.empty(0, np.int64), np.empty((0, 3), np.float32), np.empty((0, 3), np.float32))


def descriptions(level: Level, profiles: np.ndarray, stage: Stage) -> np.ndarray:
    """(k, WIDTH), as the level lies at rest."""
    parts = (
        level.points,
        stage.normal * level.normals,
        stage.curvature * level.curvature,
        stage.profile * profiles[level.nodes],
    )
    described = np.concatenate(parts, axis=1, dtype=np.float32)
    assert described.shape[1] == WIDTH
    return described


@kernel
def describe_moved(
    normals: np.ndarray, positions: np.ndarray, rotations: np.ndarray, weight: float, out: np.ndarray
) -> None:
    for node in range(len(positions)):
        for axis in range(3):
            out[node, axis] = positions[node, axis]
            turned = np.float32(0)
            for k in range(3):
                turned += rotations[node, axis, k] * normals[node, k]
            out[node, 3 + axis] = weight * turned


@kernel
def overhang(
    source: Level, target: Level, positions: np.ndarray, rotations: np.ndarray, node: Index, other: Index
) -> tuple[Real, Real]:
    """How far the source node lies off the target's boundary at `other`, and how far `other` lies off the source's."""
    ours = theirs = np.float32(0)
    for axis in range(3):
        offset = positions[node, axis] - target.points[other, axis]
        ours += offset * target.boundary[other, axis]
        for k in range(3):
            theirs -= offset * rotations[node, axis, k] * source.boundary[node, k]
    return ours, theirs


@kernel
def _partner_forces(
    source: Level,
    target: Level,
    positions: np.ndarray,
    rotations: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    stage: Stage,
    stiffness: float,
    scale: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Newton blocks and forces of each pair's distance to the target's tangent plane, and of its curvature."""
    count = len(positions)
    holds, forces = np.zeros((count, 3, 3), np.float32), np.zeros((count, 3), np.float32)
    grip, curvature, reach = np.float32(stage.grip), np.float32(stage.curvature**2), np.float32(stage.back_reach**2)
    points, normals, slopes, boundaries, own_boundaries = (
        target.points,
        target.normals,
        target.curvature_slopes,
        target.boundary,
        source.boundary,
    )
    ours, theirs, our_trust, their_trust = (
        source.curvature,
        target.curvature,
        source.curvature_trust,
        target.curvature_trust,
    )
    for pair in range(count + len(backward)):
        if pair < count:
            node, other, weight = (
                np.uint32(pair),
                np.uint32(forward[pair]),
                source.areas[pair] * np.float32(scale * scale),
            )
        else:
            other = np.uint32(pair - count)
            node, weight = np.uint32(backward[other]), np.float32(stage.back) * target.areas[other]
        x, y, z = (
            points[other, 0] - positions[node, 0],
            points[other, 1] - positions[node, 1],
            points[other, 2] - positions[node, 2],
        )
        apart = x * x + y * y + z * z
        if (boundaries[other, 0] if pair < count else own_boundaries[node, 0]) != 0 and apart > weight / 2:
            beyond = overhang(source, target, positions, rotations, node, other)[0 if pair < count else 1]
            if beyond > 0:
                continue
        if pair >= count and apart > reach:
            continue
        weight = weight / np.float32(stiffness)
        nx, ny, nz = normals[other, 0], normals[other, 1], normals[other, 2]
        ax, ay, az = slopes[other, 0, 0], slopes[other, 0, 1], slopes[other, 0, 2]
        bx, by, bz = slopes[other, 1, 0], slopes[other, 1, 1], slopes[other, 1, 2]
        height = x * nx + y * ny + z * nz
        # The curvature's pull saturates, as a steep slope is linear only over a short way.
        damped = curvature / (np.float32(1) + curvature * (ax * ax + ay * ay + az * az + bx * bx + by * by + bz * bz))
        damped *= our_trust[node] * their_trust[other]
        a = damped * (ours[node, 0] - theirs[other, 0] + ax * x + ay * y + az * z)
        b = damped * (ours[node, 1] - theirs[other, 1] + bx * x + by * y + bz * z)
        forces[node, 0] += weight * (height * nx + grip * x + a * ax + b * bx)
        forces[node, 1] += weight * (height * ny + grip * y + a * ay + b * by)
        forces[node, 2] += weight * (height * nz + grip * z + a * az + b * bz)
        holds[node, 0, 0] += weight * (nx * nx + damped * (ax * ax + bx * bx) + grip)
        holds[node, 1, 1] += weight * (ny * ny + damped * (ay * ay + by * by) + grip)
        holds[node, 2, 2] += weight * (nz * nz + damped * (az * az + bz * bz) + grip)
        holds[node, 0, 1] += weight * (nx * ny + damped * (ax * ay + bx * by))
        holds[node, 0, 2] += weight * (nx * nz + damped * (ax * az + bx * bz))
        holds[node, 1, 2] += weight * (ny * nz + damped * (ay * az + by * bz))
    return holds, forces


@kernel
def _run(
    source: Level,
    target: Level,
    ours: np.ndarray,
    theirs: np.ndarray,
    state: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scale: float,
    anchors: Anchors,
    stage: Stage,
) -> float:
    positions, rotations, forward, backward = state
    rest, velocity = link_vectors(source), np.zeros_like(positions)
    for step in range(stage.steps):
        stiffness = stage.first_stiffness * (stage.last_stiffness / stage.first_stiffness) ** (
            step / max(stage.steps - 1, 1)
        )
        holds, forces = _partner_forces(
            source, target, positions, rotations, forward, backward, stage, stiffness, scale
        )
        for pin, node in enumerate(anchors.nodes):
            for axis in range(3):
                miss = anchors.goals[pin, axis] - positions[node, axis]
                for k in range(3):
                    miss -= scale * rotations[node, axis, k] * anchors.offsets[pin, k]
                forces[node, axis] += PIN_HOLD * miss
                holds[node, axis, axis] += PIN_HOLD
        add_spring_forces(source, rest, positions, rotations, scale, forces)
        move = relax(source, holds, forces, stage.iterations)
        # Sliding is slow and steady, so it gains from momentum; the first steps are jumps, and the last must settle.
        momentum = np.float32(stage.momentum if 1 < step < stage.steps - 1 else 0.0)
        for node in range(len(positions)):
            for axis in range(3):
                velocity[node, axis] = move[node, axis] + momentum * velocity[node, axis]
                positions[node, axis] += velocity[node, axis]
        maps = local_maps(source, rest, positions)
        if stage.rescale:
            scale = 0.0
            for node in range(len(positions)):
                for axis in range(3):
                    for k in range(3):
                        scale += source.areas[node] * maps[node, axis, k] * rotations[node, axis, k]
        maps = smoothed(source.graph, maps.reshape(-1, 9), stage.bending).reshape(-1, 3, 3)
        for node in range(len(positions)):
            turn_towards(maps, rotations, node)
        describe_moved(source.normals, positions, rotations, stage.normal, ours)
        improve_partners(ours, source.graph, theirs, target.graph, forward)
        improve_partners(theirs, target.graph, ours, source.graph, backward)
    return scale


def _yielded(fit: Fit, limit: float) -> Level:
    level = fit.source
    if np.isinf(limit):
        return level
    roots = np.maximum(smoothed(level.graph, fit.strain[:, None], 3)[:, 0] / limit, 1) ** -0.5
    return level._replace(
        springs=(level.springs * roots[level.graph.rows] * roots[level.graph.indices]).astype(np.float32)
    )


def registered(fit: Fit, stage: Stage, anchors: Anchors = NO_ANCHORS) -> Fit:
    state = fit.positions.copy(), fit.rotations.copy(), fit.forward.copy(), fit.backward.copy()
    ours, theirs = descriptions(fit.source, fit.profiles[0], stage), descriptions(fit.target, fit.profiles[1], stage)
    scale = _run(_yielded(fit, stage.yielding), fit.target, ours, theirs, state, fit.scale, anchors, stage)
    return replace(fit, positions=state[0], rotations=state[1], forward=state[2], backward=state[3], scale=scale)
