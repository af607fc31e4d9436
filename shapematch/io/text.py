"""Text to numbers, a whole block at a time."""

import codecs
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from shapematch.io.checks import Unusable
from shapematch.io.decimals import parse_numbers

CUT_SHORT = "it was probably cut short; copy or export it again"

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_MAX_HEADER_BYTES = 1 << 20
_SEPARATORS = bytes.maketrans(b",;|\"'[]", b"       ")
_ROW_OF_NUMBERS = re.compile(rb"(?im)^[ \t]*(?:(?:[-+]?[\d.]+(?:e[-+]?\d+)?|nan?)(?:[ \t]+|$))+$")


def read_text(path: Path) -> bytes:
    return clean_text(path.read_bytes())


def clean_text(data: bytes) -> bytes:
    """UTF-8 with no byte order mark, and lines that end in LF."""
    # Rows of numbers look like noise in any language, so the library is told not to judge by how the text looks.
    text = from_bytes(data, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=_ENCODINGS).best()
    data = str(text).encode()
    if b"\0" in data:
        raise Unusable("is not text, or is damaged; check that the suffix is right, or export it again")
    if b"\r" in data:
        # Beside LFs a bare CR ends no line: Slicer leaves some inside rows.
        data = data.replace(b"\r", b"" if b"\n" in data else b"\n")
    return data


def read_header(path: Path, last_line: re.Pattern[bytes], kind: str) -> tuple[str, Callable[[], np.ndarray]]:
    """The text at the top of a file, through its `last_line`, and a function that reads the bytes after it."""
    with path.open("rb") as stream:
        head = stream.read(_MAX_HEADER_BYTES)
    is_utf_16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # then the rest is text too
    data = read_text(path) if is_utf_16 else head
    if not (last := last_line.search(data)):
        raise Unusable(f"has no complete {kind} header: it is another format, or {CUT_SHORT}")
    read_body = partial(np.frombuffer, data) if is_utf_16 else partial(np.fromfile, path)
    return clean_text(data[: last.end()]).decode(), partial(read_body, np.uint8, offset=last.end())


def quoted(text: str | bytes) -> str:
    """A piece of a file, short and printable, for a message."""
    start = text.strip()[:60]
    return repr(start.decode(errors="replace") if isinstance(start, bytes) else start)


@dataclass(frozen=True)
class Words:
    """The words of a text, found without making a Python object of each."""

    text: bytes

    @cached_property
    def _spans(self) -> np.ndarray:
        is_ink = np.zeros(len(self.text) + 2, bool)
        np.greater(np.frombuffer(self.text, np.uint8), ord(" "), out=is_ink[1:-1])
        return np.flatnonzero(is_ink[1:] != is_ink[:-1]).reshape(-1, 2)

    @property
    def starts(self) -> np.ndarray:
        """Where each word begins."""
        return self._spans[:, 0]

    @cached_property
    def rows(self) -> np.ndarray:
        """(lines + 1,) the first word of each line that has any, then the number of words."""
        is_line_end = np.frombuffer(self.text, np.uint8) == ord("\n")
        after_ends = np.flatnonzero(is_line_end[self._spans[:-1, 1]]) + 1
        if len(self.starts) and len(after_ends) != np.count_nonzero(is_line_end[self.starts[0] : self.starts[-1]]):
            # Some line is empty or ends in a space, so the slower search is needed.
            after_ends = np.searchsorted(self.starts, np.flatnonzero(is_line_end))
        bounds = np.concatenate([[0], after_ends, [len(self.starts)]])
        return bounds[np.diff(bounds, prepend=-1) > 0]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of words in each line that has any."""
        return np.diff(self.rows)

    def numbers(self, kind: type = float, first: int = 0, last: int | None = None) -> np.ndarray:
        """The words from `first` up to `last`, each of which must be a number."""
        starts, ends = self._spans[first:last].T
        try:
            return parse_numbers(self.text, starts, ends, kind)
        except (ValueError, OverflowError) as error:
            misfit = _first_misfit(self.text[starts[0] : ends[-1]], kind)
            raise Unusable(f"has {misfit} where {_NAMES[kind]} should be; mend it or export it again") from error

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


_NAMES = {float: "a number", int: "a whole number"}


def _first_misfit(text: bytes, kind: type) -> str:
    for line in io.BytesIO(text):
        for word in line.split():
            try:
                np.array(kind(word), kind)
            except (ValueError, OverflowError):
                return f"{quoted(word)} in the line {quoted(line)}"
    return "something else"


def read_titled_numbers(path: Path) -> tuple[str, Words]:
    """The last of any title lines, and the rows of numbers below it. Commas part them, and NA is read as NaN."""
    text = re.sub(rb"[#%].*", b"", read_text(path))
    text = re.sub(rb"\A\s*,0\n", b"", text).translate(_SEPARATORS)  # pandas' title for a column with no name
    if not (first := _ROW_OF_NUMBERS.search(text)):
        raise Unusable("has no line of vertex numbers or values alone; give one for each vertex")
    title = text[: first.start()].strip().rpartition(b"\n")[2].decode()
    return title, Words(re.sub(rb"NA\b", b"nan", text[first.start() :]))


def format_rows(row: str, values: np.ndarray) -> bytes:
    """Fill a %-template with each row of `values`. %r gives the fewest digits that read back exactly."""
    blocks = (values[start : start + 50_000] for start in range(0, len(values), 50_000))
    return b"".join(((row * len(block)) % tuple(block.ravel().tolist())).encode() for block in blocks)


def format_polygons(opening: str, corner: str, sizes: np.ndarray, corner_values: np.ndarray) -> bytes:
    """A line for each polygon: `opening` (where {} is its size), then `corner` filled for each of its corners."""
    rows = {size: opening.format(size) + corner * size + "\n" for size in np.unique(sizes).tolist()}
    return ("".join(map(rows.__getitem__, sizes.tolist())) % tuple(corner_values.ravel().tolist())).encode()


def one_line(name: str) -> str:
    """A user's name for something, unable to start a new statement in the file that it is written to."""
    return " ".join(name.replace("\\", "/").replace("\0", "").split())
