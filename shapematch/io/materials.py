"""The slots and factors of a Material, which are named as glTF names them."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from shapematch.io.checks import Unusable, check_indices
from shapematch.shape import Material, Materials, Shape, Texture, TextureMap

BASE_COLOR = "pbrMetallicRoughness/baseColorTexture"
DIFFUSE = "extensions/KHR_materials_pbrSpecularGlossiness/diffuseTexture"
METALLIC_ROUGHNESS = "pbrMetallicRoughness/metallicRoughnessTexture"
NORMAL, OCCLUSION, EMISSIVE = "normalTexture", "occlusionTexture", "emissiveTexture"
PLAIN = Material({"pbrMetallicRoughness": {"metallicFactor": 0.0, "roughnessFactor": 0.8}, "doubleSided": True})


def to_linear(colors: np.ndarray) -> np.ndarray:
    """From sRGB. glTF's vertex colours and factors are linear."""
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def to_srgb(colors: np.ndarray) -> np.ndarray:
    return np.where(colors <= 0.0031308, colors * 12.92, 1.055 * colors ** (1 / 2.4) - 0.055)


def is_gltf_slot(slot: str) -> bool:
    """Other slots are the keywords of MTL maps that glTF has no like of."""
    return slot.endswith("Texture")


def get_setting(material: Material, path: str, default: Any = None) -> Any:
    *folders, key = path.split("/")
    return reduce(lambda item, name: item.get(name, {}), folders, material.settings).get(key, default)


def put_settings(settings: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with values put at their paths."""
    changed = copy.deepcopy(dict(settings))
    for path, value in values.items():
        *folders, key = path.split("/")
        reduce(lambda item, name: item.setdefault(name, {}), folders, changed)[key] = value
    return changed


def base_slot(material: Material) -> str:
    """Where its base colour is: specular-glossiness materials have their own place for it."""
    is_specular = get_setting(material, DIFFUSE.rpartition("/")[0]) is not None
    return DIFFUSE if is_specular and BASE_COLOR not in material.maps else BASE_COLOR


def factor_path(slot: str) -> str:
    return slot.removesuffix("Texture") + "Factor"


def is_decodable(texture: Texture) -> bool:
    """A KTX2 picture is compressed for the GPU. It is passed on, but it is none of a Shape's `textures`."""
    return not texture.data.startswith(b"\xabKTX")


def with_base_texture(material: Material, texture: Texture | None) -> Material:
    slot, maps = base_slot(material), dict(material.maps)
    old = maps.get(slot)
    if texture:
        maps[slot] = TextureMap(texture, 0, old.options if old else {})
    elif old and is_decodable(old.texture):
        del maps[slot]
    return replace(material, maps=maps)


def without_base_color(material: Material) -> Material:
    """White, so that it neither tints nor hides vertex colours or a new texture."""
    slot = base_slot(material)
    alpha = get_setting(material, factor_path(slot), [1.0] * 4)[3]
    statements = (line for line in material.statements if line.lower().split()[0] not in ("kd", "map_kd"))
    return Material(
        put_settings(material.settings, {factor_path(slot): [1.0, 1.0, 1.0, alpha]}),
        {name: each for name, each in material.maps.items() if name != slot},
        (*statements, "Kd 1 1 1") if material.statements else (),
    )


def resolve_materials(shape: Shape) -> Materials:
    """The materials that its faces really show: one for each pairing of a material and one of its `textures`."""
    check_materials(shape)
    own = shape.materials or Materials(np.zeros(len(shape.faces), np.int64), (shape.name,), (PLAIN,))
    choices = (None, *shape.textures)
    texture_ids = shape.texture_ids() + 1 if shape.uvs is not None else 0
    keys = own.ids.astype(np.int64) * len(choices) + texture_ids
    used = np.unique(keys[np.diff(keys, prepend=-1) != 0])  # faces come in long runs of one material
    pairs = [divmod(key, len(choices)) for key in used.tolist()]
    definitions = [with_base_texture(own.definitions[number], choices[choice]) for number, choice in pairs]
    set_count = 0 if shape.uvs is None else 1 + len(shape.extra_uvs)
    usable = tuple(
        replace(material, maps={slot: each for slot, each in material.maps.items() if each.uv_set < set_count})
        for material in definitions
    )
    return Materials(np.searchsorted(used, keys), tuple(own.names[number] for number, _ in pairs), usable)


def check_materials(shape: Shape) -> None:
    for name, sets in ("parts", shape.parts), ("materials", shape.materials):
        if sets:
            if np.shape(sets.ids) != (len(shape.faces),):
                raise Unusable(f"its {name} do not fit the shape; give one id for each of {len(shape.faces)} triangles")
            check_indices(sets.ids, len(getattr(sets, "definitions", sets.names)), name[:-1])
