"""Landmarks as a table: Slicer's, with its l,p,s or r,a,s columns, or any with x, y and z."""

import re
from collections.abc import Callable

import numpy as np

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.cells import as_text, from_text, read_rows, write_rows
from shapematch.io.landmarks.record import MISSING, Landmarks
from shapematch.io.landmarks.rows import (
    NO_VALUE,
    LandmarkRow,
    flat_descriptions,
    format_points,
    from_rows,
    parse_number,
    parse_point,
)
from shapematch.io.spreadsheets import has_numbered_titles, is_comment
from shapematch.io.text import quoted

_AXES = {"LPS": "lps", "RAS": "ras", None: "xyz"}
_LABEL_TITLES = "label", "name", "landmark", "id", ""
_SUMMARY = re.compile(r"(?i)(grand |sub)?totals?|sum|mean|average|avg|median|s\.?d\.?|st(d|d?\.? ?dev)|variance|count")
# Landmarks may have these names too ("Max" for the maxilla), so only the numbers can tell.
_EXTREMES: dict[str, Callable[..., np.ndarray]] = {"min": np.fmin.reduce, "max": np.fmax.reduce}


def parse(text: str) -> Landmarks:
    rows = read_rows([line for line in text.split("\n") if line.strip()])
    for number, cells in enumerate(rows[:20]):
        titles = [re.sub(r"[\s_]*([(\[].*|mm|um)$", "", cell.lower()).strip("# ") for cell in cells]
        for system, axes in _AXES.items():
            if set(axes) <= set(titles):
                return from_rows(_drop_summaries(_titled_rows(titles, axes, _body(rows[number + 1 :]))), system)
    return from_rows(_drop_summaries(_untitled_rows(_body(rows))))


def _is_number(cell: str) -> bool:
    try:
        parse_number(cell)
    except ValueError:
        return False
    return True


def _body(rows: list[list[str]]) -> list[list[str]]:
    """Without comments, nor the empty rows that a spreadsheet leaves at either end."""
    rows = [cells for cells in rows if not is_comment(cells[0]) or any(map(_is_number, filter(None, cells)))]
    filled = [number for number, cells in enumerate(rows) if any(cells)]
    return rows[filled[0] : filled[-1] + 1] if filled else []


def _drop_summaries(rows: list[LandmarkRow]) -> list[LandmarkRow]:
    """Without the rows such as "Mean" and "Total" that a spreadsheet has below its data."""
    names = [row.label.strip(" :").lower() for row in rows]
    end = len(rows)
    while end > 1 and (_SUMMARY.fullmatch(names[end - 1]) or names[end - 1] in _EXTREMES):
        end -= 1
    points = np.array([row.point for row in rows[:end]])
    return rows[:end] + [
        row
        for row, name in zip(rows[end:], names[end:], strict=True)
        if name in _EXTREMES and not np.allclose(row.point, _EXTREMES[name](points))
    ]


def _titled_rows(titles: list[str], axes: str, rows: list[list[str]]) -> list[LandmarkRow]:
    while titles and not titles[-1]:
        titles = titles[:-1]
    if rows and all(len(cells) == len(titles) + 1 and cells[-1] for cells in rows):
        titles = ["", *titles]  # R gives row names no title
    label = next((title for title in _LABEL_TITLES if title in titles), None if titles[0] in axes else titles[0])
    found = []
    for cells in rows:
        if any(cells[len(titles) :]):
            raise Unusable(f"the row of {quoted(cells[0])} has more cells than titles; quote any cell with a comma")
        if not any(cells):
            if label is None:
                raise _empty_row()
            continue
        named = dict(zip(titles, cells, strict=False))
        point = parse_point([named[axis] for axis in axes if axis in named], ",".join(cells))
        found.append(
            LandmarkRow(
                "" if label is None else from_text(named.get(label, "")),
                MISSING if named.get("defined", "").lower() in ("0", "false") else point,
                from_text(named.get("description", "")),
                named.get("estimated", "").lower() in ("1", "true"),
            )
        )
    return found


def _untitled_rows(rows: list[list[str]]) -> list[LandmarkRow]:
    while rows and sum(_is_number(cell) for cell in rows[0] if cell) < 2 and not _is_missing_row(rows[0]):
        rows = rows[1:]  # a title
    rows = rows[1:] if has_numbered_titles(rows) else rows
    filled = [max(place for place, cell in enumerate(cells) if cell) + 1 for cells in rows if any(cells)]
    width = max([3, *filled])
    has_labels = width > 3
    if width > 4 or (has_labels and not _first_column_names_rows(rows)):
        raise Unusable(
            "has columns that are not plainly label,x,y,z; add a title line that names the x, y and z columns"
        )
    if rows and max(filled) == 2:
        raise Unusable("has only two columns; landmarks on a shape need x, y and z")
    if not has_labels and not all(map(any, rows)):
        raise _empty_row()
    return [
        LandmarkRow(from_text(cells[0]) if has_labels else "", parse_point(cells[width - 3 : width], ",".join(cells)))
        for cells in filter(any, rows)
    ]


def _is_missing_row(cells: list[str]) -> bool:
    """Whether a first row with no numbers is a missing landmark, not a title."""
    has_label = len(cells) == 4 and re.search(r"\d$", cells[0])
    return bool(has_label or (len(cells) == 3 and all(cells))) and all(cell.lower() in NO_VALUE for cell in cells[-3:])


def _first_column_names_rows(rows: list[list[str]]) -> bool:
    return all(cells[0].isdigit() or not cells[0] or not _is_number(cells[0]) for cells in rows)


def _empty_row() -> Unusable:
    return Unusable("has an empty row between landmarks; write NA in its cells if one is missing, or delete the row")


def compose(landmarks: Landmarks) -> str:
    columns = {"label": [as_text(" ".join(label.splitlines())) for label in landmarks.labels]}
    columns |= zip(_AXES[landmarks.system], np.reshape(format_points(landmarks, "NA"), (-1, 3)).T.tolist(), strict=True)
    if landmarks.system:
        columns["defined"] = landmarks.present.astype(int).tolist()
    if any(descriptions := flat_descriptions(landmarks)):
        columns["description"] = list(map(as_text, descriptions))
    if landmarks.estimated.any():
        columns["estimated"] = landmarks.estimated.astype(int).tolist()
    return write_rows([list(columns), *zip(*columns.values(), strict=True)])
