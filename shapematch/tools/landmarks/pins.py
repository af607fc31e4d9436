"""Landmarks on both shapes, as pins for a match."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.io import Curve, Landmarks
from shapematch.tools.landmarks.pairing import in_order_of
from shapematch.tools.landmarks.placement import place_landmarks


def landmark_pins(source: Any, target: Any, source_landmarks: Any, target_landmarks: Any) -> np.ndarray:
    """(k, 2, 3) positions on the source and on the target, for the landmarks that both have.

    A curve that is drawn with other numbers of points on the two gives pins evenly spaced along it.
    """
    here, there = place_landmarks(source_landmarks, source), place_landmarks(target_landmarks, target)
    if len(here.curves) == len(there.curves) and _curve_sizes(here) != _curve_sizes(there):
        curves = [_curve_pins(here, there, *pair) for pair in _pair_curves(here, there)]
        loose = _without_curves(here), _without_curves(there)
        return np.concatenate([_paired_points(*loose), *curves] if len(loose[0]) and len(loose[1]) else curves)
    return _paired_points(here, there)


def _paired_points(here: Landmarks, there: Landmarks) -> np.ndarray:
    pins = np.stack([here.points, in_order_of(here, there).points], axis=1)
    pins = pins[np.isfinite(pins).all(axis=(1, 2))]
    if not len(pins):
        raise InputError(f"{there.path or 'pins'}: no landmark is present on both shapes; place at least one on both")
    return pins


def _curve_sizes(landmarks: Landmarks) -> list[int]:
    return [curve.stop - curve.start for curve in landmarks.curves]


def _pair_curves(here: Landmarks, there: Landmarks) -> Iterator[tuple[Curve, Curve]]:
    """By name where both have the same names, and otherwise in order."""
    ours, theirs = (sorted(each.curves, key=lambda curve: curve.name) for each in (here, there))
    by_name = [curve.name for curve in ours] == [curve.name for curve in theirs]
    return zip(*((ours, theirs) if by_name else (here.curves, there.curves)), strict=True)


def _curve_pins(here: Landmarks, there: Landmarks, ours: Curve, theirs: Curve) -> np.ndarray:
    from shapematch.tools.wrapping.curves import curve_pins

    lines = []
    for landmarks, curve in (here, ours), (there, theirs):
        points = landmarks.points[curve.start : curve.stop][landmarks.present[curve.start : curve.stop]]
        lines.append(np.concatenate([points, points[: int(curve.closed)]]))
    return curve_pins(lines[0], lines[1], max(2, *map(len, lines)))


def _without_curves(landmarks: Landmarks) -> Landmarks:
    kept = np.flatnonzero(landmarks.kinds != "curve")
    return Landmarks(landmarks.points[kept], tuple(landmarks.labels[row] for row in kept), path=landmarks.path)
