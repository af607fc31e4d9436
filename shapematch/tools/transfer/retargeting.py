"""Clips for a skeleton of other proportions, rest pose, units and heading. As in glTF, y is up."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from shapematch.geometry.measures import lengths_of, vertex_areas
from shapematch.shape import Animation, Shape, Skin
from shapematch.tools.alignment import FLIP
from shapematch.tools.transfer.frames import LocalFrames, fit_rotations
from shapematch.tools.transfer.skeleton import influences_of, parents_first

UPRIGHT = np.cos(np.radians(35))  # a target that leans less than this stands as the source does
ON_AXIS = np.cos(np.radians(7))  # and one that faces this nearly along an axis faces along it


def find_heading(frames: LocalFrames) -> np.ndarray:
    """(3, 3) from the source's frame to the target's: a turn about y, where both stand upright."""
    main = frames.main_rotation()
    if main[1, 1] < UPRIGHT:
        return main
    level = fit_rotations(main * [[1, 0, 1], [0, 1, 0], [1, 0, 1]], frames.mirrored)
    return level.round() if np.abs(level[0]).max() > ON_AXIS else level


def to_local(skin: Skin, world: np.ndarray) -> np.ndarray:
    """(..., j, 4, 4) frames of the joints, each from within its parent's."""
    above = np.where(skin.parents[:, None, None] >= 0, np.linalg.pinv(world)[..., skin.parents, :, :], np.eye(4))
    return above @ world


def to_world(skin: Skin, local: np.ndarray) -> np.ndarray:
    """The inverse of `to_local`: forward kinematics."""
    world = local.astype(np.float64)
    for joint in parents_first(skin):
        if (parent := skin.parents[joint]) >= 0:
            world[..., joint, :, :] = world[..., parent, :, :] @ world[..., joint, :, :]
    return world


def skin_vertices(vertices: np.ndarray, skin: Skin, pose: np.ndarray) -> np.ndarray:
    """(n, 3) by linear blend skinning, in one (j, 4, 4) key of a clip's poses."""
    motions = to_world(skin, _all_joints(skin, pose[None])[0]) @ np.linalg.pinv(skin.rest)
    blended = (influences_of(skin) @ motions[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
    return np.einsum("nab,nb->na", blended[:, :, :3], vertices) + blended[:, :, 3]


def _all_joints(skin: Skin, poses: np.ndarray) -> np.ndarray:
    """A file's clips leave out the joint that stands for its unskinned parts, which comes last."""
    resting = to_local(skin, skin.rest)[poses.shape[1] :]
    return np.concatenate([poses, np.broadcast_to(resting, (len(poses), *resting.shape))], axis=1)


def retarget(
    clips: Iterable[Animation], skin: Skin, fitted: Skin, frames: LocalFrames, heading: np.ndarray, stand_up: bool
) -> tuple[Animation, ...]:
    """The clips of a skin, for the same joints as `fit_skeleton` has fitted them.

    Each bone points as the source's does and keeps its own length. Steps and sway scale with the body's height over the
    floor, and the feet stay on that. With `stand_up`, a target that lies down at rest plays upright, at the origin.
    """
    flip, roots = np.r_[FLIP if frames.mirrored else np.ones(3), 1], skin.parents < 0
    stand_up &= bool(heading[1, 1] < UPRIGHT)
    turn = np.diag(flip[:3]) if stand_up else heading
    outer = np.where(roots[:, None, None], turn, np.diag(flip[:3]))
    rest, bones = to_local(skin, skin.rest), to_local(fitted, fitted.rest)[:, :3, 3]

    def carry(poses: np.ndarray, stride: float, shift: np.ndarray) -> np.ndarray:
        carried = poses * flip
        carried[..., :3, 3] = stride * (poses[..., :3, 3] - rest[:, :3, 3])
        carried[..., :3, :] = outer @ carried[..., :3, :]
        carried[..., :3, 3] += bones + roots[:, None] * shift
        return carried

    origin, areas, up = frames.surface.proxy.origin, frames.areas, turn[:, 1]
    neutral = skin_vertices(frames.end, fitted, carry(rest, 0, np.zeros(3)))
    heights = [np.average(each[origin], weights=areas) - each.min() for each in (frames.start[:, 1], neutral @ up)]
    ratio = heights[1] / heights[0] if min(heights) > 0 else frames.scale
    stride = float(np.clip(ratio, frames.scale / 2, 2 * frames.scale))
    shift = -np.average(neutral[origin], 0, areas) if stand_up else np.zeros(3)
    shift += up * ((0 if stand_up else (frames.end @ up).min()) - ((neutral + shift) @ up).min())
    return tuple(
        clip if clip.poses is None else replace(clip, poses=carry(_all_joints(skin, clip.poses), stride, shift))
        for clip in clips
    )


def _pair_joints(shape: Shape, old: Skin, new: Skin, mirrored: bool) -> np.ndarray:
    """(j_new,) the old joint of the same name and place, or else the one that moves most nearly the same skin."""
    areas = vertex_areas(shape.vertices, shape.faces) if len(shape.faces) else np.ones(len(shape.vertices))
    ours, theirs = influences_of(new), influences_of(old)
    overlap = ((ours.T * areas) @ theirs).toarray() / np.sqrt(areas @ theirs**2 + 1e-300)
    partners = np.where(overlap.any(axis=1), overlap.argmax(axis=1), -1)
    reach = 0.15 * np.ptp(shape.vertices, axis=0).max()
    plain = {re.sub(r".*:|mixamorig|[\W_]", "", name.lower()): joint for joint, name in enumerate(old.names)}
    for joint, name in enumerate(() if mirrored else new.names):
        namesake = plain.get(re.sub(r".*:|mixamorig|[\W_]", "", name.lower()))
        if namesake is not None and lengths_of(old.rest[namesake, :3, 3] - new.rest[joint, :3, 3]) < reach:
            partners[joint] = namesake
    return partners


def rebind(
    clips: Iterable[Animation], shape: Shape, old: Skin, new: Skin, mirrored: bool = False
) -> tuple[Animation, ...]:
    """The clips of one skeleton in a shape, for another in the same shape. Each joint turns as its partner does."""
    partners, rest = _pair_joints(shape, old, new, mirrored), to_local(new, new.rest)

    def carry(poses: np.ndarray) -> np.ndarray:
        motions = to_world(old, _all_joints(old, poses)) @ np.linalg.pinv(old.rest)
        world, is_driven = np.empty((len(poses), *new.rest.shape)), partners >= 0
        for joint in parents_first(new):
            parent = new.parents[joint]
            world[:, joint] = world[:, parent] @ rest[joint] if parent >= 0 else rest[joint]
            hangs = parent >= 0 and is_driven[parent]  # then its bone keeps its length; the topmost also travels
            if partners[joint] >= 0:
                columns = slice(3 if hangs else 4)
                world[:, joint, :, columns] = (motions[:, partners[joint]] @ new.rest[joint])[:, :, columns]
            is_driven[joint] |= hangs
        return to_local(new, world)

    return tuple(clip if clip.poses is None else replace(clip, poses=carry(clip.poses)) for clip in clips)
