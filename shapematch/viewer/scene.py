"""What is to be drawn, as arrays. The window and the screenshot both draw this."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.proxy import grid_keys
from shapematch.render import MISSING, ColorScale, Textured, label_colors, spread_vertices
from shapematch.render.colors import vertex_colors
from shapematch.render.layout import moved, turn
from shapematch.render.lettering import Legend
from shapematch.render.pictures import VIEW
from shapematch.render.raster import unsigned_normals
from shapematch.render.standing import fitted_normals
from shapematch.viewer.work import SOURCE, TARGET, Work

COLORINGS = ("Colours", "Checker", "Confidence", "Error")
TOOLS = ("Inspect", "Pin", "Landmark")

_LINES = 16
_MOST_LABELS = 60  # more landmarks than this would bury the shape in numbers
_PICKED, _PIN, _PLAIN = (1.0, 1.0, 1.0), (1.0, 0.8, 0.1), (0.66, 0.65, 0.63)


@dataclass(frozen=True)
class Pick:
    """The vertex nearest to a click, and where it is in its file's frame."""

    side: int
    vertex: int
    point: np.ndarray = field(compare=False)


@dataclass(frozen=True)
class Look:
    """How the work is shown. Changing it never changes the work."""

    coloring: str = COLORINGS[0]
    lines: bool = False
    morph: float = 0.0  # 0 is the source, 1 the target
    tool: str = TOOLS[0]
    pick: Pick | None = None


@dataclass(frozen=True, eq=False)
class Surface:
    points: np.ndarray  # (k, 3) staged
    faces: np.ndarray
    colors: np.ndarray | Textured

    @cached_property
    def normals(self) -> np.ndarray:
        """Of arbitrary sign."""
        if len(self.faces):
            return unsigned_normals(self.points, self.faces)
        return fitted_normals(self.points[nearest_points(self.points, self.points, min(9, len(self.points)))[1]])


@dataclass(frozen=True, eq=False)
class Mark:
    side: int
    point: np.ndarray  # staged
    color: tuple[float, ...]
    label: str = ""
    size: float = 1.0


@dataclass(frozen=True, eq=False)
class Scene:
    work: Work
    look: Look
    surfaces: tuple[Surface, Surface]
    legend: Legend | None
    marks: list[Mark] = field(default_factory=list)
    lines: list[tuple[Mark, Mark]] = field(default_factory=list)  # drawn in the first mark's colour

    @cached_property
    def partner(self) -> np.ndarray | None:
        """Of the picked point, in the other file's frame; None where it has none."""
        pick, outcome = self.look.pick, self.work.outcome
        return outcome.partner(pick.side, pick.vertex) if pick and outcome else None

    @cached_property
    def room(self) -> tuple[float, float]:
        """Half the width and height that each shape needs, whichever way it is turned about its upright."""
        staged = np.concatenate([model.staged for model in self.work.models])
        return max(np.hypot(staged[:, 0], staged[:, 2]).max(), 0.1), max(staged[:, 1].max(), 0.1)


def build_scene(work: Work, look: Look, previous: Scene | None = None) -> Scene:
    """Surfaces that have not changed are the same objects as in `previous`, so that they need no second upload."""
    same_paint = previous and (previous.work.models, previous.work.outcome) == (work.models, work.outcome)
    if previous and same_paint and previous.work.truth is work.truth and previous.look.coloring == look.coloring:
        (source, target), legend = previous.surfaces, previous.legend
        if previous.look.morph != look.morph:
            source = Surface(_source_points(work, look), source.faces, source.colors)
    else:
        source_colors, target_colors, legend = _paint(work, look.coloring)
        source = Surface(_source_points(work, look), work.models[SOURCE].light.faces, source_colors)
        target = Surface(work.models[TARGET].staged, work.models[TARGET].light.faces, target_colors)
    scene = Scene(work, look, (source, target), legend)
    _add_marks(scene)
    return scene


def _source_points(work: Work, look: Look) -> np.ndarray:
    return work.outcome.morphed(look.morph) if work.outcome and look.morph else work.models[SOURCE].staged


