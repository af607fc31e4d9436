"""A mesh or point cloud as its file holds it."""

import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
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
        as_image(image).save(encoded, "PNG")
        return cls(encoded.getvalue())

    @cached_property
    def image(self) -> np.ndarray:
        """(h, w, 3) uint8 pixels, top row first."""
        from PIL import Image

        try:
            return np.asarray(Image.open(io.BytesIO(self.data)).convert("RGB"))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise InputError("texture: the picture is damaged or too large; save it again as PNG or JPEG") from error

    @cached_property
    def portable(self) -> tuple[bytes, str]:
        """The picture as every program reads it, and "png" or "jpeg"."""
        if self.data.startswith(b"\xff\xd8"):
            return self.data, "jpeg"
        return (self if self.data.startswith(b"\x89PNG") else Texture.from_image(self.image)).data, "png"


@dataclass(frozen=True, eq=False)
class Groups:
    """Named sets of faces: triangle i is in the group `names[ids[i]]`."""

    ids: np.ndarray  # (m,) int
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Skin:
    """Linear blend skinning. The shape's vertices are the rest pose."""

    joints: np.ndarray  # (n, k) int: the joints that move each vertex
    weights: np.ndarray  # (n, k): rows sum to 1
    names: tuple[str, ...]  # (j,)
    parents: np.ndarray  # (j,) int, -1 for a root
    rest: np.ndarray  # (j, 4, 4): from each joint's frame to the shape's; rest[:, :3, 3] are the joints' positions


@dataclass(frozen=True, eq=False)
class Shape:
    """(n, 3) float64 vertices in file order and units, and (m, 3) int64 triangles, empty for a cloud.

    A polygon of k corners is held as k - 2 consecutive triangles that fan out from its first corner, so whatever is
    given per face or per corner is given per triangle.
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

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {len(self.vertices)} vertices, {len(self.faces)} triangles)"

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
        """A plain Shape with these fields changed. What a subclass derived from the old ones is left behind."""
        return Shape(**(self.attributes() | changes))

    def with_vertices(self, vertices: np.ndarray) -> "Shape":
        """The same mesh and attributes with its (n, 3) vertices moved."""
        return self.replace(vertices=np.ascontiguousarray(vertices, np.float64))

    def save(self, path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str] | None] = ()) -> None:
        """Write in the format that the suffix names; never over `inputs` or the shape's own `files`."""
        from shapematch.io import save

        save(self, path, inputs)
