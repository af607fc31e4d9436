"""One position for each landmark from several templates' opinions."""

import numpy as np

_STEPS = 50


def geometric_median(opinions: np.ndarray) -> np.ndarray:
    """(k, 3) points with the least summed distance to (t, k, 3) opinions, of which NaN ones are left out.

    Weiszfeld's iteration from the mean, which is where two opinions leave it. A minority cannot drag it far.
    """
    given = ~np.isnan(opinions[..., 0])
    filled, weights = np.nan_to_num(opinions), given.astype(float)
    with np.errstate(invalid="ignore"):  # a landmark with no opinion comes out NaN
        for _ in range(_STEPS):
            centre = np.einsum("tk,tkd->kd", weights, filled) / weights.sum(axis=0)[:, None]
            gaps = np.linalg.norm(filled - centre, axis=2) * given
            weights = given / (gaps + 1e-6 * gaps.max(axis=0) + np.finfo(np.float32).tiny)
    return centre


def disagreement(opinions: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(k,) root mean square distance of the opinions from the centre; NaN where there are fewer than two."""
    squares = ((opinions - centre) ** 2).sum(axis=2)
    counts = np.isfinite(squares).sum(axis=0)
    return np.where(counts > 1, np.sqrt(np.nansum(squares, axis=0) / np.maximum(counts, 1)), np.nan)
