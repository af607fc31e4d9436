"""The source's look, painted into the target's own UV layout."""

import numpy as np
from scipy import ndimage

from shapematch.arguments import require_count
from shapematch.errors import InputError
from shapematch.jit import kernel
from shapematch.render import MISSING
from shapematch.shape import Shape, Texture
from shapematch.threads import thread_map
from shapematch.tools.transfer.polygons import Footprints
from shapematch.tools.transfer.texels import colors_on

SIZES = 16, 8192
MOST_LAYERS = 16  # UVs that cover the picture more often than this tile it, and cannot hold a painting
BATCH = 1 << 20


def check_bakeable(source: Shape, target: Shape, size: int) -> None:
    require_count(*SIZES, bake=size)
    if not len(source.faces) or (source.colors is None and not (source.textures and source.uvs is not None)):
        raise InputError(f"{source.name}: has no textured or coloured faces to bake; transfer without baking")
    if target.uvs is None:
        raise InputError(f"{target.name}: has no UVs to bake into; unwrap it first, or transfer without baking")
    u, v = (target.uvs[:, 1:] - target.uvs[:, :1]).transpose(1, 2, 0)
    if not 0 < np.abs(u[0] * v[1] - u[1] * v[0]).sum() / 2 < MOST_LAYERS * max(len(target.textures), 1):
        raise InputError(f"{target.name}: its UVs are empty or tile the texture; unwrap it before baking into it")


@kernel
def _covering(pixels: np.ndarray, faces: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each texel, the face over it (or -1) and its weights on that face's last two corners.

    A face also takes the free texel under its middle, so that one smaller than a texel is not left out.
    """
    owners, weights = np.full((size, size), -1, np.int32), np.zeros((size, size, 2), np.float32)
    for face in faces:
        x, y = pixels[face, :, 0], pixels[face, :, 1]
        row, column = int(np.rint(y.mean())) % size, int(np.rint(x.mean())) % size
        if owners[row, column] < 0:
            owners[row, column], weights[row, column] = face, 1 / 3
        ux, uy, vx, vy = x[1] - x[0], y[1] - y[0], x[2] - x[0], y[2] - y[0]
        area, top, left = ux * vy - uy * vx, int(np.ceil(y.min())), int(np.ceil(x.min()))
        for row in range(top, min(int(np.floor(y.max())) + 1, top + size) if area else top):
            for column in range(left, min(int(np.floor(x.max())) + 1, left + size)):
                s = ((column - x[0]) * vy - (row - y[0]) * vx) / area
                t = ((row - y[0]) * ux - (column - x[0]) * uy) / area
                if s >= -1e-9 and t >= -1e-9 and s + t <= 1 + 1e-9:
                    owners[row % size, column % size] = face
                    weights[row % size, column % size, 0], weights[row % size, column % size, 1] = s, t
    return owners, weights


def _painted(prints: Footprints, faces: np.ndarray, size: int) -> Texture:
    source, target = prints.source, prints.target
    assert target.uvs is not None
    owners, weights = _covering((target.uvs * [1, -1] + [0, 1]) * size - 0.5, faces, size)
    image, covered = np.zeros((size * size, 3), np.uint8), np.flatnonzero(owners >= 0)

    def paint(first: int) -> None:
        texels = covered[first : first + BATCH]
        under, (s, t) = owners.ravel()[texels], weights.reshape(-1, 2)[texels].astype(np.float64).T
        spots = prints.within(under, np.column_stack([1 - s - t, s, t]))
        if source.textures and source.uvs is not None:
            colors = colors_on(source, spots)
        else:
            assert source.colors is not None
            colors = spots.blend_vertices(source.faces, source.colors)
        image[texels] = np.rint(255 * np.where(prints.matched[under, None], colors, MISSING).clip(0, 1))

    thread_map(paint, range(0, len(covered), BATCH))
    # Filtering reads past an island's edge, so every free texel takes the nearest painted one's colour.
    rows, columns = ndimage.distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
    return Texture.from_image(image.reshape(size, size, 3)[rows, columns])


def baked(prints: Footprints, size: int) -> tuple[tuple[Texture, ...], np.ndarray | None]:
    """A square texture for each that the target has, or one, and the target's faces' numbers into them."""
    sheets, ids = np.unique(prints.target.texture_ids(), return_inverse=True)
    textures = tuple(_painted(prints, np.flatnonzero(ids == number), size) for number in range(len(sheets)))
    return textures, ids if ids.any() else None
