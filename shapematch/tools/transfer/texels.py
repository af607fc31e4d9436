"""Colours out of a shape's textures."""

import numpy as np

from shapematch.jit import kernel
from shapematch.render import MISSING
from shapematch.render.shading import texel
from shapematch.shape import Shape
from shapematch.tools.transfer.locating import Spots


@kernel
def _bilinear(image: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    colors = np.empty((len(uvs), 3))
    for point in range(len(uvs)):
        colors[point] = texel(image, uvs[point, 0], uvs[point, 1])
    return colors


def colors_at(shape: Shape, ids: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    """(k, 3) in [0, 1] at (k, 2) UVs of the (k,) textures, which repeat. Grey where there is none."""
    colors = np.full((len(ids), 3), MISSING)
    for number in np.unique(ids[ids >= 0]):
        chosen = ids == number
        colors[chosen] = _bilinear(shape.textures[number].image, uvs[chosen])
    return colors


def colors_on(shape: Shape, spots: Spots) -> np.ndarray:
    """(k, 3) the textures' colours at spots on the shape."""
    assert shape.uvs is not None
    return colors_at(shape, shape.texture_ids()[spots.faces], spots.blend(shape.uvs))
