"""Undo the folds and collapsed faces of a map, by sliding their vertices along the target.

A vertex goes by turns to where its faces are least distorted, by the untangling energy of Garanzha et al. 2021, and to
the mean-value average of its neighbours (Floater 2003); each gets out of tangles that hold the other. A fold is judged
by the angles between the mapped faces, as the target's own normals mean little where it is crumpled.
"""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.closest import Incidence, walk_from
from shapematch.geometry.measures import face_areas, face_normals, vertex_normals
from shapematch.geometry.topology import group_slots, side_twins
from shapematch.geometry.vectors import Vector, cross, dot, minus, normalised, plus, row, set_row, times
from shapematch.jit import Real, kernel

SMOOTH, CREASED = 0.4, -0.35  # cosines between two faces: above one in the source and below the other, they have folded
COLLAPSED = 0.02  # of a face's expected area
# In each free round the region around a fold grows. Those after them keep only the moves that do good.
FREE_ROUNDS, ROUNDS, RINGS_A_ROUND = 6, 10, 0.4
BARRIER_SOFTNESS, AREA_WEIGHT = 0.4, 0.5
VISITS, VISITS_A_VERTEX = 10_000, 0.1  # the work allowed; on a dense mesh, ten times more undoes few more folds


class Mesh(NamedTuple):
    vertices: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3) wound alike
    around: Incidence


class SurfaceMap(NamedTuple):
    """Where each source vertex lies on the target."""

    corners: np.ndarray  # (n, 3)
    weights: np.ndarray  # (n, 3)
    points: np.ndarray  # (n, 3)


@kernel
def _area_normal(points: np.ndarray, faces: np.ndarray, face: int) -> tuple:
    a, b, c = row(faces, face)
    return cross(minus(row(points, b), row(points, a)), minus(row(points, c), row(points, a)))


@kernel
def _crease(rest: np.ndarray, points: np.ndarray, faces: np.ndarray, face: int, other: int, limit: float) -> Real:
    """By how much the cosine between two mapped faces is under the limit; 0 where the source itself is sharp."""
    ours, theirs = _area_normal(points, faces, face), _area_normal(points, faces, other)
    if dot(ours, theirs) >= 0:
        return 0.0
    if dot(normalised(_area_normal(rest, faces, face)), normalised(_area_normal(rest, faces, other))) < SMOOTH:
        return 0.0
    return max(limit - dot(normalised(ours), normalised(theirs)), 0.0)


@kernel
def _collapse(rest: np.ndarray, points: np.ndarray, faces: np.ndarray, face: int, scale: float) -> float:
    """From 0 for a face with enough area left, to 1 for one with none."""
    before, after = times(COLLAPSED * scale, _area_normal(rest, faces, face)), _area_normal(points, faces, face)
    return 1 - np.sqrt(dot(after, after) / dot(before, before)) if dot(after, after) < dot(before, before) else 0.0


