"""Rows of cells, as spreadsheets read and write them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from shapematch.io.checks import Unusable

_NUMBER = re.compile(r"(?i)[-+]?\d++([.,]\d++)?(e[-+]?\d+)?")
_FORMULA_START = re.compile(r"'*\s*[=+\-@]")


def _separator(lines: Sequence[str]) -> str:
    """The separator that most lines use. Commas are tried last, since beside another one they are decimal commas."""
    bare = [re.sub(r'"[^"]*"', "", line).strip(" ") for line in lines if line.strip()]
    votes = {mark: sum(line.count(mark) >= 2 for line in bare) for mark in ";\t|,"}
    ends = [line.split()[-3:] for line in bare]
    votes[" "] = sum(len(words) == 3 and all(map(_NUMBER.fullmatch, words)) for words in ends)
    return next((mark for mark in ";\t| ," if 2 * votes[mark] >= len(bare)), max(" ,;\t", key=votes.__getitem__))


def read_rows(lines: Sequence[str]) -> list[list[str]]:
    mark = _separator(lines)
    if mark == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    try:
        rows = csv.reader((line + "\n" for line in lines), delimiter=mark, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise Unusable("has a quotation mark that is never closed; mend it") from error


def write_rows(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_text(cell: str) -> str:
    """A user's text, with an apostrophe before what a spreadsheet would run as a formula."""
    return "'" + cell if _FORMULA_START.match(cell) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell.removeprefix("'") if _FORMULA_START.match(cell) else cell
