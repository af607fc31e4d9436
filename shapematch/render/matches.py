"""How a match is drawn: both shapes in matching colours, with its cautions."""

from typing import Any

import numpy as np

from shapematch.render.colors import MISSING, position_colors
from shapematch.render.layout import pair_frames
from shapematch.render.pictures import render_pair

MatchLike = Any  # a `Match`, whose package lies above this one


def match_frames(result: MatchLike) -> tuple[np.ndarray, np.ndarray]:
    """Standing frames for both shapes. The target takes the source's heading, unless the match is too poor to say."""
    heading = None if result.poor else np.where(result.matched, result.vertex_map, -1)
    return pair_frames(result.source, result.target, heading)


def match_colors(result: MatchLike, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The source coloured by position in its frame, and the target through the map; grey for no counterpart."""
    colors, back = position_colors(result.source, frame), result.inverse()
    return (
        np.where(result.matched[:, None], colors, MISSING),
        np.where(back.matched[:, None], back.to_source(colors), MISSING),
    )


def render_match(result: MatchLike, size: tuple[int, int] = (1400, 700)) -> np.ndarray:
    """Both shapes in matching colours, under the match's cautions."""
    shapes, frames = (result.source, result.target), match_frames(result)
    colors, names = match_colors(result, frames[0]), [shape.name for shape in shapes]
    return render_pair(*shapes, *colors, frames=frames, captions=names, cautions=result.cautions(), size=size)
