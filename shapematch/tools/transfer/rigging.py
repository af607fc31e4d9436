"""A source's skin, blend shapes and clips, for the target or for its own mesh in the target's form."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from shapematch.matching import Match
from shapematch.shape import Animation, Shape, Skin
from shapematch.tools.landing import landed_vertices
from shapematch.tools.matches import whole_surface
from shapematch.tools.transfer.blending import source_weights
from shapematch.tools.transfer.deformation import DeformationTransfer
from shapematch.tools.transfer.frames import LocalFrames
from shapematch.tools.transfer.retargeting import find_heading, rebind, retarget
from shapematch.tools.transfer.skeleton import blend_skin, fit_skeleton


def has_up_axis(shape: Shape) -> bool:
    """Only glTF says which way is up."""
    return bool(shape.original and shape.original.format == "glb")


class RigTransfer:
    """To a mesh with these `faces`. (n, n_source) `weights` locate its vertices; None if they are the source's own."""

    def __init__(self, source: Shape, faces: np.ndarray, weights: sparse.csr_array | None, frames: LocalFrames) -> None:
        self._source, self._faces, self._weights, self._frames = source, faces, weights, frames

    @classmethod
    def to_target(cls, result: Match) -> "RigTransfer":
        """A rig has no way to say "unknown", so a part with no counterpart follows the nearest part that has one."""
        target, start = result.target, landed_vertices(result.inverse())
        frames = LocalFrames.between(whole_surface(target), start, target.vertices, result.mirrored)
        return cls(result.source, target.faces, source_weights(result), frames)

    @cached_property
    def _heading(self) -> np.ndarray:
        return find_heading(self._frames)

    @cached_property
    def skin(self) -> Skin | None:
        if not (skin := self._source.skin):
            return None
        if self._weights is not None:
            skin = blend_skin(skin, self._weights, self._frames, self._faces)
        return fit_skeleton(skin, self._frames, self._heading)

    def carry_offsets(self, morphs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if not morphs:
            return {}
        weights = sparse.eye_array(len(self._frames.end), format="csr") if self._weights is None else self._weights
        carry = DeformationTransfer(self._source, self._faces, weights, self._frames)
        return {name: carry(offsets) for name, offsets in morphs.items()}

    def carry_clips(self, stand_up: bool) -> tuple[Animation, ...]:
        source = self._source
        if not (source.skin and self.skin and source.animations):
            return tuple(source.animations)
        return retarget(source.animations, source.skin, self.skin, self._frames, self._heading, stand_up)


def moving_clips(shape: Shape) -> list[Animation]:
    """Those that move its skin or blend shapes. Others move whole nodes of its file, and cannot be carried."""
    return [clip for clip in shape.animations if (shape.skin and clip.poses is not None) or clip.weights]


def transfer_rig(result: Match, names: tuple[str, ...]) -> dict[str, Any]:
    """The target's new fields, for those of "skin", "morphs" and "animations" that are named."""
    source, target, rig = result.source, result.target, RigTransfer.to_target(result)
    changes: dict[str, Any] = {"skin": rig.skin if "skin" in names else target.skin, "animations": target.animations}
    if "morphs" in names:
        changes["morphs"] = dict(target.morphs) | rig.carry_offsets(source.morphs)
    if "skin" in names and target.skin and rig.skin:
        changes["animations"] = rebind(target.animations, target, target.skin, rig.skin, result.mirrored)
    if "animations" in names:
        moving = {clip.name for clip in moving_clips(source)}
        clips = tuple(clip for clip in rig.carry_clips(not has_up_axis(target)) if clip.name in moving)
        if "skin" not in names and target.skin and rig.skin:
            clips = rebind(clips, target, rig.skin, target.skin, result.mirrored)
        if not rig.skin:
            clips = tuple(replace(clip, poses=None) for clip in clips)
        changes["animations"] = (*clips, *(own for own in changes["animations"] if own.name not in moving))
    return changes
