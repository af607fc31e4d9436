"""What `match` returns."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from shapematch.arguments import require_instance
from shapematch.errors import InputError
from shapematch.geometry.closest import closest_points, nearest_corners, vertex_matrix, walk_to_closest, weight_matrix
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.repair import weld
from shapematch.io import as_shape
from shapematch.io.atomic import PathLike
from shapematch.io.checks import any_array, blaming
from shapematch.io.given import checked_map, numbers
from shapematch.matching.inversion import inverted, size_of
from shapematch.shape import Shape
from shapematch.transport import Coupling

ADVICE = {
    "tie": "two answers fit about equally well; look at --alternative 1, or add a pin",
    "overlap": "little of the shapes seems to overlap; if both are whole, say so with --whole, or else add pins",
    "unlike": "the shapes seem to have little in common; check the map, and add pins if it is wrong",
}


def landed_on(shape: Shape, points: np.ndarray, starts: np.ndarray) -> sparse.csr_array:
    """(k, n) weights of the points' closest on the shape, each on the sheet of its start vertex."""
    faces, welded, _ = weld(shape.vertices, shape.faces)
    return weight_matrix(*walk_to_closest(shape.vertices, faces, points, welded[starts][:, None]), len(shape.vertices))


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """A map from every vertex of the source to a point on the target. Both sides are in file order."""

    source: Shape
    target: Shape
    matrix: sparse.csr_array  # (n_source, n_target) barycentric weights
    deformed: np.ndarray  # (n_source, 3) the source fitted to the target, not projected onto it
    confidence: np.ndarray  # (n_source,) in [0, 1]
    matched: np.ndarray  # (n_source,) False where the target has no counterpart
    _: KW_ONLY
    covered: np.ndarray | None = None  # (n_target,) False where the source has no counterpart; None if not known
    reliability: float = 1.0  # the chance that the map as a whole is right
    doubt: str = "unlike"  # the likeliest cause, should it be wrong: a key of ADVICE
    mirrored: bool = False
    method: str = "given"
    refined: bool = False  # the surfaces were fitted, rather than the map given or read from a plan
    coupling: Coupling | None = None  # the plan that the map grew from; None for a map that was given
    pins: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 3)))  # (k, 2, 3) positions on either side
    repairs: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())  # what was mended in the source, and in the target
    find_alternatives: Callable[[], list["Match"]] = list

    @classmethod
    def from_map(cls, source: object, target: object, vertex_map: ArrayLike) -> "Match":
        """Wrap a 0-based map from any tool. It is taken on trust: its confidence is 1 throughout."""
        source, target = as_shape(source, "source"), as_shape(target, "target")
        images = checked_map(vertex_map, source, target, "vertex_map")
        matrix = vertex_matrix(images, len(target.vertices))
        return cls(source, target, matrix, target.vertices[images], np.ones(len(images)), np.ones(len(images), bool))

    @cached_property
    def points(self) -> np.ndarray:
        """(n_source, 3) on the target."""
        return self.matrix @ self.target.vertices

    @cached_property
    def vertex_map(self) -> np.ndarray:
        """(n_source,) the target vertex nearest to each point, of those that it lies between."""
        return nearest_corners(self.matrix, self.target.vertices, self.points)

    @cached_property
    def alternatives(self) -> list["Match"]:
        """Other plausible matches, such as a symmetry gives, best first. They are sought when first asked for."""
        return self.find_alternatives()

    @property
    def poor(self) -> bool:
        """Whether the map is more likely wrong than right."""
        return self.reliability < 0.5 or not self.matched.any()

    def cautions(self) -> list[str]:
        """What whoever uses the map must be told: that it is mirrored or poor, and what to do about that."""
        mirrored = ["mirrored: the target matches the source's mirror image"] if self.mirrored else []
        return mirrored + ([f"this match is poor: {ADVICE[self.doubt]}"] if self.poor else [])

    def inverse(self) -> "Match":
        """The match from the target to the source."""
        return self._inverse

    @cached_property
    def _inverse(self) -> "Match":
        matrix, deformed, matched = inverted(
            self.source, self.target, self.deformed, self.vertex_map, self.matched, self.mirrored
        )
        plan, matched = self.coupling, matched if self.covered is None else self.covered
        back = Match(
            self.target,
            self.source,
            matrix,
            deformed,
            np.clip(matrix @ self.confidence, 0, 1) * matched,
            matched,
            covered=self.matched,
            reliability=self.reliability,
            doubt=self.doubt,
            mirrored=self.mirrored,
            method=self.method,
            refined=self.refined,
            coupling=plan and Coupling(plan.plan.T, plan.target, plan.source, plan.target_samples, plan.source_samples),
            pins=self.pins[:, ::-1],
            repairs=self.repairs[::-1],
            find_alternatives=partial(_inverted_alternatives, self),
        )
        vars(back)["_inverse"] = self
        return back

    def then(self, onward: "Match") -> "Match":
        """This match followed by one that starts from its target."""
        require_instance(Match, "a Match", onward=onward)
        if not np.array_equal(onward.source.vertices, self.target.vertices):
            raise InputError(f"onward: starts from {onward.source.name}; give a match from {self.target.name}")
        matched = self.matched & onward.matched[self.vertex_map]
        return Match(
            self.source,
            onward.target,
            landed_on(onward.target, self.matrix @ onward.points, onward.vertex_map[self.vertex_map]),
            self.matrix @ onward.deformed,
            np.minimum(self.confidence, self.matrix @ onward.confidence) * matched,
            matched,
            reliability=self.reliability * onward.reliability,
            doubt=min(self, onward, key=lambda each: each.reliability).doubt,
            mirrored=self.mirrored != onward.mirrored,
            method=self.method,
            refined=self.refined,
            repairs=(self.repairs[0], onward.repairs[1]),
        )

    def transfer_points(self, points: ArrayLike) -> np.ndarray:
        """(..., 3) points on the source, to points on the target. A missing (NaN) point stays missing."""
        given = numbers(points, "points")
        if given.shape[-1:] != (3,):
            raise InputError(f"points: shape {given.shape}; give a (k, 3) array of positions on {self.source.name}")
        flat = given.reshape(-1, 3).astype(np.float64)
        known, moved = np.isfinite(flat).all(axis=1), np.full(flat.shape, np.nan)
        if known.any():
            moved[known] = self._transferred(flat[known])
        return moved.reshape(given.shape)

    def _transferred(self, points: np.ndarray) -> np.ndarray:
        weights = closest_points(self.source.vertices, self.source.faces, points)
        starts = self.vertex_map[nearest_corners(weights, self.source.vertices, points)]
        moved = landed_on(self.target, weights @ self.points, starts) @ self.target.vertices
        if len(self.pins):
            gaps, pins = nearest_points(self.pins[:, 0], points)
            on_pin = gaps < 1e-6 * size_of(self.source)
            moved[on_pin] = self.pins[pins[on_pin], 1]
        return moved

    def to_source(self, values: ArrayLike) -> np.ndarray:
        """(n_target, ...) values, to (n_source, ...). Floats are blended; labels and whole numbers never are."""
        with blaming("values"):
            given = any_array(values, "values")
        if given.shape[:1] != (len(self.target.vertices),):
            count = len(self.target.vertices)
            raise InputError(
                f"values: shape {given.shape}; give a row for each of the {count} vertices of {self.target.name}"
            )
        if given.dtype.kind not in "fc":
            return given[self.vertex_map]
        return (self.matrix @ given.reshape(len(given), -1)).reshape(len(self.deformed), *given.shape[1:])

    def to_target(self, values: ArrayLike) -> np.ndarray:
        """(n_source, ...) values, to (n_target, ...)."""
        return self.inverse().to_source(values)

    def save(self, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
        """Write an .npz that holds both shapes, so it stands alone; `load_match` reads it."""
        from shapematch.matching.saving import save_match

        save_match(self, path, inputs)

    def summary(self) -> str:
        """A few lines for a person to read."""
        sides = (f"{shape.name} ({len(shape.vertices):,} vertices)" for shape in (self.source, self.target))
        lines = [" -> ".join(sides)]
        if self.matched.any() and self.method != "given":
            confidence = np.median(self.confidence[self.matched])
            lines.append(
                f"reliability: {self.reliability:.2f}; confidence: {confidence:.2f} (median); both from 0 to 1"
            )
        if not self.matched.all():
            lines.append(f"no counterpart: {(~self.matched).sum():,} source vertices ({1 - self.matched.mean():.0%})")
        for shape, repairs in zip((self.source, self.target), self.repairs, strict=True):
            lines += [f"repaired {shape.name}, in memory only: {'; '.join(repairs)}"] if repairs else []
        return "\n".join(lines + self.cautions())

    def picture(self, size: tuple[int, int] = (1400, 700)) -> np.ndarray:
        """(height, width, 3) uint8: both shapes in matching colours, grey where there is no counterpart."""
        from shapematch.render.matches import render_match

        return render_match(self, size)

    def __repr__(self) -> str:
        return f"Match: {self.summary()}"

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        from shapematch.render.html import match_html

        return match_html(self)


def _inverted_alternatives(match: Match) -> list[Match]:
    return [other.inverse() for other in match.alternatives]
