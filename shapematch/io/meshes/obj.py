"""Wavefront OBJ, with the colour textures of its MTL files."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shapematch.io.checks import Unusable, check_counts, check_indices
from shapematch.io.conventions import marked_system, unit_colors
from shapematch.io.distinct import distinct_rows
from shapematch.io.polygons import kept_sizes, per_triangle, polygon_layout, spread
from shapematch.io.sidecars import (
    SidecarReader,
    SidecarWriter,
    texture_fields,
)
from shapematch.io.text import CUT_SHORT, Words, format_polygons, format_rows, one_line, read_text
from shapematch.shape import Groups, Shape, Texture

_NO_GROUP = "default"
_MAP_OPTIONS = re.compile(r"^(?:-(?:imfchan|type)\s+\w+\s+|-\w+(?:\s+(?:[-+.\d]+|on|off))+\s+)*")


class _Statements:
    """The lines of a file, chosen by their keyword."""

    def __init__(self, text: bytes) -> None:
        if b"\\" in text:
            # A comment or a name may end in a backslash (a Windows folder) without being continued.
            continued = rb"(?m)^[ \t]*(?:v|vt|vn|f)[ \t](?:[^\n]*\\[ \t]*\n)+"
            text = re.sub(continued, lambda lines: lines[0].replace(b"\\", b" ").replace(b"\n", b" "), text)
        self._text = b"\n%b\n        " % text  # room to look past the last line for any keyword
        self._index()
        if ((self._initials == ord(" ")) | (self._initials == ord("\t"))).any():
            self._text = re.sub(rb"\n[ \t]+(?=\S)", b"\n", self._text)
            self._index()

    def _index(self) -> None:
        self._letters = np.frombuffer(self._text, np.uint8)
        self._starts = np.flatnonzero(self._letters == ord("\n")) + 1
        self._initials = self._letters[self._starts[:-1]]

    def find(self, keyword: bytes) -> np.ndarray:
        """The numbers of the lines that start with it."""
        lines = np.flatnonzero(self._initials == keyword[0])
        for offset, letter in enumerate(keyword[1:], 1):
            lines = lines[self._letters[self._starts[lines] + offset] == letter]
        return lines[self._letters[self._starts[lines] + len(keyword)] <= ord(" ")]

    def block(self, keyword: bytes, lines: np.ndarray) -> bytes:
        """Those lines, with neither keywords nor comments."""
        if not len(lines):
            return b""
        breaks = np.flatnonzero(np.diff(lines) > 1)
        begins, ends = self._starts[lines[np.r_[0, breaks + 1]]], self._starts[lines[np.r_[breaks, -1]] + 1]
        text = bytearray().join(
            self._text[begin:end] for begin, end in zip(begins.tolist(), ends.tolist(), strict=True)
        )
        lengths = self._starts[lines + 1] - self._starts[lines]
        np.frombuffer(text, np.uint8)[(np.cumsum(lengths) - lengths)[:, None] + np.arange(len(keyword))] = ord(" ")
        return re.sub(rb"#[^\n]*", b"", text) if b"#" in text else bytes(text)

    def words(self, keyword: bytes, lines: np.ndarray) -> Words:
        block = self.block(keyword, lines)
        # Programs that follow their locale write decimal commas.
        words = Words(block.replace(b",", b".") if b"," in block else block)
        if len(words.sizes) != len(lines):
            raise Unusable(f"has a '{keyword.decode()}' line with no numbers: {CUT_SHORT}")
        return words

    def names(self, keyword: bytes) -> dict[int, str]:
        """What follows the keyword, by line."""
        spans = {line: self._starts[line : line + 2] for line in self.find(keyword).tolist()}
        return {line: self._text[begin + len(keyword) : end].decode().strip() for line, (begin, end) in spans.items()}


def read(path: Path) -> Shape:
    text = read_text(path)
    statements = _Statements(text)
    vertex_lines, uv_lines, face_lines = map(statements.find, (b"v", b"vt", b"f"))
    check_counts(len(vertex_lines), len(face_lines))
    table = statements.words(b"v", vertex_lines).columns(3)
    colors = unit_colors(table[:, 3:6]) if table.shape[1] >= 6 else None
    shape = Shape(table[:, :3], colors=colors, system=marked_system(text[:1024]))
    if not len(face_lines):
        return shape

    corners, uv_corners, sizes = _read_corners(statements.block(b"f", face_lines))
    if len(sizes) != len(face_lines) or sizes[-1] < 3:
        raise Unusable(f"has a face with corners missing: {CUT_SHORT}")
    if not corners.all():
        raise Unusable("has a face with vertex 0, but OBJ counts from 1; export it again")
    fields = {"faces": per_triangle(_from_zero(corners, vertex_lines, face_lines, sizes), sizes)}
    if len(uv_lines) and uv_corners.any():
        uvs = statements.words(b"vt", uv_lines).columns(1)[:, :2]
        places = np.where(uv_corners, _from_zero(uv_corners, uv_lines, face_lines, sizes), 0)
        check_indices(places, len(uvs), "texture coordinate")
        uvs = np.pad(uvs, ((0, 0), (0, 2 - uvs.shape[1])))[places] * (uv_corners != 0)[:, None]
        fields["uvs"] = per_triangle(uvs, sizes)
        fields |= _read_textures(statements, SidecarReader(path), face_lines, sizes)
    return shape.replace(polygon_sizes=kept_sizes(sizes), groups=_read_groups(statements, face_lines, sizes), **fields)


def _read_corners(block: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each corner's vertex and UV as written (0 for none), and each face's size. A corner is v, v/t, v//n or v/t/n."""
    words = Words(block.replace(b"/", b" "))
    values = words.numbers(int)
    if b"/" not in block or not len(values):
        return values, np.zeros(0, int), words.sizes
    letters = np.frombuffer(block, np.uint8)
    follows_slash = letters[words.starts - 1] == ord("/")
    corners = np.flatnonzero(~follows_slash)
    is_uv = np.append(follows_slash & (letters[words.starts - 2] != ord("/")), False)
    uv_corners = np.where(is_uv[corners + 1], np.append(values, 0)[corners + 1], 0)
    return values[corners], uv_corners, np.diff(np.searchsorted(corners, words.rows))


