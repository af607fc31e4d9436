"""Each set's own frame: centring, scaling, whitening, and the axes that give the initial maps."""

from dataclasses import dataclass
from itertools import product

import numpy as np

SIGNED_AXES = 4
"""Every choice of sign is tried for at most this many axes."""


@dataclass(frozen=True, eq=False)
class Frame:
    """x ↦ (x − centre) @ scaling, with a symmetric (d, d) `scaling` and its (pseudo-)inverse."""

    centre: np.ndarray
    scaling: np.ndarray
    inverse: np.ndarray
    axes: np.ndarray  # (d, d) principal axes of the points as given, in columns, longest first

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ self.scaling


def frame_of(points: np.ndarray, weights: np.ndarray, whiten: bool = False) -> Frame:
    """The frame in which the points are centred, with unit mean square length; and if `whiten`, equally spread."""
    centre = weights @ points
    centred = points - centre
    variances, axes = np.linalg.eigh(centred.T * weights @ centred)
    spread = variances > 1e-12 * variances[-1]  # a flat set stays flat
    if whiten and spread.any():
        sizes = np.sqrt(np.where(spread, variances, 0) * spread.sum())
    else:
        sizes = np.full(len(centre), np.sqrt(variances.clip(0).sum()) or 1.0)
    shrinking = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    return Frame(centre, axes * shrinking @ axes.T, axes * sizes @ axes.T, axes[:, ::-1])


def tail_axes(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(d, d) axes of the fourth moments after whitening (Cardoso 1989), which survive any linear map of the set."""
    white = frame_of(points, weights, whiten=True)(points)
    return np.linalg.eigh(white.T * (weights * np.square(white).sum(axis=1)) @ white)[1][:, ::-1]


def skew_signed(axes: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The axes, each turned toward the longer tail of the centred points."""
    along = points @ axes
    return axes * np.where(weights @ (along * along * along) < 0, -1, 1)


def axis_alignments(source_axes: np.ndarray, target_axes: np.ndarray, proper: bool) -> np.ndarray:
    """(s, e, d) maps that lay the leading source axes on the target's, with each choice of signs."""
    count = min(len(source_axes), len(target_axes), SIGNED_AXES)
    signs = np.array(list(product((1, -1), repeat=count)))[:, None]
    maps = (target_axes[:, :count] * signs) @ source_axes[:, :count].T
    return maps[np.linalg.det(maps) > 0] if proper and maps.shape[1:] == (count, count) else maps
