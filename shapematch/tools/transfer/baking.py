"""Every map of the source's materials, painted into the target's own UV layout."""

from typing import Any

import numpy as np
from scipy import ndimage

from shapematch.arguments import require_count
from shapematch.errors import InputError
from shapematch.io.materials import (
    BASE_COLOR,
    DIFFUSE,
    EMISSIVE,
    METALLIC_ROUGHNESS,
    NORMAL,
    OCCLUSION,
    base_slot,
    factor_path,
    get_setting,
    is_decodable,
    put_settings,
    without_base_color,
)
from shapematch.io.normals import corner_tangents, current_normals, normalize
from shapematch.matching import Match
from shapematch.shape import Material, Materials, Shape, Texture, TextureMap
from shapematch.threads import thread_map
from shapematch.tools.transfer.layout import check_layout, rasterise, with_layout
from shapematch.tools.transfer.locating import SurfacePoints
from shapematch.tools.transfer.polygons import PolygonMap
from shapematch.tools.transfer.texels import FINISH, MaterialSampler, is_normal_map
from shapematch.tools.transfer.visible import VisibleSurface

SIZES = 16, 8192
BATCH = 1 << 16
# A map holds these factors once it is baked, and is baked wherever the source's materials differ in them.
_FACTORS: dict[str, dict[str, Any]] = {
    METALLIC_ROUGHNESS: dict.fromkeys(FINISH, 1.0),
    EMISSIVE: {factor_path(EMISSIVE): [1.0] * 3},
}
_OF_THE_MESH = "alphaMode", "alphaCutoff", "doubleSided", "extras"


def check_bakeable(source: Shape, target: Shape, size: int) -> None:
    require_count(*SIZES, bake=size)
    is_textured = source.textures and source.uvs is not None
    if not len(source.faces) or not (is_textured or source.materials or source.colors is not None):
        raise InputError(f"{source.name}: has no textured or coloured faces to bake; transfer without baking")
    if not len(target.faces):
        raise InputError(f"{target.name}: has no faces to bake onto; transfer without baking")
    check_layout(target)


def _slots_to_bake(materials: tuple[Material, ...]) -> list[str]:
    slots = [slot for each in materials for slot, found in each.maps.items() if is_decodable(found.texture)]
    for slot, paths in _FACTORS.items():
        slots += [slot] * (len({repr([get_setting(each, path) for path in paths]) for each in materials}) > 1)
    return [slot for slot in dict.fromkeys([BASE_COLOR, *slots]) if slot != DIFFUSE]


def _tangent_frames(shape: Shape, uvs: np.ndarray) -> np.ndarray:
    """(m, 3, 6) at each corner, the directions of rising u and rising v."""
    field = current_normals(shape)
    normals = field.values[field.corners]
    tangents = corner_tangents(shape.vertices[shape.faces], normals, uvs)
    return np.concatenate([tangents[..., :3], np.cross(normals, tangents[..., :3]) * tangents[..., 3:]], axis=2)


