"""Both shapes side by side, showing what was carried."""

import numpy as np

from shapematch.geometry.measures import lengths_of
from shapematch.matching import Match
from shapematch.render import MISSING, Colors, Textured, label_colors, render_pair, scalar_colors
from shapematch.render.colors import chessboard, own_colors
from shapematch.shape import Shape


def _per_vertex(shape: Shape, corner_colors: np.ndarray) -> np.ndarray:
    colors = np.full((len(shape.vertices), 3), MISSING)
    colors[shape.faces] = corner_colors
    return colors


def _showing(shape: Shape, source: Shape, names: tuple[str, ...]) -> Colors:
    if "colors" in names or ("uvs" in names and (source.textures or source.uvs is None)):
        return own_colors(shape)
    if "scalars" in names:
        name, given = next(iter(source.scalars.items()))
        if given.dtype.kind != "f":
            return label_colors(shape.scalars[name])
        known = given[np.isfinite(given)]
        return scalar_colors(shape.scalars[name], *((known.min(), known.max()) if len(known) else (0, 1)))
    if "skin" in names and shape.skin:
        return np.einsum("nk,nkc->nc", shape.skin.weights, label_colors(shape.skin.joints))
    if "morphs" in names:
        return scalar_colors(lengths_of(shape.morphs[next(iter(source.morphs))]), 0)
    if "groups" in names and shape.groups:
        return _per_vertex(shape, label_colors(shape.groups.ids)[:, None])
    if "uvs" in names and shape.uvs is not None:
        return Textured(shape.uvs, chessboard())
    return None


def transfer_picture(result: Match, made: Shape, names: tuple[str, ...]) -> np.ndarray:
    """(h, w, 3) uint8: the source and what `transfer` or `wrap` made of it, in the most telling of those attributes."""
    source = result.source
    on_target = made.vertices is result.target.vertices
    return render_pair(
        source,
        made,
        _showing(source, source, names),
        _showing(made, source, names),
        vertex_map=result.vertex_map if on_target else np.arange(len(source.vertices)),
        captions=(source.name, made.name),
        cautions=result.cautions(),
    )