def _paint(work: Work, coloring: str) -> tuple[np.ndarray | Textured, np.ndarray | Textured, Legend | None]:
    """The target wears its own colours; each source vertex takes those of the point that it maps to."""
    source, target = work.models
    if work.outcome is None:
        return vertex_colors(_PLAIN, len(source.drawn)), target.colors[target.drawn], None
    result = work.outcome.result
    carry, unmatched = work.outcome.drawn_matrix, ~result.matched[source.drawn]
    if coloring == "Checker":
        uv, image = target.pattern.uv, target.pattern.image
        return Textured(carry @ uv, image), Textured(uv[target.drawn], image), None
    if coloring == "Colours" or (coloring == "Error" and work.truth is None):
        colors = np.where(unmatched[:, None], MISSING, carry @ target.colors)
        return colors, target.colors[target.drawn], {"no counterpart": MISSING} if unmatched.any() else None
    if coloring == "Confidence":
        values, scale = result.confidence[source.drawn], ColorScale(0, 1, "Confidence", "trust")
    else:
        values = 100 * work.errors
        mean = np.nanmean(values) if np.isfinite(values).any() else np.nan
        scale = ColorScale(0, 10, f"Geodesic error x100, mean {mean:.1f}")
    return scale(values), vertex_colors(_PLAIN, len(target.drawn)), scale


def _in_front(staged: np.ndarray) -> np.ndarray:
    """Roughly which points the eye sees from where it starts."""
    seen = staged @ turn(*VIEW).T
    cells = np.unique(grid_keys(seen * (1, 1, 0), max(5 / np.sqrt(len(seen)), 0.05)), return_inverse=True)[1]
    nearest = np.full(cells.max() + 1, -np.inf)
    np.maximum.at(nearest, cells, seen[:, 2])
    return seen[:, 2] > nearest[cells] - 0.02


def _add_marks(scene: Scene) -> None:
    work, look = scene.work, scene.look
    source, target = work.models

    def mark(side: int, point: np.ndarray, color: tuple[float, ...], label: str = "", size: float = 1.0) -> Mark:
        staged = moved(point, work.models[side].placement)
        if side == SOURCE and scene.surfaces[side].points is not source.staged:  # ride along with the morph
            nearest = ((source.staged - staged) ** 2).sum(axis=1).argmin()
            staged = scene.surfaces[side].points[nearest]
        scene.marks.append(Mark(side, staged, color, label, size))
        return scene.marks[-1]

    if look.lines and work.outcome:
        ends = moved(work.outcome.result.points[source.drawn], target.placement)
        matched = np.flatnonzero(work.outcome.result.matched[source.drawn] & _in_front(source.staged) & _in_front(ends))
        chosen = matched[spread_vertices(source.staged[matched], _LINES)] if len(matched) else matched
        carry = work.outcome.drawn_matrix[chosen]
        for start, end, color in zip(
            scene.surfaces[SOURCE].points[chosen], carry @ target.shape.vertices, carry @ target.colors, strict=True
        ):
            scene.marks.append(Mark(SOURCE, start, tuple(color), size=0.5))
            scene.lines.append((scene.marks[-1], mark(TARGET, end, tuple(color), size=0.5)))
    for side, landmarks in enumerate((work.landmarks, work.transferred)):
        if landmarks is not None:
            colors = label_colors(np.arange(len(landmarks)))
            for number in np.flatnonzero(landmarks.present):
                label = str(number + 1) if len(landmarks) <= _MOST_LABELS else ""
                mark(side, landmarks.points[number], tuple(colors[number]), label, 0.8)
    for order, pin in enumerate(work.pins, 1):
        for side, point in enumerate(pin.points):
            mark(side, np.array(point), _PIN, f"pin {order}", 1.2)
    if pick := look.pick:
        clicked = mark(pick.side, pick.point, _PIN if look.tool == "Pin" else _PICKED, size=1.2)
        if scene.partner is not None:
            scene.lines.append((clicked, mark(1 - pick.side, scene.partner, _PICKED, "partner", 1.2)))
