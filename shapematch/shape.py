"""A mesh or point cloud as its file holds it."""

import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from shapematch.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image


def as_image(pixels: np.ndarray) -> "Image":
    """From (h, w, 3), (h, w, 4) or grey (h, w) uint8 pixels, top row first."""
    from PIL.Image import fromarray

    is_bytes = isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8 and pixels.size
    if not (is_bytes and pixels.ndim > 1 and pixels.shape[2:] in ((), (3,), (4,))):
        raise InputError("image: is not a picture; give an (h, w, 3) array of uint8")
    return fromarray(pixels)


@dataclass(frozen=True, eq=False)
class Texture:
    """A picture as its file holds it (PNG, JPEG...), so that it is decoded only when needed and never recompressed."""

    data: bytes = field(repr=False)

    @classmethod
    def from_image(cls, image: np.ndarray) -> Self:
        """From (h, w, 3) or (h, w, 4) uint8 pixels, top row first."""
        encoded = io.BytesIO()
        as_image(image).save(encoded, "PNG", compress_level=3)  # a third of the time, for a tenth more bytes
        return cls(encoded.getvalue())

    def _decode(self) -> "Image":
        from PIL import Image

        try:
            picture: Image.Image = Image.open(io.BytesIO(self.data))
            if picture.mode.startswith("I;16"):  # converting would clip it, not scale it
                picture = as_image((np.asarray(picture) >> 8).astype(np.uint8))
            return picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise InputError("texture: the picture is damaged or too large; save it again as PNG or JPEG") from error

    @cached_property
    def pixels(self) -> np.ndarray:
        """(h, w, 3) uint8, or (h, w, 4) where the picture has alpha; top row first."""
        return np.asarray(self._decode())

    @cached_property
    def image(self) -> np.ndarray:
        """(h, w, 3) uint8 pixels, top row first."""
        return np.ascontiguousarray(self.pixels[:, :, :3])

    @cached_property
    def portable(self) -> tuple[bytes, str]:
        """The picture as every program reads it, and "png" or "jpeg"."""
        if self.data.startswith(b"\xff\xd8"):
            return self.data, "jpeg"
        return (self if self.data.startswith(b"\x89PNG") else Texture.from_image(self.pixels)).data, "png"


@dataclass(frozen=True, eq=False)
class TextureMap:
    """One of a material's pictures, and how it is used."""

    texture: Texture
    uv_set: int = 0  # 0 for the shape's `uvs`, k for `extra_uvs[k - 1]`
    options: Mapping[str, Any] = field(default_factory=dict)  # glTF's scale, strength and sampler, or "mtl" text


@dataclass(frozen=True, eq=False)
class Material:
    """A surface's look in glTF's terms. The shape's `textures` decide the picture of its base colour."""

    settings: Mapping[str, Any] = field(default_factory=dict)  # a glTF material, without its name and textures
    maps: Mapping[str, TextureMap] = field(default_factory=dict)  # by glTF path ("normalTexture") or MTL keyword
    statements: tuple[str, ...] = ()  # the lines of an MTL file, without its maps

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for materials that look alike."""
        maps = ((slot, each.texture.data, each.uv_set, json.dumps(each.options)) for slot, each in self.maps.items())
        return json.dumps(self.settings, sort_keys=True), frozenset(maps), self.statements


@dataclass(frozen=True, eq=False)
class Groups:
    """Named sets of faces: triangle i is in the group `names[ids[i]]`."""

    ids: np.ndarray  # (m,) int
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Materials(Groups):
    """Triangle i has the material `definitions[ids[i]]`, which is called `names[ids[i]]`."""

    definitions: tuple[Material, ...]


@dataclass(frozen=True, eq=False)
class Normals:
    """A file's shading normals. Once the shape's vertices have moved, writers turn these with the surface."""

    values: np.ndarray  # (k, 3)
    corners: np.ndarray  # (m, 3) index into values
    vertices: np.ndarray  # (n, 3) where the vertices were when these held


@dataclass(frozen=True, eq=False)
class Skin:
    """Linear blend skinning. The shape's vertices are the rest pose."""

    joints: np.ndarray  # (n, k) int: the joints that move each vertex
    weights: np.ndarray  # (n, k): rows sum to 1
    names: tuple[str, ...]  # (j,)
    parents: np.ndarray  # (j,) int, -1 for a root
    rest: np.ndarray  # (j, 4, 4): from each joint's frame to the shape's; rest[:, :3, 3] are the joints' positions
    armature: np.ndarray | None = None  # (4, 4) the frame that the root joints hang in; None for the shape's own


@dataclass(frozen=True, eq=False)
class Animation:
    """A clip of f keys, played by linear interpolation."""

    name: str
    times: np.ndarray  # (f,) seconds
    poses: np.ndarray | None  # (f, j, 4, 4) from each joint's frame to its parent's, or for a root to the shape's
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)  # morph's name: (f,)


@dataclass(frozen=True, eq=False)
class Original:
    """What a file holds beyond a Shape's fields, so that writing the same format again loses none of it."""

    format: str  # "glb": the whole file, self-contained. "obj": JSON with its header, smoothing groups and lines
    data: bytes = field(repr=False)


