"""Skin weights on another mesh, and the skeleton fitted inside it."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from shapematch.geometry.closest import weight_matrix
from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph, link_lengths
from shapematch.geometry.measures import sum_by
from shapematch.geometry.repair import weld
from shapematch.shape import Skin
from shapematch.tools.alignment import FLIP
from shapematch.tools.nodes import nodes_at
from shapematch.tools.transfer.blending import heaviest
from shapematch.tools.transfer.frames import LocalFrames, fit_rotations

# A round part that seems turned by less than this against its parent is more likely built differently than posed so.
POSTURE = np.radians(25)
DISTORTED = 0.1, 0.3  # the log stretch at which weights begin to be smoothed, and at which they are wholly
SMOOTHING = 1 / 600  # rounds for each proxy vertex, which reach about 3% of √area


def influences_of(skin: Skin) -> sparse.csr_array:
    """(n, j) weights."""
    return weight_matrix(skin.joints, skin.weights, len(skin.names))


def parents_first(skin: Skin) -> np.ndarray:
    depths, above = np.zeros(len(skin.names), int), skin.parents
    for _ in skin.names:
        depths, above = depths + (above >= 0), np.where(above >= 0, skin.parents[above], -1)
    return np.argsort(depths, kind="stable")


def _distortion(frames: LocalFrames, faces: np.ndarray) -> np.ndarray:
    """(n,) the mean of |log stretch| over the edges around each vertex."""
    faces, welded, _ = weld(frames.end, faces)
    graph = edge_graph(frames.end, faces)
    before, after = (
        link_lengths(pose, graph.links()) + 1e-9 * frames.size for pose in (frames.scale * frames.start, frames.end)
    )
    sums = sum_by(graph.links(), np.column_stack([np.abs(np.log(before / after)), np.ones(len(after))]), graph.size)
    strain, count = smoothed(graph, sums, 2)[welded].T
    return strain / (count + 1e-300)


def blend_skin(skin: Skin, weights: sparse.csr_array, frames: LocalFrames, faces: np.ndarray) -> Skin:
    """Each vertex keeps its strongest joints: four, or as many as the source's vertices have.

    Where the shapes differ, as a neck does from a collar, the map crowds the weights' slopes into creases. So they are
    smoothed as far as the map is distorted.
    """
    mixed, proxy = weights @ influences_of(skin), frames.surface.proxy
    doubts = np.interp(_distortion(frames, faces), DISTORTED, (0, 1))
    if doubts.any():
        smooth = smoothed(proxy.graph(), mixed[proxy.origin].toarray(), round(SMOOTHING * len(proxy)))
        smooth = nodes_at(frames.surface, frames.end, proxy.origin).blend() @ sparse.csr_array(smooth * (smooth > 1e-3))
        mixed = sparse.csr_array(mixed * (1 - doubts[:, None]) + smooth * doubts[:, None])
    joints, shares = heaviest(mixed, max(skin.joints.shape[1], 4))
    return replace(skin, joints=joints, weights=shares)


def _shrink(turn: np.ndarray, doubt: float) -> np.ndarray:
    """A rotation vector, near zero if it is shorter than `doubt`, and nearly unchanged if it is much longer."""
    return turn * (turn @ turn) / (turn @ turn + doubt**2 + 1e-300)


def _bone_rotation(start: np.ndarray, end: np.ndarray, weights: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """The turn of a bone's (k, 3) skin, given its parent's. A long bone's direction is sure; a twist never is."""
    weights = weights / weights.sum()
    start, end = start - weights @ start, (end - weights @ end) @ parent
    spreads, axes = np.linalg.eigh((start.T * weights) @ start)
    if spreads[1] <= 1e-6 * spreads[2]:
        return parent
    turn = Rotation.from_matrix(fit_rotations((end.T * weights) @ start))
    swing = Rotation.align_vectors(turn.apply(axes[:, 2]), axes[:, 2])[0]
    twist = _shrink((swing.inv() * turn).as_rotvec(), POSTURE)
    swing = Rotation.from_rotvec(_shrink(swing.as_rotvec(), POSTURE * spreads[1] / spreads[2]))
    return parent @ (swing * Rotation.from_rotvec(twist)).as_matrix()


def fit_skeleton(skin: Skin, frames: LocalFrames, heading: np.ndarray) -> Skin:
    """The skin, whose weights are at the frames' vertices, with its joints taken from their start to their end.

    A joint keeps its place within the skin nearest to it, and turns with the skin that it moves. One that moves no
    skin, and hangs on none that does, takes the (3, 3) `heading` of the whole.
    """
    origin, areas, scale = frames.surface.proxy.origin, frames.areas, frames.scale
    start, end, influences = frames.start[origin], frames.end[origin], influences_of(skin)[origin].tocsc()
    spread, flip = start.var(axis=0).sum() + 1e-300, FLIP if frames.mirrored else 1
    centres = np.average(start, 0, areas), np.average(end, 0, areas)

    def carry(frame: np.ndarray, turn: np.ndarray, place: np.ndarray | None = None) -> np.ndarray:
        moved = frame.copy()
        moved[:3, :3] = turn @ frame[:3, :3] * flip  # other programs read only right-handed frames as rotations
        moved[:3, 3] = centres[1] + scale * heading @ (frame[:3, 3] - centres[0]) if place is None else place
        return moved

    rest = skin.rest.copy()
    turns: dict[int, np.ndarray] = {}
    for joint in parents_first(skin):
        parent, offsets = skin.parents[joint], skin.rest[joint, :3, 3] - start
        own, above = influences[:, [joint, parent if parent >= 0 else joint]].toarray().T
        if not own.any() and parent not in turns:
            rest[joint] = carry(skin.rest[joint], heading)
            continue
        near = areas * (own + above + 1e-6) / (np.einsum("kd,kd->k", offsets, offsets) / spread + 1e-3) ** 3
        places = end + scale * np.einsum("kab,kb->ka", frames.rotations, offsets)
        if own.any():
            turns[joint] = _bone_rotation(start, end, own**2 * areas, turns.get(parent, heading))
        else:
            turns[joint] = fit_rotations(np.tensordot(near / near.sum(), frames.rotations, 1), frames.mirrored)
        rest[joint] = carry(skin.rest[joint], turns[joint], near @ places / near.sum())
    armature = None if skin.armature is None else carry(skin.armature, heading, np.zeros(3))
    return replace(skin, rest=rest, armature=armature)
