"""Put a file's landmarks in their shape's coordinates, and make sure that they lie on it."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.closest import closest_points
from shapematch.geometry.nearest import nearest_points
from shapematch.io import Landmarks, as_shape, load_landmarks, load_specimens
from shapematch.io.landmarks.record import HALF_TURN
from shapematch.shape import Shape

# As fractions of the diagonal of the shape's bounding box. One landmark may float, as in the middle of a foramen.
_MEDIAN_GAP_ON_MESH, _MEDIAN_GAP_ON_CLOUD, _LARGEST_GAP = 0.005, 0.03, 0.1
_EXACT = 1e-3
_CLEARLY_CLOSER = 4  # a skull turned half round can still be near most of its landmarks
_UNIT_RATIOS = 10.0, 25.4, 100.0, 1000.0


def on_surface(shape: Shape, points: np.ndarray) -> np.ndarray:
    """The shape's closest point to each of (k, 3) points; NaN stays NaN."""
    present, closest = ~np.isnan(points[:, 0]), points.copy()
    if present.any():
        closest[present] = closest_points(shape.vertices, shape.faces, points[present]) @ shape.vertices
    return closest


def diagonal(shape: Shape) -> float:
    return float(np.linalg.norm([np.ptp(axis) for axis in shape.vertices.T]))


def place_landmarks(landmarks: Any, shape: Any) -> Landmarks:
    """Landmarks (a path, a record or (k, 3) points) in the shape's own coordinates and units.

    Raises InputError, with the likely cause, when they do not lie on it. From a file of several specimens, the one
    that has the shape's name is taken.
    """
    shape = as_shape(shape)
    landmarks = _as_landmarks(landmarks, shape)
    blame = landmarks.path or "landmarks"
    if (vertices := landmarks.vertices) is not None:
        if vertices.max() >= len(shape.vertices):
            hint = "counts from 1 (name it .vts)" if vertices.max() == len(shape.vertices) else "is another mesh's"
            raise InputError(
                f"{blame}: goes past the {len(shape.vertices)} vertices of {shape.name}; check whether it {hint}"
            )
        points = np.where(vertices[:, None] < 0, np.nan, shape.vertices[vertices])
        landmarks = replace(landmarks, points=points, system=None)
    if not (landmarks.present & ~landmarks.estimated).any():
        raise InputError(f"{blame}: every landmark is missing; place some and save it again")
    points = landmarks.points if vertices is not None else _fit(landmarks, shape)
    return replace(landmarks, points=points, system=shape.system, scale=1.0)


def snap_to_vertices(landmarks: Any, shape: Any) -> Landmarks:
    """Each landmark moved to its nearest vertex, so that it can be saved as a list of vertex numbers."""
    shape = as_shape(shape)
    placed = place_landmarks(landmarks, shape)
    vertices = np.full(len(placed), -1)
    vertices[placed.present] = nearest_points(shape.vertices, placed.points[placed.present])[1]
    return place_landmarks(replace(placed, vertices=vertices), shape)


def _as_landmarks(given: Any, shape: Shape) -> Landmarks:
    if isinstance(given, str | os.PathLike):
        specimens = load_specimens(given)
        return specimens[0] if len(specimens) == 1 else load_landmarks(given, shape.name)
    return given if isinstance(given, Landmarks) else Landmarks(given)


