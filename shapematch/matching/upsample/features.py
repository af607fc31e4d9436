"""What the fine stage aligns along the surface: bands of mean curvature, and of colour where both shapes have it."""

import numpy as np

from shapematch.geometry.fields import bending_sums, slope_weights, slopes
from shapematch.geometry.measures import lengths_of, mean_by
from shapematch.geometry.membrane import spread_values
from shapematch.matching.upsample.detail import Detail
from shapematch.matching.upsample.icp import Features
from shapematch.render.colors import own_colors, sample_colors
from shapematch.shape import Shape
from shapematch.threads import at_once

# Values are smoothed over these lengths. The differences keep ridges and marks, and drop girth and overall tint.
WIDTHS = 0.003, 0.01, 0.03
WORTH = 0.01  # the distance that a feature's full range is worth
FAINTEST_COLOR = 0.02  # a pattern with less contrast is not amplified
LIGHTNESS_AND_REDNESS = np.array([[0.3, 0.6, 0.1], [1.0, -1.0, 0.0]])


def _has_colors(shape: Shape) -> bool:
    return shape.colors is not None or (shape.uvs is not None and bool(shape.textures))


def _colors(detail: Detail) -> np.ndarray:
    """(k, 3) the mean colour of the file's vertices that each proxy vertex owns, or else that of its origin."""
    shape, owners, origin = detail.shape, detail.owners, detail.proxy.origin
    colors = sample_colors(own_colors(shape), shape.faces, len(shape.vertices))
    weights = np.r_[np.ones(len(owners)), np.full(len(origin), 1e-6)]
    return mean_by(np.r_[owners, np.arange(len(origin))], np.r_[colors, colors[origin]], weights, len(origin))


def _describe(detail: Detail, scale: float, colored: bool) -> np.ndarray:
    """(k, 2) float32 features, or (k, 6) if coloured, as they would be were the shape `scale` times as large."""
    sheet, membrane = detail.sheet, detail.membrane
    sums = bending_sums(sheet.graph, sheet.points.astype(np.float64), sheet.normals.astype(np.float64))
    values = np.zeros((len(sums), 3))
    values[:, 0] = np.clip(sums[:, 0] / sums[:, 1] / scale, -1 / WIDTHS[0], 1 / WIDTHS[0])
    if colored:
        colors = _colors(detail)
        values[:, 1:] = (colors - colors.mean(axis=0)) @ LIGHTNESS_AND_REDNESS.T / WIDTHS[1]  # as large as curvature
    blurred = np.array([spread_values(membrane, sheet.areas * (scale / width) ** 2, values) for width in WIDTHS])
    bands = [3 * np.diff(np.tanh(2 * np.array(WIDTHS)[:, None] * blurred[:, :, 0]), axis=0).T]
    if colored:
        marks = np.hstack(list(np.diff(blurred[:, :, 1:], axis=0))) * WIDTHS[1]
        bands.append(np.tanh(marks / (2 * np.maximum(marks.std(axis=0), FAINTEST_COLOR))))
    return np.ascontiguousarray(np.hstack(bands), np.float32)


def measure_features(source: Detail, target: Detail, scale: float) -> Features:
    """With no weight yet: see `weigh_features`. `scale` is the source's, as it lies on the target."""
    colored, sheet = _has_colors(source.shape) and _has_colors(target.shape), target.sheet
    ours, theirs = at_once(lambda: _describe(source, scale, colored), lambda: _describe(target, 1, colored))
    gradient = slope_weights(sheet.graph, sheet.points.astype(np.float64), sheet.normals.astype(np.float64))
    return Features(
        ours, theirs, slopes(sheet.graph, gradient, theirs).astype(np.float32), np.zeros(ours.shape[1], np.float32)
    )


def weigh_features(features: Features, forward: np.ndarray, weights: np.ndarray) -> Features:
    """Each counts as far as it correlates between the two shapes, so unrelated textures and noise count for nothing."""
    roots = np.sqrt(weights)[:, None]
    ours, theirs = (roots * features.ours).T, (roots * features.theirs[forward]).T
    correlations = np.einsum("dn,dn->d", ours, theirs) / (lengths_of(ours) * lengths_of(theirs) + 1e-20)
    return features._replace(weights=((WORTH * np.maximum(correlations, 0)) ** 2).astype(np.float32))
