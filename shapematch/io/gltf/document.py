"""glTF as a container: a JSON tree, and the typed arrays that it points to."""

import base64
import json
import struct
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np

from shapematch.io.checks import Unusable, check_counts
from shapematch.io.sidecars import SidecarReader
from shapematch.io.text import CUT_SHORT, quoted
from shapematch.shape import Texture

_COMPONENTS = {5120: "|i1", 5121: "|u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
VERTEX_DATA, INDEX_DATA = 34962, 34963


def to_linear(colors: np.ndarray) -> np.ndarray:
    """From sRGB: glTF's vertex colours are linear."""
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def to_srgb(colors: np.ndarray) -> np.ndarray:
    return np.where(colors <= 0.0031308, colors * 12.92, 1.055 * colors ** (1 / 2.4) - 0.055)


class Document:
    """A file being read. A malformed tree raises LookupError, TypeError, ValueError and the like."""

    def __init__(self, path: Path) -> None:
        data, self.sidecars = path.read_bytes(), SidecarReader(path)
        self._buffers: dict[int, bytes | memoryview] = {}
        self._textures: dict[int, Texture | None] = {}
        if data.startswith(b"glTF"):
            version, length, json_length = struct.unpack_from("<III", data, 4)
            if version != 2:
                raise Unusable(f"is glTF version {version}; export it again as glTF 2.0")
            if length > len(data):
                raise Unusable(f"is shorter than its header says: {CUT_SHORT}")
            self._chunk = memoryview(data)[28 + json_length : length]
            data = data[20 : 20 + json_length]
        self.tree: dict[str, Any] = json.loads(data)
        if _COMPRESSIONS & set(self.tree.get("extensionsRequired", ())):
            raise Unusable("its geometry is compressed (Draco or meshopt); export it again without compression")

    def item(self, kind: str, index: int) -> dict[str, Any]:
        if index < 0:
            raise IndexError(index)
        return self.tree[kind][index]

    def array(self, index: int) -> np.ndarray:
        """An accessor as (count, width), with normalised integers as fractions."""
        accessor = self.item("accessors", index)
        count, width = accessor["count"], _WIDTHS[accessor["type"]]
        check_counts(count if width > 1 else count // 6)
        kind = np.dtype(_COMPONENTS[accessor["componentType"]])
        if "bufferView" in accessor:
            values = self._strided(accessor, kind, count, width)
        else:
            values = np.zeros((count, width), kind)
        if sparse := accessor.get("sparse"):
            place_kind = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            places = self._strided(sparse["indices"], place_kind, sparse["count"], 1)
            values = values.copy()
            values[places[:, 0]] = self._strided(sparse["values"], kind, sparse["count"], width)
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.get("normalized") else values

    def texture(self, index: int) -> Texture | None:
        texture = self.item("textures", index)
        source = texture.get("source", texture.get("extensions", {}).get("EXT_texture_webp", {}).get("source"))
        if source is not None and source not in self._textures:
            image = self.item("images", source)
            if "bufferView" in image:
                self._textures[source] = Texture(bytes(self._view(image["bufferView"])))
            elif image["uri"].startswith("data:"):
                self._textures[source] = Texture(_decode(image["uri"]))
            else:
                self._textures[source] = self.sidecars.texture(unquote(image["uri"]))
        return self._textures.get(source)

    def _strided(self, place: dict[str, Any], kind: np.dtype, count: int, width: int) -> np.ndarray:
        view, offset, row = self._view(place["bufferView"]), place.get("byteOffset", 0), kind.itemsize * width
        stride = self.item("bufferViews", place["bufferView"]).get("byteStride") or row
        if count < 1 or offset < 0 or stride < row or offset + (count - 1) * stride + row > len(view):
            raise Unusable(f"has an array that does not fit its buffer: {CUT_SHORT}")
        return np.ndarray((count, width), kind, view, offset, (stride, kind.itemsize))

    def _view(self, index: int) -> memoryview:
        view = self.item("bufferViews", index)
        if (number := view["buffer"]) not in self._buffers:
            self._buffers[number] = self._read_buffer(self.item("buffers", number).get("uri"))
        return memoryview(self._buffers[number])[view.get("byteOffset", 0) :][: view["byteLength"]]

    def _read_buffer(self, uri: str | None) -> bytes | memoryview:
        if uri is None:
            return self._chunk
        if uri.startswith("data:"):
            return _decode(uri)
        if path := self.sidecars.find(unquote(uri), may_climb=False):
            return path.read_bytes()
        raise Unusable(f"needs {quoted(uri)}, which is not in its folder; put that file beside it, or use .glb")


def _decode(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2])


class Builder:
    """A GLB file being written."""

    def __init__(self) -> None:
        self.tree: dict[str, Any] = {"asset": {"version": "2.0", "generator": "shapematch"}}
        self._binary = bytearray()

    def add(self, kind: str, item: dict[str, Any]) -> int:
        self.tree.setdefault(kind, []).append(item)
        return len(self.tree[kind]) - 1

    def add_bytes(self, data: bytes, target: int | None = None) -> int:
        view = {"buffer": 0, "byteOffset": len(self._binary), "byteLength": len(data)}
        self._binary += data
        self._binary += bytes(-len(data) % 4)
        return self.add("bufferViews", view | ({"target": target} if target else {}))

    def add_array(self, values: np.ndarray, kind: str = "<f4", target: int | None = None, bounds: bool = False) -> int:
        rows = np.ascontiguousarray(values, kind).reshape(len(values), -1)
        accessor = {
            "bufferView": self.add_bytes(rows.tobytes(), target),
            "componentType": next(code for code, name in _COMPONENTS.items() if name == kind),
            "type": next(name for name, width in _WIDTHS.items() if width == rows.shape[1]),
            "count": len(rows),
        }
        if bounds:
            # A column at a time, which is many times faster than NumPy's axis=0.
            accessor |= {
                "min": [float(column.min()) for column in rows.T],
                "max": [float(column.max()) for column in rows.T],
            }
        return self.add("accessors", accessor)

    def write(self, stream: BinaryIO) -> None:
        tree = json.dumps(self.tree | {"buffers": [{"byteLength": len(self._binary)}]}).encode()
        tree += b" " * (-len(tree) % 4)
        if (length := 28 + len(tree) + len(self._binary)) >= 1 << 32:
            raise Unusable("would pass GLB's limit of 4 GiB; write fewer frames or morphs, or a smaller mesh")
        stream.write(struct.pack("<4sIII4s", b"glTF", 2, length, len(tree), b"JSON") + tree)
        stream.write(struct.pack("<I4s", len(self._binary), b"BIN\0"))
        stream.write(self._binary)