def _fit(landmarks: Landmarks, shape: Shape) -> np.ndarray:
    # Slicer takes an unmarked mesh for LPS, but took it for RAS until 2020: there the surface decides.
    expected = landmarks.in_system(shape.system or "LPS").points
    may_turn = landmarks.system is not None and shape.system is None
    # A mesh may be in the units of a TPS file or in those that its SCALE= leads to.
    scales = [1.0] if landmarks.scale == 1 else [1.0, landmarks.scale]
    readings = np.array([expected * scale * turn for scale in scales for turn in (1, HALF_TURN)])
    gaps = np.where(landmarks.estimated, np.nan, _gaps(shape, readings))  # an estimate lies where a part is lost
    medians, best = np.nanmedian(gaps, axis=1), 0
    for other in range(1, len(readings)):
        is_clearly_closer = medians[best] > max(_EXACT, _CLEARLY_CLOSER * medians[other])
        if _lies_on(shape, gaps[other]) and (is_clearly_closer or not _lies_on(shape, gaps[best])):
            best = other
    is_turned = best % 2 == 1
    if _lies_on(shape, gaps[best]) and (may_turn or not is_turned):
        return readings[best]
    if is_turned:
        stated = landmarks.system is not None
        fix = "correct the system that one of the files states" if stated else "negate x and y, or state the system"
        cause = f"they fit after a half turn, so RAS and LPS are mixed up; {fix}"
    else:
        cause = _likely_cause(landmarks, expected, gaps[0], shape)
    raise InputError(f"{landmarks.path or 'landmarks'}: the landmarks do not lie on {shape.name}: {cause}")


def _gaps(shape: Shape, readings: np.ndarray) -> np.ndarray:
    """From (r, k, 3) points to the surface, as (r, k) fractions of the diagonal."""
    points = readings.reshape(-1, 3)
    gaps = np.linalg.norm(on_surface(shape, points) - points, axis=1).reshape(readings.shape[:2])
    return gaps / max(diagonal(shape), np.finfo(np.float32).tiny)


def _mostly_on(shape: Shape, gaps: np.ndarray) -> bool:
    return bool(np.nanmedian(gaps) <= (_MEDIAN_GAP_ON_MESH if len(shape.faces) else _MEDIAN_GAP_ON_CLOUD))


def _lies_on(shape: Shape, gaps: np.ndarray) -> bool:
    return _mostly_on(shape, gaps) and np.nanmax(gaps) <= _LARGEST_GAP


def _likely_cause(landmarks: Landmarks, points: np.ndarray, gaps: np.ndarray, shape: Shape) -> str:
    if _mostly_on(shape, gaps):
        worst = int(np.nanargmax(gaps))
        where = f"landmark {landmarks.titles[worst]!r} is {gaps[worst] * diagonal(shape):.3g} away"
        if np.ptp(np.abs(points[worst])) == 0:
            return f"{where}, and {abs(points[worst, 2]):g} there probably stands for missing; write NA instead"
        return f"{where}, so it is misplaced or its part was cut off; move it or mark it missing"
    guesses = {
        f"they fit when multiplied by {factor:g}, so the units differ; save both in the same units": points * factor
        for ratio in _UNIT_RATIOS
        for factor in (ratio, 1 / ratio)
    }
    for axis, signs in zip("xyz", 1 - 2 * np.eye(3), strict=True):
        guesses[f"they fit when {axis} is negated, so one file is mirrored; mirror the other too"] = points * signs
    for axes, turn in ("y and z", [1, 1, -1]), ("z and y", [1, -1, 1]):
        cause = f"they fit when {axes} trade places, so the up axis differs; export the mesh again"
        guesses[cause] = points[:, [0, 2, 1]] * turn
    causes, readings = list(guesses), np.array(list(guesses.values()))
    tried = _gaps(shape, readings)
    # Shrunk to a speck, any landmarks fit a surface that passes through the origin.
    spans = np.linalg.norm(np.nanmax(readings, axis=1) - np.nanmin(readings, axis=1), axis=1)
    is_spread = spans > 0.1 * diagonal(shape)
    best = int(np.argmin(np.where(is_spread, np.nanmedian(tried, axis=1), np.inf)))
    if is_spread[best] and _lies_on(shape, tried[best]):
        return causes[best]
    return (
        f"half are over {np.nanmedian(gaps) * diagonal(shape):.3g} away, so they are probably another specimen's, or "
        "the mesh was moved after they were placed; check that the two files belong together"
    )
