"""glTF as a container: a JSON tree, and the typed arrays that it points to.

The tree stays plain JSON, so that properties and extensions that are not known here pass through untouched.
"""

import base64
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np

from shapematch.io.checks import Unusable, check_counts
from shapematch.io.sidecars import SidecarReader
from shapematch.io.text import CUT_SHORT, quoted

Json = dict[str, Any]

COMPONENTS = {5120: "|i1", 5121: "|u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
VERTEX_DATA, INDEX_DATA = 34962, 34963
DRACO, MESHOPT = "KHR_draco_mesh_compression", ("EXT_meshopt_compression", "KHR_meshopt_compression")
# Prefixes of the extensions that neither change the geometry unseen nor hold references that pruning would miss.
UNDERSTOOD = (
    *(DRACO, *MESHOPT, "KHR_mesh_quantization"),
    *("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_punctual", "KHR_xmp"),
)
_MAX_BYTES = 1 << 32
_MALFORMED = LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError, struct.error


@contextmanager
def refusing_malformed() -> Iterator[None]:
    """The tree is used as if it were valid; this turns what a malformed one raises into a message."""
    try:
        yield
    except _MALFORMED as error:
        raise Unusable("is not valid glTF 2.0, or was cut short; copy or export it again") from error


def extras_of(item: Json) -> Json:
    return extras if isinstance(extras := item.get("extras"), dict) else {}


class Document:
    """A file in memory. Each buffer view holds its own bytes under "data", so it needs no buffer."""

    def __init__(self, data: bytes = b"", sidecars: SidecarReader | None = None) -> None:
        """From a GLB or glTF file's bytes, or empty. `sidecars` finds the buffers and pictures that it names."""
        self.tree: Json = {"asset": {"version": "2.0", "generator": "shapematch"}}
        self.is_self_contained = data.startswith(b"glTF")  # those bytes are a GLB that needs no other file or codec
        if not data:
            return
        chunk = memoryview(b"")
        if data.startswith(b"glTF"):
            version, length, json_length = struct.unpack_from("<III", data, 4)
            if version != 2:
                raise Unusable(f"is glTF version {version}; export it again as glTF 2.0")
            if length > len(data):
                raise Unusable(f"is shorter than its header says: {CUT_SHORT}")
            chunk, data = memoryview(data)[28 + json_length : length], data[20 : 20 + json_length]
        self.tree |= json.loads(data)
        for name in self.tree.get("extensionsRequired", ()):
            if not name.startswith(UNDERSTOOD):
                raise Unusable(f"requires the extension {quoted(name)}, which is not supported; export it without that")
        self._load_views(chunk, sidecars)
        self._load_images(sidecars)

    def _load_views(self, chunk: memoryview, sidecars: SidecarReader | None) -> None:
        @cache
        def buffer(index: int) -> memoryview:
            if (uri := self.item("buffers", index).get("uri")) is None:
                return chunk
            self.is_self_contained = False
            if uri.startswith("data:"):
                return memoryview(_decode(uri))
            if sidecars and (path := sidecars.find(unquote(uri), may_climb=False)):
                return memoryview(path.read_bytes())
            raise Unusable(f"needs {quoted(uri)}, which is not in its folder; put that file beside it, or use .glb")

        for view in self.tree.get("bufferViews", ()):
            extensions = view.get("extensions", {})
            place = next((extensions[name] for name in MESHOPT if name in extensions), view)
            view["data"] = buffer(place["buffer"])[place.get("byteOffset", 0) :][: place["byteLength"]]

    def _load_images(self, sidecars: SidecarReader | None) -> None:
        for image in self.tree.get("images", ()):
            if "uri" not in image or not sidecars:
                continue
            if image["uri"].startswith("data:"):
                data = _decode(image["uri"])
            else:
                data = texture.data if (texture := sidecars.texture(unquote(image["uri"]))) else b""
            if data:
                del image["uri"]
                image |= {"bufferView": self.add_bytes(data), "mimeType": media_type(data) or image.get("mimeType", "")}
                self.is_self_contained = False

    def item(self, kind: str, index: int) -> Json:
        if index < 0:
            raise IndexError(index)
        return self.tree[kind][index]

    def view(self, index: int) -> memoryview:
        return self.item("bufferViews", index)["data"]

    def stored(self, index: int) -> np.ndarray:
        """An accessor as (count, width), in the type that it is stored in."""
        accessor = self.item("accessors", index)
        count, width = accessor["count"], _WIDTHS[accessor["type"]]
        check_counts(count if width > 1 else count // 6)
        kind = np.dtype(COMPONENTS[accessor["componentType"]])
        if "bufferView" in accessor:
            values = self._strided(accessor, kind, count, width)
        else:
            values = np.zeros((count, width), kind)
        if sparse := accessor.get("sparse"):
            place_kind = np.dtype(COMPONENTS[sparse["indices"]["componentType"]])
            places = self._strided(sparse["indices"], place_kind, sparse["count"], 1)
            values = values.copy()
            values[places[:, 0]] = self._strided(sparse["values"], kind, sparse["count"], width)
        return values

    def array(self, index: int) -> np.ndarray:
        """An accessor as (count, width), with normalised integers as fractions."""
        values = self.stored(index)
        is_fraction = self.item("accessors", index).get("normalized")
        return np.maximum(values / np.iinfo(values.dtype).max, -1) if is_fraction else values

    def _strided(self, place: Json, kind: np.dtype, count: int, width: int) -> np.ndarray:
        view, offset, row = self.view(place["bufferView"]), place.get("byteOffset", 0), kind.itemsize * width
        stride = self.item("bufferViews", place["bufferView"]).get("byteStride") or row
        if count < 1 or offset < 0 or stride < row or offset + (count - 1) * stride + row > len(view):
            raise Unusable(f"has an array that does not fit its buffer: {CUT_SHORT}")
        return np.ndarray((count, width), kind, view, offset, (stride, kind.itemsize))

    def add(self, kind: str, item: Json) -> int:
        self.tree.setdefault(kind, []).append(item)
        return len(self.tree[kind]) - 1

    def add_bytes(self, data: bytes, **properties: int) -> int:
        return self.add("bufferViews", {"data": memoryview(data), **properties})

    def add_array(self, values: np.ndarray, kind: str = "<f4", target: int | None = None, bounds: bool = False) -> int:
        rows = np.ascontiguousarray(values, kind).reshape(len(values), -1)
        data, properties = rows.view(np.uint8), {"target": target} if target else {}
        if target == VERTEX_DATA and data.shape[1] % 4:  # each vertex must start on a multiple of four bytes
            data = np.pad(data, ((0, 0), (0, -data.shape[1] % 4)))
            properties["byteStride"] = data.shape[1]
        accessor = {
            "bufferView": self.add_bytes(data.tobytes(), **properties),
            "componentType": next(code for code, name in COMPONENTS.items() if name == kind),
            "type": next(name for name, width in _WIDTHS.items() if width == rows.shape[1]),
            "count": len(rows),
        }
        if bounds:
            # A column at a time, which is many times faster than NumPy's axis=0.
            accessor["min"] = [column.min().item() for column in rows.T]
            accessor["max"] = [column.max().item() for column in rows.T]
        return self.add("accessors", accessor)

    def add_like(self, index: int, values: np.ndarray, target: int = VERTEX_DATA) -> int:
        """An accessor of the same type as another, for values as `stored` gives them."""
        model = self.item("accessors", index)
        added = self.add_array(values, COMPONENTS[model["componentType"]], target, "min" in model)
        self.item("accessors", added).update({key: model[key] for key in ("normalized", "name") if key in model})
        return added

    def pieces(self) -> list[bytes | memoryview]:
        """The GLB file, in pieces to be written one after another."""
        binary: list[bytes | memoryview] = []
        views, size = [], 0
        for view in self.tree.get("bufferViews", ()):
            place = {"buffer": 0, "byteOffset": size, "byteLength": len(view["data"])}
            views.append({key: value for key, value in view.items() if key != "data"} | place)
            binary += view["data"], bytes(-len(view["data"]) % 4)
            size += len(binary[-2]) + len(binary[-1])
        tree = self.tree | {"bufferViews": views, "buffers": [{"byteLength": size}]}
        text = json.dumps({key: value for key, value in tree.items() if value != []}).encode()
        text += b" " * (-len(text) % 4)
        if (length := 28 + len(text) + size) >= _MAX_BYTES:
            raise Unusable("would pass GLB's limit of 4 GiB; use fewer frames or morphs, or a smaller mesh")
        header = struct.pack("<4sIII4s", b"glTF", 2, length, len(text), b"JSON")
        return [header, text, struct.pack("<I4s", size, b"BIN\0"), *binary]


def media_type(data: bytes) -> str | None:
    """Of the pictures that glTF and its extensions allow."""
    starts = {b"\x89PNG": "png", b"\xff\xd8": "jpeg", b"RIFF": "webp", b"\xabKTX": "ktx2"}
    return next((f"image/{kind}" for start, kind in starts.items() if data.startswith(start)), None)


def _decode(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2])
