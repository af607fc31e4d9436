"""TOSCA's MATLAB files: a struct with X, Y, Z (or VERT), and TRIV counting from 1.

Read here because scipy.io.loadmat can crash the interpreter on a damaged file. Only numbers and structs are read.
"""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.checks import MAX_FACES, Unusable
from shapematch.shape import Shape

_NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MATRIX, _COMPRESSED = 14, 15
_STRUCT_CLASS, _NUMBER_CLASSES, _IS_COMPLEX = 2, range(6, 16), 0x800
_BYTE_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}


def read(path: Path) -> Shape:
    data = path.read_bytes()
    if (order := _BYTE_ORDERS.get(data[124:128])) is None:
        raise Unusable("is not in MATLAB's format 5 to 7; save it again with -v7")
    try:
        variables = dict(_matrix(body, order) for body in _variables(memoryview(data)[128:], order))
        for found in (*variables.values(), variables):
            if isinstance(found, dict) and "TRIV" in found and ("VERT" in found or {"X", "Y", "Z"} <= set(found)):
                vertices = found["VERT"] if "VERT" in found else np.column_stack([found[x].ravel() for x in "XYZ"])
                return Shape(vertices.copy(), found["TRIV"] - 1.0)
    except (struct.error, zlib.error, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unusable("is damaged or was cut short; copy or save it again") from error
    raise Unusable("has no struct with X, Y, Z and TRIV; save the mesh in TOSCA's layout, or as .ply")


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """Each element's type and content."""
    while data:
        kind, size = struct.unpack_from(order + "II", data)
        if kind >> 16:  # up to four bytes share the tag
            yield kind & 0xFFFF, data[4:8][: kind >> 16]
            size = 0
        elif 8 + size > len(data):
            raise ValueError("an element runs past its end")
        else:
            yield kind, data[8 : 8 + size]
        data = data[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]


def _variables(data: memoryview, order: str) -> Iterator[memoryview]:
    for kind, body in _elements(data, order):
        if kind == _COMPRESSED:
            _, size = struct.unpack(order + "II", zlib.decompressobj().decompress(body, 8))
            if size > 36 * MAX_FACES:  # as doubles, with half as many vertices
                raise Unusable(f"holds more than the limit of {MAX_FACES:,} faces would need; simplify it first")
            inflater = zlib.decompressobj()
            body = memoryview(inflater.decompress(body, size + 16))[8 : 8 + size]
            if not inflater.eof:
                raise ValueError("the checksum was not reached")
        if kind in (_MATRIX, _COMPRESSED):
            yield body


def _matrix(body: memoryview, order: str) -> tuple[str, Any]:
    """Its name, and an array, a dict or None."""
    if not body:
        return "", None
    (_, flags), (_, dimensions), (_, name), *rest = _elements(body, order)
    (bits,) = struct.unpack_from(order + "I", flags)
    value: Any = None
    if bits & 0xFF in _NUMBER_CLASSES and not bits & _IS_COMPLEX:
        numbers = np.frombuffer(rest[0][1], order + _NUMBER_TYPES[rest[0][0]])
        value = numbers.reshape(np.frombuffer(dimensions, order + "i4"), order="F")
    elif bits & 0xFF == _STRUCT_CLASS and rest[1][1]:
        (width,), names = struct.unpack(order + "i", rest[0][1]), bytes(rest[1][1])
        fields = [names[start : start + width].partition(b"\0")[0].decode() for start in range(0, len(names), width)]
        if len(fields) == len(rest) - 2:  # one struct, not an array of them
            value = {field: _matrix(part, order)[1] for field, (_, part) in zip(fields, rest[2:], strict=True)}
    return bytes(name).decode("latin-1"), value
