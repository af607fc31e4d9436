"""Which way up a shape stands and which side of it to look at, from its geometry alone.

Down is where the legs are: the direction in which the most surface forms separate upright columns under the body,
in which the thin parts lie, and on which the shape could balance. A file's own axes and floor count for something too.
"""

from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.measures import lengths_of, unit
from shapematch.geometry.nearest import nearest_points
from shapematch.io import as_shape
from shapematch.io.given import numbers
from shapematch.jit import kernel
from shapematch.render.surface import sketch

_AXES = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0], [0, -1, 0], [0, 0, -1], [-1, 0, 0]])  # the usual ups come first
_SHELL = 0.2  # opening, as a share of the area, above which a shape is a shell such as a tooth's crown or a face
_LEGLESS = 0.08  # share of the surface in legs below which a shape has none
# A head's least extent over its greatest; the mean squared cosine between normal and radius on its crown; and its mean
# distance from its mirror image, in radii.
_COMPACT, _DOMED, _BILATERAL = 0.5, 0.75, 0.04
# What each sign of being up is worth, beside 1 for the share of the surface in legs.
_THIN_BELOW, _FLAT_SOLES, _BALANCED, _BALANCED_ON_Y_OR_Z, _FLOOR_AT_ZERO = 0.37, 0.15, 0.1, 0.1, 0.19


def standing_frame(shape: Any) -> np.ndarray:
    """The (3, 3) rotation whose rows are right, up and towards the eye: `vertices @ frame.T` stands on the floor.

    People and heads face the eye, and animals face right. Any other shape with no legs shows its broadest side.
    """
    drawn = sketch(as_shape(shape), 1500)
    points = (drawn.points - drawn.center) / drawn.radius
    if len(points) < 50:
        return np.eye(3)
    opening = drawn.normals.mean(axis=0)  # zero for a closed surface
    if np.linalg.norm(opening) > _SHELL:
        return _broadside(points, opening)
    near = nearest_points(points, points, 9)[1]
    normals = drawn.normals if drawn.normals.any() else fitted_normals(points[near])
    if (head := _head_frame(points, normals, near)) is not None:  # first, as eyes and teeth can pass for legs
        return head
    on_floor = np.abs(drawn.points.min(axis=0)) < 0.12 * drawn.radius  # (3,) whether it rests on x, y or z = 0
    up = _up_from_legs(points, normals, near, on_floor / max(on_floor.sum(), 1))
    if up is None:
        return _broadside(points, np.zeros(3))
    frame = _facing(points, normals, up)
    return frame * np.array([[-1], [1], [-1]]) if _faces_away(points @ frame.T) else frame


def checked_frames(frames: object, count: int) -> np.ndarray:
    """(count, 3, 3) from a caller's frame for each shape, or one for all."""
    given = numbers(frames, "frame", (3, 3), (count, 3, 3))
    if not np.allclose(given @ given.swapaxes(-1, -2), np.eye(3), atol=0.05):
        raise InputError("frame: is not a rotation; give rows of length 1 at right angles")
    return np.broadcast_to(given, (count, 3, 3))


def _facing(points: np.ndarray, normals: np.ndarray, up: np.ndarray) -> np.ndarray:
    """People are flat from front to back and animals from side to side: either way, look at the flat of the body."""
    level = np.eye(3) - np.outer(up, up)
    core = np.exp(-2 * (points**2).sum(axis=1))
    flatness = 3 * (normals.T * core) @ normals / core.sum() - points.T @ points / len(points)
    toward = np.linalg.eigh(level @ flatness @ level - 10 * np.outer(up, up))[1][:, -1]
    return np.array([np.cross(up, toward), up, toward])


def fitted_normals(patches: np.ndarray) -> np.ndarray:
    """(n, 3) unit normals, of arbitrary sign, to (n, k, 3) neighbourhoods."""
    patches = patches - patches.mean(axis=1, keepdims=True)
    return np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]


def _spiral(count: int) -> np.ndarray:
    """Directions spread evenly over the sphere."""
    z, angle = 1 - (2 * np.arange(count) + 1) / count, 2.399963 * np.arange(count)
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])


def _curvature(normals: np.ndarray, near: np.ndarray) -> np.ndarray:
    """(n,) how much the normals vary around each point, from 0 to 1."""
    return (1 - np.einsum("nd,nkd->nk", normals, normals[near]) ** 2).mean(axis=1)[near].mean(axis=1)


