"""Stanford PLY, with MeshLab's conventions for textures."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shapematch.io.checks import Unusable, checked_faces
from shapematch.io.conventions import byte_colors, marked_system, narrowed, property_name, unit_colors
from shapematch.io.meshes.ply_elements import TYPES, Element, Property, read_elements
from shapematch.io.polygons import kept_sizes, per_triangle, polygon_layout, runs, spread, unstrip
from shapematch.io.sidecars import SidecarReader, SidecarWriter, texture_fields
from shapematch.io.text import one_line
from shapematch.shape import Groups, Shape

_COLOR_NAMES = ("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b")
_UV_NAMES = ("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t")
_NOT_SCALARS = {"x", "y", "z", "nx", "ny", "nz", "alpha"}
_RESERVED = _NOT_SCALARS.union(*_COLOR_NAMES, *_UV_NAMES)


def read(path: Path) -> Shape:
    elements, comments = read_elements(path)
    columns = {name: p for name, p in elements.get("vertex", Element(0)).properties.items() if not p.size_type}
    position, color = (_take(columns, choices) for choices in (["xyz", "XYZ"], _COLOR_NAMES))
    if not position:
        raise Unusable("has no vertices with x, y and z; export it again as a mesh or a point cloud")
    full = np.iinfo(color[0].declared).max if color and color[0].declared.char in "BH" else None
    shape = Shape(
        _stack(position),
        colors=unit_colors(_stack(color), full) if color else None,
        system=marked_system(" ".join(comments).encode()),
    )
    if (face := elements.get("face")) and face.count:
        shape = shape.replace(**_read_faces(face, comments, SidecarReader(path)))
    elif (strips := elements.get("tristrips")) and strips.count:
        lists = _corners(strips)
        row = np.insert(lists.values.ravel().astype(np.int64), np.cumsum(lists.sizes), -1)
        shape = shape.replace(faces=unstrip(row))
    if shape.uvs is None and len(shape.faces) and (uv := _take(columns, _UV_NAMES)):
        shape = shape.replace(uvs=_stack(uv)[checked_faces(shape.faces, len(shape.vertices))])
    names = dict(comment.partition(" ")[::2] for comment in _commented(comments, "ScalarName"))
    scalars = {names.get(name, name): _widened(prop) for name, prop in columns.items() if name not in _NOT_SCALARS}
    shape = shape.replace(scalars=scalars)
    return shape if shape.uvs is not None else shape.replace(textures=(), face_textures=None)


def _take(columns: dict[str, Property], choices: Any) -> list[Property]:
    names = next((names for names in choices if all(name in columns for name in names)), ())
    return [columns.pop(name) for name in names]


def _stack(columns: list[Property]) -> np.ndarray:
    return np.stack([column.values for column in columns], axis=1, dtype=np.float64)


def _widened(column: Property) -> np.ndarray:
    return column.values.astype(np.float64 if column.declared.kind == "f" else np.int64)


def _corners(element: Element) -> Property:
    corners = element.properties.get("vertex_indices") or element.properties.get("vertex_index")
    if not corners or not corners.size_type:
        raise Unusable("its faces have no list named vertex_indices; export it again")
    return corners


def _read_faces(face: Element, comments: list[str], sidecars: SidecarReader) -> dict[str, Any]:
    corners = _corners(face)
    sizes = corners.sizes
    are_triangles = corners.values.shape[1:] == (3,)
    faces = corners.values if are_triangles else per_triangle(corners.values.ravel(), sizes)
    fields: dict[str, Any] = {"faces": faces, "polygon_sizes": None if are_triangles else kept_sizes(sizes)}

    def ids(name: str, count: int) -> np.ndarray | None:
        """Per triangle; `count` stands for any that is out of range."""
        if not (column := face.properties.get(name)) or column.size_type:
            return None
        return spread(np.where((column.values >= 0) & (column.values < count), column.values, count).astype(int), sizes)

    if (uv := face.properties.get("texcoord")) and uv.size_type and (has_uv := uv.sizes == 2 * sizes).any():
        uvs = np.zeros((sizes.sum(), 2))
        uvs[np.repeat(has_uv, sizes)] = uv.values.ravel()[np.repeat(has_uv, uv.sizes)].reshape(-1, 2)
        fields["uvs"] = per_triangle(uvs, sizes)
    if pictures := _commented(comments, "TextureFile"):
        textures = {name: sidecars.texture(name) for name in set(pictures)}
        numbers = ids("texnumber", len(pictures))
        choices = [*map(textures.get, pictures), None]
        fields |= texture_fields(choices, np.zeros(len(faces), int) if numbers is None else numbers)
        fields["sidecars"] = sidecars.found
    names = _commented(comments, "GroupName")
    if (groups := ids("group", len(names))) is not None and (groups < len(names)).all():
        fields["groups"] = Groups(groups, tuple(names))
    return fields


def _commented(comments: list[str], keyword: str) -> list[str]:
    return [found[1] for comment in comments if (found := re.fullmatch(rf"(?i){keyword}\s*(.*)", comment))]


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter) -> None:
    header = ["ply", "format binary_little_endian 1.0"]
    header += [f"comment SPACE={shape.system}"] if shape.system else []
    header += [f"comment TextureFile {sidecars.texture(texture)}" for texture in shape.textures]
    header += [f"comment GroupName {one_line(name)}" for name in (shape.groups.names if shape.groups else ())]

    vertices = narrowed(shape.vertices)
    properties = [f"{_type_name(vertices)} {axis}" for axis in "xyz"]
    columns = [vertices]
    if shape.colors is not None:
        properties += [f"uchar {name}" for name in _COLOR_NAMES[0]]
        columns.append(byte_colors(shape.colors))
    taken = set(_RESERVED)
    for name, values in shape.scalars.items():
        # A name that is not one word, or that readers would take for a colour or UV, is kept in a comment.
        if (word := property_name(name, taken)) != name:
            header.append(f"comment ScalarName {word} {one_line(name)}")
        columns.append(narrowed(values))
        properties.append(f"{_type_name(columns[-1])} {word}")
    header += [f"element vertex {len(vertices)}", *(f"property {text}" for text in properties)]
    face_header, face_records = _face_element(shape) if len(shape.faces) else ([], np.empty(0))
    stream.write("\n".join([*header, *face_header, "end_header\n"]).encode())
    stream.writelines([_interleave(columns, len(vertices)).data, face_records.data])


def _type_name(values: np.ndarray) -> str:
    return next(name for name, code in TYPES.items() if code == values.dtype.str[1:])


def _interleave(columns: list[np.ndarray], count: int) -> np.ndarray:
    """The bytes of `count` records, each with an equal share of every column."""
    # As one opaque value for each record, a column is copied far faster than number by number.
    shares = [np.ascontiguousarray(column).ravel().view(f"V{column.nbytes // count}") for column in columns]
    return (np.rec.fromarrays(shares) if len(shares) > 1 else shares[0]).view(np.uint8, np.ndarray)


def _face_element(shape: Shape) -> tuple[list[str], np.ndarray]:
    """Its header lines and its bytes."""
    if not any(map(shape.has, ("polygon_sizes", "uvs", "face_textures", "groups"))):  # the usual case, and far quicker
        records = np.full((len(shape.faces), 13), 3, np.uint8)
        for written, corners in zip(records[:, 1:].view("<i4").T, shape.faces.T, strict=True):
            written[:] = corners
        return [f"element face {len(records)}", "property list uchar int vertex_indices"], records.ravel()
    sizes, first_triangles, places = polygon_layout(shape)
    lists = [("vertex_indices", shape.faces.ravel()[places].astype("<i4"), sizes)]
    if shape.uvs is not None:
        lists.append(("texcoord", shape.uvs.reshape(-1, 2)[places].astype("<f4").ravel(), 2 * sizes))
    header, ones = [f"element face {len(sizes)}"], np.broadcast_to(1, len(sizes))
    pieces = []  # values, and how many of them each face has
    for name, values, counts in lists:
        prefixes = counts.astype("u1" if counts.max() < 256 else "<i4")
        header.append(f"property list {_type_name(prefixes)} {_type_name(values)} {name}")
        pieces += [(prefixes, ones), (values, counts)]
    for name, ids in ("texnumber", shape.face_textures), ("group", shape.groups.ids if shape.groups else None):
        if ids is not None:
            header.append(f"property int {name}")
            pieces.append((ids[first_triangles].astype("<i4"), ones))
    if sizes.min() == sizes.max():
        return header, _interleave([values for values, _ in pieces], len(sizes))
    lengths = np.column_stack([counts * values.itemsize for values, counts in pieces])
    starts = np.cumsum(lengths).reshape(lengths.shape) - lengths
    records = np.empty(lengths.sum(), np.uint8)
    for (values, _), start, length in zip(pieces, starts.T, lengths.T, strict=True):
        records[runs(start, length)] = values.view(np.uint8)
    return header, records
