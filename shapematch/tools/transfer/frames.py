"""How the surface turns around each vertex between two poses of one mesh. Rigs need it, as they have directions."""

from dataclasses import dataclass

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import link_lengths
from shapematch.geometry.measures import sum_by
from shapematch.geometry.rotations import nearest_rotations
from shapematch.geometry.surface import Surface

DAMPING = 0.05  # of a patch's spread: a flat patch says nothing of its normal direction
VERTICES_PER_ROUND = 300  # of smoothing, so that it reaches as far on a coarse proxy as on a fine one


def fit_rotations(covariances: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """(..., 3, 3) orthogonal Procrustes solutions; reflections if `mirrored`. Exact even for a flat or thin patch."""
    left, _, right = np.linalg.svd(covariances)
    left[..., 2] *= (np.sign(np.linalg.det(left @ right)) * (-1 if mirrored else 1))[..., None]
    return left @ right


def local_rotations(surface: Surface, start: np.ndarray, end: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """(proxy, 3, 3) the rotation in the deformation gradient between two (n, 3) poses, near each proxy vertex.

    Every link counts. Sampling nodes instead would let rounding choose among ties, and the result with them.
    """
    graph, origin = surface.proxy.graph(), surface.proxy.origin
    before, after = (pose[origin[graph.indices]] - pose[origin[graph.rows]] for pose in (start, end))
    sums = sum_by(graph.rows, (np.hstack([after, before])[:, :, None] * before[:, None]).reshape(-1, 18), graph.size)
    moved, spread = smoothed(graph, sums, 1).reshape(-1, 2, 3, 3).swapaxes(0, 1)
    # Without dividing by the spread, stretch would pass for a turn wherever the links favour one direction.
    damping = (DAMPING * np.trace(spread, axis1=1, axis2=2) + 1e-200)[:, None, None]
    rotations = fit_rotations(moved @ np.linalg.inv(spread + damping * np.eye(3)), mirrored).reshape(-1, 9)
    return nearest_rotations(smoothed(graph, rotations, graph.size // VERTICES_PER_ROUND).reshape(-1, 3, 3), mirrored)


@dataclass(frozen=True)
class LocalFrames:
    """A mesh's vertices as they lie on the source (`start`) and on the target (`end`)."""

    surface: Surface
    start: np.ndarray  # (n, 3)
    end: np.ndarray  # (n, 3)
    rotations: np.ndarray  # (proxy, 3, 3) from start to end; reflections if mirrored
    scale: float  # one for the whole shape
    size: float  # √area at the end
    mirrored: bool

    @classmethod
    def between(cls, surface: Surface, start: np.ndarray, end: np.ndarray, mirrored: bool) -> "LocalFrames":
        rotations = local_rotations(surface, start, end, mirrored)
        links, origin = surface.proxy.graph().links(), surface.proxy.origin
        poses = start[origin], end[origin], surface.proxy.points
        before, after, of_unit_area = (float(link_lengths(pose, links).sum()) for pose in poses)
        scale, size = (after / before, after / of_unit_area) if min(before, after) else (1.0, 1.0)
        return cls(surface, start, end, rotations, scale, size, mirrored)

    @property
    def areas(self) -> np.ndarray:
        """(proxy,) all above 0."""
        return self.surface.proxy.areas + 1e-12

    def main_rotation(self) -> np.ndarray:
        """(3, 3) the turn that most of the surface shares, such as a body's whatever its limbs do."""
        weights = self.areas
        for _ in range(5):
            main = fit_rotations(np.tensordot(weights, self.rotations, 1), self.mirrored)
            weights = self.areas / (0.1 + ((self.rotations - main) ** 2).sum(axis=(1, 2)))
        return main
