"""Between glTF's materials, textures, images and samplers and the Material record."""

import copy
import json
from collections.abc import Sequence

import numpy as np

from shapematch.io.gltf.document import Document, Json, media_type
from shapematch.io.gltf.pruning import find
from shapematch.io.materials import BASE_COLOR, DIFFUSE, is_decodable, is_gltf_slot, put_settings
from shapematch.shape import Material, Texture, TextureMap

_TRANSFORM, _BASIS = "KHR_texture_transform", "KHR_texture_basisu"


def _pop_references(settings: Json, folder: str = "") -> dict[str, Json]:
    """Take out the references to textures, by their paths."""
    found: dict[str, Json] = {}
    for key, value in list(settings.items()):
        if isinstance(value, dict) and key != "extras":
            found |= (
                {folder + key: settings.pop(key)} if is_gltf_slot(key) else _pop_references(value, f"{folder}{key}/")
            )
    return found


def _uv_layout(reference: Json) -> Json:
    """Which UVs a reference uses, and how it transforms them."""
    return {"texCoord": reference.get("texCoord", 0)} | reference.get("extensions", {}).get(_TRANSFORM, {})


def transform_uvs(uvs: np.ndarray, layout: Json) -> np.ndarray:
    """From (..., 2) stored UVs to a Shape's, whose v runs up from the bottom."""
    cos, sin = np.cos(angle := float(layout.get("rotation", 0))), np.sin(angle)
    uvs = (uvs * layout.get("scale", 1)) @ [[cos, -sin], [sin, cos]] + layout.get("offset", 0)
    return uvs * [1, -1] + [0, 1]


class MaterialReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._pictures: dict[int, Texture] = {}

    def read(self, index: int) -> tuple[Material, list[Json]]:
        """The material, and the layout of each UV set that its maps number. The base colour's comes first."""
        settings = copy.deepcopy(self._document.item("materials", index))
        settings.pop("name", None)
        references = _pop_references(settings)
        layouts, maps = [_uv_layout(references.get(BASE_COLOR) or references.get(DIFFUSE) or {})], {}
        for slot, reference in references.items():
            texture = self._document.item("textures", reference["index"])
            if picture := self._picture(texture):
                if (layout := _uv_layout(reference)) not in layouts:
                    layouts.append(layout)
                options: Json = {key: reference[key] for key in ("scale", "strength") if key in reference}
                if "sampler" in texture:
                    options["sampler"] = self._document.item("samplers", texture["sampler"])
                maps[slot] = TextureMap(picture, layouts.index(layout), options)
        return Material(settings, maps), layouts

    def _picture(self, texture: Json) -> Texture | None:
        for holder, key in find(texture, ["**/source"]):
            if (view := self._document.item("images", holder[key]).get("bufferView")) is not None:
                if view not in self._pictures:
                    self._pictures[view] = Texture(bytes(self._document.view(view)))
                return self._pictures[view]
        return None


class MaterialWriter:
    """Adds each material, texture, sampler and image once, and uses those that the file has already."""

    def __init__(self, document: Document) -> None:
        self._document = document
        images = enumerate(document.tree.get("images", ()))
        self._images = {bytes(document.view(each["bufferView"])): i for i, each in images if "bufferView" in each}
        self._added = {
            (kind, json.dumps(item, sort_keys=True)): index
            for kind in ("materials", "textures", "samplers")
            for index, item in enumerate(document.tree.get(kind, ()))
        }

    def add(self, name: str, material: Material, uv_sets: Sequence[int]) -> int:
        """`uv_sets` has the number of the TEXCOORD attribute for each UV set of the shape."""
        references = {}
        for slot, each in material.maps.items():
            if is_gltf_slot(slot):
                reference = {key: each.options[key] for key in ("scale", "strength") if key in each.options}
                reference |= {"texCoord": uv_sets[each.uv_set]} if uv_sets[each.uv_set] else {}
                references[slot] = {"index": self._add_texture(each), **reference}
        item = {"name": name} | put_settings(material.settings, references)
        for holder, key in find(item, ["**/extensions"]):
            self._declare("extensionsUsed", *holder[key])
        return self._add("materials", item)

    def _add_texture(self, texture_map: TextureMap) -> int:
        picture = texture_map.texture
        data = picture.portable[0] if is_decodable(picture) else picture.data
        if data not in self._images:
            image = {"bufferView": self._document.add_bytes(data), "mimeType": media_type(data)}
            self._images[data] = self._document.add("images", image)
        texture: Json = {"source": self._images[data]}
        if not is_decodable(picture):
            texture = {"extensions": {_BASIS: texture}}
            self._declare("extensionsUsed", _BASIS)
            self._declare("extensionsRequired", _BASIS)
        if "sampler" in texture_map.options:
            texture["sampler"] = self._add("samplers", texture_map.options["sampler"])
        return self._add("textures", texture)

    def _add(self, kind: str, item: Json) -> int:
        if (key := (kind, json.dumps(item, sort_keys=True))) not in self._added:
            self._added[key] = self._document.add(kind, item)
        return self._added[key]

    def _declare(self, key: str, *names: str) -> None:
        self._document.tree[key] = list(dict.fromkeys([*self._document.tree.get(key, ()), *names]))
