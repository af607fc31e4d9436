"""What the network sees of a space: a few anchors, described by distances alone, so no frame or order enters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from shapematch.geometry.measures import mean_by
from shapematch.transport.loss import squared_gaps
from shapematch.transport.marginals import centred
from shapematch.transport.space import Space
from shapematch.transport.subsets import farthest_subset

ANCHORS, AXES, MAIN_AXES = 48, 12, 3
_DENSITY_SCALES = 5  # from 1.6 mean distances, halving each time
FEATURES = _DENSITY_SCALES + 2 + 3 * MAIN_AXES
_BLEND_WIDTH = 1.2  # of the mean distance from a point to its anchor
_ORIENTATION_WEIGHT = 0.8
_CHUNK = 16_384
_NO_MASS = 1e-9


class Summary(NamedTuple):
    """k anchors, each standing for the cell of points nearest to it; in a batch, with one more axis in front.

    Lengths are in mean distances. A space with too few distinct points is padded with anchors of no mass.
    """

    weights: torch.Tensor  # (k,) the cells' masses
    distances: torch.Tensor  # (k, k) between the cells
    axes: torch.Tensor  # (k, AXES) coordinates Φ with ΦΦᵀ ≈ −distances, centred; each column's sign is arbitrary
    spectrum: torch.Tensor  # (AXES,) the variance along each, largest first
    features: torch.Tensor  # (k, FEATURES), none of which depends on those signs
    orientation: torch.Tensor  # (k, k) a table that a mirror negates; zeros where handedness is unknown


def stack_summaries(summaries: Sequence[Summary], device: torch.device) -> Summary:
    return Summary(*(torch.stack(parts).to(device) for parts in zip(*summaries, strict=True)))


def stack_costs(features: Sequence[tuple[np.ndarray | None, np.ndarray | None]], device: torch.device) -> torch.Tensor:
    """(b, k, k) squared distances between the (k, c) features of each pair's anchors; zeros for a pair with none."""
    tables = [np.zeros((ANCHORS, ANCHORS)) if x is None or y is None else squared_gaps(x, y) for x, y in features]
    return torch.tensor(np.array(tables), dtype=torch.float32, device=device)


class AnchoredSpace:
    """A space, its summary, and its points' distances to the anchors. Time is linear in the points."""

    def __init__(self, space: Space, oriented: bool = True) -> None:
        subset = farthest_subset(space, ANCHORS)
        self.space, self.cells, self.anchors = space, subset.cells, np.resize(subset.indices, ANCHORS)
        weights = np.pad(subset.weights, (0, ANCHORS - len(subset.weights))).clip(_NO_MASS)
        self.chunks = [slice(start, start + _CHUNK) for start in range(0, len(space), _CHUNK)]
        self._scale = float(weights @ space.between(self.anchors, self.anchors) @ weights) or 1.0
        self._first_table = self._measure(self.chunks[0])

        sums, densities = np.zeros((ANCHORS, ANCHORS)), np.zeros((_DENSITY_SCALES, ANCHORS))
        for rows in self.chunks:
            table, mass = self._table(rows), space.weights[rows].astype(np.float32)
            sums += ((self.cells[rows] == np.arange(ANCHORS)[:, None]) * mass) @ table
            nearness = np.exp(np.minimum(table, 4) / np.float32(-1.6))
            for density in densities:
                density += mass @ nearness
                nearness *= nearness
        from_cells = sums / weights[:, None]
        distances, radii = (from_cells + from_cells.T) / 2, from_cells.diagonal()
        self._mean, self._width = weights @ from_cells, max(_BLEND_WIDTH * float(weights @ radii), 1e-3)
        self._reading, spectrum = _principal_axes(from_cells - self._mean, distances, weights)
        axes = (from_cells - self._mean) @ self._reading
        main, spread = axes[:, :MAIN_AXES], np.sqrt(spectrum[:MAIN_AXES])
        skews = weights @ (main / spread) ** 3
        columns = [
            (np.log(densities.T + 1e-4) + np.array([0.6, 1.1, 2.0, 3.1, 4.3])) * 2,
            np.log(ANCHORS * weights + 0.02)[:, None],
            10 * radii[:, None] - 1,
            np.abs(main) / spread - 1,
            main / spread * np.tanh(2 * skews),
            np.broadcast_to(np.log(spectrum[:MAIN_AXES] + 1e-3) + np.array([1.2, 2.0, 2.8]), main.shape),
        ]
        orientation = np.zeros_like(distances)
        if oriented and space.orientation is not None:
            orientation = _ORIENTATION_WEIGHT * self._cell_means(space.orientation[:, self.anchors])
        self.features = None if space.features is None else self._cell_means(space.features)
        parts = weights, distances, axes, spectrum, np.hstack(columns).clip(-8, 8), orientation
        self.summary = Summary(*(torch.from_numpy(part.astype(np.float32)) for part in parts))

    def _cell_means(self, values: np.ndarray) -> np.ndarray:
        return mean_by(self.cells, values, self.space.weights, ANCHORS)

    def _measure(self, rows: slice | np.ndarray) -> np.ndarray:
        return (self.space.between(self.anchors, rows) / self._scale).astype(np.float32).T

    def _table(self, rows: slice | np.ndarray) -> np.ndarray:
        return self._first_table if rows is self.chunks[0] else self._measure(rows)

    def basis(self, rows: slice | np.ndarray) -> np.ndarray:
        """(points, AXES + k) float32: their coordinates, then the anchors' shares in them. A lift is linear in this."""
        table = self._table(rows)
        squares = np.square(table / np.float32(self._width))
        shares = np.exp(np.maximum(squares.min(axis=1, keepdims=True) - squares, -30)) * self.summary.weights.numpy()
        axes = (table - self._mean.astype(np.float32)) @ self._reading.astype(np.float32)
        return np.hstack([axes, shares / shares.sum(axis=1, keepdims=True)])

    def lifted(self, lift: np.ndarray) -> np.ndarray:
        """All (n, dimension) points under an (AXES + k, dimension) lift."""
        return np.concatenate([self.basis(rows) @ lift for rows in self.chunks])


def _principal_axes(profiles: np.ndarray, distances: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (k, AXES) matrix that reads coordinates from centred distances to the anchors (Nyström); their variances."""
    roots = np.sqrt(weights)
    values, vectors = np.linalg.eigh(roots[:, None] * centred(-distances, weights, weights) * roots)
    values, vectors = values[: -AXES - 1 : -1].clip(0), vectors[:, : -AXES - 1 : -1]
    reading = roots[:, None] * vectors * np.sqrt(values) / (values + 1e-4)
    return reading, weights @ np.square(profiles @ reading) + 1e-6
