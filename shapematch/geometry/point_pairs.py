"""Find one surface in another by voting with point pair features (Drost et al. 2010), at an unknown scale.

The angles between two oriented points do not change with a similarity. A pair on one surface that has the angles of a
pair on the other gives a whole motion: its first point lies on theirs, spun about the normal, and scaled by the ratio
of their lengths. Only pairs that both surfaces have vote together, so they need only overlap.
"""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.icp import Motions
from shapematch.geometry.measures import unit
from shapematch.geometry.topology import group_slots
from shapematch.jit import kernel

ANGLE_BINS, SPIN_BINS = 7, 24
LOG_SCALES = np.arange(-1.45, 0.2, 0.11)  # from a twentieth of the area to a little more than all of it
MOST_PER_KEY = 192  # on a plane or a cylinder most pairs are alike, and a sample of them votes for all
_KEYS = 3 * ANGLE_BINS**3


class PointPairs(NamedTuple):
    """Each of r reference points with each of s others. Entry s·i + j is of reference i."""

    points: np.ndarray  # (r, 3)
    frames: np.ndarray  # (r, 3, 3) rotations whose last column is the normal
    keys: np.ndarray  # (r·s,) the angles, binned; _KEYS for a pair too short to have any
    spins: np.ndarray  # (r·s,) the direction to the other point, about the normal, in bins
    log_lengths: np.ndarray  # (r·s,)


def describe_pairs(references: tuple[np.ndarray, np.ndarray], others: tuple[np.ndarray, np.ndarray]) -> PointPairs:
    """Of (points, normals) on a surface of unit area."""
    points, normals = references
    tangents = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    frames = np.stack([tangents, np.cross(normals, tangents), normals], axis=2)
    local = frames.swapaxes(1, 2).astype(np.float32)
    offsets = local @ others[0].T.astype(np.float32) - local @ points[:, :, None].astype(np.float32)
    (x, y, z), (u, v, w) = offsets.swapaxes(0, 1), (local @ others[1].T.astype(np.float32)).swapaxes(0, 1)
    lengths = np.sqrt(x * x + y * y + z * z) + 1e-9
    twist = (x * v - y * u) / lengths
    keys = (twist > -0.15).astype(np.int64) + (twist > 0.15)
    for cosine in z / lengths, (x * u + y * v + z * w) / lengths, w:
        keys = keys * ANGLE_BINS + ((cosine + 1) * (0.499 * ANGLE_BINS)).astype(np.int64)
    keys[lengths < 0.04] = _KEYS
    spins = np.arctan2(y, x) * np.float32(SPIN_BINS / (2 * np.pi))
    return PointPairs(points, frames, keys.ravel(), spins.ravel(), np.log(lengths).ravel())


@kernel
def _vote(ours: PointPairs, theirs: PointPairs, starts: np.ndarray, order: np.ndarray) -> np.ndarray:
    """(our references, scales) the most voted of their references, times SPIN_BINS, plus the spin."""
    our_others, their_others = len(ours.keys) // len(ours.points), len(theirs.keys) // len(theirs.points)
    cells, spins, log_lengths = order // their_others * SPIN_BINS, theirs.spins[order], theirs.log_lengths[order]
    best = np.empty((len(ours.points), len(LOG_SCALES)), np.int64)
    votes = np.empty((len(LOG_SCALES), len(theirs.points) * SPIN_BINS), np.float32)
    per_bin = 1 / (LOG_SCALES[1] - LOG_SCALES[0])
    for reference in range(len(ours.points)):
        votes[:] = 0
        for pair in range(reference * our_others, (reference + 1) * our_others):
            key = ours.keys[pair]
            count = starts[key + 1] - starts[key]
            if key == _KEYS or not count:
                continue
            stride = 1 + count // MOST_PER_KEY
            weight = stride / np.sqrt(count + 20)  # a rare pair says more
            for slot in range(starts[key] + pair % stride, starts[key + 1], stride):
                scale = (log_lengths[slot] - ours.log_lengths[pair] - LOG_SCALES[0]) * per_bin + 0.5
                if 0 <= scale < len(LOG_SCALES):
                    votes[
                        int(scale), cells[slot] + int(spins[slot] - ours.spins[pair] + SPIN_BINS + 0.5) % SPIN_BINS
                    ] += weight
        for row in range(len(LOG_SCALES)):
            best[reference, row] = votes[row].argmax()
    return best


def vote_for_motions(ours: PointPairs, theirs: PointPairs) -> Motions:
    """For each of our reference points and each scale, the likeliest motion of our surface onto theirs."""
    references, spins = np.divmod(_vote(ours, theirs, *group_slots(theirs.keys, _KEYS + 1)), SPIN_BINS)
    cosines, sines = np.cos(spins * 2 * np.pi / SPIN_BINS), np.sin(spins * 2 * np.pi / SPIN_BINS)
    about_normal = np.zeros((*spins.shape, 3, 3))
    about_normal[..., 0, 0] = about_normal[..., 1, 1] = cosines
    about_normal[..., 1, 0], about_normal[..., 0, 1], about_normal[..., 2, 2] = sines, -sines, 1
    turns = theirs.frames[references] @ about_normal @ ours.frames.swapaxes(1, 2)[:, None]
    scales = np.broadcast_to(np.exp(LOG_SCALES), spins.shape)
    shifts = theirs.points[references][..., None] - scales[..., None, None] * turns @ ours.points[:, None, :, None]
    return Motions(np.concatenate([turns, shifts], axis=3).reshape(-1, 3, 4), scales.ravel().copy())
