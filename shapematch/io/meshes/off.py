"""Geomview's OFF, as text."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shapematch.io.checks import Unusable, check_counts
from shapematch.io.conventions import byte_colors, unit_colors
from shapematch.io.polygons import kept_sizes, per_triangle, polygon_layout, runs
from shapematch.io.sidecars import SidecarWriter
from shapematch.io.spreadsheets import strip_comments
from shapematch.io.text import CUT_SHORT, Words, format_polygons, format_rows, quoted, read_text
from shapematch.shape import Shape

# ModelNet glues the counts to the keyword, and the keyword is optional.
_HEADER = re.compile(rb"\s*+(?:(?:ST)?(C)?(N)?OFF)?\s*(\d{1,30})\s+(\d{1,30})(?![.\d])[^\n]*", re.IGNORECASE)


def read(path: Path) -> Shape:
    with path.open("rb") as stream:
        if claim := _HEADER.match(re.sub(rb"#.*", b"", stream.read(4096))):
            check_counts(int(claim[3]), int(claim[4]))
    text = strip_comments(read_text(path))
    if not (header := _HEADER.match(text)):
        raise Unusable(f"starts with {quoted(text)}, not OFF and two counts; export it again as 3D text OFF")
    vertex_count, face_count = int(header[3]), int(header[4])
    check_counts(vertex_count, face_count)
    words = Words(text[header.end() :])
    if len(words.sizes) < vertex_count + face_count:
        raise Unusable(f"promises {vertex_count} vertices and {face_count} faces but has fewer: {CUT_SHORT}")
    first_color = 6 if header[2] else 3
    table = words.columns(3, 0, vertex_count)
    has_colors = header[1] and table.shape[1] >= first_color + 3
    colors = unit_colors(table[:, first_color : first_color + 3]) if has_colors else None
    corners, sizes = _read_polygons(words, vertex_count, face_count)
    return Shape(table[:, :3], per_triangle(corners, sizes), polygon_sizes=kept_sizes(sizes), colors=colors)


def _read_polygons(words: Words, first_row: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    bounds = words.rows[first_row : first_row + count + 1]
    values = words.numbers(float, bounds[0], bounds[-1])  # a colour may follow the corners
    starts = bounds[:-1] - bounds[0]
    sizes = values[starts]
    if not (fits := (sizes >= 1) & (sizes < np.diff(bounds)) & (sizes == np.rint(sizes))).all():
        line = quoted(words.line(first_row + int(fits.argmin())))
        raise Unusable(f"the face {line} lacks corners, or the counts at the top are wrong; export it again")
    sizes = sizes.astype(np.int64)
    if (np.diff(bounds) == 4).all() and (sizes == 3).all():
        return values.reshape(-1, 4)[:, 1:].ravel(), sizes
    return values[runs(starts + 1, sizes)], sizes


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter) -> None:
    sizes, _, places = polygon_layout(shape)
    stream.write(f"{'OFF' if shape.colors is None else 'COFF'}\n{len(shape.vertices)} {len(sizes)} 0\n".encode())
    if shape.colors is None:
        stream.write(format_rows("%r %r %r\n", shape.vertices))
    else:
        stream.write(format_rows("%r %r %r %d %d %d 255\n", np.hstack([shape.vertices, byte_colors(shape.colors)])))
    stream.write(format_polygons("{}", " %d", sizes, shape.faces.ravel()[places]))
