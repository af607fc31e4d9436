"""How a shape differs from the one that its file holds."""

from functools import cached_property
from typing import Any

import numpy as np

from shapematch.io.conventions import property_name
from shapematch.io.gltf.document import Json
from shapematch.io.gltf.scalars import encode_scalar
from shapematch.io.materials import NORMAL, resolve_materials
from shapematch.io.normals import NormalField, is_smooth
from shapematch.shape import Groups, Materials, Shape


def differ(old: np.ndarray | None, new: np.ndarray | None, rows: slice = slice(None)) -> bool:
    if old is None or new is None:
        return old is not new
    return not np.array_equal(old[rows], new[rows], equal_nan=old.dtype.kind == new.dtype.kind == "f")


def _relabelled(old: Groups | None, new: Groups | None, keys: Any, faces: slice) -> bool:
    """Whether any of those faces is in a set with another key; `keys` lists them for a record."""
    if not (old and new):
        return old is not new
    pairs = np.unique(old.ids[faces].astype(np.int64) * len(new.names) + new.ids[faces])
    return any(keys(old, a) != keys(new, b) for a, b in (divmod(pair, len(new.names)) for pair in pairs.tolist()))


class Changes:
    """From `before`, which is empty for a new file, to `after`. What several meshes need is worked out once."""

    def __init__(self, before: Shape, after: Shape) -> None:
        self.before, self.after = before, after
        self.is_new = not len(before.vertices)
        self._normals: dict[str | None, np.ndarray] = {}
        self._scalar_keys: set[str] = set()
        self._scalars: dict[str, tuple[str, np.ndarray, Json]] = {}

    @cached_property
    def new_skin(self) -> bool:
        """Whether the joints or their weights differ, so that the file's own skins no longer serve."""
        old, new = self.before.skin, self.after.skin
        if not (old and new):
            return old is not new
        parts = "joints", "weights", "parents"
        return old.names != new.names or any(differ(getattr(old, part), getattr(new, part)) for part in parts)

    @cached_property
    def new_rest(self) -> bool:
        return self.new_skin or differ(getattr(self.before.skin, "rest", None), getattr(self.after.skin, "rest", None))

    @cached_property
    def materials(self) -> Materials:
        return resolve_materials(self.after)

    @cached_property
    def _old_materials(self) -> Materials:
        return resolve_materials(self.before.replace(name=self.after.name))

    def new_look(self, faces: slice) -> bool:
        def keys(materials: Materials, number: int) -> object:
            return materials.names[number], materials.definitions[number].key

        return self.is_new or self.new_uvs(faces) or _relabelled(self._old_materials, self.materials, keys, faces)

    def new_groups(self, faces: slice) -> bool:
        return _relabelled(self.before.groups, self.after.groups, lambda groups, number: groups.names[number], faces)

    def new_uvs(self, faces: slice) -> bool:
        pairs = zip((self.before.uvs, *self.before.extra_uvs), (self.after.uvs, *self.after.extra_uvs), strict=False)
        return any(differ(old, new, faces) for old, new in pairs)

    @cached_property
    def adds_normals(self) -> bool:
        """Without normals a mesh is drawn faceted, which suits neither a normal map nor a body that moves."""
        shape = self.after
        if not len(shape.faces) or any(NORMAL in each.maps for each in self.materials.definitions):
            return bool(len(shape.faces))
        return self.is_new and bool(shape.normals or ((shape.skin or shape.morphs) and is_smooth(shape)))

    @cached_property
    def normal_field(self) -> NormalField:
        return NormalField(self.after)

    def normals(self, morph: str | None = None) -> np.ndarray:
        """The rows that `normal_field.corners` number, at rest or under a morph."""
        if morph not in self._normals:
            offsets = 0 if morph is None else self.after.morphs[morph]
            self._normals[morph] = self.normal_field.at(self.after.vertices + offsets)
        return self._normals[morph]

    def scalar(self, name: str) -> tuple[str, np.ndarray, Json]:
        """A field's attribute name, and what `encode_scalar` makes of it."""
        if name not in self._scalars:
            key = "_" + property_name(name, self._scalar_keys).upper()
            self._scalars[name] = key, *encode_scalar(name, self.after.scalars[name])
        return self._scalars[name]
