"""Semilandmarks on curves and surfaces: spreading, spacing and sliding (Gunz, Mitteroecker and Bookstein 2005)."""

from dataclasses import replace
from typing import Any

import numpy as np

from shapematch.arguments import require_count
from shapematch.errors import InputError
from shapematch.geometry.closest import closest_points
from shapematch.geometry.measures import lengths_of, unit, vertex_normals
from shapematch.geometry.nearest import nearest_points
from shapematch.io import Curve, Landmarks, as_shape
from shapematch.io.landmarks.record import SEMI
from shapematch.matching.prepare.prepared import prepare
from shapematch.shape import Shape
from shapematch.tools.landmarks.placement import on_surface, place_landmarks
from shapematch.tools.study.samples import spread_vertices

MOST_SEMILANDMARKS = 3000
_SPACING_ROUNDS, _SLIDING_ROUNDS = 3, 5
_LONGEST_SLIDE = 0.5  # in one round, over the distance to the nearest other point: tangents hold only nearby


def spread_semilandmarks(landmarks: Any, shape: Any, count: int) -> Landmarks:
    """The landmarks, followed by `count` surface semilandmarks spread evenly between them on the outer surface."""
    require_count(1, MOST_SEMILANDMARKS, semilandmarks=count)
    shape = as_shape(shape)
    placed = place_landmarks(landmarks, shape)
    added = shape.vertices[spread_vertices(prepare(shape), count, placed.points[placed.present])]
    if len(added) < count:
        raise InputError(f"semilandmarks={count}: {shape.name} has room for {len(added)}; ask for fewer")
    labels = [f"semi-{number}" if any(placed.labels) else "" for number in range(1, count + 1)]
    return replace(
        placed,
        points=np.concatenate([placed.points, added]),
        labels=(*placed.labels, *labels),
        descriptions=(*placed.descriptions, *[SEMI] * count),
        estimated=np.pad(placed.estimated, (0, count)),
        vertices=None,
    )


def _runs(curve: Curve, present: np.ndarray) -> list[np.ndarray]:
    """The numbers of the points of each unbroken stretch. A whole closed curve ends with its first point again."""
    numbers = np.arange(curve.start, curve.stop)
    if curve.closed and present[numbers].all():
        return [np.append(numbers, curve.start)]
    stretches = [run[present[run]] for run in np.split(numbers, np.flatnonzero(~present[numbers]))]
    return [run for run in stretches if len(run) > 2]


def _arc_shares(points: np.ndarray) -> np.ndarray:
    lengths = np.cumsum(np.append(0, lengths_of(np.diff(points, axis=0)) + 1e-9 * np.ptp(points) + 1e-100))
    return lengths / lengths[-1]


def respace_curves(points: np.ndarray, template: Landmarks, shape: Shape) -> np.ndarray:
    """(k, 3) points with those of each curve spaced along it as the template's are. Its ends stay."""
    runs = [run for curve in template.curves for run in _runs(curve, template.present & ~np.isnan(points[:, 0]))]
    if not runs:
        return points
    from scipy.interpolate import PchipInterpolator

    paths = [PchipInterpolator(_arc_shares(points[run]), points[run]) for run in runs]
    wanted = [_arc_shares(template.points[run]) for run in runs]
    places, spaced, inner = wanted, points.copy(), np.concatenate([run[1:-1] for run in runs])
    # Landing on the surface changes the lengths a little, so the places along the path are corrected.
    for _ in range(_SPACING_ROUNDS):
        spaced[inner] = on_surface(
            shape, np.concatenate([path(at[1:-1]) for path, at in zip(paths, places, strict=True)])
        )
        places = [
            np.interp(want, _arc_shares(spaced[run]), at) for want, run, at in zip(wanted, runs, places, strict=True)
        ]
    return spaced


def curve_neighbours(landmarks: Landmarks, present: np.ndarray) -> np.ndarray:
    """(s, 3) the numbers of the point before, each point that may slide along its curve, and the point after."""
    rows = [np.empty((0, 3), np.int64)]
    for run in (run for curve in landmarks.curves for run in _runs(curve, present)):
        rows.append(np.column_stack([run[:-2], run[1:-1], run[2:]]))
    return np.concatenate(rows)


def slide_semilandmarks(points: np.ndarray, template: Landmarks, shape: Shape) -> np.ndarray:
    """(k, 3) points with the semilandmarks slid on the shape, to lessen the bending energy from the template."""
    from shapematch.tools.study.splines import bending_energy_matrix

    present, points = template.present & ~np.isnan(points[:, 0]), points.copy()
    before, on_curves, after = curve_neighbours(template, present).T
    on_surfaces = np.flatnonzero(present & (template.kinds == "surface"))
    movers = np.concatenate([on_curves, on_surfaces, on_surfaces])  # once for each tangent
    if not len(movers) or present.sum() < 5:
        return points
    energy = np.zeros((len(points), len(points)))
    energy[np.ix_(present, present)] = bending_energy_matrix(template.points[present])
    for _ in range(_SLIDING_ROUNDS):
        tangents = np.concatenate([unit(points[after] - points[before]), *_tangent_planes(shape, points[on_surfaces])])
        hessian = energy[np.ix_(movers, movers)] * (tangents @ tangents.T)
        gradient = ((energy[movers] @ np.nan_to_num(points - points[present].mean(axis=0))) * tangents).sum(axis=1)
        steps = np.linalg.solve(hessian + 1e-6 * energy.diagonal().mean() * np.eye(len(movers)), -gradient)
        moves = np.zeros_like(points)
        np.add.at(moves, movers, steps[:, None] * tangents)
        room = _LONGEST_SLIDE * np.median(nearest_points(points[present], points[movers], 2)[0][:, 1])
        moves *= min(1, room / (lengths_of(moves).max() or 1))
        points[movers] = on_surface(shape, (points + moves)[movers])
    return points


def _tangent_planes(shape: Shape, points: np.ndarray) -> np.ndarray:
    """(2, k, 3) unit tangents at points on the shape."""
    if not len(points):
        return np.empty((2, 0, 3))
    if len(shape.faces):
        normals = closest_points(shape.vertices, shape.faces, points) @ vertex_normals(shape.vertices, shape.faces)
        return np.linalg.svd(normals[:, None])[2][:, 1:].swapaxes(0, 1)
    near = shape.vertices[nearest_points(shape.vertices, points, min(16, len(shape.vertices)))[1]]
    return np.linalg.svd(near - near.mean(axis=1, keepdims=True))[2][:, :2].swapaxes(0, 1)
