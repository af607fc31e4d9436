"""A shape as GLB. One that came from glTF is written by editing that file, and any other by editing an empty one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import BinaryIO

import numpy as np

from shapematch.arguments import as_list, require_instance, require_positive
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.io.checks import Unusable, blaming, checked, checked_vertices
from shapematch.io.conventions import is_far
from shapematch.io.gltf.changes import Changes, differ
from shapematch.io.gltf.clips import FileClips, morph_defaults, read_clips
from shapematch.io.gltf.document import Document, Json, extras_of, refusing_malformed
from shapematch.io.gltf.materials import MaterialWriter
from shapematch.io.gltf.mesh_editing import BlockEditor
from shapematch.io.gltf.pruning import pruning
from shapematch.io.gltf.reader import Block, read_shape
from shapematch.io.gltf.rig_editing import ClipWriter, add_skeleton, joints_and_tips, pose_skeleton
from shapematch.io.gltf.scene import read_scene
from shapematch.io.sidecars import SidecarWriter
from shapematch.shape import Animation, Shape

_POINTS = 0


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter | None = None) -> None:
    # Positions are single precision, but a node's translation is not.
    origin = shape.vertices.mean(axis=0) if is_far(shape.vertices) else np.zeros(3)
    document, before, blocks = _open_original(shape) or _open_empty(shape, origin)
    with pruning(document) as spare_nodes:
        _edit(document, Changes(before, shape), blocks, origin, spare_nodes)
    stream.writelines(document.pieces())


def save_animation(
    shape: Shape,
    frames: Sequence[np.ndarray] | np.ndarray,
    path: PathLike,
    fps: float = 24.0,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Write a GLB that plays `frames`, each (n, 3) vertices for the shape's mesh, blending from one to the next.

    The first frame is the rest pose and each later one is a morph target. The clip comes before the shape's own.
    """
    require_instance(Shape, "a Shape", shape=shape)
    require_positive(fps=fps)
    frames = as_list(frames, "frames")
    with blaming(path), atomic_output(path, [*shape.files, *inputs]) as scratch:
        if scratch.suffix.lower() != ".glb":
            raise Unusable("an animation is written as GLB; end the name in .glb")
        frames = [checked_vertices(frame) for frame in frames]
        if len(frames) < 2 or any(len(frame) != len(shape.vertices) for frame in frames):
            raise Unusable(f"an animation needs two or more frames of {len(shape.vertices)} vertices each")
        morphs = {f"frame {number}": frames[number] - frames[0] for number in range(1, len(frames))}
        weights = dict(zip(morphs, np.eye(len(morphs), len(frames), 1), strict=True))
        clip = Animation(shape.name, np.arange(len(frames)) / fps, None, weights)
        clips = clip, *(own for own in shape.animations if own.name != clip.name)
        played = shape.replace(vertices=frames[0], morphs={**shape.morphs, **morphs}, animations=clips)
        with scratch.open("wb") as stream:
            write(checked(played), stream)


def _open_original(shape: Shape) -> tuple[Document, Shape, list[Block]] | None:
    """None unless it came from glTF and still has that file's vertices and triangles."""
    if not shape.original or shape.original.format != "glb":
        return None
    with refusing_malformed(), np.errstate(all="ignore"):
        document = Document(shape.original.data)
        before, blocks = read_shape(document)
    if len(before.vertices) != len(shape.vertices) or differ(np.sort(before.faces), np.sort(shape.faces)):
        return None
    return document, before, blocks


def _open_empty(shape: Shape, origin: np.ndarray) -> tuple[Document, Shape, list[Block]]:
    document = Document()
    primitive: Json = {"attributes": {}} | ({} if len(shape.faces) else {"mode": _POINTS})
    mesh = document.add("meshes", {"name": shape.name, "primitives": [primitive]})
    place = {"translation": origin.tolist()} if origin.any() and not shape.skin else {}
    node = document.add("nodes", {"name": shape.name, "mesh": mesh, **place})
    document.tree["scene"] = document.add("scenes", {"nodes": [node]})
    block = Block(node, slice(0, len(shape.vertices)), np.eye(4), [(primitive, slice(0, len(shape.faces)))])
    return document, Shape(np.empty((0, 3))), [block]


