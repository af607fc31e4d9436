"""A template beside a specimen, with a line from each landmark to its counterpart."""

import numpy as np

from shapematch.geometry.rigid import fit_similarity
from shapematch.io import Landmarks
from shapematch.render import pair_frames, render_pair
from shapematch.shape import Shape


def landmark_picture(template: Shape, known: Landmarks, target: Shape, found: Landmarks) -> np.ndarray:
    """(h, w, 3) uint8. Both sets are in their shapes' coordinates and in the same order."""
    return render_pair(
        template,
        target,
        frames=_frames(template, known, target, found),
        source_points=known.points,
        target_points=found.points,
        join_points=True,
        captions=[f"{template.name} (template)", target.name],
    )


def _frames(template: Shape, known: Landmarks, target: Shape, found: Landmarks) -> tuple[np.ndarray, np.ndarray]:
    """The specimen is turned so that its landmarks lie as the template's do."""
    frame, own = pair_frames(template, target)
    both = known.present & found.present
    if both.sum() < 3:
        return frame, own
    return frame, frame @ fit_similarity(found.points[both], known.points[both]).rotation
