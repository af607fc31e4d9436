"""Wavefront OBJ, with its normals and the materials of its MTL files."""

import io
import json
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shapematch.io.checks import Unusable, check_counts, check_indices
from shapematch.io.conventions import marked_system, unit_colors
from shapematch.io.distinct import distinct_rows
from shapematch.io.materials import BASE_COLOR, PLAIN, resolve_materials
from shapematch.io.mtl import read_library, write_library
from shapematch.io.normals import current_normals
from shapematch.io.polygons import kept_sizes, per_triangle, polygon_layout, spread
from shapematch.io.sidecars import SidecarReader, SidecarWriter, texture_fields
from shapematch.io.text import CUT_SHORT, Words, format_polygons, format_rows, one_line, read_text
from shapematch.shape import Groups, Material, Materials, Normals, Original, Shape

_NO_GROUP = "default"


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

    corners, uv_corners, normal_corners, sizes = _read_corners(statements.block(b"f", face_lines))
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
    sets = {key: _in_force(statements.names(key), face_lines, sizes) for key in (b"o", b"usemtl", b"s")}
    names = statements.names(b"o") | statements.names(b"g")
    return shape.replace(
        **fields,
        **_read_materials(statements, SidecarReader(path), sets[b"usemtl"], "uvs" in fields),
        polygon_sizes=kept_sizes(sizes),
        groups=_in_force(names, face_lines, sizes) if names else sets[b"usemtl"],
        parts=sets[b"o"],
        normals=_read_normals(statements, shape.vertices, normal_corners, face_lines, sizes),
        original=_read_remainder(text, statements, sets[b"s"], vertex_lines),
    )


def _read_corners(block: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each corner's vertex, UV and normal as written (0 for none), and each face's size.

    A corner is v, v/t, v//n or v/t/n.
    """
    words = Words(block.replace(b"/", b" "))
    values = words.numbers(int)
    if b"/" not in block or not len(values):
        return values, np.zeros(0, int), np.zeros(0, int), words.sizes
    letters = np.frombuffer(block, np.uint8)
    follows_slash = letters[words.starts - 1] == ord("/")
    corners = np.flatnonzero(~follows_slash)
    is_uv = np.append(follows_slash & (letters[words.starts - 2] != ord("/")), False)
    has_uv, lasts = is_uv[corners + 1], np.append(corners[1:], len(values)) - 1
    uv_corners = np.where(has_uv, np.append(values, 0)[corners + 1], 0)
    normal_corners = np.where(lasts > corners + has_uv, values[lasts], 0)
    return values[corners], uv_corners, normal_corners, np.diff(np.searchsorted(corners, words.rows))


def _from_zero(indices: np.ndarray, lines: np.ndarray, face_lines: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A negative index counts back from the last of `lines` above its face."""
    if indices.min() >= 0:
        return indices - 1
    return np.where(indices < 0, indices + np.repeat(np.searchsorted(lines, face_lines), sizes), indices - 1)


def _in_force(names: dict[int, str], face_lines: np.ndarray, sizes: np.ndarray) -> Groups | None:
    """For each triangle, the last name given above it. None if no triangle has one."""
    if not names:
        return None
    latest = spread(np.searchsorted(sorted(names), face_lines), sizes)
    given = [_NO_GROUP, *(names[line] or _NO_GROUP for line in sorted(names))]
    used = tuple(dict.fromkeys(given[place] for place in np.flatnonzero(np.bincount(latest))))
    places = {name: place for place, name in enumerate(used)}
    return None if used == (_NO_GROUP,) else Groups(np.array([places.get(name, 0) for name in given])[latest], used)


def _read_normals(
    statements: _Statements, vertices: np.ndarray, corners: np.ndarray, face_lines: np.ndarray, sizes: np.ndarray
) -> Normals | None:
    """Exporters often write broken normals beside a sound mesh, so those are no reason to refuse the file."""
    if not (len(lines := statements.find(b"vn")) and corners.any()):
        return None
    try:
        values = statements.words(b"vn", lines).columns(3)[:, :3]
    except Unusable:
        return None
    places = _from_zero(corners, lines, face_lines, sizes)
    if (is_absent := (places < 0) | (places >= len(values))).any():
        values, places = np.vstack([values, np.zeros(3)]), np.where(is_absent, len(values), places)
    return Normals(values, per_triangle(places, sizes), vertices)


def _read_materials(
    statements: _Statements, sidecars: SidecarReader, used: Groups | None, has_uvs: bool
) -> dict[str, Any]:
    if not used:
        return {}
    library: dict[str, Material] = {}
    for name in dict.fromkeys(statements.names(b"mtllib").values()):
        # One name with spaces in it, or several names.
        for path in dict.fromkeys(sidecars.find(part) for part in (name, *name.split())):
            if path and path.suffix.lower() == ".mtl":
                library |= read_library(path, sidecars)
    definitions = tuple(library.get(name, PLAIN) for name in used.names)
    bases = [each.maps[BASE_COLOR].texture if has_uvs and BASE_COLOR in each.maps else None for each in definitions]
    materials = Materials(used.ids, used.names, definitions)
    return texture_fields(bases, used.ids) | {"materials": materials, "sidecars": sidecars.found}


def _read_remainder(
    text: bytes, statements: _Statements, smoothing: Groups | None, vertex_lines: np.ndarray
) -> Original | None:
    """The opening comment, which may be a licence; the smoothing groups; and lines and points, by their vertices."""
    opening = takewhile(lambda line: line.strip()[:1] in (b"", b"#"), io.BytesIO(text))
    comment = [line.decode().rstrip() for line in opening if line.strip() and not marked_system(line)]
    remainder: dict[str, Any] = {"comment": comment}
    if smoothing:
        begins = np.flatnonzero(np.diff(smoothing.ids, prepend=-1))
        names = ["off" if name == _NO_GROUP else name for name in smoothing.names]
        remainder["smoothing"] = [[int(begin), names[smoothing.ids[begin]]] for begin in begins]
    remainder["elements"] = []
    for keyword in "l", "p":
        for line, words in statements.names(keyword.encode()).items():
            above = int(np.searchsorted(vertex_lines, line))
            numbers = map(int, re.findall(r"(?<!\S)-?\d{1,12}", words.partition("#")[0]))
            remainder["elements"].append(" ".join([keyword, *(str(n + (above + 1) * (n < 0)) for n in numbers)]))
    return Original("obj", json.dumps(remainder).encode()) if any(remainder.values()) else None


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter) -> None:
    remainder = json.loads(shape.original.data) if shape.original and shape.original.format == "obj" else {}
    materials = _name_materials(shape)
    opening = [f"# SPACE={shape.system}"] * bool(shape.system) + remainder.get("comment", [])
    if materials:
        library = dict(zip(materials.names, materials.definitions, strict=True))
        opening.append(f"mtllib {write_library(library, sidecars)}")
    stream.write("".join(f"{line}\n" for line in opening).encode())
    if shape.colors is None:
        stream.write(format_rows("v %r %r %r\n", shape.vertices))
    else:
        stream.write(format_rows("v %r %r %r %.6f %.6f %.6f\n", np.hstack([shape.vertices, shape.colors])))
    sizes, first_triangles, places = polygon_layout(shape)
    columns, template = [shape.faces.ravel()[places]], " %d"
    if shape.uvs is not None:
        uvs = shape.uvs.reshape(-1, 2)[places].astype(np.float64)
        firsts, numbers = distinct_rows(uvs)
        stream.write(format_rows("vt %r %r\n", uvs[firsts]))
        columns, template = [*columns, numbers], " %d/%d"
    if shape.normals:
        normals = current_normals(shape)
        stream.write(format_rows("vn %.6f %.6f %.6f\n", normals.values))
        columns.append(normals.corners.ravel()[places])
        template += "//%d" if shape.uvs is None else "/%d"

    headings = _list_headings(shape, materials, first_triangles, remainder.get("smoothing", ()))
    corners, corner_bounds = np.column_stack(columns) + 1, np.r_[0, np.cumsum(sizes)]
    begins = sorted({0, *headings}) if len(sizes) else []
    for begin, end in zip(begins, [*begins[1:], len(sizes)], strict=False):
        stream.write(headings.get(begin, "").encode())
        stream.write(
            format_polygons("f", template, sizes[begin:end], corners[corner_bounds[begin] : corner_bounds[end]])
        )
    stream.write("".join(f"{line}\n" for line in remainder.get("elements", ())).encode())


