"""A shape, or an animation of one, as GLB."""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np

from shapematch.arguments import as_list, require_instance, require_positive
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.io.checks import Unusable, blaming, checked, checked_vertices
from shapematch.io.conventions import is_far, property_name
from shapematch.io.distinct import distinct_rows
from shapematch.io.gltf.document import INDEX_DATA, VERTEX_DATA, Builder, to_linear
from shapematch.io.sidecars import SidecarWriter
from shapematch.shape import Shape, Skin

_POINTS = 0


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter) -> None:
    _build(shape).write(stream)


def save_animation(
    shape: Shape,
    frames: Sequence[np.ndarray] | np.ndarray,
    path: PathLike,
    fps: float = 24.0,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Write a GLB that plays `frames`, each (n, 3) vertices for the shape's mesh, blending from one to the next.

    The first frame is the rest pose and each later one is a morph target. They replace the shape's own skin and morphs.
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
        builder = _build(checked(shape.replace(vertices=frames[0], morphs=morphs, skin=None)))
        sampler = {
            "input": builder.add_array(np.arange(len(frames)) / fps, bounds=True),
            "output": builder.add_array(np.eye(len(frames), len(morphs), -1).ravel()),
            "interpolation": "LINEAR",
        }
        channel = {"sampler": 0, "target": {"node": 0, "path": "weights"}}
        builder.add("animations", {"name": shape.name, "samplers": [sampler], "channels": [channel]})
        with scratch.open("wb") as stream:
            builder.write(stream)


def _build(shape: Shape) -> Builder:
    """The shape is node 0."""
    builder = Builder()
    originals, faces, uvs = _split_seams(shape)

    def per_vertex(values: np.ndarray, kind: str = "<f4", bounds: bool = False) -> int:
        return builder.add_array(values.astype(kind).take(originals, axis=0), kind, VERTEX_DATA, bounds)

    # Positions are single precision, but a node's translation is not.
    origin = shape.vertices.mean(axis=0) if is_far(shape.vertices) else np.zeros(3)
    attributes = {"POSITION": per_vertex(shape.vertices - origin, bounds=True)}
    extras: dict[str, Any] = {"system": shape.system} if shape.system else {}
    if uvs is not None:
        attributes["TEXCOORD_0"] = builder.add_array(uvs * [1, -1] + [0, 1], target=VERTEX_DATA)
    if shape.colors is not None:
        attributes["COLOR_0"] = per_vertex(to_linear(np.clip(shape.colors, 0, 1)))
    taken: set[str] = set()
    for name, values in shape.scalars.items():
        key = "_" + property_name(name, taken).upper()
        attributes[key] = per_vertex(values)
        extras.setdefault("scalars", {})[key] = {"name": name, "whole": values.dtype.kind != "f"}
    for number, (joints, weights) in enumerate(_in_fours(shape.skin) if shape.skin else ()):
        attributes |= {f"JOINTS_{number}": per_vertex(joints, "<u2"), f"WEIGHTS_{number}": per_vertex(weights)}

    common: dict[str, Any] = {"attributes": attributes}
    if shape.morphs:
        common["targets"] = [{"POSITION": per_vertex(offsets, bounds=True)} for offsets in shape.morphs.values()]
        extras["targetNames"] = list(shape.morphs)
    primitives = [common | part for part in _add_parts(builder, shape, faces)]
    mesh = builder.add("meshes", {"name": shape.name, "primitives": primitives, "extras": extras})
    node: dict[str, Any] = {"name": shape.name, "mesh": mesh}
    roots = [builder.add("nodes", node)]
    if shape.skin:
        roots.append(_add_skin(builder, shape.skin, origin))
        node["skin"] = 0
    elif origin.any():
        node["translation"] = origin.tolist()
    builder.tree["scene"] = builder.add("scenes", {"nodes": roots})
    return builder


def _split_seams(shape: Shape) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """glTF has one UV a vertex. The shape's vertices keep their numbers, and the copies that seams need follow them.

    Returns each written vertex's original, the faces, and each written vertex's UV.
    """
    count = len(shape.vertices)
    if shape.uvs is None or not len(shape.faces):
        return np.arange(count), shape.faces, None
    corners, corner_uvs = shape.faces.ravel(), shape.uvs.reshape(-1, 2)
    firsts, wedges = distinct_rows(np.column_stack([corners, corner_uvs]).astype(np.float64))
    numbers = corners[firsts]
    is_copy = np.ones(len(firsts), bool)
    is_copy[np.unique(numbers, return_index=True)[1]] = False
    originals = np.concatenate([np.arange(count), numbers[is_copy]])
    numbers[is_copy] = np.arange(count, len(originals))
    uvs = np.zeros((len(originals), 2))
    uvs[numbers] = corner_uvs[firsts]
    return originals, numbers[wedges].reshape(-1, 3), uvs


def _add_parts(builder: Builder, shape: Shape, faces: np.ndarray) -> list[dict[str, Any]]:
    """The faces and material of a primitive for each pairing of a group and a texture."""
    if not len(faces):
        return [{"mode": _POINTS}]
    textures = shape.textures if shape.uvs is not None else ()
    for texture in textures:
        data, kind = texture.portable
        image = builder.add("images", {"bufferView": builder.add_bytes(data), "mimeType": f"image/{kind}"})
        builder.add("textures", {"source": image})
    choices = len(shape.textures) + 1
    keys = shape.texture_ids() + 1
    if shape.groups:
        keys = keys + shape.groups.ids.astype(np.int64) * choices
    order = np.argsort(keys, kind="stable")
    parts = []
    for members in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        group, choice = divmod(int(keys[members[0]]), choices)
        surface: dict[str, Any] = {"metallicFactor": 0.0, "roughnessFactor": 0.8}
        if choice and textures:
            surface["baseColorTexture"] = {"index": choice - 1}
        name = shape.groups.names[group] if shape.groups else shape.name
        part = {
            "indices": builder.add_array(faces.take(members, axis=0).ravel(), "<u4", INDEX_DATA),
            "material": builder.add("materials", {"name": name, "pbrMetallicRoughness": surface, "doubleSided": True}),
        }
        parts.append(part | ({"extras": {"group": name}} if shape.groups else {}))
    return parts


def _in_fours(skin: Skin) -> list[tuple[np.ndarray, np.ndarray]]:
    """Influences come in sets of four. Many programs read only the first set, so the strongest go there."""
    order = np.argsort(-skin.weights, axis=1, kind="stable")
    padding = (0, 0), (0, -order.shape[1] % 4)
    joints, weights = (np.pad(np.take_along_axis(a, order, axis=1), padding) for a in (skin.joints, skin.weights))
    joints = np.where(weights > 0, joints, 0)
    return [(joints[:, first : first + 4], weights[:, first : first + 4]) for first in range(0, joints.shape[1], 4)]


def _add_skin(builder: Builder, skin: Skin, origin: np.ndarray) -> int:
    """Returns the node that holds the skeleton."""
    try:
        to_joints = np.linalg.inv(skin.rest)
    except np.linalg.LinAlgError as error:
        raise Unusable("a joint has no scale; mend the skeleton first") from error
    first = len(builder.tree["nodes"])

    def children(parent: int) -> dict[str, list[int]]:
        found = (first + np.flatnonzero(skin.parents == parent)).tolist()
        return {"children": found} if found else {}

    for joint, (name, parent) in enumerate(zip(skin.names, skin.parents, strict=True)):
        local = to_joints[parent] @ skin.rest[joint] if parent >= 0 else skin.rest[joint]
        builder.add("nodes", {"name": name, "matrix": local.T.ravel().tolist(), **children(joint)})
    to_joints[:, :3, 3] += to_joints[:, :3, :3] @ origin
    inverse_binds = builder.add_array(to_joints.transpose(0, 2, 1))
    builder.add("skins", {"joints": list(range(first, first + len(skin.names))), "inverseBindMatrices": inverse_binds})
    return builder.add("nodes", {"name": "skeleton", **children(-1)})
