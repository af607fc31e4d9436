"""A glTF scene as one shape, in world coordinates.

Vertices follow the scene's nodes depth first, then each mesh's primitives, then their own order. Primitives of one node
that share their attributes share their vertices. Nothing is welded, so a vertex on a UV seam appears on each side.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.checks import Unusable, check_counts, check_indices
from shapematch.io.gltf.clips import FileClips, morph_defaults, morph_names
from shapematch.io.gltf.compression import decompress
from shapematch.io.gltf.document import Document, Json, extras_of, refusing_malformed
from shapematch.io.gltf.materials import MaterialReader, transform_uvs
from shapematch.io.gltf.scalars import decode_scalar
from shapematch.io.gltf.scene import NodeTree, build_skin, read_scene
from shapematch.io.gltf.transforms import apply_linear, normal_matrix
from shapematch.io.materials import base_slot, is_decodable, to_srgb
from shapematch.io.normals import normalize
from shapematch.io.polygons import fan_corners, unstrip
from shapematch.io.sidecars import SidecarReader, texture_fields
from shapematch.shape import Groups, Material, Materials, Normals, Original, Shape

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_MAX_MORPH_OFFSETS = 500_000_000  # vertices times morphs: 12 GB
_MAX_PRIMITIVES = 100_000
_NO_MATERIAL = Material()


@dataclass(frozen=True)
class Block:
    """Where in the file a run of the shape's vertices is. One or more primitives of a node's mesh share them."""

    node: int
    rows: slice  # of the shape's vertices
    to_world: np.ndarray  # (4, 4), or (k, 4, 4) where a skin poses each vertex
    primitives: list[tuple[Json, slice]] = field(default_factory=list)  # each with its run of the shape's faces


def is_mirroring(to_world: np.ndarray) -> bool:
    return bool(np.linalg.det(to_world.reshape(-1, 4, 4)[0, :3, :3]) < 0)


@dataclass(frozen=True)
class _VertexData:
    vertices: np.ndarray
    normals: np.ndarray | None
    colors: np.ndarray | None
    scalars: dict[str, np.ndarray]
    morphs: dict[str, np.ndarray]
    joints: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class _FaceData:
    """Of one primitive."""

    faces: np.ndarray
    uv_sets: list[np.ndarray | None]
    group: str
    part: str
    material: tuple[str, Material]


def read(path: Path) -> Shape:
    data, sidecars = path.read_bytes(), SidecarReader(path)
    with refusing_malformed():
        document = Document(data, sidecars)
        decompress(document)
        shape = read_shape(document)[0]
        original = Original("glb", data if document.is_self_contained else b"".join(document.pieces()))
        count = len(document.tree.get("animations", ()))
    clips = FileClips(original, count, str(path)) if count else ()
    return shape.replace(sidecars=sidecars.found, original=original, animations=clips)


def read_shape(document: Document) -> tuple[Shape, list[Block]]:
    """All but its animations."""
    scene = read_scene(document)
    nodes = {index: node for index in scene.shown if "mesh" in (node := document.item("nodes", index))}
    meshes = {index: document.item("meshes", node["mesh"]) for index, node in nodes.items()}
    primitives = _list_primitives(document, meshes)
    if not primitives:
        raise Unusable("its scene has no mesh; export it again with one")
    read_material = cache(MaterialReader(document).read)
    blocks: dict[tuple[int, str], Block] = {}
    vertex_data, face_data, vertex_count, face_count = [], [], 0, 0
    for key, primitive in primitives:
        node, mesh = nodes[key[0]], meshes[key[0]]
        if key not in blocks:
            data, to_world = _read_vertices(document, scene, key[0], primitive)
            vertex_data.append(data)
            blocks[key] = Block(
                key[0], slice(vertex_count, vertex_count := vertex_count + len(data.vertices)), to_world
            )
        faces = _read_faces(document, primitive, blocks[key])
        blocks[key].primitives.append((primitive, slice(face_count, face_count := face_count + len(faces))))
        title, material, layouts = "default", _NO_MATERIAL, [{"texCoord": 0}]
        if (number := primitive.get("material")) is not None:
            material, layouts = read_material(number)
            title = str(document.item("materials", number).get("name") or f"material {number}")
        name = node.get("name") or mesh.get("name") or f"node {key[0]}"
        names = str(extras_of(primitive).get("group", name)), str(mesh.get("name") or name)
        uv_sets = [_read_uvs(document, primitive, faces, layout) for layout in layouts]
        face_data.append(_FaceData(faces + blocks[key].rows.start, uv_sets, *names, (title, material)))

    fields = _join_vertices(vertex_data) | _join_faces(face_data)
    joints, weights, normals = fields.pop("joints"), fields.pop("weights"), fields.pop("normals")
    if len(fields["groups"].names) < 2 and not any("group" in extras_of(primitive) for _, primitive in primitives):
        del fields["groups"]
    if normals is not None and face_count:
        fields["normals"] = Normals(normals, fields["faces"], fields["vertices"])
    system = extras_of(next(iter(meshes.values()))).get("system")
    skin = build_skin(document, scene, joints, weights) if any("skin" in node for node in nodes.values()) else None
    return Shape(**fields, skin=skin, system=system if system in ("RAS", "LPS") else None), list(blocks.values())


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
            morphs |= set(morph_names(mesh, primitive))
            check_counts(vertices, corners // 3)
            if vertices * len(morphs) > _MAX_MORPH_OFFSETS:
                raise Unusable(f"has over {_MAX_MORPH_OFFSETS:,} morph offsets; export it with fewer morphs")
            keys.add(key)
            listed.append((key, primitive))
        if len(listed) > _MAX_PRIMITIVES:
            raise Unusable(f"its scene is over the limit of {_MAX_PRIMITIVES:,} pieces; export only the shape to match")
    return listed


def _read_vertices(document: Document, scene: NodeTree, index: int, primitive: Json) -> tuple[_VertexData, np.ndarray]:
    """As the scene shows them, with the matrices that took them there."""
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
    morphs = {
        name: apply_linear(linear, per_vertex(target["POSITION"]))
        if "POSITION" in target
        else np.zeros(positions.shape)
        for name, target in zip(morph_names(mesh, primitive), primitive.get("targets", ()), strict=True)
    }
    vertices = apply_linear(linear, positions) + matrix[..., :3, 3]
    for name, weight in morph_defaults(node, mesh).items():
        if weight and name in morphs:
            vertices += weight * morphs[name]
    scalars = {}
    for key, note in scalar_notes(document, mesh, attributes).items():
        scalars[note["name"]] = decode_scalar(per_vertex(attributes[key])[:, 0], note)
    normals = colors = None
    if "NORMAL" in attributes:
        normals = normalize(apply_linear(normal_matrix(linear), np.nan_to_num(per_vertex(attributes["NORMAL"]))))
    if "COLOR_0" in attributes:
        colors = to_srgb(np.clip(np.nan_to_num(per_vertex(attributes["COLOR_0"])[:, :3].astype(float)), 0, 1))
    return _VertexData(vertices, normals, colors, scalars, morphs, joints, weights), matrix


def scalar_notes(document: Document, mesh: Json, attributes: dict[str, int]) -> dict[str, Json]:
    """For each attribute that is a scalar field, what `encode_scalar` noted, or at least its name."""
    keys = (
        key for key, at in attributes.items() if key[0] == "_" and document.item("accessors", at)["type"] == "SCALAR"
    )
    notes = {key: extras_of(mesh).get("scalars", {}).get(key, {}) for key in keys}
    return {key: note | {"name": str(note.get("name", key[1:].lower()))} for key, note in notes.items()}


def _read_influences(
    document: Document, scene: NodeTree, index: int, attributes: dict[str, int], per_vertex: Callable[[int], np.ndarray]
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


def _read_faces(document: Document, primitive: Json, block: Block) -> np.ndarray:
    """(m, 3), counting from the block's first vertex."""
    count, mode = block.rows.stop - block.rows.start, primitive.get("mode", _TRIANGLES)
    row = document.array(primitive["indices"]).ravel().astype(np.int64) if "indices" in primitive else np.arange(count)
    check_indices(row, count)
    if mode == _TRIANGLES:
        faces = row.reshape(-1, 3)
    elif mode == _STRIP:
        faces = unstrip(row)
    else:  # points and lines have no faces
        faces = row[fan_corners(np.array([len(row) if mode == _FAN else 0]))]
    return faces[:, [0, 2, 1]] if is_mirroring(block.to_world) else faces


