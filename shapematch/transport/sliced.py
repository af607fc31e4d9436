"""Sliced Gromov-Wasserstein values: cheap dissimilarities of two point sets, with no plan.

All three compare *squared* distances between projections onto lines, so they are not on the scale of Coupling.loss.
"""

from itertools import product

import numpy as np
import torch
from numpy.typing import ArrayLike

from shapematch.arguments import require_count

from .monotone import is_uniform, north_west_corner
from .space import Space

_CHUNK_ENTRIES = 2_000_000
_FLIPPED_AXES = 3


def sliced_gw(x: Space | ArrayLike, y: Space | ArrayLike, *, directions: int = 200, seed: int = 0) -> float:
    """SGW (Vayer et al. 2019): the mean 1-D loss over shared random directions. It changes under a rotation."""
    source, target = _Cloud(x), _Cloud(y)
    lines = _directions(directions, max(source.dimension, target.dimension), seed)
    return _mean_loss(source, target, lines[:, : source.dimension], lines[:, : target.dimension])


@torch.inference_mode(False)
def rotation_invariant_sliced_gw(
    x: Space | ArrayLike, y: Space | ArrayLike, *, directions: int = 50, steps: int = 40, seed: int = 0
) -> float:
    """RI-SGW (Vayer et al. 2019): the least SGW found over orthonormal maps of the set with fewer dimensions.

    The descent is local, so it starts from the best of the identity and the alignments of the principal axes.
    """
    require_count(0, steps=steps)
    source, target = sorted((_Cloud(x), _Cloud(y)), key=lambda cloud: cloud.dimension)
    lines = _directions(directions, target.dimension, seed)
    source_axes, target_axes = source.principal_axes(), target.principal_axes()[:, : source.dimension]
    starts = [torch.eye(target.dimension, source.dimension, dtype=torch.float64)]
    starts += [(target_axes * signs) @ source_axes.T for signs in _axis_signs(source.dimension)]
    frame = min(starts, key=lambda start: _mean_loss(source, target, lines @ start, lines))
    best, rate = _mean_loss(source, target, lines @ frame, lines), 0.2
    for _ in range(steps):
        with torch.enable_grad():
            moving = frame.clone().requires_grad_()
            (slope,) = torch.autograd.grad(_line_losses(source, target, lines @ moving, lines).mean(), moving)
        slope -= frame @ (frame.T @ slope + slope.T @ frame) / 2  # the part that keeps the map orthonormal
        if slope.norm() == 0:
            break
        left, _, right = torch.linalg.svd(frame - rate * slope / slope.norm(), full_matrices=False)
        value = _mean_loss(source, target, lines @ left @ right, lines)
        frame, best, rate = (left @ right, value, rate * 1.2) if value < best else (frame, best, rate / 2)
    return best


def max_sliced_gw(x: Space | ArrayLike, y: Space | ArrayLike, *, directions: int = 50, seed: int = 0) -> float:
    """MSGW, reconstructed from its published cost: the Hausdorff distance between the two sets of 1-D projections."""
    source, target = _Cloud(x), _Cloud(y)
    source_lines, target_lines = (_directions(directions, cloud.dimension, seed) for cloud in (source, target))
    first, second = source.sorted_along(source_lines), target.sorted_along(target_lines)
    losses = torch.stack(
        [_sorted_losses(values[None], mass[None], *second) for values, mass in zip(*first, strict=True)]
    )
    return float(max(losses.amin(dim=0).max(), losses.amin(dim=1).max()))