def _turn_normals(values: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(k, 4) texels of a normal map, from the source's (k, 6) tangent frames to the target's, as those lie on it."""
    (a, b), (c, d) = np.einsum("kid,kjd->ijk", ours.reshape(-1, 2, 3), theirs.reshape(-1, 2, 3))
    # The nearest rotation in the plane, or the nearest reflection where one layout is mirrored.
    side = np.where(a * d < b * c, -1, 1)
    cos, sin = normalize(np.column_stack([a + side * d + 1e-12, c - side * b])).T
    x, y = values[:, 0] - 0.5, side * (values[:, 1] - 0.5)
    return np.column_stack([cos * x - sin * y + 0.5, sin * x + cos * y + 0.5, values[:, 2:]])


class _Baker:
    def __init__(self, result: Match, mapping: PolygonMap, laid_out: Shape) -> None:
        assert laid_out.uvs is not None
        self.look, self.own, self._matched = (
            MaterialSampler(result.source),
            MaterialSampler(result.target),
            mapping.matched,
        )
        self.slots, self._uvs = _slots_to_bake(self.look.materials.definitions), laid_out.uvs
        self._visible = VisibleSurface(result, mapping, self.look)
        self._frames = {
            slot: _tangent_frames(result.source, self.look.uvs(slot)) for slot in self.slots if is_normal_map(slot)
        }
        self._own_frames = _tangent_frames(Shape(mapping.points, laid_out.faces), self._uvs) if self._frames else None

    def _values(self, slot: str, spots: SurfacePoints, shown: SurfacePoints, has_alpha: bool) -> np.ndarray:
        values, unmatched = self.look.sample(slot, shown), ~self._matched[spots.faces]
        if self._own_frames is not None and slot in self._frames:
            values = _turn_normals(values, spots.blend(self._own_frames), shown.blend(self._frames[slot]))
        values[unmatched] = self.own.sample(slot, spots[unmatched])
        if slot == BASE_COLOR:  # the holes in a card of hair are part of its shape
            values[:, 3] = self.own.sample(slot, spots)[:, 3] if has_alpha else 1
        return values

    def paint(self, faces: np.ndarray, size: int) -> dict[str, Texture]:
        """A picture for each slot, of those of the target's faces."""
        owners, weights = rasterise(self._uvs, faces, size)
        covered, images = np.flatnonzero(owners >= 0), np.zeros((len(self.slots), size * size, 4), np.uint8)
        used = (self.own.materials.definitions[number] for number in np.unique(self.own.materials.ids[faces]))
        has_alpha = any(get_setting(each, "alphaMode", "OPAQUE") != "OPAQUE" for each in used)

        def fill(first: int) -> None:
            texels = covered[first : first + BATCH]
            s, t = weights.reshape(-1, 2)[texels].astype(np.float64).T
            spots = SurfacePoints(owners.ravel()[texels].astype(np.int64), np.column_stack([1 - s - t, s, t]))
            shown = self._visible(spots)
            for slot, image in zip(self.slots, images, strict=True):
                image[texels] = np.rint(255 * self._values(slot, spots, shown, has_alpha).clip(0, 1))

        thread_map(fill, range(0, len(covered), BATCH))
        # Filtering reads past an island's edge, so every free texel takes the nearest painted one's colour.
        rows, columns = ndimage.distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
        nearest = rows * size + columns

        def encode(image: np.ndarray) -> Texture:
            pixels = image.take(nearest, axis=0)
            return Texture.from_image(pixels if pixels[..., 3].min() < 255 else pixels[..., :3])

        return dict(zip(self.slots, thread_map(encode, images), strict=True))

    def material(self, own: Material, pictures: dict[str, Texture]) -> Material:
        """The source's finish, with what belongs to the target's mesh: its sides, holes, relief and occlusion."""
        theirs = self.look.materials
        main = theirs.definitions[np.bincount(theirs.ids).argmax()] if self.look.shape.materials else own
        changes = {key: own.settings[key] for key in _OF_THE_MESH if key in own.settings}
        maps = {slot: each for slot, each in own.maps.items() if main is own or slot in (NORMAL, OCCLUSION, "map_d")}
        for slot, picture in pictures.items():
            giver = next((each for each in (main, *theirs.definitions) if slot in each.maps), None)
            if giver and slot.startswith("extensions/"):
                folder = slot.rpartition("/")[0]
                changes[folder] = get_setting(giver, folder)
            changes |= _FACTORS.get(slot, {})
            options = giver.maps[slot].options if giver else {}
            maps[slot] = TextureMap(picture, 0, {"mtl": options["mtl"].split()[0]} if "mtl" in options else {})
        plain = without_base_color(main)
        settings = put_settings(
            {key: value for key, value in plain.settings.items() if key not in _OF_THE_MESH}, changes
        )
        base = base_slot(Material(settings))
        maps[base] = maps.pop(BASE_COLOR)
        return Material(put_settings(settings, {factor_path(base): [1.0] * 4}), maps, plain.statements)


def bake_maps(result: Match, mapping: PolygonMap, size: int) -> dict[str, Any]:
    """The target's new fields. Its materials keep their names, and faces with no counterpart keep their look."""
    target, pictures = with_layout(result.target, size)
    baker = _Baker(result, mapping, target)
    painted = [baker.paint(np.flatnonzero(pictures == number), size) for number in range(pictures.max() + 1)]
    own = baker.own.materials
    pairs, ids = np.unique(own.ids * len(painted) + pictures, return_inverse=True)
    numbers, sheets = np.divmod(pairs, len(painted))
    definitions = (baker.material(own.definitions[a], painted[b]) for a, b in zip(numbers, sheets, strict=True))
    return {
        "uvs": target.uvs,
        "materials": Materials(ids, tuple(own.names[number] for number in numbers), tuple(definitions)),
        "textures": tuple(each[BASE_COLOR] for each in painted),
        "face_textures": pictures if pictures.any() else None,
    }
