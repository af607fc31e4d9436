"""Ordered, labelled points, some of which may be missing or lie along curves."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path

import numpy as np

from shapematch.arguments import as_list, require_choice
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike
from shapematch.io.given import numbers

HALF_TURN = np.array([-1.0, -1.0, 1.0])  # between RAS and LPS, either way
MISSING = (math.nan,) * 3
SEMI = "Semi"  # SlicerMorph's description of a semilandmark


@dataclass(frozen=True)
class Curve:
    """The landmarks from `start` up to but not including `stop`, which lie in that order along a curve."""

    start: int
    stop: int
    closed: bool = False
    name: str = ""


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
    descriptions: tuple[str, ...] = ()  # k of them; "Semi" marks a semilandmark
    curves: tuple[Curve, ...] = ()  # in the order of their points
    estimated: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # (k,) True if inferred, not observed

    def __post_init__(self) -> None:
        points = numbers(self.points, "landmarks", (-1, 3)).astype(np.float64)
        points[~np.isfinite(points).all(axis=1)] = np.nan
        object.__setattr__(self, "points", points)
        for name, kind in ("labels", str), ("descriptions", str), ("estimated", bool):
            given = [] if getattr(self, name) is None else list(map(kind, as_list(getattr(self, name), name)))
            if any(given) and len(given) != len(points):
                raise InputError(f"{name}: {len(given)} for {len(points)} points; give one for each, or none")
            values = given if any(given) else [kind()] * len(points)
            object.__setattr__(self, name, tuple(values) if kind is str else np.array(values, bool) & self.present)
        if self.system is not None:
            require_choice(("RAS", "LPS"), system=self.system)
        object.__setattr__(self, "curves", tuple(as_list(self.curves, "curves")))
        end = 0
        for curve in self.curves:
            if not (isinstance(curve, Curve) and end <= curve.start < curve.stop <= len(points)):
                raise InputError(f"curves: {curve} does not fit {len(points)} points; give Curve records, in order")
            end = curve.stop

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

    @property
    def kinds(self) -> np.ndarray:
        """(k,) "curve" for the points of a curve, "surface" for other semilandmarks, and "fixed" for the rest."""
        kinds = np.where([text.strip().lower() == SEMI.lower() for text in self.descriptions], "surface", "fixed")
        for curve in self.curves:
            kinds[curve.start : curve.stop] = "curve"
        return kinds

    def with_points(self, points: np.ndarray, system: str | None = None, name: str = "") -> "Landmarks":
        """The same labels, descriptions and curves at another specimen's (k, 3) points."""
        return Landmarks(points, self.labels, system, name=name, descriptions=self.descriptions, curves=self.curves)

    def in_system(self, system: str) -> "Landmarks":
        """The same places in "RAS" or "LPS". Points of no stated system are taken to be in it already."""
        points = self.points if self.system in (None, system) else self.points * HALF_TURN
        return replace(self, points=points, system=system)

    def save(self, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
        """Write in the format that the suffix names; never over `inputs` or the file that they came from."""
        from shapematch.io.landmarks.files import save_landmarks

        save_landmarks(self, path, inputs)