def _edit(document: Document, changes: Changes, blocks: list[Block], origin: np.ndarray, spare_nodes: set[int]) -> None:
    skin, old_scene = changes.after.skin, read_scene(document)
    joints, skin_number = list(old_scene.joints), None
    had_clips = _compare_clips(document, changes)
    if changes.new_skin:
        spare_nodes |= joints_and_tips(old_scene)
        joints, skin_number = add_skeleton(document, skin) if skin else ([], None)
    if skin and changes.new_rest:
        pose_skeleton(document, skin, joints, origin)
    to_world, bound = read_scene(document).to_world, np.eye(4)
    bound[:3, 3] = origin

    materials, relisted = MaterialWriter(document), False
    users = Counter(node.get("mesh") for node in document.tree["nodes"])
    for index, grouped in groupby(blocks, lambda block: block.node):
        node, own = document.item("nodes", index), list(grouped)
        if changes.new_skin:
            node.pop("skin", None)
            node |= {"skin": skin_number} if skin else {}
        frame = (bound if "skin" in node else to_world[index]) if changes.new_rest or changes.is_new else None
        old = document.item("meshes", node["mesh"])
        mesh = _edit_mesh(document, changes, own, frame, materials)
        relisted |= len(mesh["primitives"][0].get("targets", ())) != len(old["primitives"][0].get("targets", ()))
        relisted |= extras_of(mesh).get("targetNames") != extras_of(old).get("targetNames")
        if mesh != old and users[node["mesh"]] > 1:  # other nodes show the old one
            users[node["mesh"]] -= 1
            node["mesh"] = document.add("meshes", mesh)
        else:
            document.tree["meshes"][node["mesh"]] = mesh

    if had_clips is not None or changes.new_rest or relisted:
        stale = {"poses"} if changes.new_rest else set()
        stale |= {"weights"} if relisted else set()
        clips = changes.after.animations
        same = {clip.name: {"poses", "weights"} for clip in clips} if had_clips is None else had_clips
        writer = ClipWriter(document, old_scene, joints, spare_nodes)
        writer.write(clips, {name: kept - stale for name, kept in same.items()})


def _compare_clips(document: Document, changes: Changes) -> dict[str, set[str]] | None:
    """For each of the shape's clips, which of its "poses" and "weights" the file has. None if they are the file's."""
    clips = changes.after.animations
    if isinstance(clips, FileClips) and clips.original is changes.after.original:
        return None
    with refusing_malformed():
        held = {clip.name: clip for clip in read_clips(document)} if clips else {}
    same: dict[str, set[str]] = {}
    for clip in clips:
        if (old := held.get(clip.name)) and not differ(old.times, clip.times):
            names = {*old.weights, *clip.weights}
            changed = {
                "poses": differ(old.poses, clip.poses),
                "weights": any(differ(old.weights.get(name), clip.weights.get(name)) for name in names),
            }
            same[clip.name] = {part for part, is_changed in changed.items() if not is_changed}
    return same


def _edit_mesh(
    document: Document, changes: Changes, blocks: list[Block], to_world: np.ndarray | None, materials: MaterialWriter
) -> Json:
    """A copy of the mesh that one node's blocks come from, with the changes made. None keeps the blocks' frames."""
    node, after = document.item("nodes", blocks[0].node), changes.after
    mesh = document.item("meshes", node["mesh"])
    defaults = morph_defaults(node, mesh)

    def belongs(name: str) -> bool:
        """A morph goes on the meshes that it moves; one that moves nothing still keeps its name."""
        offsets = after.morphs[name]
        return any(offsets[block.rows].any() for block in blocks) or not (
            name in changes.before.morphs or offsets.any()
        )

    morphs = [name for name in defaults if name in after.morphs]
    morphs += [name for name in after.morphs if name not in defaults and belongs(name)]
    extras = dict(extras_of(mesh))
    replaced: dict[int, list[Json]] = {}
    for block in blocks:
        editor = BlockEditor(document, changes, block, block.to_world if to_world is None else to_world, morphs)
        replaced |= dict(zip((id(old) for old, _ in block.primitives), editor.edit(materials), strict=True))
        if editor.scalar_notes:
            extras["scalars"] = extras.get("scalars", {}) | editor.scalar_notes
    edited = mesh | {"primitives": [new for old in mesh["primitives"] for new in replaced.get(id(old), [old])]}
    if morphs != list(defaults):
        extras["targetNames"] = morphs
        for holder in node, edited:
            if holder.pop("weights", None) and morphs:
                holder["weights"] = [defaults.get(name, 0.0) for name in morphs]
    if after.system != changes.before.system:
        extras["system"] = after.system
    return edited | ({"extras": extras} if extras != extras_of(mesh) else {})
