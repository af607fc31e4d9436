"""Point clouds as text tables: XYZ, a scanner's PTS, and their spreadsheet cousins."""

import io
import re
from itertools import islice
from pathlib import Path

import numpy as np
from fastnumbers import ALLOWED, check_real

from shapematch.io.checks import Unusable, check_counts
from shapematch.io.conventions import unit_colors
from shapematch.io.spreadsheets import has_numbered_titles, strip_comments
from shapematch.io.text import CUT_SHORT, Words, quoted, read_text
from shapematch.shape import Shape

_NUMBER = rb"[-+]?(?:\.?\d[-+.\de]*+|nan|inf|#N/A)"
_FIRST_ROW = re.compile(rb'(?im)^(?!\t0\t1\t2)[ \t"]*+%b[ \t",;|]*+(?:%b|$)' % (_NUMBER, _NUMBER))
_XYZ_TITLES_FIRST = re.compile(rb"(?i)\W*x\W+y\W+z\b")
_SEPARATORS = bytes.maketrans(b',;|"', b"    ")
_SEPARATORS_BESIDE_DECIMAL_COMMAS = bytes.maketrans(b',;|"', b".   ")


def read(path: Path) -> Shape:
    with path.open("rb") as stream:
        if claim := re.match(rb"\s*(\d{1,30})\s*\n", stream.read(64)):
            check_counts(int(claim[1]))
    text = read_text(path)
    if text.lstrip()[:7].lower() == b"version":
        raise Unusable("is a Landmark Editor file, not a shape; give it where landmarks are asked for")
    title, body = _split_title(text)
    words = Words(body)
    check_counts(len(words.sizes))
    table = _read_table(words)
    axes = _axis_columns(title, table)
    last = table[:, -3:]
    are_bytes = 1 < last.max() <= 255 and (last == np.abs(np.rint(last))).all()
    has_colors = table.shape[1] in (6, 7) and max(axes) == 2 and are_bytes
    return Shape(table[:, axes], colors=unit_colors(last, 255) if has_colors else None)


def _split_title(text: bytes) -> tuple[bytes, bytes]:
    """The last title line, if any, and the rows below it with spaces between their numbers."""
    if not (first := _FIRST_ROW.search(text)):
        raise Unusable("has no row of numbers; give x y z on each line")
    head = text[: first.start()]
    title, body = head.strip().rpartition(b"\n")[2], strip_comments(text)[len(strip_comments(head)) :]
    body = body.translate(_SEPARATORS_BESIDE_DECIMAL_COMMAS if _has_decimal_commas(body) else _SEPARATORS)
    first_rows = [line.decode().split() for line in islice(io.BytesIO(body), 50)]
    if re.fullmatch(rb"[,;\t]?0[,;\t]1[,;\t]2([,;\t]\d)*", title):  # pandas, with its row numbers
        title = re.sub(rb"0.1.2", b"x y z", title)
    elif _is_mostly_numbers(title):
        raise Unusable(f"the line {quoted(title)} is neither a title nor a point; mend or delete it")
    elif not re.search(rb"(?i)\bx\b", title) and has_numbered_titles(first_rows):
        body = body.partition(b"\n")[2]
    elif _XYZ_TITLES_FIRST.match(title) and not all(check_real(cell, nan=ALLOWED) for cell in first_rows[0][3:]):
        return b"", re.sub(rb"(?m)^((?:[ \t]*+\S++){3}).*", rb"\1", body)  # the other columns hold notes
    return title, body


def _axis_columns(title: bytes, table: np.ndarray) -> list[int]:
    without_units = re.sub(rb"[(\[][^\n)\]]{0,20}[)\]]", b"", title.lower())
    names = re.findall(rb'[^\s,;|"#/]+', without_units)
    counts_rows = (np.diff(table[:, 0]) == 1).all()
    if {b"x", b"y", b"z"} <= set(names) and len(names) <= table.shape[1]:
        # A column with no name, as pandas and R write for the row number, comes first.
        unnamed = int(len(names) + 1 == table.shape[1] and counts_rows)
        return [names.index(axis) + unnamed for axis in (b"x", b"y", b"z")]
    if min(table.shape) > 3 and table[0, 0] in (0, 1) and counts_rows:
        raise Unusable("its first column looks like row numbers; add a title line that names the x, y and z columns")
    return [0, 1, 2]


def _is_mostly_numbers(line: bytes) -> bool:
    cells = line.translate(_SEPARATORS).decode().split()
    numbers = sum(not re.search(r"[^\W\de]|#", cell) and bool(re.search(r"\d", cell)) for cell in cells)
    return 2 * numbers > len(cells) and not line.lstrip().startswith((b"# ", b"//"))


def _has_decimal_commas(body: bytes) -> bool:
    """Whether a row falls into three or more numbers without being cut at its commas."""
    for line in body[:4096].splitlines()[:3]:
        cells = re.findall(rb'[^\s;|"]+', line)
        if len(cells) >= 3:
            return not any(cell.startswith(b",") or cell.endswith(b",") for cell in cells)
    return False


def _read_table(words: Words) -> np.ndarray:
    values, sizes = words.numbers(), words.sizes
    is_count = (sizes == 1) & (sizes[0] == 1)  # PTS puts a count before each scan
    rows = np.flatnonzero(~is_count)
    if is_count.any() and (promised := values[words.rows[:-1][is_count]].sum()) != len(rows):
        raise Unusable(f"promises {promised:.0f} points but has {len(rows)}: {CUT_SHORT}")
    if not len(rows):
        raise Unusable("has no points; give x y z on each line")
    width = max(sizes[rows[0]], 3)
    if (misfits := rows[sizes[rows] != width]).size:
        line = quoted(words.line(misfits[0]))
        raise Unusable(f"the line {line} does not have {width} numbers; mend it or export it again")
    return values[np.repeat(~is_count, sizes)].reshape(-1, width)
