"""The coloured meshes that each way of showing a match puts in the two viewports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapematch.geometry.measures import face_sides
from shapematch.geometry.nearest import nearest_points
from shapematch.render import MISSING, Colors, ColorScale, Textured
from shapematch.render.colors import own_colors, sample_colors, vertex_colors
from shapematch.render.lettering import Legend
from shapematch.render.raster import unsigned_normals
from shapematch.render.standing import fitted_normals
from shapematch.shape import Shape
from shapematch.viewer.correspondence import Correspondence
from shapematch.viewer.model import SOURCE, TARGET, Model
from shapematch.viewer.workspace import Workspace

MASKED = (0.27, 0.2, 0.24)
_PLAIN, _SHARED, _ALONE = (0.7, 0.69, 0.67), (0.42, 0.76, 0.66), (0.95, 0.55, 0.24)
_FOLDED, _WRAPPED = (0.95, 0.1, 0.15), (0.45, 0.68, 0.98)


@dataclass(frozen=True, eq=False)
class Layer:
    points: np.ndarray  # (k, 3) staged
    faces: np.ndarray
    colors: np.ndarray | Textured
    polygon_sizes: np.ndarray | None = None
    tint: np.ndarray | None = None  # (k, 3) multiplies a texture
    wired: bool = False  # its edges are drawn even with the wireframe off

    @cached_property
    def normals(self) -> np.ndarray:
        """Of arbitrary sign."""
        if len(self.faces):
            return unsigned_normals(self.points, self.faces)
        near = nearest_points(self.points, self.points, min(9, len(self.points)))[1]
        return fitted_normals(self.points[near.reshape(len(self.points), -1)])

    @cached_property
    def edges(self) -> np.ndarray:
        """(e, 2) the polygons' own, without the diagonals that triangulate them."""
        is_own = np.ones(self.faces.shape, bool)
        if self.polygon_sizes is not None:
            last = np.cumsum(self.polygon_sizes - 2) - 1
            is_own[:, [0, 2]] = False
            is_own[last - (self.polygon_sizes - 3), 0] = is_own[last, 2] = True
        sides = np.sort(face_sides(self.faces)[is_own.ravel()], axis=1)
        return np.column_stack(np.divmod(np.unique(sides @ (len(self.points), 1)), len(self.points)))

    def shade(self, chosen: np.ndarray, color: tuple[float, float, float]) -> "Layer":
        """With the vertices that a (k,) mask chooses in one colour."""
        if not isinstance(self.colors, Textured):
            return replace(self, colors=np.where(chosen[:, None], color, self.colors))
        return replace(self, tint=np.where(chosen[:, None], color, 1.0 if self.tint is None else self.tint))


@dataclass(frozen=True, eq=False)
class Coloring:
    sides: tuple[Layer, Layer]
    legend: Legend | None = None
    over_target: Layer | None = None


def can_show(work: Workspace, name: str) -> bool:
    has_colors = [shape.colors is not None or (shape.texture and shape.has("uvs")) for shape in work.shapes]
    if name in ("Colours", "Texture"):
        return name == "Colours" or any(has_colors)
    needs = {
        "Error": work.truth is not None,
        "Transferred": has_colors[SOURCE],
        "Folds": len(work.shapes[SOURCE].faces),
    }
    return bool(work.shown and needs.get(name, True))


def build_coloring(work: Workspace, name: str) -> Coloring:
    """A colouring that cannot be shown yet gives way to the first."""
    name = name if can_show(work, name) else "Colours"
    if name == "Texture" or work.review:
        coloring = Coloring((_own_layer(work.models[SOURCE]), _own_layer(work.models[TARGET])))
    elif work.shown is None:
        coloring = _color_models(work.models, _PLAIN, work.models[TARGET].colors[work.models[TARGET].drawn])
    else:
        coloring = _PAINTERS[name](work, work.shown)
    sides, legend = list(coloring.sides), coloring.legend
    for side, mask in enumerate(work.masks):
        if mask is not None and not mask.all():
            rows = work.models[side].drawn if len(sides[side].points) != len(mask) else slice(None)
            sides[side] = sides[side].shade(~mask[rows], MASKED)
            legend = legend if isinstance(legend, ColorScale) else {**(legend or {}), "masked": MASKED}
    return replace(coloring, sides=(sides[SOURCE], sides[TARGET]), legend=legend)


def pose_layer(layer: Layer, model: Model, points: np.ndarray) -> Layer:
    """The model's layer with its drawn vertices at `points`. A large shape's texture is read at those vertices."""
    if len(layer.points) == len(points):
        return replace(layer, points=points)
    if not model.large:  # it only has vertices that no face uses
        posed = layer.points.copy()
        posed[model.drawn] = points
        return replace(layer, points=posed)
    return Layer(points, model.light.faces, sample_colors(layer.colors, layer.faces, len(layer.points))[model.drawn])