def _read_uvs(document: Document, primitive: Json, faces: np.ndarray, layout: Json) -> np.ndarray | None:
    accessor = primitive["attributes"].get(f"TEXCOORD_{layout['texCoord']}")
    if accessor is None or not len(faces):
        return None
    return np.nan_to_num(transform_uvs(document.array(accessor), layout), posinf=0, neginf=0)[faces]


def _joined(arrays: list[np.ndarray | None], counts: list[int], fill: int) -> np.ndarray | None:
    """End to end, with `fill` for the pieces that have none."""
    if (model := next((array for array in arrays if array is not None), None)) is None:
        return None
    pieces = zip(arrays, counts, strict=True)
    return np.concatenate([np.full((n, *model.shape[1:]), fill, model.dtype) if a is None else a for a, n in pieces])


def _join_vertices(blocks: list[_VertexData]) -> dict[str, Any]:
    counts, width = [len(block.vertices) for block in blocks], max(block.joints.shape[1] for block in blocks)
    fields: dict[str, Any] = {"vertices": np.concatenate([block.vertices for block in blocks])}
    fields["colors"] = _joined([block.colors for block in blocks], counts, 1)
    fields["normals"] = _joined([block.normals for block in blocks], counts, 0)
    for key in "joints", "weights":
        arrays = [getattr(block, key) for block in blocks]
        fields[key] = np.concatenate([np.pad(array, ((0, 0), (0, width - array.shape[1]))) for array in arrays])
    for key in "scalars", "morphs":
        tables = [getattr(block, key) for block in blocks]
        names = dict.fromkeys(name for table in tables for name in table)
        fields[key] = {name: _joined([table.get(name) for table in tables], counts, 0) for name in names}
    return fields