@kernel
def _damage(source: Mesh, twins: np.ndarray, points: np.ndarray, vertex: int, scale: float) -> float:
    """Of the faces around a vertex. Creases count before they are folds, so that none is left at the very limit."""
    rest, faces, (first, corners_at) = source
    total = 0.0
    for slot in range(first[vertex], first[vertex + 1]):
        face = corners_at[slot] // 3
        total += _collapse(rest, points, faces, face, scale)
        for k in range(2):
            twin = twins[3 * face + (corners_at[slot] + k) % 3]
            if twin >= 0:
                total += np.sqrt(_crease(rest, points, faces, face, twin // 3, 0.0))
    return total


@kernel
def find_folds(
    rest: np.ndarray, faces: np.ndarray, twins: np.ndarray, points: np.ndarray, scale: float, suspects: np.ndarray
) -> np.ndarray:
    """(n,) True at the corners of faces that are folded or collapsed at `points`. Only the (n,) suspects are checked.

    `scale` is the ratio of areas that is expected.
    """
    folded = np.zeros(len(rest), np.bool_)
    for face in range(len(faces)):
        a, b, c = row(faces, face)
        if suspects[a] or suspects[b] or suspects[c]:
            if _collapse(rest, points, faces, face, scale) > 0:
                folded[a] = folded[b] = folded[c] = True
            for side in range(3 * face, 3 * face + 3):
                other = twins[side] // 3
                across = faces[other, (twins[side] + 2) % 3]
                due = twins[side] > side or (twins[side] >= 0 and not suspects[across])
                if due and _crease(rest, points, faces, face, other, CREASED) > 0:
                    folded[a] = folded[b] = folded[c] = folded[across] = True
    return folded


@kernel
def _mean_value_step(source: Mesh, points: np.ndarray, vertex: int) -> tuple:
    rest, faces, (first, corners_at) = source
    step: Vector = 0.0, 0.0, 0.0
    total = 1e-300
    for slot in range(first[vertex], first[vertex + 1]):
        corner = corners_at[slot]
        b, c = faces[corner // 3, (corner + 1) % 3], faces[corner // 3, (corner + 2) % 3]
        u, v = minus(row(rest, b), row(rest, vertex)), minus(row(rest, c), row(rest, vertex))
        cosine = dot(normalised(u), normalised(v))
        half_tangent = np.sqrt(max(1 - cosine, 0.0) / max(1 + cosine, 1e-6))
        for other, side in ((b, u), (c, v)):
            weight = half_tangent / np.sqrt(dot(side, side) + 1e-100)
            step, total = plus(step, times(weight, minus(row(points, other), row(points, vertex)))), total + weight
    return times(1 / total, step)


@kernel
def _newton_step(source: Mesh, points: np.ndarray, normal: tuple, vertex: int, scale: float) -> tuple:
    """On Σ area · (|J|² + w (det² + 1)) / (det + √(det² + ε²)), for its faces' Jacobians J, in the tangent plane."""
    rest, faces, (first, corners_at) = source
    east = normalised(cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0)))
    north = cross(normal, east)
    gradient: Vector = 0.0, 0.0, 0.0
    longest: Real = 0.0
    xx = xy = yy = 0.0
    for slot in range(first[vertex], first[vertex + 1]):
        corner = corners_at[slot]
        b, c = faces[corner // 3, (corner + 1) % 3], faces[corner // 3, (corner + 2) % 3]
        u, v = minus(row(rest, b), row(rest, vertex)), minus(row(rest, c), row(rest, vertex))
        uu, uv, vv = scale * dot(u, u), scale * dot(u, v), scale * dot(v, v)
        area = np.sqrt(max(uu * vv - uv * uv, 1e-6 * uu * vv) + 1e-200)
        u, v = minus(row(points, b), row(points, vertex)), minus(row(points, c), row(points, vertex))
        longest = max(longest, uu, dot(u, u))
        determinant, growth = dot(normal, cross(u, v)) / area, times(1 / area, cross(normal, minus(v, u)))
        stretch = (vv * dot(u, u) - 2 * uv * dot(u, v) + uu * dot(v, v)) / (2 * area * area)
        root = np.sqrt(determinant**2 + BARRIER_SOFTNESS**2)
        weight, energy = area / (determinant + root), stretch + AREA_WEIGHT * (determinant**2 + 1) / 2
        shrinking = times(weight / area**2, plus(times(vv - uv, u), times(uu - uv, v)))
        gradient = plus(minus(gradient, shrinking), times(weight * (AREA_WEIGHT * determinant - energy / root), growth))
        even = weight / area**2 * (uu + vv - 2 * uv)
        along = weight * (AREA_WEIGHT + energy / root**2)
        x, y = dot(growth, east), dot(growth, north)
        xx, xy, yy = xx + even + along * x * x, xy + along * x * y, yy + even + along * y * y
    x, y = dot(gradient, east), dot(gradient, north)
    step = times(1 / (xx * yy - xy * xy + 1e-300), plus(times(xy * y - yy * x, east), times(xy * x - xx * y, north)))
    return times(min(1.0, 0.5 * np.sqrt(longest / (dot(step, step) + 1e-300))), step)


@kernel
def _blend(values: np.ndarray, corners: tuple, weights: tuple) -> tuple:
    a, b, c = row(values, corners[0]), row(values, corners[1]), row(values, corners[2])
    return plus(plus(times(weights[0], a), times(weights[1], b)), times(weights[2], c))


@kernel
def _slide(
    source: Mesh,
    twins: np.ndarray,
    target: Mesh,
    normals: np.ndarray,
    mapped: SurfaceMap,
    active: np.ndarray,
    scale: float,
    guarded: bool,
) -> None:
    """Two Gauss-Seidel sweeps over the active vertices, one with each kind of step."""
    corners, weights, points = mapped
    for sweep in range(2):
        for vertex in active:
            before = _damage(source, twins, points, vertex, scale) if guarded else 1.0
            if before == 0:
                continue
            point, normal = row(points, vertex), normalised(_blend(normals, row(corners, vertex), row(weights, vertex)))
            if sweep:
                step = _mean_value_step(source, points, vertex)
                step = minus(step, times(dot(step, normal), normal))
            else:
                step = _newton_step(source, points, normal, vertex, scale)
            _, face, shares = walk_from(
                target.vertices, target.faces, target.around, row(corners, vertex), plus(point, step), 16
            )
            set_row(points, vertex, _blend(target.vertices, face, shares))
            if guarded and _damage(source, twins, points, vertex, scale) > before:
                set_row(points, vertex, point)
            else:
                set_row(corners, vertex, face)
                set_row(weights, vertex, shares)


@kernel
def _grow(mesh: Mesh, chosen: np.ndarray, rings: int) -> None:
    _, faces, (first, corners_at) = mesh
    for _ring in range(rings):
        for vertex in np.flatnonzero(chosen):
            for slot in range(first[vertex], first[vertex + 1]):
                a, b, c = row(faces, corners_at[slot] // 3)
                chosen[a] = chosen[b] = chosen[c] = True


def build_mesh(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    faces = np.ascontiguousarray(faces, np.int64)
    return Mesh(vertices, faces, group_slots(faces.ravel(), len(vertices)))


def area_ratio(rest: np.ndarray, points: np.ndarray, faces: np.ndarray) -> float:
    return float(face_areas(points, faces).sum() / max(face_areas(rest, faces).sum(), 1e-300))


def untangle(source: Mesh, target: Mesh, mapped: SurfaceMap, movable: np.ndarray, effort: float) -> None:
    """Change the map in place. `effort` scales the work allowed, which is bounded however tangled the map is."""
    scale = area_ratio(source.vertices, mapped.points, source.faces)
    twins = side_twins(source.faces, len(source.vertices))
    active = find_folds(source.vertices, source.faces, twins, mapped.points, scale, movable) & movable
    allowance = effort * (VISITS + VISITS_A_VERTEX * len(movable))
    if not 0 < active.sum() < allowance:  # so many folds come of a crumpled surface, such as bone from CT
        return
    normals = vertex_normals(target.vertices, target.faces)
    some = source.faces[:: len(source.faces) // 2000 + 1].copy()
    if np.vdot(face_normals(mapped.points, some), normals[mapped.corners[some[:, 0], 0]]) < 0:  # a mirrored map
        normals = -normals
    for number in range(ROUNDS):
        guarded = number >= FREE_ROUNDS or allowance < (ROUNDS - FREE_ROUNDS) * active.sum()
        _grow(source, active, 0 if guarded else round(RINGS_A_ROUND * number))
        chosen = np.flatnonzero(active & movable)
        _slide(source, twins, target, normals, mapped, chosen, scale, guarded)
        allowance -= len(chosen)
        active = find_folds(source.vertices, source.faces, twins, mapped.points, scale, active) & movable
        if allowance < 0 or not active.any():
            break
