"""A Shape as named plain arrays, which an .npz holds with no pickles. All but its vertices and faces are optional."""

import json
from collections.abc import Mapping
from dataclasses import fields
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.checks import Unusable, blaming, check_indices, checked
from shapematch.io.gltf.clips import FileClips
from shapematch.io.materials import check_materials
from shapematch.shape import Animation, Groups, Material, Materials, Normals, Original, Shape, Skin, Texture, TextureMap

_OPTIONAL_ARRAYS = "polygon_sizes", "uvs", "face_textures", "colors", "missing"
_RECORDS = {"groups": Groups, "parts": Groups, "skin": Skin}
_NAMED_ARRAYS = "scalars", "morphs"

Arrays = Mapping[str, np.ndarray]


def _as_bytes(data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.uint8)


def _numbered(arrays: Arrays, pattern: str) -> list[np.ndarray]:
    return [arrays[key] for key in takewhile(arrays.__contains__, map(pattern.format, count()))]


def _pack_named(key: str, named: Arrays) -> dict[str, np.ndarray]:
    values = {f"{key}_{i}": each for i, each in enumerate(named.values())}
    return {f"{key}_names": np.array(list(named)), **values} if named else {}


def _unpack_named(key: str, arrays: Arrays) -> dict[str, np.ndarray]:
    return {str(name): arrays[f"{key}_{i}"] for i, name in enumerate(arrays.get(f"{key}_names", ()))}


def _pack_materials(materials: Materials, textures: tuple[Texture, ...]) -> dict[str, np.ndarray]:
    """Maps number their pictures among the shape's textures, followed by picture_0 and so on."""
    pictures = [texture.data for texture in textures]
    maps = (each for material in materials.definitions for each in material.maps.values())
    pictures += [data for data in dict.fromkeys(each.texture.data for each in maps) if data not in pictures]
    described = [
        {
            "name": name,
            "settings": material.settings,
            "statements": material.statements,
            "maps": {slot: [pictures.index(m.texture.data), m.uv_set, m.options] for slot, m in material.maps.items()},
        }
        for name, material in zip(materials.names, materials.definitions, strict=True)
    ]
    arrays = {"materials": _as_bytes(json.dumps(described).encode()), "materials_ids": materials.ids}
    return arrays | {f"picture_{i}": _as_bytes(data) for i, data in enumerate(pictures[len(textures) :])}


def _unpack_materials(arrays: Arrays, textures: tuple[Texture, ...]) -> Materials:
    pictures = [*textures, *(Texture(data.tobytes()) for data in _numbered(arrays, "picture_{}"))]
    described = json.loads(arrays["materials"].tobytes())
    definitions = (
        Material(
            each["settings"],
            {slot: TextureMap(pictures[number], *use) for slot, (number, *use) in each["maps"].items()},
            tuple(each["statements"]),
        )
        for each in described
    )
    return Materials(arrays["materials_ids"], tuple(each["name"] for each in described), tuple(definitions))


def _pack_animations(shape: Shape) -> dict[str, np.ndarray]:
    if isinstance(shape.animations, FileClips) and shape.animations.original is shape.original:
        return {"original_animations": np.array(len(shape.animations))}
    arrays: dict[str, np.ndarray] = {}
    for i, clip in enumerate(shape.animations):
        arrays |= {f"animation_{i}": np.array(clip.name), f"animation_{i}_times": clip.times}
        arrays |= {} if clip.poses is None else {f"animation_{i}_poses": clip.poses}
        arrays |= _pack_named(f"animation_{i}_weights", clip.weights)
    return arrays


def _unpack_animation(arrays: Arrays, key: str) -> Animation:
    weights = _unpack_named(f"{key}_weights", arrays)
    return Animation(str(arrays[key]), arrays[f"{key}_times"], arrays.get(f"{key}_poses"), weights)


