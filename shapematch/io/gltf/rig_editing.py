"""Write a shape's skeleton and clips into a document."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from shapematch.io.checks import Unusable
from shapematch.io.gltf.clips import clip_names, morph_defaults
from shapematch.io.gltf.document import Document, Json
from shapematch.io.gltf.scene import NodeTree, read_scene
from shapematch.io.gltf.transforms import decompose, node_matrix, node_parts, place_node
from shapematch.shape import Animation, Skin


def _invert(matrices: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError as error:
        raise Unusable("a joint has no scale; mend the skeleton first") from error


def add_skeleton(document: Document, skin: Skin) -> tuple[list[int], int]:
    """New nodes under one armature node, and a skin of them: the joints' nodes and the skin's number."""
    joints = [document.add("nodes", {"name": name}) for name in skin.names]
    armature: Json = {"name": "skeleton"}
    if skin.armature is not None:
        place_node(armature, skin.armature)
    for joint, parent in zip(joints, skin.parents, strict=True):
        (document.item("nodes", joints[parent]) if parent >= 0 else armature).setdefault("children", []).append(joint)
    root = document.add("nodes", armature)
    if document.tree.get("scenes"):
        document.item("scenes", document.tree.get("scene", 0))["nodes"].append(root)
    return joints, document.add("skins", {"joints": joints})


def pose_skeleton(document: Document, skin: Skin, joints: Sequence[int], origin: np.ndarray) -> None:
    """Put the joints' nodes in the skin's rest pose, and bind there the vertices, which count from `origin`."""
    rest, to_world = dict(zip(joints, skin.rest, strict=False)), {-1: np.eye(4)}
    for index, parent in read_scene(document).parents.items():
        node = document.item("nodes", index)
        if index in rest:
            place_node(node, _invert(to_world[parent]) @ rest[index])
        to_world[index] = to_world[parent] @ node_matrix(node)
    for each in document.tree["skins"]:
        if set(each["joints"]) <= set(joints):
            # From the nodes as they were written, so that the mesh is exact even where a joint's shear was lost.
            binds = _invert(np.array([to_world[joint] for joint in each["joints"]]))
            binds[:, :3, 3] += binds[:, :3, :3] @ origin
            binds[:, 3] = 0, 0, 0, 1
            each["inverseBindMatrices"] = document.add_array(binds.transpose(0, 2, 1))


def joints_and_tips(scene: NodeTree) -> set[int]:
    """The joints' nodes and all that hang from them."""
    return {node for node, above in scene.joint_above.items() if above >= 0} | set(scene.joints)


class ClipWriter:
    """Replaces the channels of joints and of morph weights that have changed. All other channels stay."""

    def __init__(self, document: Document, old_scene: NodeTree, joints: Sequence[int], spare: set[int]) -> None:
        """`spare` are the nodes of a skeleton that has been replaced."""
        self._document, self._joints = document, joints
        self._scene = read_scene(document)
        # A clip's poses include the motion of the nodes above its joints.
        self._skeleton = {node for joint in old_scene.joints for node in (joint, *old_scene.chain(joint))}
        self._skeleton |= spare

    def write(self, clips: Sequence[Animation], unchanged: dict[str, set[str]]) -> None:
        """`unchanged` says, by a clip's name, which of its "poses" and "weights" the file has already."""
        old = dict(zip(clip_names(self._document), self._document.tree.get("animations", ()), strict=True))
        written = []
        for clip in clips:
            source, kept = old.get(clip.name, {"name": clip.name}), unchanged.get(clip.name, set())
            channels = [each for each in source.get("channels", ()) if self._stays(each["target"], kept)]
            animation = source | {
                "channels": [each | {"sampler": number} for number, each in enumerate(channels)],
                "samplers": [dict(source["samplers"][each["sampler"]]) for each in channels],
            }
            tracks = [] if "poses" in kept else self._joint_tracks(clip)
            self._add_tracks(animation, clip.times, tracks + ([] if "weights" in kept else self._weight_tracks(clip)))
            written += [animation] * bool(animation["channels"])
        self._document.tree["animations"] = written

    def _stays(self, target: Json, kept: set[str]) -> bool:
        if target["path"] == "weights":
            return "weights" in kept
        return "poses" in kept or target.get("node") not in self._skeleton

    def _joint_tracks(self, clip: Animation) -> list[tuple[int, str, np.ndarray]]:
        tracks = []
        for index, poses in zip(self._joints, () if clip.poses is None else clip.poses.swapaxes(0, 1), strict=False):
            node = self._document.item("nodes", index)
            if "matrix" in node:
                place_node(node, node_matrix(node))
            above = (node_matrix(self._document.item("nodes", each)) for each in reversed(self._scene.chain(index)))
            rest = node_parts(node)
            for path, values in decompose(_invert(reduce(np.matmul, above, np.eye(4))) @ poses).items():
                if path == "rotation" or np.abs(values - rest[path]).max() > 1e-5 * np.abs(rest[path]).max():
                    tracks.append((index, path, values))
        return tracks

    def _weight_tracks(self, clip: Animation) -> list[tuple[int, str, np.ndarray]]:
        tracks = []
        for index in self._scene.shown:
            node = self._document.item("nodes", index)
            defaults = morph_defaults(node, self._document.item("meshes", node["mesh"])) if "mesh" in node else {}
            if defaults.keys() & clip.weights.keys():
                still = np.zeros(len(clip.times))
                played = [default + clip.weights.get(name, still) for name, default in defaults.items()]
                tracks.append((index, "weights", np.column_stack(played).ravel()))
        return tracks

    def _add_tracks(self, animation: Json, times: np.ndarray, tracks: list[tuple[int, str, np.ndarray]]) -> None:
        keys = self._document.add_array(times, bounds=True) if tracks else None
        for node, path, values in tracks:
            target = {"node": node, "path": path}
            animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
            animation["samplers"].append({"input": keys, "output": self._document.add_array(values)})
