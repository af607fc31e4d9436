"""The nodes of a glTF scene: where each one is, and which of them are joints."""

from dataclasses import dataclass

import numpy as np

from shapematch.io.checks import Unusable
from shapematch.io.gltf.document import Document
from shapematch.io.gltf.transforms import node_matrix
from shapematch.shape import Skin


@dataclass(frozen=True)
class NodeTree:
    shown: list[int]  # the default scene's nodes, depth first
    to_world: dict[int, np.ndarray]  # (4, 4) for every node
    joints: dict[int, int]  # a number for each node that some skin uses
    joint_above: dict[int, int]  # for every node, the nearest joint among its ancestors, or -1
    parents: dict[int, int]  # for every node, depth first; -1 for a root

    def chain(self, joint: int) -> list[int]:
        """The nodes between a joint's node and the joint above it, or the scene, nearest first."""
        between, node = [], self.parents[joint]
        while node >= 0 and node not in self.joints:
            between.append(node)
            node = self.parents[node]
        return between


def read_scene(document: Document) -> NodeTree:
    nodes = document.tree.get("nodes", [])
    children = [child for node in nodes for child in node.get("children", ())]
    roots = sorted(set(range(len(nodes))) - set(children))
    if len(set(children)) != len(children):
        raise Unusable("has a node with two parents; export it again")
    skins = document.tree.get("skins", ())
    joints = {node: number for number, node in enumerate(dict.fromkeys(j for skin in skins for j in skin["joints"]))}
    to_world: dict[int, np.ndarray] = {}
    joint_above: dict[int, int] = {}
    parents = dict(_depth_first(document, roots))
    for index, parent in parents.items():
        to_world[index] = to_world.get(parent, np.eye(4)) @ node_matrix(nodes[index])
        joint_above[index] = joints.get(parent, joint_above.get(parent, -1))
    if len(to_world) != len(nodes):
        raise Unusable("has a node that is its own ancestor; export it again")
    if document.tree.get("scenes"):
        roots = list(dict.fromkeys(document.item("scenes", document.tree.get("scene", 0)).get("nodes", ())))
    shown = dict.fromkeys(index for index, _ in _depth_first(document, roots))
    return NodeTree(list(shown), to_world, joints, joint_above, parents)


def build_skin(document: Document, scene: NodeTree, joints: np.ndarray, weights: np.ndarray) -> Skin:
    """Joint -1 stands for parts that no joint moves; they get a still joint of their own."""
    names = [str(document.item("nodes", node).get("name", f"joint {number}")) for node, number in scene.joints.items()]
    parents = [scene.joint_above[node] for node in scene.joints]
    rest = [scene.to_world[node] for node in scene.joints]
    armature = scene.to_world.get(scene.parents[list(scene.joints)[parents.index(-1)]])
    if (joints < 0).any():
        joints = np.where(joints < 0, len(names), joints)
        names, parents, rest = [*names, "still"], [*parents, -1], [*rest, np.eye(4)]
    return Skin(joints, weights, tuple(names), np.array(parents), np.array(rest), armature)


def _depth_first(document: Document, roots: list[int]) -> list[tuple[int, int]]:
    """(node, parent), with -1 for a root's parent."""
    visits, stack, seen = [], [(root, -1) for root in reversed(roots)], set()
    while stack:
        index, parent = stack.pop()
        if index not in seen:
            seen.add(index)
            visits.append((index, parent))
            stack += [(child, index) for child in reversed(document.item("nodes", index).get("children", []))]
    return visits
