"""Lists of shapes' names, one or a few on each line."""

import csv
from pathlib import Path

from shapematch.io.checks import Unusable
from shapematch.io.files import reading
from shapematch.io.spreadsheets import is_comment
from shapematch.io.text import read_text

MAX_LIST_BYTES = 64 << 20


def read_name_rows(path: Path, keep_empty: bool = False) -> list[tuple[int, list[str]]]:
    """Each line's number and cells. Tabs, semicolons or commas part the cells, or else spaces; # starts a comment.

    Empty cells are dropped unless `keep_empty`. Rows with no other cells always are.
    """
    with reading(path):
        if path.stat().st_size > MAX_LIST_BYTES:
            raise Unusable(f"is over the limit of {MAX_LIST_BYTES >> 20} MiB for a list; split it")
        lines = enumerate((line.strip(" ") for line in read_text(path).decode().split("\n")), 1)
        try:
            rows = [(number, _cells(line)) for number, line in lines if not is_comment(line.lstrip())]
        except csv.Error as error:
            raise Unusable("is not a list of names; give one entry on each line") from error
    return [(number, cells if keep_empty else list(filter(None, cells))) for number, cells in rows if any(cells)]


def _cells(line: str) -> list[str]:
    unquoted = "".join(line.split('"')[::2]).strip()
    mark = next((mark for mark in "\t;,|" if mark in unquoted), " ")
    cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
    return [cell.strip() for cell in cells]
