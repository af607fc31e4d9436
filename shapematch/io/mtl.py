"""Wavefront MTL, the materials of an OBJ file. Its lines pass through as they are; the main ones also map to glTF's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.io.materials import (
    BASE_COLOR,
    DIFFUSE,
    EMISSIVE,
    NORMAL,
    PLAIN,
    base_slot,
    factor_path,
    get_setting,
    is_decodable,
    is_gltf_slot,
    put_settings,
)
from shapematch.io.sidecars import SidecarReader, SidecarWriter
from shapematch.io.text import read_text
from shapematch.shape import Material, Texture, TextureMap

_SLOTS = {"map_kd": BASE_COLOR, "map_ke": EMISSIVE, "norm": NORMAL}
_KEYWORDS = {BASE_COLOR: "map_Kd", DIFFUSE: "map_Kd", EMISSIVE: "map_Ke", NORMAL: "norm"}
_OTHER_MAPS = "bump", "disp", "decal", "refl", "norm"
_MAP_OPTIONS = re.compile(r"^(?:-(?:imfchan|type)\s+\w+\s+|-\w+(?:\s+(?:[-+.\d]+|on|off))+\s+)*")
_ROUGHNESS, _METALLIC = "pbrMetallicRoughness/roughnessFactor", "pbrMetallicRoughness/metallicFactor"


def read_library(path: Path, sidecars: SidecarReader) -> dict[str, Material]:
    """Its materials by name. Pictures are named from the library's own folder."""
    pieces = re.split(r"(?im)^[ \t]*newmtl[ \t]+(.*)", read_text(path).decode())
    bodies = zip(pieces[1::2], pieces[2::2], strict=True)
    return {name.strip(): _read_material(body, path.parent, sidecars) for name, body in bodies}


def _read_material(body: str, folder: Path, sidecars: SidecarReader) -> Material:
    statements, maps = [], {}
    for line in filter(None, map(str.strip, body.splitlines())):
        keyword, value = [*line.split(maxsplit=1), ""][:2]
        is_map = keyword.lower().startswith("map_") or keyword.lower() in _OTHER_MAPS
        if not (is_map and (texture := sidecars.texture(name := _MAP_OPTIONS.sub("", value), folder))):
            statements.append(line)  # a picture that is not here may be where the result is used
        else:
            options = {"mtl": f"{keyword} {value.removesuffix(name)}".strip()}
            maps[_slot(keyword.lower(), texture)] = TextureMap(texture, 0, options)
    return Material(put_settings(PLAIN.settings, _read_settings(statements, maps)), maps, tuple(statements))


def _slot(keyword: str, texture: Texture) -> str:
    """Blender and others list a normal map as a bump map. A true bump map is grey, and a normal map is blue."""
    if keyword.endswith("bump"):
        with suppress(InputError):
            red, _, blue = texture.image[::8, ::8].mean(axis=(0, 1))
            if blue > red + 40:
                return NORMAL
    return _SLOTS.get(keyword, keyword)


def _read_settings(statements: list[str], maps: dict[str, TextureMap]) -> dict[str, Any]:
    numbers = {}
    for keyword, *words in map(str.split, statements):
        with suppress(ValueError, IndexError):
            values = np.nan_to_num(np.array([word.replace(",", ".") for word in words], float))
            numbers[keyword.lower()] = values[:3] if len(values) >= 3 else np.full(3, values[0])

    def fraction(keyword: str, default: float) -> list[float]:
        return np.clip(numbers.get(keyword, np.full(3, default)), 0, 1).tolist()

    # Programs show a map in place of its colour, where glTF multiplies the two.
    color, alpha = [1.0] * 3 if BASE_COLOR in maps else fraction("kd", 0.8), fraction("d", 1)[0]
    settings: dict[str, Any] = {factor_path(BASE_COLOR): [*color, alpha], _METALLIC: fraction("pm", 0)[0]}
    if "pr" in numbers or "ns" in numbers:
        settings[_ROUGHNESS] = fraction("pr", 1 - np.sqrt(abs(numbers.get("ns", [0])[0]) / 1000))[0]
    if any(glow := [1.0] * 3 if EMISSIVE in maps else fraction("ke", 0)):
        settings[factor_path(EMISSIVE)] = glow
    return settings | ({"alphaMode": "BLEND"} if alpha < 1 or "map_d" in maps else {})


def holds_map(slot: str, texture_map: TextureMap) -> bool:
    return (
        (slot in _KEYWORDS or not is_gltf_slot(slot)) and not texture_map.uv_set and is_decodable(texture_map.texture)
    )


def _statements_for(material: Material) -> Iterator[str]:
    *color, alpha = get_setting(material, factor_path(base_slot(material)), [1.0] * 4)
    yield "Kd {:g} {:g} {:g}".format(*color)
    if get_setting(material, _ROUGHNESS) != get_setting(PLAIN, _ROUGHNESS):
        yield f"Ns {1000 * (1 - get_setting(material, _ROUGHNESS, 1)) ** 2:g}"
    if metallic := get_setting(material, _METALLIC):
        yield f"Pm {metallic:g}"
    if any(glow := get_setting(material, factor_path(EMISSIVE), ())):
        yield "Ke {:g} {:g} {:g}".format(*glow)
    if alpha < 1 and get_setting(material, "alphaMode", "OPAQUE") != "OPAQUE":
        yield f"d {alpha:g}"


def write_library(materials: dict[str, Material], sidecars: SidecarWriter) -> str:
    """Returns the file's name."""
    lines = []
    for name, material in materials.items():
        lines += [f"newmtl {name}", *(material.statements or _statements_for(material))]
        for slot, each in material.maps.items():
            if holds_map(slot, each):
                lines.append(f"{each.options.get('mtl', _KEYWORDS.get(slot, slot))} {sidecars.texture(each.texture)}")
        lines.append("")
    return sidecars.write(".mtl", "\n".join(lines).encode())
