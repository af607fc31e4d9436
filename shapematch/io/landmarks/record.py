"""Ordered, labelled points, some of which may be missing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import numpy as np

from shapematch.arguments import as_list, require_choice
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike
from shapematch.io.checks import MAX_COORDINATE, Unusable
from shapematch.io.given import numbers
from shapematch.io.text import quoted

HALF_TURN = np.array([-1.0, -1.0, 1.0])  # between RAS and LPS, either way
MISSING = (math.nan,) * 3
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?"}
_MISSING_MARK = 9999.0  # Landmark Editor's, which survives conversion to other formats


@dataclass(frozen=True, eq=False)
class Landmarks:
    """(k, 3) float64 points as their file gives them, NaN where missing, and k labels, "" where it gives none."""

    points: np.ndarray
    labels: tuple[str, ...] = ()
    system: str | None = None  # "RAS" or "LPS", where the file says so
    _: KW_ONLY
    name: str = ""  # the specimen's
    path: Path | None = None
    scale: float = 1.0  # what the file says to multiply by for real units
    vertices: np.ndarray | None = None  # (k,) from 0, -1 where missing, for a list of vertex numbers

    def __post_init__(self) -> None:
        points = numbers(self.points, "landmarks", (-1, 3)).astype(np.float64)
        labels = () if self.labels is None else tuple(map(str, as_list(self.labels, "labels")))
        if len(labels) not in (0, len(points)):
            raise InputError(f"labels: {len(labels)} for {len(points)} points; give one for each, or none")
        if self.system is not None:
            require_choice(("RAS", "LPS"), system=self.system)
        points[~np.isfinite(points).all(axis=1)] = np.nan
        object.__setattr__(self, "points", points)
        object.__setattr__(self, "labels", labels or ("",) * len(points))

    def __len__(self) -> int:
        return len(self.points)

    @property
    def present(self) -> np.ndarray:
        """(k,) False where the landmark is missing."""
        return ~np.isnan(self.points[:, 0])

    @property
    def titles(self) -> tuple[str, ...]:
        """The labels, with its number from 1 for a landmark that has none."""
        return tuple(label or str(number) for number, label in enumerate(self.labels, 1))

    def in_system(self, system: str) -> "Landmarks":
        """The same places in "RAS" or "LPS". Points of no stated system are taken to be in it already."""
        points = self.points if self.system in (None, system) else self.points * HALF_TURN
        return replace(self, points=points, system=system)

    def save(self, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
        """Write in the format that the suffix names; never over `inputs` or the file that they came from."""
        from shapematch.io.landmarks.files import save_landmarks

        save_landmarks(self, path, inputs)


def to_number(cell: str) -> float:
    """NaN for the usual ways to write "missing". Cells are already split, so a comma in one is a decimal comma."""
    word = cell.strip().lower()
    return math.nan if word in NO_VALUE else float(word.replace(",", ".").replace("−", "-").replace("_", "?"))


def to_point(cells: Sequence[object], row: object) -> tuple[float, ...]:
    """Three cells as a point. `row` is where they came from, for the message."""
    try:
        point = tuple(to_number(str(cell)) for cell in cells)
    except ValueError:
        point = ()
    if len(point) != 3 or any(abs(value) > MAX_COORDINATE for value in point):
        raise Unusable(
            f"{quoted(str(row))} does not give x, y and z as finite numbers; mend it, or write NA if missing"
        )
    return MISSING if point == (_MISSING_MARK,) * 3 else point


def from_rows(rows: Sequence[tuple[str, Sequence[float]]], system: str | None = None) -> Landmarks:
    """From (label, point) pairs."""
    points = np.array([point for _, point in rows]).reshape(-1, 3)
    return Landmarks(points, tuple(label for label, _ in rows), system)


def written_points(landmarks: Landmarks, missing: str) -> list[list[str]]:
    """Each coordinate with the fewest digits that read back exactly."""
    return [[missing if math.isnan(value) else repr(value) for value in point] for point in landmarks.points.tolist()]