def shape_to_arrays(shape: Shape) -> dict[str, np.ndarray]:
    """Everything but the path, which would tell whoever gets the file about this machine."""
    arrays = {"vertices": shape.vertices, "faces": shape.faces, "name": np.array(shape.name)}
    arrays |= {
        key: np.asarray(value) for key in (*_OPTIONAL_ARRAYS, "system") if (value := getattr(shape, key)) is not None
    }
    arrays |= {f"texture_{i}": _as_bytes(texture.data) for i, texture in enumerate(shape.textures)}
    arrays |= {f"extra_uvs_{i}": uvs for i, uvs in enumerate(shape.extra_uvs)}
    for key in _RECORDS:
        if record := getattr(shape, key):
            arrays |= {f"{key}_{name}": np.asarray(value) for name, value in vars(record).items() if value is not None}
    for key in _NAMED_ARRAYS:
        arrays |= _pack_named(key, getattr(shape, key))
    if shape.materials:
        arrays |= _pack_materials(shape.materials, shape.textures)
    if normals := shape.normals:
        arrays["normals_values"] = normals.values.astype(np.float32)
        arrays |= {} if np.array_equal(normals.corners, shape.faces) else {"normals_corners": normals.corners}
        arrays |= {} if np.array_equal(normals.vertices, shape.vertices) else {"normals_vertices": normals.vertices}
    if shape.original:
        arrays |= {"original": _as_bytes(shape.original.data), "original_format": np.array(shape.original.format)}
    return arrays | _pack_animations(shape)


def shape_from_arrays(arrays: Arrays, path: Path | None = None) -> Shape:
    """The inverse of `shape_to_arrays`, validated. `path` is the file that held the arrays, if any."""
    with blaming(name := str(path or "stored shape")):
        try:
            shape = Shape(arrays["vertices"], arrays["faces"], path=path, **_attributes(arrays, name))
            check_materials(shape)
            if shape.normals:
                check_indices(shape.normals.corners, len(shape.normals.values), "normal")
            return checked(shape)
        except (KeyError, TypeError, IndexError, json.JSONDecodeError) as error:
            raise Unusable(f"part of the shape is missing or damaged ({error}); save it again") from error


def _attributes(arrays: Arrays, file: str) -> dict[str, Any]:
    found: dict[str, Any] = {key: arrays[key] for key in _OPTIONAL_ARRAYS if key in arrays}
    found |= {key: str(arrays[key]) for key in ("name", "system") if key in arrays}
    found["textures"] = tuple(Texture(data.tobytes()) for data in _numbered(arrays, "texture_{}"))
    found["extra_uvs"] = tuple(_numbered(arrays, "extra_uvs_{}"))
    for key, record in _RECORDS.items():
        if f"{key}_names" in arrays:
            keys = {entry.name: f"{key}_{entry.name}" for entry in fields(record)}
            parts: dict[str, Any] = {name: arrays[stored] for name, stored in keys.items() if stored in arrays}
            found[key] = record(**parts | {"names": tuple(parts["names"].tolist())})
    found |= {key: _unpack_named(key, arrays) for key in _NAMED_ARRAYS}
    if "materials" in arrays:
        found["materials"] = _unpack_materials(arrays, found["textures"])
    if "normals_values" in arrays:
        corners, vertices = arrays.get("normals_corners", arrays["faces"]), arrays.get("normals_vertices")
        found["normals"] = Normals(
            arrays["normals_values"], corners, arrays["vertices"] if vertices is None else vertices
        )
    if "original" in arrays:
        found["original"] = Original(str(arrays["original_format"]), arrays["original"].tobytes())
    if "original_animations" in arrays:
        found["animations"] = FileClips(found["original"], int(arrays["original_animations"]), file)
    else:
        clip_count = len(_numbered(arrays, "animation_{}"))
        found["animations"] = tuple(_unpack_animation(arrays, f"animation_{i}") for i in range(clip_count))
    return found
