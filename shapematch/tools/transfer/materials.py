"""The source's materials on the target, with the UVs that their maps are laid out in."""

from dataclasses import replace
from typing import Any

import numpy as np

from shapematch.io.materials import PLAIN, resolve_materials, without_base_color
from shapematch.shape import Material, Materials
from shapematch.tools.transfer.polygons import NO_GROUP, PolygonMap
from shapematch.tools.transfer.uvs import carry_uvs


def whiten(materials: Materials | None) -> Materials | None:
    """So that they neither tint nor hide colours that arrive."""
    return materials and replace(materials, definitions=tuple(map(without_base_color, materials.definitions)))


def _without_maps(material: Material) -> Material:
    return replace(without_base_color(material), maps={})


def carry_materials(mapping: PolygonMap) -> dict[str, Any]:
    """The target's new fields. A face with no counterpart keeps its own material, and the UVs that this needs."""
    source, target, matched = mapping.source, mapping.target, mapping.matched
    sets, under = carry_uvs(mapping)
    texture_ids = np.where(matched, source.texture_ids()[under], -1)
    own, textures = resolve_materials(target), source.textures
    if target.uvs is not None and not matched.all():
        old = target.uvs, *target.extra_uvs
        sets = [
            np.where(matched[:, None, None], sets[min(k, len(sets) - 1)], old[min(k, len(old) - 1)])
            for k in range(max(len(sets), len(old)))
        ]
        ours, textures = target.texture_ids(), textures + target.textures
        texture_ids = np.where(matched | (ours < 0), texture_ids, len(source.textures) + ours)
    fields = {"uvs": sets[0], "extra_uvs": tuple(sets[1:]), "textures": textures}
    fields["face_textures"] = texture_ids if textures and texture_ids.any() else None
    if not (source.materials or target.materials):
        return fields
    if source.materials:
        arriving = replace(source.materials, ids=source.materials.ids[under])
    else:  # the target's own maps no longer fit the UVs
        arriving = replace(own, definitions=tuple(map(_without_maps, own.definitions)))
    staying = own if target.materials else Materials(np.zeros(len(under), np.int64), (NO_GROUP,), (PLAIN,))
    used, ids = np.unique(np.where(matched, arriving.ids, len(arriving.names) + staying.ids), return_inverse=True)
    names, definitions = arriving.names + staying.names, arriving.definitions + staying.definitions
    return fields | {"materials": Materials(ids, tuple(names[k] for k in used), tuple(definitions[k] for k in used))}
