"""Landmarks as a table: Slicer's, with its l,p,s or r,a,s columns, or any with x, y and z."""

import re

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.cells import as_text, from_text, read_rows, write_rows
from shapematch.io.landmarks.record import MISSING, NO_VALUE, Landmarks, from_rows, to_number, to_point, written_points

_AXES = {"LPS": "lps", "RAS": "ras", None: "xyz"}
_LABEL_TITLES = "label", "name", "landmark", "id", ""


def parse(text: str) -> Landmarks:
    rows = read_rows([line for line in text.split("\n") if line.strip()])
    for number, cells in enumerate(rows[:20]):
        titles = [re.sub(r"[\s_]*([(\[].*|mm|um)$", "", cell.lower()).strip("# ") for cell in cells]
        for system, axes in _AXES.items():
            if set(axes) <= set(titles):
                return from_rows(_titled_rows(titles, axes, _body(rows[number + 1 :])), system)
    return from_rows(_untitled_rows(_body(rows)))


def _is_number(cell: str) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return True


def _body(rows: list[list[str]]) -> list[list[str]]:
    """Without comments, nor the empty rows that a spreadsheet leaves at either end."""
    rows = [cells for cells in rows if not (cells[0].startswith("#") and not any(map(_is_number, filter(None, cells))))]
    filled = [number for number, cells in enumerate(rows) if any(cells)]
    return rows[filled[0] : filled[-1] + 1] if filled else []


def _titled_rows(titles: list[str], axes: str, rows: list[list[str]]) -> list[tuple[str, tuple[float, ...]]]:
    while titles and not titles[-1]:
        titles = titles[:-1]
    if rows and all(len(cells) == len(titles) + 1 and cells[-1] for cells in rows):
        titles = ["", *titles]  # R gives row names no title
    label = next((title for title in _LABEL_TITLES if title in titles), None if titles[0] in axes else titles[0])
    found = []
    for cells in rows:
        if any(cells[len(titles) :]):
            raise Unusable(f"the row of {cells[0][:40]!r} has more cells than there are titles; quote any with a comma")
        if not any(cells):
            if label is None:
                raise _empty_row()
            continue
        named = dict(zip(titles, cells, strict=False))
        point = to_point([named[axis] for axis in axes if axis in named], ",".join(cells))
        is_placed = named.get("defined", "1").lower() not in ("0", "false")
        found.append(("" if label is None else from_text(named.get(label, "")), point if is_placed else MISSING))
    return found


def _untitled_rows(rows: list[list[str]]) -> list[tuple[str, tuple[float, ...]]]:
    while rows and sum(_is_number(cell) for cell in rows[0] if cell) < 2 and not _is_missing_row(rows[0]):
        rows = rows[1:]  # a title
    filled = [max(place for place, cell in enumerate(cells) if cell) + 1 for cells in rows if any(cells)]
    width = max([3, *filled])
    has_labels = width > 3
    if width > 4 or (has_labels and not _first_column_names_rows(rows)):
        raise Unusable(
            "has columns that are not plainly label,x,y,z; add a title line that names the x, y and z columns"
        )
    if not has_labels and not all(map(any, rows)):
        raise _empty_row()
    return [
        (from_text(cells[0]) if has_labels else "", to_point(cells[width - 3 : width], ",".join(cells)))
        for cells in filter(any, rows)
    ]


def _is_missing_row(cells: list[str]) -> bool:
    return len(cells) == 4 and all(cell.lower() in NO_VALUE for cell in cells[1:]) and bool(re.search(r"\d$", cells[0]))


def _first_column_names_rows(rows: list[list[str]]) -> bool:
    return all(cells[0].isdigit() or not cells[0] or not _is_number(cells[0]) for cells in rows)


def _empty_row() -> Unusable:
    return Unusable("has an empty row between landmarks; write NA in its cells if one is missing, or delete the row")


def compose(landmarks: Landmarks) -> str:
    titles, points = ["label", *_AXES[landmarks.system]], written_points(landmarks, "NA")
    rows = [
        [as_text(" ".join(label.splitlines())), *point] for label, point in zip(landmarks.labels, points, strict=True)
    ]
    if landmarks.system:
        titles.append("defined")
        rows = [[*row, str(int(is_present))] for row, is_present in zip(rows, landmarks.present, strict=True)]
    return write_rows([titles, *rows])
