"""Text files: decoding them, and reading and writing their numbers a whole block at a time."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes
from fastnumbers import try_array

from shapematch.io.checks import Unusable

CUT_SHORT = "it was probably cut short; copy or export it again"

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_MAX_HEADER_BYTES = 1 << 20
_BLOCK = 4096  # words parsed at once, which keeps them in the cache
_KIND_NAMES = {float: "a number", int: "a whole number"}


def read_text(path: Path) -> bytes:
    return clean_text(path.read_bytes())


def clean_text(data: bytes) -> bytes:
    """UTF-8 with no byte order mark, and lines that end in LF."""
    # Rows of numbers look like noise in any language, so the library is told not to judge by how the text looks.
    data = str(from_bytes(data, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=_ENCODINGS).best()).encode()
    if b"\0" in data:
        raise Unusable("is not text, or is damaged; check that the suffix is right, or export it again")
    if b"\r" in data:
        # Beside LFs a bare CR ends no line: Slicer leaves some inside rows.
        data = data.replace(b"\r", b"" if b"\n" in data else b"\n")
    return data


def read_header(path: Path, last_line: re.Pattern[bytes], kind: str) -> tuple[str, Callable[[], np.ndarray]]:
    """The header of a file that may go on in binary, through its `last_line`, and a function that reads the rest."""
    with path.open("rb") as stream:
        head = stream.read(_MAX_HEADER_BYTES)
    if last := last_line.search(head):
        return clean_text(head[: last.end()]).decode(), partial(np.fromfile, path, np.uint8, offset=last.end())
    if last := last_line.search(text := read_text(path)):
        return text[: last.end()].decode(), partial(np.frombuffer, text, np.uint8, offset=last.end())
    raise Unusable(f"has no complete {kind} header: it is another format, or {CUT_SHORT}")


def quoted(text: str | bytes) -> str:
    """A piece of a file, short and printable, for a message."""
    start = text.strip()[:60]
    return repr(start.decode(errors="replace") if isinstance(start, bytes) else start)


@dataclass(frozen=True)
class Words:
    """The words of a text and the lines that they are in, found without making a Python object of each."""

    text: bytes

    @cached_property
    def _spans(self) -> np.ndarray:
        in_word = np.zeros(len(self.text) + 2, bool)
        np.greater(np.frombuffer(self.text, np.uint8), ord(" "), out=in_word[1:-1])
        return np.flatnonzero(in_word[1:] != in_word[:-1]).reshape(-1, 2)

    @property
    def starts(self) -> np.ndarray:
        """Where each word begins."""
        return self._spans[:, 0]

    @cached_property
    def rows(self) -> np.ndarray:
        """(lines + 1,) the first word of each line that has any, then the number of words."""
        after_ends = np.searchsorted(self.starts, np.flatnonzero(np.frombuffer(self.text, np.uint8) == ord("\n")))
        bounds = np.concatenate([[0], after_ends, [len(self.starts)]])
        return bounds[np.diff(bounds, prepend=-1) > 0]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of words in each line that has any."""
        return np.diff(self.rows)

    def numbers(self, kind: type = float, first: int = 0, last: int | None = None) -> np.ndarray:
        """The words from `first` up to `last`, each of which must be a number."""
        spans = self._spans[first:last]
        values: np.ndarray = np.empty(len(spans), kind)
        for start in range(0, len(spans), _BLOCK):
            block = spans[start : start + _BLOCK]
            text = self.text[block[0, 0] : block[-1, 1]]
            try:
                values[start : start + _BLOCK] = _parse_numbers(text, kind).reshape(len(block))
            except (ValueError, OverflowError) as error:
                line_start = self.text.rfind(b"\n", 0, block[0, 0]) + 1
                found = _first_non_number(self.text[line_start : block[-1, 1] + 60], kind)
                raise Unusable(
                    f"has {found} where {_KIND_NAMES[kind]} should be; mend it or export it again"
                ) from error
        return values

    def line(self, row: int) -> bytes:
        start = self.starts[self.rows[row]]
        return self.text[start : start + 200].partition(b"\n")[0]

    def columns(self, least: int, first_row: int = 0, last_row: int | None = None) -> np.ndarray:
        """(rows, k) floats: the columns that all these lines have, which must be at least `least`."""
        sizes = self.sizes[first_row:last_row]
        if not len(sizes):
            return np.empty((0, least))
        first = self.rows[first_row]
        values = self.numbers(float, first, first + sizes.sum())
        if (width := sizes.min()) < least:
            line = quoted(self.line(first_row + int(sizes.argmin())))
            raise Unusable(f"the line {line} has fewer than {least} numbers; mend it or export it again")
        if width == sizes.max():
            return values.reshape(-1, width)
        return values[(np.cumsum(sizes) - sizes)[:, None] + np.arange(width)]


def _parse_numbers(text: bytes, kind: type) -> np.ndarray:
    # NumPy reads plain digits four times as fast, but gives the largest integer for any that overflows.
    if not text.translate(None, b"0123456789 \t\r\n"):
        whole = np.fromstring(text, np.int64, sep=" ")
        if whole.max() < np.iinfo(np.int64).max:
            return whole
    return try_array(text.split(), dtype=kind)


def _first_non_number(text: bytes, kind: type) -> str:
    for line in io.BytesIO(text):
        for word in line.split():
            try:
                try_array([word], dtype=kind)
            except (ValueError, OverflowError):
                return f"{quoted(word)} in the line {quoted(line)}"
    return "something else"


def format_rows(row: str, values: np.ndarray) -> bytes:
    """Fill a %-template with each row of `values`. %r gives the fewest digits that read back exactly."""
    plain = re.fullmatch(r"([^%]*)%r(?: %r)*\n", row)
    if plain and values.size and values.dtype in (np.float64, np.int64) and np.isfinite(values).all():
        import orjson  # its lists of numbers, less the brackets, take a tenth of the time

        listed = orjson.dumps(np.ascontiguousarray(values).reshape(len(values), -1), option=orjson.OPT_SERIALIZE_NUMPY)
        return b"%b%b\n" % (
            plain[1].encode(),
            listed[2:-2].replace(b"],[", b"\n" + plain[1].encode()).replace(b",", b" "),
        )
    blocks = (values[start : start + 50_000] for start in range(0, len(values), 50_000))
    return b"".join(((row * len(block)) % tuple(block.ravel().tolist())).encode() for block in blocks)


def format_polygons(opening: str, corner: str, sizes: np.ndarray, corner_values: np.ndarray) -> bytes:
    """A line for each polygon: `opening` (where {} is its size), then `corner` filled for each of its corners."""
    if corner == " %d" and len(sizes) and (size := sizes.min()) == sizes.max():
        return format_rows(opening.format(size) + " %r" * size + "\n", corner_values.reshape(len(sizes), size))
    rows = {size: opening.format(size) + corner * size + "\n" for size in np.unique(sizes).tolist()}
    return ("".join(map(rows.__getitem__, sizes.tolist())) % tuple(corner_values.ravel().tolist())).encode()


def one_line(name: str) -> str:
    """A user's name for something, made safe to write: it cannot start a new statement in the file."""
    return " ".join(name.replace("\\", "/").replace("\0", "").split())