class _Cloud:
    """A space's centred points."""

    def __init__(self, given: Space | ArrayLike) -> None:
        space = Space.of(given)
        self.points = torch.from_numpy(space.coordinates - space.weights @ space.coordinates)
        self.weights, self.dimension = torch.tensor(space.weights), self.points.shape[1]

    def principal_axes(self) -> torch.Tensor:
        return torch.linalg.eigh(self.points.T * self.weights @ self.points).eigenvectors.flip(1)

    def sorted_along(self, lines: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(L, n) projections in increasing order, and their weights."""
        values = lines @ self.points.T
        order = torch.from_numpy(np.argsort(values.detach().numpy(), axis=1))  # several times faster than torch's
        return values.gather(1, order), self.weights[order]


def _axis_signs(dimension: int) -> torch.Tensor:
    """Each way to flip the next few axes after the first. A map and its negative have the same value."""
    choices = [(1, -1) if 1 <= axis <= _FLIPPED_AXES else (1,) for axis in range(dimension)]
    return torch.tensor(list(product(*choices)))


def _directions(count: int, dimension: int, seed: int) -> torch.Tensor:
    require_count(directions=count)
    require_count(0, seed=seed)
    lines = np.random.default_rng(seed).normal(size=(count, dimension))
    return torch.from_numpy(lines / np.linalg.norm(lines, axis=1, keepdims=True))


def _mean_loss(source: _Cloud, target: _Cloud, source_lines: torch.Tensor, target_lines: torch.Tensor) -> float:
    chunk = max(1, _CHUNK_ENTRIES // (len(source.points) + len(target.points)))
    chunks = zip(source_lines.split(chunk), target_lines.split(chunk), strict=True)
    return float(torch.cat([_line_losses(source, target, *lines) for lines in chunks]).mean())


def _line_losses(
    source: _Cloud, target: _Cloud, source_lines: torch.Tensor, target_lines: torch.Tensor
) -> torch.Tensor:
    return _sorted_losses(*source.sorted_along(source_lines), *target.sorted_along(target_lines))


def _sorted_losses(x: torch.Tensor, x_mass: torch.Tensor, y: torch.Tensor, y_mass: torch.Tensor) -> torch.Tensor:
    """(L,) the lesser loss of the ascending and the descending pairing. `x` may be one row for all."""
    return torch.minimum(_paired_losses(x, x_mass, y, y_mass), _paired_losses(x, x_mass, y.flip(1), y_mass.flip(1)))


def _paired_losses(x: torch.Tensor, x_mass: torch.Tensor, y: torch.Tensor, y_mass: torch.Tensor) -> torch.Tensor:
    if is_uniform(x_mass[0].numpy()) and is_uniform(y_mass[0].numpy()):  # one pairing serves every line
        rows, columns, mass = north_west_corner(x_mass[0].numpy(), y_mass[0].numpy())
        return _loss_by_moments(x[:, rows], y[:, columns], torch.from_numpy(mass))
    x_ends, y_ends = x_mass.expand(len(y), -1).cumsum(1), y_mass.cumsum(1)
    ends = torch.cat([x_ends, y_ends], dim=1).sort(dim=1, stable=True)
    # Each stretch between two ends belongs to the first point of each set that has not ended before it.
    is_x = (ends.indices < x.shape[1]).long()
    in_x, in_y = is_x.cumsum(1) - is_x, (1 - is_x).cumsum(1) - (1 - is_x)
    x, y = x.take_along_dim(in_x.clamp(max=x.shape[1] - 1), 1), y.gather(1, in_y.clamp(max=y.shape[1] - 1))
    return _loss_by_moments(x, y, ends.values.diff(dim=1, prepend=x.new_zeros(len(x), 1)))


def _loss_by_moments(x: torch.Tensor, y: torch.Tensor, mass: torch.Tensor) -> torch.Tensor:
    """Σ w w' ((x − x')² − (y − y')²)² over pairs of matched, centred values, in linear time."""
    sums, gaps = x + y, x - y
    products = sums * gaps

    def mean(values: torch.Tensor) -> torch.Tensor:
        return torch.einsum("...k,...k->...", values, mass)

    return 2 * mean(products**2) + 4 * mean(products) ** 2 + 2 * mean(sums**2) * mean(gaps**2)
