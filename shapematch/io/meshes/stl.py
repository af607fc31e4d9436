"""STL lists each triangle's corners. Equal corners become one vertex, numbered in order of first appearance."""

import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shapematch.io.checks import Unusable, check_counts
from shapematch.io.conventions import is_far, marked_system
from shapematch.io.distinct import distinct_rows
from shapematch.io.sidecars import SidecarWriter
from shapematch.io.text import CUT_SHORT, Words, clean_text, format_rows, read_text
from shapematch.shape import Shape

_HEADER_BYTES = 84
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
_BLOCK = 4096
_PADDING = b"\0\x1a\r\n "
_FACET = "facet normal %r %r %r\nouter loop\n" + "vertex %r %r %r\n" * 3 + "endloop\nendfacet\n"


def read(path: Path) -> Shape:
    with path.open("rb") as stream:
        head = stream.read(1024)
    count = int.from_bytes(head[80:_HEADER_BYTES], "little")
    # A binary file may begin with "solid" too, so its size decides first.
    is_text = path.stat().st_size != _HEADER_BYTES + count * _TRIANGLE.itemsize and _starts_as_text(head)
    corners = _read_text_corners(path) if is_text else _read_binary_corners(path, count)
    firsts, numbers = distinct_rows(corners)
    return Shape(corners[firsts], numbers.reshape(-1, 3), system=marked_system(head[:200]))


def _starts_as_text(head: bytes) -> bool:
    with suppress(Unusable):  # it has the zero bytes of a binary count
        return bool(re.search(rb"(?is)solid.*(facet|endsolid)", clean_text(head)))
    return False


def _read_binary_corners(path: Path, count: int) -> np.ndarray:
    check_counts(0, count)
    with path.open("rb") as stream:
        stream.seek(_HEADER_BYTES)
        body, size = stream.read(), _TRIANGLE.itemsize
    if not count:  # a program that streams its output never goes back to fill in the count
        count = min(len(body) // size, -(-len(body.rstrip(_PADDING)) // size))
        check_counts(0, count)
    if len(body) < count * size - _TRIANGLE["unused"].itemsize:  # some leave out the last triangle's unused bytes
        raise Unusable(f"is too short for the {count} triangles that it promises: {CUT_SHORT}")
    if len(body) % size == 0 and re.search(rb"[^\0\x1a\s -~]", body[count * size :]):
        raise Unusable(f"holds more than the {count} triangles that it promises; export it again")
    return np.ndarray((count, 3, 3), "<f4", body, 12 * bool(count), (size, 12, 4)).reshape(-1, 3)


def _read_text_corners(path: Path) -> np.ndarray:
    text = read_text(path).lower()
    rows = re.findall(rb"\n[ \t]*vertex[ \t]([^\n]*)", text)
    check_counts(0, len(rows) // 3)
    corners = Words(b"\n".join(rows).replace(b",", b".")).columns(3)
    if len(corners) != 3 * text.count(b"endfacet") or not re.search(rb"end ?solid", text[text.rfind(b"endfacet") :]):
        raise Unusable(f"has an unfinished facet or no 'endsolid': {CUT_SHORT}")
    return corners[:, :3]


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter) -> None:
    if not len(shape.faces):
        raise Unusable("STL cannot hold a point cloud; save it as .ply")
    normals = _unit_normals(shape)
    title = f"shapematch SPACE={shape.system}".encode() if shape.system else b"shapematch"
    if is_far(shape.vertices):  # text keeps the digits that binary STL has no room for
        facets = format_rows(_FACET, np.hstack([normals, shape.vertices[shape.faces].reshape(-1, 9)]))
        stream.write(b"solid %b\n%bendsolid %b\n" % (title, facets, title))
    else:
        triangles = np.zeros(len(normals), _TRIANGLE)
        triangles["normal"], triangles["corners"] = normals, shape.vertices.astype("<f4").take(shape.faces, axis=0)
        stream.writelines([title.ljust(80), len(triangles).to_bytes(4, "little"), triangles.view(np.uint8).data])


def _unit_normals(shape: Shape) -> np.ndarray:
    """(m, 3), zero for a face with no area. In blocks that stay in the cache, which takes half the time."""
    normals = np.empty((len(shape.faces), 3))
    for start in range(0, len(normals), _BLOCK):
        a, b, c = shape.vertices.take(shape.faces[start : start + _BLOCK].T, axis=0)
        block = np.cross(b - a, c - a)
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
        normals[start : start + _BLOCK] = block / np.maximum(lengths, np.finfo(float).tiny)[:, None]
    return normals
