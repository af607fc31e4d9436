"""What a shape's materials show at points on it: each map's value, times its factors."""

import numpy as np

from shapematch.io.materials import (
    BASE_COLOR,
    EMISSIVE,
    METALLIC_ROUGHNESS,
    NORMAL,
    OCCLUSION,
    base_slot,
    factor_path,
    get_setting,
    is_decodable,
    resolve_materials,
    to_linear,
    to_srgb,
)
from shapematch.jit import kernel
from shapematch.render import MISSING
from shapematch.shape import Material, Shape
from shapematch.tools.transfer.locating import SurfacePoints

FINISH = "pbrMetallicRoughness/roughnessFactor", "pbrMetallicRoughness/metallicFactor"


def is_normal_map(slot: str) -> bool:
    return slot.lower().endswith(NORMAL.lower())


@kernel
def _bilinear(image: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    """(k, c) in [0, 1] from (h, w, c) bytes. The picture repeats, and v = 0 is its bottom."""
    height, width, channels = image.shape
    values = np.empty((len(uvs), channels), np.float32)
    for point in range(len(uvs)):
        u, v = uvs[point, 0], 1 - uvs[point, 1]
        x, y = (u - np.floor(u)) * width + 0.5, (v - np.floor(v)) * height + 0.5
        right, below = min(max(int(x), 0), width), min(max(int(y), 0), height)
        s, t = x - right, y - below
        left, above = right - 1, below - 1  # -1 is the last
        right, below = right * (right < width), below * (below < height)
        for c in range(channels):
            upper = (1 - s) * image[above, left, c] + s * image[above, right, c]
            lower = (1 - s) * image[below, left, c] + s * image[below, right, c]
            values[point, c] = ((1 - t) * upper + t * lower) / 255
    return values


def colors_at(shape: Shape, ids: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    """(k, 3) in [0, 1] at (k, 2) UVs of the (k,) textures, which repeat. Grey where there is none."""
    colors = np.full((len(ids), 3), MISSING)
    for number in np.unique(ids[ids >= 0]):
        colors[ids == number] = _bilinear(shape.textures[number].image, uvs[ids == number])
    return colors


def _without_map(material: Material, slot: str) -> tuple[int, int, int, int]:
    """The texel that looks like having no such map."""
    if is_normal_map(slot):
        return 128, 128, 255, 255
    has_layer = slot.startswith("extensions/") and get_setting(material, slot.rpartition("/")[0]) is not None
    is_factor = slot in (BASE_COLOR, METALLIC_ROUGHNESS, EMISSIVE, OCCLUSION, "map_d") or "specular" in slot
    return (255, 255, 255, 255) if has_layer or is_factor else (0, 0, 0, 0)


def _with_factors(material: Material, slot: str, options: dict) -> np.ndarray:
    """(256, 4) what each byte of each channel stands for, from 0 to 1."""
    table = np.tile(np.linspace(0, 1, 256)[:, None], 4)
    if slot in (BASE_COLOR, EMISSIVE):
        path, default = (base_slot(material), [1] * 4) if slot == BASE_COLOR else (slot, [0] * 3)
        *tint, alpha = [*get_setting(material, factor_path(path), default), 1][:4]
        table[:, :3] = to_srgb(to_linear(table[:, :3]) * np.maximum(tint, 0))
        table[:, 3] = table[:, 3] * alpha if get_setting(material, "alphaMode", "OPAQUE") != "OPAQUE" else 1
    elif slot == METALLIC_ROUGHNESS:
        table[:, 1:3] *= [get_setting(material, path, 1) for path in FINISH]
    elif slot == OCCLUSION:
        table = 1 + options.get("strength", 1) * (table - 1)
    elif is_normal_map(slot):
        table[:, :2] = 0.5 + options.get("scale", 1) * (table[:, :2] - 0.5)
    return table.clip(0, 1)


class MaterialSampler:
    """A mesh's materials, to be sampled. A base colour is always asked for as BASE_COLOR."""

    def __init__(self, shape: Shape) -> None:
        self.shape, self.materials = shape, resolve_materials(shape)
        self._pictures: dict[tuple[int, str], tuple[np.ndarray, int | None]] = {}

    def _picture(self, number: int, slot: str) -> tuple[np.ndarray, int | None]:
        """(h, w, 4) bytes with the factors in them, and the UV set that they are laid out in, if any."""
        if (number, slot) not in self._pictures:
            material, shape = self.materials.definitions[number], self.shape
            found = material.maps.get(base_slot(material) if slot == BASE_COLOR else slot)
            if found and is_decodable(found.texture):
                pixels, uv_set, options = found.texture.pixels, found.uv_set, dict(found.options)
            else:
                pixels, uv_set, options = np.array([[_without_map(material, slot)]], np.uint8), None, {}
                if slot == BASE_COLOR and not shape.materials and shape.colors is None:
                    pixels[..., :3] = np.rint(255 * np.array(MISSING))
            table = np.rint(255 * _with_factors(material, slot, options)).astype(np.uint8)
            picture = np.full((*pixels.shape[:2], 4), table[255, 3])
            for channel in range(pixels.shape[2]):
                picture[..., channel] = table[:, channel][pixels[..., channel]]
            self._pictures[number, slot] = picture, uv_set
        return self._pictures[number, slot]

    def uvs(self, slot: str) -> np.ndarray:
        """(m, 3, 2) the layout of that map on each face."""
        assert self.shape.uvs is not None
        sets = np.array([each.maps[slot].uv_set if slot in each.maps else 0 for each in self.materials.definitions])
        return np.choose(sets[self.materials.ids, None, None], (self.shape.uvs, *self.shape.extra_uvs))

    def sample(self, slot: str, spots: SurfacePoints) -> np.ndarray:
        """(k, 4) in [0, 1]. On a shape with no textures, the base colour includes the vertex colours."""
        shape, ids = self.shape, self.materials.ids[spots.faces]
        values, used = np.empty((len(ids), 4), np.float32), np.flatnonzero(np.bincount(ids))
        for number in used.tolist():
            picture, uv_set = self._picture(number, slot)
            rows = np.flatnonzero(ids == number) if len(used) > 1 else slice(None)
            layout = None if uv_set is None else (shape.uvs, *shape.extra_uvs)[uv_set]
            values[rows] = picture[0, 0] / 255 if layout is None else _bilinear(picture, spots[rows].blend(layout))
        if slot == BASE_COLOR and shape.colors is not None and not (shape.textures and shape.uvs is not None):
            values[:, :3] *= spots.blend_vertices(shape.faces, shape.colors)
        return values
