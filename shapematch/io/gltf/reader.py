"""A glTF scene as one shape, in world coordinates.

Vertices follow the scene's nodes depth first, then each mesh's primitives, then their own order. Primitives of one node
that share their attributes share their vertices. Nothing is welded, so a vertex on a UV seam appears on each side.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.checks import Unusable, check_counts, check_indices
from shapematch.io.gltf.document import Document, to_srgb
from shapematch.io.gltf.scene import Scene, build_skin, read_scene
from shapematch.io.polygons import fan_corners, unstrip
from shapematch.io.sidecars import texture_fields
from shapematch.shape import Groups, Shape, Texture

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_MAX_MORPH_OFFSETS = 500_000_000  # vertices times morphs: 12 GB
_MAX_PRIMITIVES = 100_000
_MALFORMED = LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError, struct.error


@dataclass(frozen=True)
class _Block:
    """The vertices that one or more primitives share."""

    vertices: np.ndarray
    is_mirrored: bool
    colors: np.ndarray | None
    scalars: dict[str, np.ndarray]
    morphs: dict[str, np.ndarray]
    joints: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class _Part:
    """The faces of one primitive."""

    faces: np.ndarray
    uvs: np.ndarray | None
    texture: Texture | None
    group: str


def read(path: Path) -> Shape:
    try:
        return _read(Document(path))
    except _MALFORMED as error:
        raise Unusable("is not valid glTF 2.0, or was cut short; copy or export it again") from error


def _read(document: Document) -> Shape:
    scene = read_scene(document)
    nodes = {index: node for index in scene.shown if "mesh" in (node := document.item("nodes", index))}
    meshes = {index: document.item("meshes", node["mesh"]) for index, node in nodes.items()}
    primitives = _list_primitives(document, meshes)
    blocks: dict[tuple[int, str], tuple[_Block, int]] = {}
    parts, count = [], 0
    for key, primitive in primitives:
        index = key[0]
        if key not in blocks:
            blocks[key] = _read_block(document, scene, index, primitive), count
            count += len(blocks[key][0].vertices)
        name = nodes[index].get("name") or meshes[index].get("name") or f"node {index}"
        parts.append(_read_part(document, primitive, *blocks[key], str(_extras(primitive).get("group", name))))
    if not parts:
        raise Unusable("its scene has no mesh; export it again with one")

    fields = _join_blocks([block for block, _ in blocks.values()]) | _join_parts(parts)
    joints, weights = fields.pop("joints"), fields.pop("weights")
    if len(fields["groups"].names) < 2 and not any("group" in _extras(primitive) for _, primitive in primitives):
        del fields["groups"]
    system = _extras(next(iter(meshes.values()))).get("system")
    skin = build_skin(document, scene, joints, weights) if any("skin" in node for node in nodes.values()) else None
    return Shape(
        **fields, skin=skin, sidecars=document.sidecars.found, system=system if system in ("RAS", "LPS") else None
    )


def _extras(item: dict[str, Any]) -> dict[str, Any]:
    return extras if isinstance(extras := item.get("extras"), dict) else {}


def _morph_names(mesh: dict[str, Any], primitive: dict[str, Any]) -> list[str]:
    names, count = list(map(str, _extras(mesh).get("targetNames", ()))), len(primitive.get("targets", ()))
    return names if len(set(names)) == len(names) == count else [f"morph {number}" for number in range(count)]


def _list_primitives(document: Document, meshes: dict[int, Any]) -> list[tuple[tuple[int, str], dict[str, Any]]]:
    """Each with the key of its vertices. Instances can multiply a small file, so the sum is checked as it grows."""
    listed, keys, morphs, vertices, corners = [], set(), set(), 0, 0
    for index, mesh in meshes.items():
        for primitive in mesh["primitives"]:
            if (positions := primitive["attributes"].get("POSITION")) is None:
                continue
            key = index, repr(sorted(primitive["attributes"].items()))
            vertices += 0 if key in keys else document.item("accessors", positions)["count"]
            corners += document.item("accessors", primitive.get("indices", positions))["count"]
            morphs |= set(_morph_names(mesh, primitive))
            check_counts(vertices, corners // 3)
            if vertices * len(morphs) > _MAX_MORPH_OFFSETS:
                raise Unusable(f"has over {_MAX_MORPH_OFFSETS:,} morph offsets; export it with fewer morphs")
            keys.add(key)
            listed.append((key, primitive))
        if len(listed) > _MAX_PRIMITIVES:
            raise Unusable(f"its scene is over the limit of {_MAX_PRIMITIVES:,} pieces; export only the shape to match")
    return listed


def _read_block(document: Document, scene: Scene, index: int, primitive: dict[str, Any]) -> _Block:
    node, attributes = document.item("nodes", index), primitive["attributes"]
    mesh = document.item("meshes", node["mesh"])
    positions = document.array(attributes["POSITION"])

    def per_vertex(accessor: int) -> np.ndarray:
        if document.item("accessors", accessor)["count"] != len(positions):
            raise Unusable("has an attribute whose length is not its mesh's; export it again")
        return document.array(accessor)

    if "skin" in node and "JOINTS_0" in attributes:
        joints, weights, matrix = _read_influences(document, scene, node["skin"], attributes, per_vertex)
    else:
        joints = np.broadcast_to(scene.joints.get(index, scene.joint_above[index]), (len(positions), 1))
        weights, matrix = np.ones((len(positions), 1)), scene.to_world[index]
    linear = matrix[..., :3, :3]

    def turned(vectors: np.ndarray) -> np.ndarray:
        return vectors @ linear.T if linear.ndim == 2 else np.einsum("nij,nj->ni", linear, vectors)

    morphs = {
        name: turned(per_vertex(target["POSITION"])) if "POSITION" in target else np.zeros(positions.shape)
        for name, target in zip(_morph_names(mesh, primitive), primitive.get("targets", ()), strict=True)
    }
    scalars = {}
    for key, accessor in attributes.items():
        if key.startswith("_") and document.item("accessors", accessor)["type"] == "SCALAR":
            values, about = per_vertex(accessor)[:, 0], _extras(mesh).get("scalars", {}).get(key, {})
            is_whole = about.get("whole", values.dtype.kind != "f")
            scalars[str(about.get("name", key[1:].lower()))] = values.astype(np.int64 if is_whole else np.float64)
    colors = None
    if "COLOR_0" in attributes:
        colors = to_srgb(np.clip(np.nan_to_num(per_vertex(attributes["COLOR_0"])[:, :3].astype(float)), 0, 1))
    is_mirrored = bool(np.linalg.det(linear.reshape(-1, 3, 3)[0]) < 0)
    return _Block(turned(positions) + matrix[..., :3, 3], is_mirrored, colors, scalars, morphs, joints, weights)


def _read_influences(
    document: Document, scene: Scene, index: int, attributes: dict[str, int], per_vertex: Callable[[int], np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Joints, weights, and each vertex's (4, 4) matrix to the pose that the skeleton stands in."""
    skin = document.item("skins", index)
    sets = sorted(key.removeprefix("JOINTS") for key in attributes if key.startswith("JOINTS_"))
    joints = np.hstack([per_vertex(attributes["JOINTS" + number]) for number in sets]).astype(np.int64)
    weights = np.hstack([per_vertex(attributes["WEIGHTS" + number]) for number in sets]).astype(np.float64)
    check_indices(joints, len(skin["joints"]), "joint")
    weights[weights.sum(axis=1) == 0, 0] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    matrices = np.array([scene.to_world[node] for node in skin["joints"]])
    if "inverseBindMatrices" in skin:
        inverse_binds = document.array(skin["inverseBindMatrices"])[: len(matrices)]
        matrices = matrices @ inverse_binds.reshape(-1, 4, 4).transpose(0, 2, 1)
    blended = np.sum([w[:, None, None] * matrices[j] for j, w in zip(joints.T, weights.T, strict=True)], axis=0)
    return np.array([scene.joints[node] for node in skin["joints"]])[joints], weights, blended


