"""Between a file's rows of text and a Landmarks record."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shapematch.io.checks import MAX_COORDINATE, Unusable
from shapematch.io.landmarks.record import MISSING, SEMI, Landmarks
from shapematch.io.text import quoted

NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?"}
_MISSING_MARK = 9999.0  # Landmark Editor's, which survives conversion to other formats


class LandmarkRow(NamedTuple):
    label: str
    point: Sequence[float]
    description: str = ""
    estimated: bool = False


def parse_number(cell: str) -> float:
    """NaN for the usual ways to write "missing". Cells are already split, so a comma in one is a decimal comma."""
    word = cell.strip().lower()
    return math.nan if word in NO_VALUE else float(word.replace(",", ".").replace("−", "-").replace("_", "?"))


def parse_point(cells: Sequence[object], row: object) -> tuple[float, ...]:
    """Three cells as a point. `row` is where they came from, for the message."""
    try:
        point = tuple(parse_number(str(cell)) for cell in cells)
    except ValueError:
        point = ()
    if len(point) != 3 or any(abs(value) > MAX_COORDINATE for value in point):
        raise Unusable(
            f"{quoted(str(row))} does not give x, y and z as finite numbers; mend it, or write NA if missing"
        )
    return MISSING if point == (_MISSING_MARK,) * 3 else point


def from_rows(rows: Sequence[LandmarkRow], system: str | None = None, **fields: Any) -> Landmarks:
    labels, points, descriptions, estimated = zip(*rows, strict=True) if rows else ((),) * 4
    return Landmarks(
        np.reshape(points, (-1, 3)), labels, system, descriptions=descriptions, estimated=np.array(estimated), **fields
    )


def format_points(landmarks: Landmarks, missing: str) -> list[list[str]]:
    """Each coordinate with the fewest digits that read back exactly."""
    return [[missing if math.isnan(value) else repr(value) for value in point] for point in landmarks.points.tolist()]


def flat_descriptions(landmarks: Landmarks) -> list[str]:
    """One line each, for formats with no curves: a curve's points are at least marked as semilandmarks."""
    described = zip(landmarks.descriptions, landmarks.kinds, strict=True)
    return [" ".join(text.splitlines()) or (SEMI if kind == "curve" else "") for text, kind in described]
