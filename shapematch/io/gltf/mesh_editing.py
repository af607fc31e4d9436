"""Write a shape's changes into the primitives that hold one block of its vertices. Other accessors stay as they are."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count

import numpy as np

from shapematch.io.distinct import distinct_rows
from shapematch.io.gltf.changes import Changes, differ
from shapematch.io.gltf.clips import morph_defaults, morph_names
from shapematch.io.gltf.document import INDEX_DATA, VERTEX_DATA, Document, Json, extras_of
from shapematch.io.gltf.materials import MaterialWriter, transform_uvs
from shapematch.io.gltf.reader import Block, is_mirroring, scalar_notes
from shapematch.io.gltf.transforms import apply_linear, normal_matrix
from shapematch.io.materials import NORMAL, to_linear
from shapematch.io.normals import corner_tangents, normalize
from shapematch.shape import Skin

_SAME_FRAME = 1e-4  # exporters' bind matrices undo their joints only to about this


def _split_seams(faces: np.ndarray, vertex_count: int, values: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """glTF has one value a vertex, so copy the vertices whose corners differ in any of the (m, 3, d) values.

    Vertices keep their numbers and the copies follow them. Returns each one's original, and the new faces.
    """
    if not values:
        return np.arange(vertex_count), faces
    table = np.concatenate([faces[:, :, None], *values], axis=2, dtype=np.float64)
    firsts, wedges = distinct_rows(table.reshape(faces.size, -1))
    numbers = faces.ravel()[firsts]
    is_copy = np.ones(len(firsts), bool)
    is_copy[np.unique(numbers, return_index=True)[1]] = False
    originals = np.concatenate([np.arange(vertex_count), numbers[is_copy]])
    numbers[is_copy] = np.arange(vertex_count, len(originals))
    return originals, numbers[wedges].reshape(-1, 3)


def _in_fours(skin: Skin, rows: slice) -> dict[str, np.ndarray]:
    """Influences come in sets of four. Many programs read only the first set, so the strongest go there."""
    order = np.argsort(-skin.weights[rows], axis=1, kind="stable")
    padding = (0, 0), (0, -order.shape[1] % 4)
    joints, weights = (np.pad(np.take_along_axis(a[rows], order, axis=1), padding) for a in (skin.joints, skin.weights))
    weights = weights.astype(np.float32)
    joints = np.where(weights > 0, joints, 0).astype("<u2")
    sets = {"JOINTS": joints, "WEIGHTS": weights}
    return {f"{key}_{i}": each[:, 4 * i : 4 * i + 4] for i in range(joints.shape[1] // 4) for key, each in sets.items()}


class BlockEditor:
    """`to_world` is where the block's node or skin now takes its vertices, and `morphs` are its mesh's, in order."""

    def __init__(
        self, document: Document, changes: Changes, block: Block, to_world: np.ndarray, morphs: Sequence[str]
    ) -> None:
        self._document, self._changes, self._block, self._morphs = document, changes, block, morphs
        self._node = document.item("nodes", block.node)
        self._mesh = document.item("meshes", self._node["mesh"])
        self._attributes = dict(block.primitives[0][0]["attributes"])  # those of the file that stay
        self._per_vertex: dict[str, np.ndarray] = {}  # new attributes, before seams are split
        self._per_corner: dict[str, np.ndarray] = {}
        self._runs = [faces for _, faces in block.primitives]
        self._face_rows = np.r_[tuple(self._runs)]
        self._faces = changes.after.faces[self._face_rows] - block.rows.start
        self._count = block.rows.stop - block.rows.start
        self.scalar_notes: dict[str, Json] = {}

        self._moved = differ(changes.before.vertices, changes.after.vertices, block.rows)
        self._reframed = not self._is_same_frame(to_world)
        self._to_world = to_world if self._reframed else block.to_world
        self._rewound = is_mirroring(self._to_world) != is_mirroring(block.to_world)

    @cached_property
    def _to_local(self) -> np.ndarray:
        return np.linalg.pinv(self._to_world[..., :3, :3])

    @cached_property
    def _old_to_local(self) -> np.ndarray:
        return self._to_local @ self._block.to_world[..., :3, :3]

    def _is_same_frame(self, to_world: np.ndarray) -> bool:
        if to_world is self._block.to_world or self._changes.is_new:
            return not self._changes.is_new
        gaps, vertices = np.abs(to_world - self._block.to_world), self._changes.before.vertices
        size = max(map(np.ptp, vertices.T))
        return bool(
            gaps[..., :3].max() < _SAME_FRAME * np.abs(to_world[..., :3]).max()
            and gaps[..., 3].max() < _SAME_FRAME * size
        )

    def edit(self, materials: MaterialWriter) -> list[list[Json]]:
        """What takes the place of each of the block's primitives."""
        self._edit_positions()
        self._edit_colors()
        self._edit_scalars()
        self._edit_influences()
        uv_sets = self._edit_uvs()
        self._edit_normals(uv_sets)
        # Tangents alone split no vertex, so that a mesh that has only moved keeps its numbering.
        seamed = [values for key, values in self._per_corner.items() if key != "TANGENT" or uv_sets]
        self._originals, self._split_faces = _split_seams(self._faces, self._count, seamed)
        self._is_split = len(self._originals) > self._count
        new = {key: self._at_vertices(values) for key, values in self._per_corner.items()}
        attributes = {key: self._keep(at) for key, at in self._attributes.items() if key not in new | self._per_vertex}
        attributes |= {key: self._add(key, values[self._originals]) for key, values in self._per_vertex.items()}
        attributes |= {key: self._add(key, values) for key, values in new.items()}
        common: Json = {"attributes": attributes, "targets": [self._edit_target(name) for name in self._morphs]}
        pieces = np.split(self._split_faces, np.cumsum([run.stop - run.start for run in self._runs])[:-1])
        edited = []
        for (old, run), faces in zip(self._block.primitives, pieces, strict=True):
            primitive = {key: value for key, value in (old | common).items() if value != []}
            edited.append(self._divide(primitive, run, faces, materials, uv_sets))
        return edited

    def _keep(self, accessor: int) -> int:
        document = self._document
        return document.add_like(accessor, document.stored(accessor)[self._originals]) if self._is_split else accessor

    def _add(self, key: str, values: np.ndarray) -> int:
        return self._document.add_array(values, "<u2" if "JOINTS" in key else "<f4", VERTEX_DATA, key == "POSITION")

    def _at_vertices(self, corner_values: np.ndarray) -> np.ndarray:
        """A vertex that no face uses takes the first corner's value, which at least is a valid one."""
        values = np.tile(corner_values[0, 0], (len(self._originals), 1))
        values[self._split_faces] = corner_values
        return values

    def _old(self, key: str) -> np.ndarray:
        return self._document.array(self._attributes[key]).astype(np.float64)

    def _remove(self, *prefixes: str) -> None:
        self._attributes = {key: at for key, at in self._attributes.items() if not key.startswith(prefixes)}

    def _new_morph(self, name: str) -> bool:
        before, after = self._changes.before, self._changes.after
        return differ(before.morphs.get(name), after.morphs.get(name), self._block.rows)

    def _edit_positions(self) -> None:
        after, rows = self._changes.after, self._block.rows
        defaults = {name: weight for name, weight in morph_defaults(self._node, self._mesh).items() if weight}
        if self._moved or self._reframed or any(map(self._new_morph, defaults)):
            shown = sum(weight * after.morphs[name][rows] for name, weight in defaults.items() if name in after.morphs)
            offsets = after.vertices[rows] - shown - self._to_world[..., :3, 3]
            self._per_vertex["POSITION"] = apply_linear(self._to_local, offsets)

    def _edit_colors(self) -> None:
        colors, rows = self._changes.after.colors, self._block.rows
        if differ(self._changes.before.colors, colors, rows):
            alpha = self._old("COLOR_0")[:, 3:] if "COLOR_0" in self._attributes else np.empty((self._count, 0))
            if colors is not None:
                self._per_vertex["COLOR_0"] = np.hstack([to_linear(np.clip(colors[rows], 0, 1)), alpha])
            elif alpha.size or "COLOR_1" in self._attributes:  # colour sets must be numbered from 0
                self._per_vertex["COLOR_0"] = np.hstack([np.ones((len(alpha), 3)), alpha])
            else:
                self._remove("COLOR_0")

    def _edit_scalars(self) -> None:
        before, after = self._changes.before.scalars, self._changes.after.scalars
        for key, note in scalar_notes(self._document, self._mesh, self._attributes).items():
            if differ(before.get(note["name"]), after.get(note["name"])):
                del self._attributes[key]
        for name in after:
            if differ(before.get(name), after[name]):
                key, values, note = self._changes.scalar(name)
                while key in self._attributes:
                    key += "_"
                self._per_vertex[key], self.scalar_notes[key] = values[self._block.rows], note

    def _edit_influences(self) -> None:
        if self._changes.new_skin:
            self._remove("JOINTS_", "WEIGHTS_")
            if skin := self._changes.after.skin:
                self._per_vertex |= _in_fours(skin, self._block.rows)

    def _edit_uvs(self) -> list[int]:
        """Returns the number of the TEXCOORD attribute that holds each of the shape's UV sets, if the look is new."""
        changes, after = self._changes, self._changes.after
        if not (len(self._faces) and any(map(changes.new_look, self._runs))):
            return []
        held = {int(key[9:]): self._old(key) for key in self._attributes if key.startswith("TEXCOORD_")}
        if after.uvs is None:
            self._remove("TEXCOORD_")
            return []
        maps = (each for material in changes.materials.definitions for each in material.maps.values())
        numbers: list[int] = []
        for uvs in (after.uvs, *after.extra_uvs)[: 1 + max((each.uv_set for each in maps), default=0)]:
            uvs = uvs[self._face_rows]
            same = (i for i, old in held.items() if np.allclose(transform_uvs(old, {})[self._faces], uvs, 0, 1e-6))
            if (number := next(same, None)) is None:
                # New UVs take the first set's place, unless a primitive that stays as it is still reads that.
                is_free = not numbers and all(changes.new_uvs(run) for run in self._runs if run.stop > run.start)
                number = 0 if is_free else next(i for i in count() if i not in held and i not in numbers)
                self._per_corner[f"TEXCOORD_{number}"] = transform_uvs(uvs, {})
                held.pop(number, None)
            numbers.append(number)
        return numbers

    def _local_normals(self, morph: str | None = None) -> np.ndarray:
        """(m, 3, 3)."""
        world = self._changes.normals(morph)[self._changes.normal_field.corners[self._face_rows]]
        linear = self._to_world[..., :3, :3]
        local = world @ linear if linear.ndim == 2 else np.einsum("mci,mcij->mcj", world, linear[self._faces])
        return normalize(np.where(local.any(axis=2, keepdims=True), local, world))

    def _edit_normals(self, uv_sets: list[int]) -> None:
        changes, after, has = self._changes, self._changes.after, self._attributes
        wanted = changes.adds_normals and bool(uv_sets or changes.is_new)
        if len(self._faces) and (self._moved if "NORMAL" in has else wanted):
            self._per_corner["NORMAL"] = self._local_normals()
        elif "NORMAL" in has and self._reframed:
            self._per_vertex["NORMAL"] = normalize(apply_linear(normal_matrix(self._old_to_local), self._old("NORMAL")))

        used = (
            changes.materials.definitions[i]
            for i in np.flatnonzero(np.bincount(changes.materials.ids[self._face_rows]))
        )
        normal_maps = [material.maps[NORMAL] for material in used if NORMAL in material.maps]
        is_stale = self._moved or any(map(changes.new_uvs, self._runs))
        if after.uvs is not None and len(self._faces) and (is_stale if "TANGENT" in has else uv_sets and normal_maps):
            uvs = (after.uvs, *after.extra_uvs)[normal_maps[0].uv_set if normal_maps else 0][self._face_rows]
            local = apply_linear(self._to_local, after.vertices[self._block.rows])
            winding = [0, 2, 1] if is_mirroring(self._to_world) else [0, 1, 2]
            corners = (each[:, winding] for each in (local[self._faces], self._local_normals(), uvs))
            self._per_corner["TANGENT"] = corner_tangents(*corners)[:, winding]
        elif "TANGENT" in has and is_stale:
            self._remove("TANGENT")
        elif "TANGENT" in has and self._reframed:
            old = self._old("TANGENT")
            turned = normalize(apply_linear(self._old_to_local, old[:, :3]))
            self._per_vertex["TANGENT"] = np.hstack([turned, -old[:, 3:] if self._rewound else old[:, 3:]])

    def _edit_target(self, name: str) -> dict[str, int]:
        first = self._block.primitives[0][0]
        old = dict(zip(morph_names(self._mesh, first), first.get("targets", ()), strict=True)).get(name)
        if old is not None and not (self._moved or self._reframed or self._new_morph(name)):
            return {key: self._keep(at) for key, at in old.items() if key in self._attributes}
        offsets = apply_linear(self._to_local, self._changes.after.morphs[name][self._block.rows])
        target = {"POSITION": self._add("POSITION", offsets[self._originals])}
        if len(self._faces) and ("NORMAL" in self._attributes or "NORMAL" in self._per_corner) and offsets.any():
            target["NORMAL"] = self._add("NORMAL", self._at_vertices(self._local_normals(name) - self._local_normals()))
        others = {key: at for key, at in (old or {}).items() if key not in ("POSITION", "NORMAL", "TANGENT")}
        return target | {key: self._keep(at) for key, at in others.items() if key in self._attributes}

    def _divide(
        self, primitive: Json, run: slice, faces: np.ndarray, materials: MaterialWriter, uv_sets: list[int]
    ) -> list[Json]:
        """A primitive for each pairing of a group and a material among its faces."""
        changes, groups = self._changes, self._changes.after.groups
        if not len(faces):  # points or lines
            if self._is_split and "indices" not in primitive:
                primitive["indices"] = self._document.add_array(np.arange(self._count), "<u4", INDEX_DATA)
            return [primitive]
        new_look, new_groups = changes.new_look(run), changes.new_groups(run)
        keys = changes.materials.ids[run] * new_look
        if groups and new_groups:
            keys = keys + groups.ids[run].astype(np.int64) * len(changes.materials.names)
        order = np.argsort(keys, kind="stable")
        pieces = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        new_faces = self._is_split or self._rewound or differ(changes.before.faces, changes.after.faces, run)
        faces = faces[:, [0, 2, 1]] if is_mirroring(self._to_world) else faces
        parts = []
        for members in pieces:
            part, (group, number) = dict(primitive), divmod(int(keys[members[0]]), len(changes.materials.names))
            if new_faces or len(pieces) > 1:
                part.pop("mode", None)
                part["indices"] = self._document.add_array(faces.take(members, axis=0).ravel(), "<u4", INDEX_DATA)
            if new_look:
                name, definition = changes.materials.names[number], changes.materials.definitions[number]
                part["material"] = materials.add(name, definition, uv_sets)
            if new_groups:
                part["extras"] = {key: value for key, value in extras_of(part).items() if key != "group"}
                part["extras"] |= {"group": groups.names[group]} if groups else {}
            parts.append(part)
        return parts
