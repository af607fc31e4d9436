"""Coloured shapes to uint8 pictures, with no display or GPU. Colours are RGB floats in [0, 1], or uint8."""

from shapematch.render.colors import (
    MISSING,
    Colors,
    ColorScale,
    Textured,
    checker,
    label_colors,
    position_colors,
    scalar_colors,
)
from shapematch.render.images import Picture, check_image_name, save_image
from shapematch.render.layout import arrange, pair_frames, spread_vertices
from shapematch.render.lettering import legend_image
from shapematch.render.pictures import render_grid, render_pair, render_shape
from shapematch.render.standing import standing_frame

__all__ = [
    "MISSING",
    "ColorScale",
    "Colors",
    "Picture",
    "Textured",
    "arrange",
    "check_image_name",
    "checker",
    "label_colors",
    "legend_image",
    "pair_frames",
    "position_colors",
    "render_grid",
    "render_pair",
    "render_shape",
    "save_image",
    "scalar_colors",
    "spread_vertices",
    "standing_frame",
]