def _name_materials(shape: Shape) -> Materials | None:
    """With names that differ, as an MTL file needs."""
    if not (len(shape.faces) and (shape.materials or shape.textures)):
        return None
    materials = resolve_materials(shape)
    names: list[str] = []
    for name in map(one_line, materials.names):
        names.append(
            next(each for each in (name, *(f"{name}.{i}" for i in range(len(names) + 1))) if each not in names)
        )
    return Materials(materials.ids, tuple(names), materials.definitions)


def _list_headings(
    shape: Shape, materials: Materials | None, first_triangles: np.ndarray, smoothing: list[tuple[int, str]]
) -> dict[int, str]:
    """The `o`, `g`, `usemtl` and `s` lines to write above a polygon, by its number."""

    def changes(sets: Groups | None, also: Iterable[int] = ()) -> dict[int, str]:
        if not sets:
            return {}
        ids = sets.ids[first_triangles]
        begins = {*np.flatnonzero(np.diff(ids, prepend=-1)).tolist(), *also}
        return {begin: one_line(sets.names[ids[begin]]) for begin in begins}

    parts = changes(shape.parts)
    # An `o` line starts a group of its own name, and with neither of the two, materials are the groups.
    groups = {begin: name for begin, name in changes(shape.groups, parts).items() if parts.get(begin) != name}
    if not parts and groups == changes(materials):
        groups = {}
    smoothed = {int(np.searchsorted(first_triangles, begin)): name for begin, name in smoothing}
    statements = {"o": parts, "g": groups, "usemtl": changes(materials, [*parts, *groups]), "s": smoothed}
    headings: dict[int, str] = {}
    for keyword, names in statements.items():
        for begin, name in names.items():
            headings[begin] = f"{headings.get(begin, '')}{keyword} {name}\n"
    return headings
