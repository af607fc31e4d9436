"""Carry landmarks from templates to other specimens."""

from shapematch.tools.landmarks.batch import landmark_specimens
from shapematch.tools.landmarks.pins import landmark_pins
from shapematch.tools.landmarks.placement import place_landmarks, snap_to_vertices
from shapematch.tools.landmarks.results import Batch, Specimen
from shapematch.tools.landmarks.transfer import Estimate, leave_one_out, transfer_landmarks

__all__ = [
    "Batch",
    "Estimate",
    "Specimen",
    "landmark_pins",
    "landmark_specimens",
    "leave_one_out",
    "place_landmarks",
    "snap_to_vertices",
    "transfer_landmarks",
]