def _join_faces(primitives: list[_FaceData]) -> dict[str, Any]:
    counts = [len(each.faces) for each in primitives]
    owners = np.repeat(np.arange(len(primitives)), counts)

    def number(values: list[Any]) -> tuple[np.ndarray, tuple[Any, ...]]:
        places = {value: place for place, value in enumerate(dict.fromkeys(values))}
        return np.array([places[value] for value in values])[owners], tuple(places)

    uvs, *extra = (_joined(list(sets), counts, 0) for sets in zip_longest(*(each.uv_sets for each in primitives)))
    bases = [material.maps.get(base_slot(material)) for _, material in (each.material for each in primitives)]
    textures = [
        base.texture if base and each.uv_sets[0] is not None and is_decodable(base.texture) else None
        for base, each in zip(bases, primitives, strict=True)
    ]
    ids, materials = number([each.material for each in primitives])
    names, definitions = zip(*materials, strict=True)
    return {
        "faces": np.concatenate([each.faces for each in primitives]),
        "uvs": uvs,
        "extra_uvs": () if uvs is None else tuple(uvs if each is None else each for each in extra),
        "groups": Groups(*number([each.group for each in primitives])),
        "parts": Groups(*number([each.part for each in primitives])) if len(owners) else None,
        "materials": Materials(ids, names, definitions) if len(owners) and definitions != (_NO_MATERIAL,) else None,
        **texture_fields(textures, owners),
    }