def light_layer(model: Model, colors: Colors = _PLAIN) -> Layer:
    painted = colors if isinstance(colors, Textured) else vertex_colors(colors, len(model.drawn))
    return Layer(model.staged, model.light.faces, painted, model.light.polygon_sizes)


def matching_colors(shown: Correspondence) -> np.ndarray:
    """(k, 3) for the source's drawn vertices: the colour of the point of the target that each maps to."""
    drawn = shown.drawn_match
    return np.where(drawn.matched[:, None], drawn.matrix @ shown.models[TARGET].colors, MISSING)


def _whole_layer(model: Model, shape: Shape, colors: Colors) -> Layer:
    """Undecimated, as textures need their own UVs."""
    painted = colors if isinstance(colors, Textured) else vertex_colors(colors, len(shape.vertices))
    return Layer(model.stage(shape.vertices), shape.faces, painted, shape.polygon_sizes)


def _own_layer(model: Model) -> Layer:
    colors = model.own_colors
    if isinstance(colors, Textured):
        return _whole_layer(model, model.shape, colors)
    return light_layer(model, _PLAIN if colors is None else np.asarray(colors)[model.drawn])


def _color_models(
    models: tuple[Model, Model], source: Colors, target: Colors, legend: Legend | None = None
) -> Coloring:
    return Coloring((light_layer(models[SOURCE], source), light_layer(models[TARGET], target)), legend)


def _paint_colors(work: Workspace, shown: Correspondence) -> Coloring:
    target, legend = work.models[TARGET], None if shown.drawn_match.matched.all() else {"no counterpart": MISSING}
    return _color_models(work.models, matching_colors(shown), target.colors[target.drawn], legend)


def _paint_checker(work: Workspace, shown: Correspondence) -> Coloring:
    target, drawn = work.models[TARGET], shown.drawn_match
    uv, image = target.pattern.uv, target.pattern.image
    source_layer = light_layer(work.models[SOURCE], Textured(drawn.matrix @ uv, image))
    return Coloring(
        (source_layer.shade(~drawn.matched, MASKED), light_layer(target, Textured(uv[target.drawn], image)))
    )


def _paint_confidence(work: Workspace, shown: Correspondence) -> Coloring:
    scale = ColorScale(0, 1, "Confidence", "trust")
    return _color_models(work.models, scale(shown.drawn_match.confidence), _PLAIN, scale)


def _paint_error(work: Workspace, shown: Correspondence) -> Coloring:
    assert work.truth is not None
    errors = 100 * shown.measure_errors(work.truth)
    mean = np.nanmean(errors) if np.isfinite(errors).any() else np.nan
    scale = ColorScale(0, 10, f"Geodesic error x100, mean {mean:.1f}")
    return _color_models(work.models, scale(errors), _PLAIN, scale)


def _paint_transferred(work: Workspace, shown: Correspondence) -> Coloring:
    source, target = work.models
    return Coloring((_own_layer(source), _whole_layer(target, shown.transferred, own_colors(shown.transferred))))


def _paint_wrapped(work: Workspace, shown: Correspondence) -> Coloring:
    source, target = work.models
    sides = replace(light_layer(source, _WRAPPED), wired=True), light_layer(target)
    wrapped = replace(sides[SOURCE], points=target.stage(shown.wrapped.vertices[source.drawn]))
    return Coloring(sides, {"wrapped": _WRAPPED, "target": _PLAIN}, wrapped)


def _paint_overlap(work: Workspace, shown: Correspondence) -> Coloring:
    matched = shown.drawn_match.matched, shown.result.inverse().matched[work.models[TARGET].drawn]
    source, target = (np.where(side[:, None], _SHARED, _ALONE) for side in matched)
    return _color_models(work.models, source, target, {"on both": _SHARED, "no counterpart": _ALONE})


def _paint_folds(work: Workspace, shown: Correspondence) -> Coloring:
    corners, sides = shown.folds, []
    for model, points in zip(work.models, (shown.result.source.vertices, shown.result.points), strict=True):
        is_folded = np.zeros(len(model.drawn), bool)
        if len(corners):
            is_folded[model.nearest_drawn(points[corners])] = True
        sides.append(light_layer(model).shade(is_folded, _FOLDED))
    return Coloring((sides[SOURCE], sides[TARGET]), {f"folded at {len(corners):,} vertices": _FOLDED})


_PAINTERS: dict[str, Callable[[Workspace, Correspondence], Coloring]] = {
    "Colours": _paint_colors,
    "Checker": _paint_checker,
    "Confidence": _paint_confidence,
    "Error": _paint_error,
    "Transferred": _paint_transferred,
    "Wrapped": _paint_wrapped,
    "Overlap": _paint_overlap,
    "Folds": _paint_folds,
}
COLORINGS = "Colours", "Checker", "Confidence", "Error", "Texture", "Transferred", "Wrapped", "Overlap", "Folds"