# These describe the very triangles that were read, and do not outlive a change of them.
_TIED_TO_FACES: dict[str, Any] = {"parts": None, "materials": None, "normals": None, "extra_uvs": (), "original": None}


@dataclass(frozen=True, eq=False)
class Shape:
    """(n, 3) float64 vertices in file order and units, and (m, 3) int64 triangles, empty for a cloud.

    A polygon of k corners is held as k - 2 consecutive triangles, so whatever is given per face or per corner is given
    per triangle.
    """

    vertices: np.ndarray
    faces: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    _: KW_ONLY
    name: str = "shape"
    path: Path | None = None  # the file that it came from
    sidecars: tuple[Path, ...] = ()  # the materials, pictures and other files that were read with it
    system: str | None = None  # "RAS" or "LPS", where the file says so
    polygon_sizes: np.ndarray | None = None  # (p,) corners of each polygon; None when all are triangles
    uvs: np.ndarray | None = None  # (m, 3, 2) per corner; (0, 0) is the texture's bottom left
    textures: tuple[Texture, ...] = ()
    face_textures: np.ndarray | None = None  # (m,) index into textures, -1 for none; None when all use the first
    colors: np.ndarray | None = None  # (n, 3) sRGB in [0, 1]
    scalars: Mapping[str, np.ndarray] = field(default_factory=dict)  # name: (n,) floats, or integers for labels
    groups: Groups | None = None
    skin: Skin | None = None
    morphs: Mapping[str, np.ndarray] = field(default_factory=dict)  # name: (n, 3) offsets from the vertices
    animations: Sequence[Animation] = ()
    parts: Groups | None = None  # glTF's meshes, or OBJ's objects
    materials: Materials | None = None
    extra_uvs: tuple[np.ndarray, ...] = ()  # each like `uvs`, for the maps that are laid out otherwise
    normals: Normals | None = None
    original: Original | None = None
    missing: np.ndarray | None = None  # (n,) True where the file has no finite position; `vertices` has a stand-in

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {len(self.vertices)} vertices, {len(self.faces)} triangles)"

    def _repr_html_(self) -> str:
        from shapematch.render.html import shape_html

        return shape_html(self)

    @property
    def texture(self) -> Texture | None:
        """The first texture; most shapes have no other."""
        return self.textures[0] if self.textures else None

    def texture_ids(self) -> np.ndarray:
        """(m,) each face's texture, or -1."""
        if self.face_textures is not None:
            return self.face_textures
        return np.full(len(self.faces), 0 if self.textures else -1)

    @property
    def files(self) -> tuple[Path, ...]:
        """All that it was read from, which no output may replace."""
        return (self.path, *self.sidecars) if self.path else self.sidecars

    def has(self, name: str) -> bool:
        """Whether that field holds anything."""
        value = getattr(self, name)
        return isinstance(value, np.ndarray) or bool(value)

    def attributes(self) -> dict[str, Any]:
        """Every field of a plain Shape, by name: `Subclass(**shape.attributes(), extra=...)`."""
        return {entry.name: getattr(self, entry.name) for entry in fields(Shape)}

    def replace(self, **changes: Any) -> "Shape":
        """A plain Shape with these fields changed. What is derived from the old ones, or tied to them, is left out."""
        stale: dict[str, Any] = {}
        recounted = "vertices" in changes and length_hint(changes["vertices"]) != length_hint(self.vertices)
        if recounted:
            stale = {"missing": None, "normals": None, "original": None}
        if (faces := changes.get("faces", self.faces)) is not self.faces and not np.array_equal(faces, self.faces):
            stale |= _TIED_TO_FACES
        if getattr(changes.get("skin", self.skin), "names", None) != getattr(self.skin, "names", None):
            stale["animations"] = ()
        return Shape(**(self.attributes() | stale | changes))

    def with_corners(self, places: np.ndarray, polygon_sizes: np.ndarray | None = None) -> "Shape":
        """New triangles from (k, 3) places among the 3m old corners, with all that those corners and faces had."""
        owners = places[:, 0] // 3

        def per_corner(values: np.ndarray) -> np.ndarray:
            return values.reshape(-1, *values.shape[2:])[places]

        sets = {name: getattr(self, name) for name in ("groups", "parts", "materials")}
        return self.replace(
            faces=per_corner(self.faces),
            polygon_sizes=polygon_sizes,
            uvs=None if self.uvs is None else per_corner(self.uvs),
            extra_uvs=tuple(map(per_corner, self.extra_uvs)),
            normals=self.normals and replace(self.normals, corners=per_corner(self.normals.corners)),
            face_textures=None if self.face_textures is None else self.face_textures[owners],
            original=self.original if len(places) == len(self.faces) else None,
            **{name: each and replace(each, ids=each.ids[owners]) for name, each in sets.items()},
        )

    def with_vertices(self, vertices: np.ndarray) -> "Shape":
        """The same mesh and attributes with its (n, 3) vertices moved."""
        return self.replace(vertices=np.ascontiguousarray(vertices, np.float64))

    def save(self, path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str] | None] = ()) -> None:
        """Write in the format that the suffix names; never over `inputs` or the shape's own `files`."""
        from shapematch.io import save

        save(self, path, inputs)
