"""Colours out of a shape's textures."""

import numpy as np

from shapematch.jit import kernel
from shapematch.render import MISSING
from shapematch.shape import Shape
from shapematch.tools.transfer.locating import Spots


@kernel
def _bilinear(image: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    height, width, _ = image.shape
    colors = np.zeros((len(uvs), 3))
    for point in range(len(uvs)):
        x, y = uvs[point, 0] % 1 * width - 0.5, (1 - uvs[point, 1] % 1) * height - 0.5
        left, top = int(np.floor(x)), int(np.floor(y))
        for row, column in ((top, left), (top, left + 1), (top + 1, left), (top + 1, left + 1)):
            share = (1 - abs(y - row)) * (1 - abs(x - column)) / 255
            for channel in range(3):
                colors[point, channel] += share * image[row % height, column % width, channel]
    return colors


def texture_ids(shape: Shape) -> np.ndarray:
    """(m,) each face's texture, or -1."""
    return (
        np.full(len(shape.faces), 0 if shape.textures else -1) if shape.face_textures is None else shape.face_textures
    )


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
    return colors_at(shape, texture_ids(shape)[spots.faces], spots.blend(shape.uvs))
