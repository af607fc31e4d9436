"""Rotations, scalings and shifts of whole shapes."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Similarity:
    """x ↦ scale · rotation x + shift."""

    rotation: np.ndarray
    scale: float
    shift: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.scale * self.rotation.T) + self.shift

    def inverse(self) -> "Similarity":
        return Similarity(self.rotation.T, 1 / self.scale, -self.shift @ self.rotation / self.scale)


def fit_similarity(
    points: np.ndarray, onto: np.ndarray, weights: np.ndarray | None = None, scale: bool = True, mirror: bool = False
) -> Similarity:
    """The least-squares motion of (n, 3) points onto their partners (Umeyama 1991); `mirror` allows a reflection."""
    weights = np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()
    centre, onto_centre = weights @ points, weights @ onto
    centred = points - centre
    left, strengths, right = np.linalg.svd(((onto - onto_centre) * weights[:, None]).T @ centred)
    signs = np.array([1, 1, 1 if mirror else np.sign(np.linalg.det(left @ right))])
    rotation, spread = (left * signs) @ right, weights @ (centred**2).sum(axis=1)
    factor = float(strengths @ signs / spread) if scale and spread > 0 else 1.0
    return Similarity(rotation, factor, onto_centre - factor * rotation @ centre)


def principal_frame(points: np.ndarray, weights: np.ndarray) -> Similarity:
    """The proper motion that centres points and turns their longest axis to x, whatever frame they came in."""
    weights = weights / weights.sum()
    centre = weights @ points
    centred = points - centre
    axes = np.linalg.eigh((centred * weights[:, None]).T @ centred)[1].T[::-1].copy()
    along = centred @ axes.T
    axes[weights @ (along * along * along) < 0] *= -1
    axes[2] = np.cross(axes[0], axes[1])
    return Similarity(axes, 1.0, -axes @ centre)
