"""Landmarks on both shapes, as pins for a match."""

from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.tools.landmarks.pairing import in_order_of
from shapematch.tools.landmarks.placement import place_landmarks


def landmark_pins(source: Any, target: Any, source_landmarks: Any, target_landmarks: Any) -> np.ndarray:
    """(k, 2, 3) positions on the source and on the target, for the landmarks that both have."""
    here, there = place_landmarks(source_landmarks, source), place_landmarks(target_landmarks, target)
    pins = np.stack([here.points, in_order_of(here, there).points], axis=1)
    pins = pins[np.isfinite(pins).all(axis=(1, 2))]
    if not len(pins):
        raise InputError(f"{there.path or 'pins'}: no landmark is present on both shapes; place at least one on both")
    return pins
