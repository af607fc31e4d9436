"""The template's vertices in a body and a pose drawn from seeds."""

import numpy as np

from shapematch.figures.template import FigureTemplate, TemplateBone
from shapematch.geometry.nearest import nearest_points

_PROBES = 4000  # vertices that stand for the skin when looking for collisions


def posed_vertices(template: FigureTemplate, pose: int, body: int) -> np.ndarray:
    """(n, 3), with the lowest at y = 0. Seed 0 is the rest pose, and the standard body."""
    vertices, joints = _reshape(template, body)
    if pose:
        angles = _clear_of_itself(template, vertices, joints, _draw_angles(template.bones, pose))
        vertices = _skin(vertices, template.weights, _motions(template.bones, joints, angles))
    return vertices - (0, vertices[:, 1].min(), 0)


def _reshape(template: FigureTemplate, body: int) -> tuple[np.ndarray, np.ndarray]:
    """Stretch and thicken each limb, alike on both sides. Returns the vertices and each bone's start."""
    bones = template.bones
    joints = np.array([bone.start for bone in bones])
    if not body:
        return template.vertices, joints
    random = np.random.default_rng([1, body])
    stoutness, legginess = random.uniform(-0.12, 0.14, 2)
    draws = {name: random.uniform(-1, 1, 2) for name in dict.fromkeys(bone.limb.name for bone in bones)}
    maps = np.zeros((len(bones), 3, 4))
    for number, bone in enumerate(bones):
        length, girth = bone.limb.variety * draws[bone.limb.name]
        if bone.limb.name.endswith("leg"):  # all legs must still reach the floor
            length = legginess
        girth += stoutness
        linear = (1 + girth) * np.eye(3) + (length - girth) * np.outer(bone.direction, bone.direction)
        if bone.parent >= 0:
            joints[number] = maps[bone.parent] @ (*bone.start, 1)
        maps[number] = np.column_stack([linear, joints[number] - linear @ bone.start])
    blended = (template.weights @ maps.reshape(-1, 12)).reshape(-1, 3, 4)
    return np.einsum("nij,nj->ni", blended[:, :, :3], template.vertices) + blended[:, :, 3], joints


def _draw_angles(bones: list[TemplateBone], pose: int) -> np.ndarray:
    """(bones, 3) radians about x, y and z."""
    random = np.random.default_rng([2, pose])
    degrees = np.zeros((len(bones), 3))
    for number, bone in enumerate(bones):
        for move in bone.limb.moves if bone.index == 0 else ():
            amount = random.uniform(move.low, 1)
            amount = max(amount, 0) if move.one_way else amount
            degrees[number : number + len(move.degrees), move.axis] += amount * np.array(move.degrees)
    return np.radians(degrees) * [(1, bone.side, bone.side) for bone in bones]


def _clear_of_itself(
    template: FigureTemplate, vertices: np.ndarray, joints: np.ndarray, angles: np.ndarray
) -> np.ndarray:
    """Ease limbs back towards rest until no skin touches skin that was far from it."""
    some = np.random.default_rng(0).permutation(len(vertices))[:_PROBES]
    rest, weights = vertices[some], template.weights[some]
    limb_of_bone = np.cumsum([bone.index == 0 for bone in template.bones])
    limb_of_probe = limb_of_bone[weights.argmax(axis=1)]
    reach = 1.1 * np.median(nearest_points(rest, rest, 5)[0][:, -1])
    for _ in range(20):
        points = _skin(rest, weights, _motions(template.bones, joints, angles))
        distances, near = nearest_points(points, points, 8)
        touching = ((distances < reach) & (np.linalg.norm(rest[near] - rest[:, None], axis=2) > 4 * reach)).any(axis=1)
        if not touching.any():
            break
        angles = angles * np.where(np.isin(limb_of_bone, limb_of_probe[touching]), 0.85, 0.98)[:, None]
    return angles


def _multiply(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Of quaternions (w, x, y, z)."""
    w, x, y, z = p
    return np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]]) @ q


def _motions(bones: list[TemplateBone], joints: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(bones, 8) dual quaternions from rest to pose."""
    motions = np.zeros((len(bones) + 1, 8))
    motions[-1, 0] = 1  # the root's parent
    for number, bone in enumerate(bones):
        pitch, yaw, roll = np.column_stack([np.cos(angles[number] / 2), np.diag(np.sin(angles[number] / 2))])
        turn, pivot = _multiply(yaw, _multiply(pitch, roll)), np.array([0, *joints[number]])
        shift = (_multiply(pivot, turn) - _multiply(turn, pivot)) / 2
        real, dual = motions[bone.parent].reshape(2, 4)
        motions[number] = *_multiply(real, turn), *(_multiply(real, shift) + _multiply(dual, turn))
    return motions[:-1]


def _skin(vertices: np.ndarray, weights: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Dual quaternion skinning (Kavan et al. 2007), which keeps a bent joint's volume."""
    blend = weights @ motions
    blend /= np.linalg.norm(blend[:, :4], axis=1, keepdims=True)
    w, axis, dual_w, dual_axis = blend[:, :1], blend[:, 1:4], blend[:, 4:5], blend[:, 5:]
    return vertices + 2 * (
        np.cross(axis, np.cross(axis, vertices) + w * vertices + dual_axis) + w * dual_axis - dual_w * axis
    )
