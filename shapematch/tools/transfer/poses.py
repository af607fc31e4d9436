"""Whole poses of the source's mesh, as poses of the target's."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from shapematch.arguments import as_list
from shapematch.errors import InputError
from shapematch.io import as_shape, load
from shapematch.io.folders import list_meshes
from shapematch.matching import Match
from shapematch.shape import Shape
from shapematch.threads import serial_blas
from shapematch.tools.transfer.blending import fine_match
from shapematch.tools.transfer.reshaping import move_with_rig
from shapematch.tools.transfer.rigging import RigTransfer


def pose_offsets(source: Shape, pose: Shape) -> np.ndarray:
    """(n, 3) from the source's vertices to those of a pose of it."""
    same_size = len(pose.vertices) == len(source.vertices)
    if not same_size or (len(pose.faces) and len(source.faces) and not _shares_edges(source, pose)):
        raise InputError(
            f"{pose.path or pose.name}: is not a pose of {source.name}; "
            f"a pose has the same {len(source.vertices):,} vertices, in the same order"
        )
    return pose.vertices - source.vertices


def _shares_edges(first: Shape, second: Shape) -> bool:
    """Most of them: two exports of one mesh may split its quads differently."""
    keys = [np.sort(each.faces[:, :2]) @ [len(each.vertices), 1] for each in (first, second)]
    others = np.sort(second.faces[:, [1, 2, 2, 0]].reshape(-1, 2)) @ [len(second.vertices), 1]
    return bool(np.isin(keys[0], np.r_[keys[1], others]).mean() > 0.5)


def load_poses(folder: Path, source: Shape, target: Shape) -> tuple[dict[str, Shape], list[str]]:
    """A folder's meshes by name, less the source's and the target's own files, and notes on what was skipped."""
    listing, poses = list_meshes(folder), {}
    own = {shape.path.resolve() for shape in (source, target) if shape.path}
    for path in listing.meshes:
        if path.resolve() not in own:
            if path.stem in poses:
                raise InputError(f"{path}: is the second pose called {path.stem}; rename it or move it")
            poses[path.stem] = load(path)
    if not poses:
        raise InputError(f"{folder}: has no meshes; give a folder of poses of {source.name}")
    return poses, listing.notes()


@serial_blas
def transfer_poses(result: Match, poses: Iterable[object]) -> list[Shape]:
    """The target in each of the source's poses, by deformation transfer.

    A pose is the source's own mesh with its vertices moved: a path, a Shape or an (n_source, 3) array. The two matched
    shapes should stand alike, as what is carried is the change from there.
    """
    result = fine_match(result)
    shapes = [as_shape(pose, "poses") for pose in as_list(poses, "poses")]
    offsets = {str(number): pose_offsets(result.source, pose) for number, pose in enumerate(shapes)}
    target, carried = result.target, RigTransfer.to_target(result).carry_offsets(offsets).values()
    return [
        move_with_rig(target, target.vertices + moves).replace(
            sidecars=target.sidecars + result.source.files + pose.files
        )
        for pose, moves in zip(shapes, carried, strict=True)
    ]
