"""What the embedding network sees of a shape: moments of the surface round each sample, and the samples' geodesics.

Scalars are invariant to the shape's frame and vectors turn with it. Lengths are on a surface of unit area.
"""

from typing import Any, NamedTuple

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import lengths_of, unit
from shapematch.geometry.proxy import Proxy
from shapematch.jit import kernel

SAMPLES = 128
REACHES = (0.04, 0.085, 0.17)  # geodesic radii of the neighbourhoods whose moments are taken
GIRTH_REACHES = (0.2, 0.4, 0.8)
SCALARS, VECTORS = 10 * len(REACHES) + 9, 5 * len(REACHES) + 1
OFFSET_UNIT = 0.06  # about the radius of a sample's cell
THICKNESS_POINTS = 1000


class NetworkInput(NamedTuple):
    """NumPy arrays or torch tensors; the network takes them with a leading batch axis."""

    scalars: Any  # (k, SCALARS)
    vectors: Any  # (k, 3, VECTORS); the first is the normal
    points: Any  # (k, 3)
    geodesics: Any  # (k, k)


def smooth_normals(proxy: Proxy, graph: Graph) -> np.ndarray:
    """(proxy, 3) unit normals with the noise of single faces averaged out."""
    return unit(smoothed(graph, proxy.facing, 1))


@kernel
def _moments(
    points: np.ndarray,
    normals: np.ndarray,
    areas: np.ndarray,
    boundary: np.ndarray,
    eccentricity: np.ndarray,
    samples: np.ndarray,
    fields: np.ndarray,
) -> np.ndarray:
    """(k, reaches, 39) sums over each sample's neighbourhoods, with a weight that falls smoothly to 0 at the reach."""
    sums, terms = np.zeros((len(samples), len(REACHES), 39), np.float32), np.zeros(39, np.float32)
    for point in range(len(points)):
        area, normal = areas[point], normals[point]
        terms[0], terms[1] = area, np.sqrt(boundary[point, 0] ** 2 + boundary[point, 1] ** 2 + boundary[point, 2] ** 2)
        for a in range(3):
            terms[3 + a], terms[9 + a] = area * normal[a], boundary[point, a]
            for b in range(3):
                terms[27 + 3 * a + b] = area * normal[a] * normal[b]
        for column in range(len(samples)):
            distance = fields[point, column]
            if distance >= REACHES[-1]:
                continue
            sample = samples[column]
            x, y = points[point, 0] - points[sample, 0], points[point, 1] - points[sample, 1]
            offset = (x, y, points[point, 2] - points[sample, 2])
            height = offset[0] * normal[0] + offset[1] * normal[1] + offset[2] * normal[2]
            rise = eccentricity[point] - eccentricity[sample]
            terms[2], terms[36] = area * height, area * rise
            for a in range(3):
                moment = area * offset[a]
                terms[6 + a], terms[12 + a], terms[15 + a] = moment, moment * rise, moment * height
                for b in range(3):
                    terms[18 + 3 * a + b] = moment * offset[b]
            for level in range(len(REACHES)):
                if distance < REACHES[level]:
                    weight = np.float32(1 - (distance / REACHES[level]) ** 2)
                    for term in range(39):
                        sums[column, level, term] += weight * terms[term]
    return sums


def _local_features(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(k, reaches, 10) scalars and (k, reaches, 5, 3) vectors: they tell sheets, tubes, knobs and boundaries apart."""
    reach, area = np.array(REACHES)[:, None], sums[..., :1] + 1e-12
    means = sums / area
    normal, centre = means[..., 3:6], means[..., 6:9]
    covariance = means[..., 18:27].reshape(*centre.shape, 3) - centre[..., None] * centre[..., None, :]
    covariance /= reach[..., None] ** 2
    bulge = means[..., 2:3] - (normal * centre).sum(-1, keepdims=True)
    scalars = [
        2 * np.sqrt(np.linalg.eigvalsh(covariance).clip(0)),
        np.sqrt(np.linalg.eigvalsh(means[..., 27:36].reshape(covariance.shape))[..., :2].clip(0)),
        lengths_of(normal)[..., None],
        3 * bulge / reach,
        np.log(area / (np.pi / 2 * reach**2) + 0.05),
        np.tanh(sums[..., 1:2] / (2 * reach)),
        3 * (normal * centre).sum(-1, keepdims=True) / reach,
    ]
    vectors = [
        normal,
        3 * centre / reach,
        sums[..., 9:12] / (reach + sums[..., 1:2]),
        8 * (means[..., 12:15] - means[..., 36:37] * centre) / reach**2,  # towards the extremities
        30 * (means[..., 15:18] - means[..., 2:3] * centre) / reach**2,  # towards where it curves most
    ]
    return np.concatenate(scalars, -1), np.stack(vectors, -2)


def _thickness(points: np.ndarray, normals: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """(k,) the radius of the largest ball under each sample that no point of the far side enters."""
    step = max(len(points) // THICKNESS_POINTS, 1)
    points, normals, others, other_normals = (
        rows.astype(np.float32) for rows in (points[samples], normals[samples], points[::step], normals[::step])
    )
    depths = (points * normals).sum(1)[:, None] - normals @ others.T
    squared = (points**2).sum(1)[:, None] + (others**2).sum(1) - 2 * points @ others.T
    curvatures = 2 * depths / (squared + 1e-4) * (normals @ other_normals.T < 0)
    return 1 / np.maximum(curvatures.max(axis=1), 2.5)


def describe(proxy: Proxy, normals: np.ndarray, samples: np.ndarray, fields: np.ndarray) -> NetworkInput:
    """From (k,) evenly spread proxy vertices and the (proxy, k) geodesic distances to them."""
    areas, between = proxy.areas / proxy.areas.sum(), fields[samples]
    eccentricity = fields @ np.full(len(samples), 1 / len(samples), np.float32)
    sums = _moments(proxy.points, normals, areas, proxy.boundary, eccentricity, samples, fields)
    local_scalars, local_vectors = _local_features(sums.astype(float))
    mean_distance, boundary = areas @ eccentricity + 1e-9, lengths_of(proxy.boundary)
    # The area within a reach, over that of a flat disc, falls as a limb gets thinner.
    girths = [np.exp(-((between / reach) ** 2)).mean(axis=1) / (np.pi * reach**2) for reach in GIRTH_REACHES]
    scalars = np.broadcast_arrays(
        *local_scalars.reshape(len(samples), -1).T,
        *np.log(girths),
        np.log(_thickness(proxy.points, normals, samples) / 0.08),
        3 * (eccentricity[samples] / mean_distance - 1),
        between.max(axis=1) - 1,
        np.tanh(fields[boundary > 0].min(axis=0, initial=9) / 0.2),
        3 * np.log(mean_distance / 0.5),
        np.log1p(boundary.sum()),
    )
    vectors = np.concatenate([normals[samples, None], local_vectors.reshape(len(samples), -1, 3)], axis=1)
    points = proxy.points[samples] - areas @ proxy.points
    parts = np.column_stack(scalars), vectors.mT, points, (between + between.T) / 2
    return NetworkInput(*(np.ascontiguousarray(part.clip(-8, 8), np.float32) for part in parts))
