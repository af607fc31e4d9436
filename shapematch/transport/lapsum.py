"""LapSum (Struski, Bednarczyk, Podolak, Tabor 2025), a soft sort with a closed form: here weighted, and in a tree.

Each score is blurred by a Laplace distribution. The mixture F(t) = Σ mass·Φ(t − score) is strictly increasing, and
cutting it at F⁻¹(level) puts exactly `level` of the mass below the cut. Cutting the two parts again, and so on, sorts
the points softly into slots that hold the same mass in both sets. So pairing the slots is a plan with exact marginals.
"""

import numpy as np

from shapematch.jit import kernel

_FARTHEST = 25.0  # scores are clipped here, in units of the blur, which keeps their exponentials in single precision
_LEAST_MASS = 1e-15  # smaller masses would give denormal products, which are slow
_LEVELS = 0.35, 0.65  # the range of a cut's share of its node


@kernel
def soft_cut(exponentials: np.ndarray, masses: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(r, n) shares Φ(t − score) below each row's cut t, and their slopes times the mass. Takes (r, n) exp(score).

    Between two neighbouring scores, F(t) = level is a quadratic in exp(t). The root for one interval never overshoots
    the true one, so repeating from there finds the right interval without a sort.
    """
    below, density = np.empty_like(masses), np.empty_like(masses)
    zero, half, one = np.array([0, 0.5, 1], masses.dtype)
    for row in range(len(masses)):
        values, mass, inverses = exponentials[row], masses[row], one / exponentials[row]
        cut, previous = one, -one
        for _ in range(64):
            total = lower = left = right = zero
            for i in range(len(mass)):
                under = mass[i] if values[i] <= cut else zero
                total, lower = total + mass[i], lower + under
                left, right = left + under * values[i], right + (mass[i] - under) * inverses[i]
            if lower == previous:
                break
            surplus, previous = lower - levels[row] * total, lower
            root = np.sqrt(surplus * surplus + left * right)
            cut = left / (root + surplus) if surplus > 0 else (root - surplus) / right
        for i in range(len(mass)):
            tail = half * min(values[i] / cut, cut * inverses[i])
            below[row, i], density[row, i] = one - tail if values[i] <= cut else tail, tail * mass[i]
    return below, density


class SoftSlots:
    """One set of (n, k) points, sorted softly so far: `masses` is (slots, n), and its columns sum to the weights."""

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        self.points, self.masses = points, weights[None].astype(points.dtype)
        self._cuts: list[tuple[np.ndarray, ...]] = []

    def means(self) -> np.ndarray:
        """(slots, k) the centre of mass of each slot."""
        return self.masses @ self.points / self.masses.sum(axis=1, keepdims=True)

    def split(self, directions: np.ndarray, levels: np.ndarray) -> None:
        """Cut each slot across its row of `directions`, whose length is 1 over the blur."""
        scores = directions @ self.points.T - (directions * self.means()).sum(axis=1, keepdims=True)
        below, density = soft_cut(np.exp(scores.clip(-_FARTHEST, _FARTHEST)), self.masses, levels)
        self._cuts.append((directions, levels[:, None], below, density))
        first = self.masses * below
        self.masses = np.concatenate([first, self.masses - first]).clip(_LEAST_MASS)

    def backpropagate(self, slopes: np.ndarray) -> np.ndarray:
        """The (n, k) gradient of a loss in the points, from its (slots, n) gradient in `masses`."""
        gradient = np.zeros_like(self.points)
        for directions, levels, below, density in reversed(self._cuts):
            first, second = slopes[: len(levels)], slopes[len(levels) :]
            # The cut moves to keep its share, so only the difference from the mean along the cut counts.
            gaps = first - second
            mean = np.einsum("rn,rn->r", density, gaps)[:, None] / density.sum(axis=1, keepdims=True)
            gaps -= mean
            gradient -= (density * gaps).T @ directions
            slopes = second + below * gaps + mean * levels
        return gradient


def soft_sort(
    points: tuple[np.ndarray, np.ndarray],
    weights: tuple[np.ndarray, np.ndarray],
    depth: int,
    alpha: float,
    rng: np.random.Generator,
) -> tuple[SoftSlots, SoftSlots]:
    """Sort source and target into 2**depth slots by one random tree. The blur is α times a node's spread."""
    source, target = map(SoftSlots, points, weights)
    for _ in range(depth):
        shares, means = target.masses / target.masses.sum(axis=1, keepdims=True), target.means()
        # A step of power iteration turns a random direction toward the node's long axes.
        directions = rng.normal(size=means.shape).astype(means.dtype)
        scores = directions @ target.points.T - (directions * means).sum(axis=1, keepdims=True)
        directions = (shares * scores) @ target.points
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-20
        scores = directions @ target.points.T - (directions * means).sum(axis=1, keepdims=True)
        directions /= alpha * np.sqrt(np.einsum("rn,rn->r", shares * scores, scores))[:, None] + 1e-5
        levels = rng.uniform(*_LEVELS, len(means)).astype(means.dtype)
        source.split(directions, levels)
        target.split(directions, levels)
    return source, target