def _up_from_legs(points: np.ndarray, normals: np.ndarray, near: np.ndarray, floors: np.ndarray) -> np.ndarray | None:
    bend = _curvature(normals, near)
    to_thin_parts = (bend - bend.mean()) @ points / len(points) / (bend.std() + 0.02)
    links = np.ascontiguousarray(near[:, 1:6])

    def score_ups(ups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each direction: the share in legs, how well the shape balances, and the score."""
        heights, level = ups @ points.T, (ups @ normals.T) ** 2
        legs = _leg_shares(heights, np.argsort(heights), 1 - 2 * level, points, links)
        contact = np.exp((heights.min(axis=1, keepdims=True) - heights) / 0.08)
        contact /= contact.sum(axis=1, keepdims=True)
        balance = np.exp(-lengths_of(np.cross(contact @ points, ups)) / 0.3)
        soles = (contact * level**2).sum(axis=1)
        return legs, balance, legs - _THIN_BELOW * ups @ to_thin_parts + _FLAT_SOLES * soles + _BALANCED * balance

    ups = np.vstack([_AXES, _spiral(120)])
    legs, balance, scores = score_ups(ups)
    if legs.max() < _LEGLESS:
        return None
    scores[:2] += _BALANCED_ON_Y_OR_Z * balance[:2]
    scores[:3] += _FLOOR_AT_ZERO * _AXES[:3] @ floors
    if (best := np.argmax(scores)) < len(_AXES):
        return _AXES[best]
    around = unit(ups[best] + 0.3 * _spiral(30))
    up = unit((score_ups(around)[2].clip(0) ** 6 + 1e-30) @ around)
    nearest = _AXES[np.argmax(_AXES @ up)]
    return nearest if nearest @ up > 0.97 else up


@kernel
def _leg_shares(
    heights: np.ndarray, orders: np.ndarray, upright: np.ndarray, points: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """Flood the shape from below, once for each row. Score the level where the wet part looks most like legs."""
    shares, count = np.zeros(len(heights)), len(points)
    for row in range(len(heights)):
        parent, size = np.full(count, -1), np.ones(count)
        floor, top = heights[row, orders[row, 0]], heights[row, orders[row, -1]]
        largest = column = depth = x = y = z = 0.0
        for wet in range(1, count):
            point = orders[row, wet - 1]
            if heights[row, point] > floor + 0.6 * (top - floor):
                break
            parent[point] = point
            for other in near[point]:
                while parent[other] >= 0 and parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                if parent[other] >= 0 and other != point:
                    parent[other] = point
                    size[point] += size[other]
            largest = max(largest, size[point])
            column += upright[row, point]
            depth += heights[row, point]
            x, y, z = x + points[point, 0], y + points[point, 1], z + points[point, 2]
            apart, balance = min(2.5 * (1 - largest / wet), 1.0), depth * depth / (x * x + y * y + z * z + 1e-30)
            shares[row] = max(shares[row], column / count * apart * balance**2)
    return shares


def _faces_away(points: np.ndarray) -> bool:
    """Whether standing points show a person's back, or an animal that looks left."""
    x, y, z = points.T
    height = (y - y.min()) / np.ptp(y)
    if x.std() > 0.85 * y.std():
        return bool(x[(height > 0.6) & (np.abs(x) > 0.8)].sum() < 0)  # a head outweighs a tail
    toes = 0.0
    for side in (x < x[height < 0.4].mean(), x >= x[height < 0.4].mean()):  # each leg, as one may be raised
        if (leg := side & (height < 0.5)).sum() > 20:
            rise = height[leg] - height[leg].min()
            foot, shin, knee = (z[leg][np.argsort(np.abs(rise - at))[:12]].mean() for at in (0.0, 0.11, 0.27))
            toes += foot - 1.6 * shin + 0.6 * knee
    return toes < 0


def _symmetry_plane(points: np.ndarray, normals: np.ndarray, planes: np.ndarray) -> tuple[np.ndarray, float]:
    """Of (k, 3) normals of planes through the origin, the best mirror's, and the mean distance to the mirror image."""
    some = points[::3]
    reflected = (some - 2 * (planes @ some.T)[..., None] * planes[:, None]).reshape(-1, 3)
    partners = nearest_points(points, reflected)[1]
    gaps = np.abs(np.einsum("nd,nd->n", reflected - points[partners], normals[partners]))
    residuals = gaps.reshape(len(planes), -1).mean(axis=1)
    return planes[residuals.argmin()], float(residuals.min())


def _head_frame(points: np.ndarray, normals: np.ndarray, near: np.ndarray) -> np.ndarray | None:
    """A head is compact and bilateral, with a dome at one end of its long axis. The face is where it has detail."""
    variances, axes = np.linalg.eigh(points.T @ points)
    radial = np.einsum("nd,nd->n", normals, unit(points)) ** 2
    up = axes[:, 2] * (np.sign(radial @ points @ axes[:, 2]) or 1)
    crown, base = (radial[heights >= 0.6 * heights.max()].mean() for heights in (points @ up, points @ -up))
    if variances[0] < _COMPACT**2 * variances[2] or crown < max(_DOMED, base + 0.05):  # a ball is domed at both ends
        return None
    angles = np.radians(np.arange(0, 180, 5))  # all round the long axis: the two short ones are often alike
    across, residual = _symmetry_plane(points, normals, np.column_stack([np.cos(angles), np.sin(angles)]) @ axes.T[:2])
    midline = np.abs(points @ across) < 0.45  # without the ears
    if residual > _BILATERAL or not midline.any():
        return None
    if min(np.abs(across).max(), np.abs(up).max() + 0.2) > 0.98:  # modelled along the file's axes
        across, up = (np.trunc(axis / np.abs(axis).max()) for axis in (across, up))
    toward, bend = unit(np.cross(across, up)), _curvature(normals, near)[midline]
    toward *= np.sign((bend - bend.mean()) @ points[midline] @ toward) or 1
    return np.array([unit(np.cross(up, toward)), up, toward])


def _broadside(points: np.ndarray, opening: np.ndarray) -> np.ndarray:
    """Along a shell's opening or the thinnest axis, from the side that bulges."""
    spread = points.T @ points / len(points)
    thin = opening / np.linalg.norm(opening) if opening.any() else np.linalg.eigh(spread)[1][:, 0]
    level = np.eye(3) - np.outer(thin, thin)
    _, middle, long = np.linalg.eigh(level @ spread @ level - np.outer(thin, thin))[1].T
    up = long if abs(long[1]) > 0.98 else middle  # a tall thing that stands along y stays so
    up = up * (np.sign(up @ (0, 1, 0.5)) or 1)
    toward = -thin if (points @ thin) @ ((points @ level) ** 2).sum(axis=1) > 0 else thin
    return np.array([np.cross(up, toward), up, toward])