def _from_zero(indices: np.ndarray, lines: np.ndarray, face_lines: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A negative index counts back from the last of `lines` above its face."""
    if indices.min() >= 0:
        return indices - 1
    return np.where(indices < 0, indices + np.repeat(np.searchsorted(lines, face_lines), sizes), indices - 1)


def _in_force(names: dict[int, str], face_lines: np.ndarray, sizes: np.ndarray) -> Groups:
    """For each triangle, the last name given above it."""
    latest = spread(np.searchsorted(sorted(names), face_lines), sizes)
    given = [_NO_GROUP, *(names[line] or _NO_GROUP for line in sorted(names))]
    used = dict.fromkeys(given[place] for place in np.flatnonzero(np.bincount(latest)))
    places = {name: place for place, name in enumerate(used)}
    return Groups(np.array([places.get(name, 0) for name in given])[latest], tuple(used))


def _read_groups(statements: _Statements, face_lines: np.ndarray, sizes: np.ndarray) -> Groups | None:
    names = statements.names(b"o") | statements.names(b"g") or statements.names(b"usemtl")
    groups = _in_force(names, face_lines, sizes) if names else None
    return groups if groups and groups.names != (_NO_GROUP,) else None


def _read_textures(
    statements: _Statements, sidecars: SidecarReader, face_lines: np.ndarray, sizes: np.ndarray
) -> dict[str, Any]:
    pictures: dict[str, str] = {}
    for name in set(statements.names(b"mtllib").values()):
        # One name with spaces in it, or several names.
        for library in {sidecars.find(part) for part in (name, *name.split())}:
            if library and library.suffix.lower() == ".mtl":
                pictures |= _read_library(library)
    materials = _in_force(statements.names(b"usemtl"), face_lines, sizes)
    chosen = [pictures.get(material) for material in materials.names]
    textures: dict[str | None, Texture | None] = {name: sidecars.texture(name) for name in set(chosen) if name}
    return texture_fields([textures.get(name) for name in chosen], materials.ids) | {"sidecars": sidecars.found}


def _read_library(path: Path) -> dict[str, str]:
    """Each material's colour picture."""
    pictures, material = {}, ""
    for keyword, value in re.findall(r"(?im)^[ \t]*(newmtl|map_Kd)[ \t]+(.*)", read_text(path).decode()):
        if keyword.lower() == "newmtl":
            material = value.strip()
        else:
            pictures[material] = _MAP_OPTIONS.sub("", value.strip())
    return pictures


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter) -> None:
    if shape.system:
        stream.write(f"# SPACE={shape.system}\n".encode())
    if shape.textures:
        stream.write(f"mtllib {_write_library(shape, sidecars)}\n".encode())
    if shape.colors is None:
        stream.write(format_rows("v %r %r %r\n", shape.vertices))
    else:
        stream.write(format_rows("v %r %r %r %.6f %.6f %.6f\n", np.hstack([shape.vertices, shape.colors])))
    sizes, first_triangles, places = polygon_layout(shape)
    corners = shape.faces.reshape(-1, 1)[places] + 1
    if shape.uvs is not None:
        uvs = shape.uvs.reshape(-1, 2)[places].astype(np.float64)
        firsts, numbers = distinct_rows(uvs)
        stream.write(format_rows("vt %r %r\n", uvs[firsts]))
        corners = np.column_stack([corners, numbers + 1])

    no_ids = np.zeros(len(sizes), int)
    groups = shape.groups.ids[first_triangles] if shape.groups else no_ids
    materials = no_ids if shape.face_textures is None else shape.face_textures[first_triangles]
    new_group, new_material = np.diff(groups, prepend=-2) != 0, np.diff(materials, prepend=-2) != 0
    begins, corner_bounds = np.flatnonzero(new_group | new_material), np.r_[0, np.cumsum(sizes)]
    for begin, end in zip(begins, [*begins[1:], len(sizes)], strict=False):
        if shape.groups and new_group[begin]:
            stream.write(f"g {one_line(shape.groups.names[groups[begin]])}\n".encode())
        if shape.textures:
            stream.write(f"usemtl {_material_name(materials[begin])}\n".encode())
        run = corners[corner_bounds[begin] : corner_bounds[end]]
        stream.write(format_polygons("f", " %d" if shape.uvs is None else " %d/%d", sizes[begin:end], run))


def _material_name(texture: int) -> str:
    return f"texture{texture}" if texture >= 0 else "plain"


def _write_library(shape: Shape, sidecars: SidecarWriter) -> str:
    pictures = map(sidecars.texture, shape.textures)
    materials = [f"newmtl {_material_name(i)}\nKd 1 1 1\nmap_Kd {name}\n" for i, name in enumerate(pictures)]
    if shape.face_textures is not None:
        materials.append(f"newmtl {_material_name(-1)}\nKd 0.8 0.8 0.8\n")
    return sidecars.write(".mtl", "\n".join(materials).encode())
