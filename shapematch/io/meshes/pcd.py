"""The Point Cloud Library's PCD: text, binary or compressed."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from shapematch.io.checks import MAX_FILE_BYTES, Unusable, check_counts
from shapematch.io.text import CUT_SHORT, Words, clean_text, read_header
from shapematch.shape import Shape

_LAST_HEADER_LINE = re.compile(rb"(?im)(?:^|\r)[ \t]*DATA[ \t]+(ascii|binary_compressed|binary)[ \t]*(?:\r\n?|\n)")
_LZF_BEST_RATIO = 88  # three bytes stand for 264 at most


def read(path: Path) -> Shape:
    header, read_body = read_header(path, _LAST_HEADER_LINE, "PCD")
    names, kinds, count = _parse_header(header)
    check_counts(count)
    encoding = header.split()[-1].lower()
    read_columns = {"ascii": _text, "binary": _binary, "binary_compressed": _compressed}[encoding]
    columns = dict(zip(names, read_columns(read_body().tobytes(), kinds, count), strict=True))
    vertices = np.column_stack([columns[axis] for axis in "xyz"])
    color = next((name for name in ("rgb", "rgba") if name in columns), None)
    if color is None:
        return Shape(vertices)
    packed = columns[color]
    if packed.dtype.kind == "f":
        # The bytes of a float, though text files from PCL give them as an integer whatever the header says.
        is_integer = encoding == "ascii" and (np.nan_to_num(packed) % 1 == 0).all()
        packed = np.nan_to_num(packed).astype(np.int64) if is_integer else packed.astype("<f4").view("<u4")
    return Shape(vertices, colors=((packed.astype(np.int64)[:, None] >> [16, 8, 0]) & 255) / 255)


def _parse_header(text: str) -> tuple[list[str], list[np.dtype], int]:
    header = {words[0]: words[1:] for line in text.lower().splitlines() if (words := line.split())}
    try:
        names = header["fields"]
        layout = zip(names, header["type"], header["size"], header.get("count", "1" * len(names)), strict=True)
        kinds = [np.dtype((f"<{letter}{int(size)}", (int(repeats),))) for _, letter, size, repeats in layout]
        count = int(header["points"][0]) if "points" in header else int(header["width"][0]) * int(header["height"][0])
        if count and {"x", "y", "z"} <= set(names) and all(kind.base.kind in "fiu" and kind.itemsize for kind in kinds):
            return names, kinds, count
    except (LookupError, ValueError, TypeError, SyntaxError):
        pass
    raise Unusable("its header does not describe points with x, y and z; export it again")


def _text(body: bytes, kinds: list[np.dtype], count: int) -> list[np.ndarray]:
    firsts = np.cumsum([0, *(kind.shape[0] for kind in kinds)])
    table = Words(clean_text(body)).columns(firsts[-1])
    if len(table) != count:
        raise Unusable(f"promises {count} points but has {len(table)}: {CUT_SHORT}")
    return list(table.T[firsts[:-1]])


def _binary(body: bytes, kinds: list[np.dtype], count: int) -> list[np.ndarray]:
    *offsets, stride = np.cumsum([0, *(kind.itemsize for kind in kinds)]).tolist()
    if len(body) < count * stride:
        raise Unusable(f"promises {count} points but has fewer: {CUT_SHORT}")
    return [np.ndarray(count, kind.base, body, at, (stride,)) for kind, at in zip(kinds, offsets, strict=True)]


def _compressed(body: bytes, kinds: list[np.dtype], count: int) -> list[np.ndarray]:
    """One field after another, not one point after another."""
    import lzf

    *offsets, stride = np.cumsum([0, *(kind.itemsize for kind in kinds)]).tolist()
    packed, size = body[8:][: int.from_bytes(body[:4], "little")], count * stride
    data = None
    if size <= min(_LZF_BEST_RATIO * len(packed), MAX_FILE_BYTES // 4 - 1):
        with suppress(ValueError):
            data = lzf.decompress(packed, size)
    if data is None or len(data) != size:
        raise Unusable(f"its compressed points are damaged: {CUT_SHORT}")
    return [np.ndarray(count, k.base, data, at * count, (k.itemsize,)) for k, at in zip(kinds, offsets, strict=True)]