def _read_part(document: Document, primitive: dict[str, Any], block: _Block, offset: int, group: str) -> _Part:
    count, mode = len(block.vertices), primitive.get("mode", _TRIANGLES)
    row = document.array(primitive["indices"]).ravel().astype(np.int64) if "indices" in primitive else np.arange(count)
    check_indices(row, count)
    if mode == _TRIANGLES:
        faces = row.reshape(-1, 3)
    elif mode == _STRIP:
        faces = unstrip(row)
    else:  # points and lines have no faces
        faces = row[fan_corners(np.array([len(row) if mode == _FAN else 0]))]
    if block.is_mirrored:
        faces = faces[:, [0, 2, 1]]

    material = document.item("materials", primitive["material"]) if "material" in primitive else {}
    reference = material.get("pbrMetallicRoughness", {}).get("baseColorTexture", {})
    transform = reference.get("extensions", {}).get("KHR_texture_transform", {})
    accessor = primitive["attributes"].get(f"TEXCOORD_{transform.get('texCoord', reference.get('texCoord', 0))}")
    if accessor is None or not len(faces):
        return _Part(faces + offset, None, None, group)
    cos, sin = np.cos(angle := float(transform.get("rotation", 0))), np.sin(angle)
    uvs = (document.array(accessor)[faces] * transform.get("scale", 1)) @ [[cos, -sin], [sin, cos]]
    uvs = (uvs + transform.get("offset", 0)) * [1, -1] + [0, 1]  # glTF's v runs down from the top
    return _Part(faces + offset, uvs, document.texture(reference["index"]) if reference else None, group)


def _joined(arrays: list[np.ndarray | None], counts: list[int], fill: int) -> np.ndarray | None:
    """End to end, with `fill` for the pieces that have none."""
    if (model := next((array for array in arrays if array is not None), None)) is None:
        return None
    pieces = zip(arrays, counts, strict=True)
    return np.concatenate([np.full((n, *model.shape[1:]), fill, model.dtype) if a is None else a for a, n in pieces])


def _join_blocks(blocks: list[_Block]) -> dict[str, Any]:
    counts, width = [len(block.vertices) for block in blocks], max(block.joints.shape[1] for block in blocks)
    fields: dict[str, Any] = {"vertices": np.concatenate([block.vertices for block in blocks])}
    fields["colors"] = _joined([block.colors for block in blocks], counts, 1)
    for key in "joints", "weights":
        arrays = [getattr(block, key) for block in blocks]
        fields[key] = np.concatenate([np.pad(array, ((0, 0), (0, width - array.shape[1]))) for array in arrays])
    for key in "scalars", "morphs":
        tables = [getattr(block, key) for block in blocks]
        names = dict.fromkeys(name for table in tables for name in table)
        fields[key] = {name: _joined([table.get(name) for table in tables], counts, 0) for name in names}
    return fields


def _join_parts(parts: list[_Part]) -> dict[str, Any]:
    counts = [len(part.faces) for part in parts]
    owners = np.repeat(np.arange(len(parts)), counts)
    places = {name: place for place, name in enumerate(dict.fromkeys(part.group for part in parts))}
    return {
        "faces": np.concatenate([part.faces for part in parts]),
        "uvs": _joined([part.uvs for part in parts], counts, 0),
        "groups": Groups(np.array([places[part.group] for part in parts])[owners], tuple(places)),
        **texture_fields([part.texture for part in parts], owners),
    }
