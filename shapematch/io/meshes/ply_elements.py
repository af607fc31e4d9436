"""PLY as a container: elements whose properties are numbers or lists of numbers."""

import re
import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shapematch.io.checks import Unusable, check_counts
from shapematch.io.polygons import runs
from shapematch.io.text import CUT_SHORT, Words, quoted, read_header

TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8", "float32": "f4", "float64": "f8"},
    **{f"{sign}int{8 * size}": f"{sign or 'i'}{size}" for sign in ("", "u") for size in (1, 2, 4, 8)},
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER_END = re.compile(rb"(?i)[\r\n][ \t]*end_header[ \t]*(?:\r\n?|\n|\Z)")


@dataclass
class Property:
    declared: np.dtype
    stored: np.dtype  # a text file is first parsed to doubles, so that it is then read like a binary one
    size_type: np.dtype | None  # of a list
    values: np.ndarray = field(default_factory=lambda: np.empty(0))  # a list's items all in a row, or (count, size)
    sizes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))


@dataclass
class Element:
    count: int
    properties: dict[str, Property] = field(default_factory=dict)


def read_elements(path: Path) -> tuple[dict[str, Element], list[str]]:
    """The elements by name, and the comments."""
    header, read_body = read_header(path, _HEADER_END, "PLY")
    elements, comments, is_text = _parse_header(header)
    raw = Words(read_body().tobytes()).numbers().view(np.uint8) if is_text else read_body()
    offset = 0
    for element in elements.values():
        if element.count and element.properties:
            offset = _read_regular(element, raw, offset) or _read_irregular(element, raw, offset)
    # A binary file may end in a line break or padding.
    if offset < len(raw) and (is_text or raw[offset:].tobytes().strip(b"\0\r\n ")):
        raise Unusable("holds more data than its header describes; mend the counts or export it again")
    return elements, comments


def _parse_header(header: str) -> tuple[dict[str, Element], list[str], bool]:
    elements: dict[str, Element] = {}
    comments, order, properties = [], None, None
    for line in header.split("\n"):
        match line.lower().split():
            case ["comment", *_]:
                comments.append(line.strip()[len("comment") :].strip())
            case ["format", encoding, *_] if encoding in _BYTE_ORDERS:
                order = _BYTE_ORDERS[encoding]
            case ["element", name, count] if re.fullmatch("[0-9]{1,30}", count) and name not in elements:
                check_counts(*((int(count), 0) if name == "vertex" else (0, int(count))))
                elements[name] = Element(int(count))
                properties = elements[name].properties
            case ["property", *kinds, _] if order and properties is not None and _is_type(kinds):
                name = line.split()[-1]
                if name in properties:
                    raise Unusable(f"has two properties named {quoted(name)}; export it again")
                stored = [np.dtype("f8" if order == "=" else order + TYPES[kind]) for kind in kinds[-2:]]
                properties[name] = Property(np.dtype(TYPES[kinds[-1]]), stored[-1], stored[0] if kinds[1:] else None)
            case ["format" | "element" | "property", *_]:
                raise Unusable(f"the header line {quoted(line)} is not valid PLY; mend it or export it again")
    return elements, comments, order == "="


def _is_type(kinds: list[str]) -> bool:
    is_list = len(kinds) == 3 and kinds[0] == "list"
    return (is_list or len(kinds) == 1) and all(kind in TYPES for kind in kinds[-2:])


def _read_regular(element: Element, raw: np.ndarray, offset: int) -> int | None:
    """Read an element as views of `raw`, and return where it ends; None if its lists vary in length."""
    first_sizes, first_end = _scan_list_sizes(element, raw, offset, 1)
    stride = first_end - offset
    if (end := offset + stride * element.count) > len(raw):
        return None
    sizes = iter(first_sizes)
    for prop in element.properties.values():
        shape: tuple[int, ...] = (element.count,)
        if prop.size_type:
            size = next(sizes)
            if (np.ndarray(shape, prop.size_type, raw.data, offset, (stride,)) != size).any():
                return None
            prop.sizes = np.broadcast_to(size, shape)
            offset, shape = offset + prop.size_type.itemsize, (element.count, size)
        prop.values = np.ndarray(shape, prop.stored, raw.data, offset, (stride, prop.stored.itemsize)[: len(shape)])
        offset += prop.values[0].nbytes
    return end


def _read_irregular(element: Element, raw: np.ndarray, offset: int) -> int:
    """Read an element whose lists vary in length, and return where it ends."""
    all_sizes, end = _scan_list_sizes(element, raw, offset, element.count)
    list_sizes = iter(np.array(all_sizes, np.int64).reshape(element.count, -1).T)
    properties = list(element.properties.values())
    counts = np.column_stack([next(list_sizes) if p.size_type else np.ones(element.count, int) for p in properties])
    prefixes = [prop.size_type.itemsize if prop.size_type else 0 for prop in properties]
    lengths = counts * [prop.stored.itemsize for prop in properties]
    starts = offset + np.cumsum(lengths + prefixes).reshape(lengths.shape) - lengths
    for prop, start, count in zip(properties, starts.T, counts.T, strict=True):
        width = prop.stored.itemsize
        at_every_byte = np.ndarray(max(len(raw) - width + 1, 0), prop.stored, raw.data, 0, (1,))
        prop.values, prop.sizes = at_every_byte[runs(start, count, width)], count
    return end


def _scan_list_sizes(element: Element, raw: np.ndarray, offset: int, count: int) -> tuple[list[int], int]:
    """The size of every list in the first `count` records, and where those end."""
    steps, fixed = [], 0
    for prop in element.properties.values():
        if kind := prop.size_type:
            code = struct.Struct(kind.byteorder.replace("|", "=") + {"l": "q", "L": "Q"}.get(kind.char, kind.char))
            steps.append((fixed, code.unpack_from, kind.itemsize, prop.stored.itemsize))
            fixed = 0
        else:
            fixed += prop.stored.itemsize
    sizes, buffer = [], raw.data
    cut_short = Unusable(f"holds less data than its header describes: {CUT_SHORT}")
    try:
        for _ in range(count if steps else 0):
            for skip, unpack, prefix, width in steps:
                size = int(unpack(buffer, offset + skip)[0])
                if size < 0:
                    raise cut_short
                sizes.append(size)
                offset += skip + prefix + size * width
            offset += fixed
    except (struct.error, ValueError, OverflowError) as error:
        raise cut_short from error
    offset += 0 if steps else fixed * count
    if offset > len(raw):
        raise cut_short
    return sizes, offset
