"""HTML for notebooks, and a page in which a match can be turned in 3D. None of it needs a network."""

import base64
import gzip
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from shapematch.arguments import as_path
from shapematch.errors import InputError
from shapematch.geometry.nearest import nearest_points
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.render.colors import ColorScale, own_colors, position_colors, sample_colors
from shapematch.render.decimation import decimate
from shapematch.render.images import encode_png
from shapematch.render.layout import arrange, moved, turn
from shapematch.render.matches import MatchLike, match_colors, match_frames, render_match
from shapematch.render.pictures import VIEW, render_grid, render_shape
from shapematch.render.standing import standing_frame
from shapematch.shape import Shape

_MOST_VERTICES = 30_000  # of a shape on the page; more make the file large and hovering slow
_POSTER = (900, 440)
_TEMPLATES = Environment(loader=PackageLoader("shapematch.render"), autoescape=True, undefined=StrictUndefined)


def picture_html(picture: np.ndarray, text: str = "", alt: str = "shapes") -> str:
    """For `_repr_html_`: a picture, and plain text under it."""
    return _TEMPLATES.get_template("cell.html").render(picture=_base64(encode_png(picture)), text=text, alt=alt)


def shape_html(shape: Shape) -> str:
    """For `_repr_html_`: the shape in its own colours."""
    return picture_html(render_shape(shape, own_colors(shape), size=(460, 400)), repr(shape), shape.name)


def poses_html(shape: Shape, poses: Mapping[str, np.ndarray], cautions: Sequence[str]) -> str:
    """For `_repr_html_`: the shape with each of some (n, 3) vertices, by their captions."""
    frame, own = standing_frame(shape), own_colors(shape)
    shapes, colors = map(shape.with_vertices, poses.values()), position_colors(shape, frame) if own is None else own
    layout: dict[str, Any] = {"frames": frame, "columns": min(len(poses), 5), "cell": (200, 240), "same_units": True}
    row = render_grid(list(shapes), [colors] * len(poses), captions=list(poses), cautions=cautions, **layout)
    return picture_html(row, alt=f"{shape.name} in {len(poses)} poses")


def match_html(result: MatchLike) -> str:
    """For `_repr_html_`: the 3D page, over a picture that shows where a notebook allows no scripts."""
    return _TEMPLATES.get_template("cell.html").render(
        picture=_base64(encode_png(render_match(result, _POSTER))),
        text=result.summary(),
        alt="both shapes in matching colours",
        page=_render_page(result, in_notebook=True),
    )


def check_page_name(path: PathLike) -> None:
    if as_path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: is not the name of a web page; end it in .html")


def save_match_page(path: PathLike, result: MatchLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write one HTML file in which the match can be turned and inspected. It holds both shapes."""
    check_page_name(path)
    page = _render_page(result, in_notebook=False)
    with atomic_output(path, [*inputs, *result.source.files, *result.target.files]) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _render_page(result: MatchLike, in_notebook: bool) -> str:
    cautions, scale = result.cautions(), ColorScale(0, 1, "Confidence", "trust")
    return _TEMPLATES.get_template("match.html").render(
        names=[result.source.name, result.target.name],
        cautions=cautions,
        summary=[] if in_notebook else [line for line in result.summary().splitlines() if line not in cautions],
        poster=None if in_notebook else _base64(encode_png(render_match(result, _POSTER))),
        ramp=(255 * scale(np.linspace(0, 1, 5))).astype(int).tolist(),
        eye=turn(*VIEW)[2].tolist(),
        sides=_pack_sides(result, scale),
        plotly=_plotly_script(),
    )


def _pack_sides(result: MatchLike, scale: ColorScale) -> list[dict[str, Any]]:
    """What the page's script draws of each shape. Arrays are little-endian, in base64."""
    frames, directions = match_frames(result), (result, result.inverse())
    lights, kept = zip(*(decimate(way.source, _MOST_VERTICES) for way in directions), strict=True)
    placements, matching = arrange(lights, frames), match_colors(result, frames[0])
    sides = []
    for side, way in enumerate(directions):
        shape, rows = way.source, kept[side]
        colorings = {"Colours": matching[side][rows], "Confidence": scale(way.confidence[rows])}
        if any(own_colors(each) is not None for each in (result.source, result.target)):
            colorings["Own colours"] = sample_colors(own_colors(shape), shape.faces, len(shape.vertices))[rows]
        partners = nearest_points(lights[1 - side].vertices, way.points[rows])[1]
        sides.append(
            {
                "points": _pack(moved(lights[side].vertices, placements[side]).T, "<f4"),
                "faces": _pack(lights[side].faces.T, "<i4"),
                "vertices": _pack(rows, "<i4"),
                "partners": _pack(np.where(way.matched[rows], partners.astype(np.int64), -1), "<i4"),
                "confidence": _pack(way.confidence[rows], "<f4"),
                "colorings": {name: _pack(255 * colors.clip(0, 1), "u1") for name, colors in colorings.items()},
                "pins": moved(result.pins[:, side], placements[side]).T.tolist(),
            }
        )
    return sides


@cache
def _plotly_script() -> str:
    """plotly.js, gzipped to a third of its size: every notebook cell that shows a match holds a copy."""
    from plotly.offline import get_plotlyjs

    return _base64(gzip.compress(get_plotlyjs().encode(), 6, mtime=0))


def _pack(values: np.ndarray | Sequence[int], dtype: str) -> str:
    return _base64(np.asarray(values).astype(dtype).tobytes())


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
