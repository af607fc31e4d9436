"""The canonical embedding: where each point of a body, or of a piece of one, lies on a canonical body.

Distances alone confuse a trunk with a tail and a body's front with its back, and say little about a piece. This prior
is a small network that has seen only the procedural shapes of `figures.zoo`. See docs/embedding.md.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from shapematch.geometry.surface import Surface
from shapematch.jit import kernel
from shapematch.matching.prepare.embedding_inputs import OFFSET_UNIT, SAMPLES, NetworkInput, describe, smooth_normals
from shapematch.matching.prepare.embedding_network import HYPOTHESES, NetworkOutput, Operations, run_network
from shapematch.matching.prepare.sampling import Sampling

WEIGHTS = Path(__file__).with_name("embedding.safetensors")
BLEND = 0.07  # the geodesic distance over which neighbouring samples' predictions are blended
SPREAD_OF_GUESSES = (0.2, 0.65)  # over this range of mean spread, `known` fades
TEMPERATURE = 1.5  # the network is surer of its hypotheses than real shapes bear out
SAME_HYPOTHESIS = 0.12  # hypotheses closer than this on average are merged


@dataclass(frozen=True, eq=False)
class Embedding:
    """Coordinates are in units of the length from hip to shoulder. Negating x gives the mirror image."""

    coordinates: np.ndarray  # (h, proxy, 3) float32, for h ≤ 4 readings of the whole shape, likeliest first
    chances: np.ndarray  # (h,) summing to 1
    spread: np.ndarray  # (proxy,) the expected error of the likeliest hypothesis
    foreign: np.ndarray  # (proxy,) the chance that a point is no part of a body: a cap, prop, floor or outlier
    known: float  # the chance that the shape is a body of a plan that the network knows, or a piece of one
    share: float  # of the whole body's area that is present


def _softmax(logits: np.ndarray) -> np.ndarray:
    # The floor keeps the products that follow clear of denormal numbers, which are slow.
    weights = np.exp(np.maximum(logits - logits.max(-1, keepdims=True), -30))
    return weights / weights.sum(-1, keepdims=True)


def _standardise(rows: np.ndarray) -> np.ndarray:
    rows = rows - rows.mean(-1, keepdims=True)
    return rows * ((rows * rows).mean(-1, keepdims=True) + 1e-5) ** -0.5


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


NUMPY = Operations(np, _softmax, _standardise, lambda rows: np.maximum(rows, 0))


@cache
def load_weights(path: Path = WEIGHTS) -> dict[str, np.ndarray]:
    return {name: matrix.astype(np.float32) for name, matrix in load_file(path).items()}


@kernel
def _interpolate(
    values: np.ndarray, slopes: np.ndarray, places: np.ndarray, samples: np.ndarray, fields: np.ndarray
) -> np.ndarray:
    """(proxy, d): a blend of the nearest samples' linear models: (k, d) + (k, 6, d) · the step in (proxy, 6) places."""
    blended = np.zeros((len(places), values.shape[1]), np.float32)
    for point in range(len(places)):
        nearest, total = np.float32(np.inf), np.float32(0)
        for distance in fields[point]:
            nearest = distance if distance < nearest else nearest
        reach = np.sqrt(nearest**2 + np.float32(BLEND**2))
        for column in range(len(samples)):
            if fields[point, column] >= reach:
                continue
            weight = (reach**2 - fields[point, column] ** 2) ** 2
            total += weight
            for field in range(values.shape[1]):
                blended[point, field] += weight * values[column, field]
            for axis in range(6):
                step = weight * (places[point, axis] - places[samples[column], axis])
                for field in range(slopes.shape[2]):
                    blended[point, field] += step * slopes[column, axis, field]
        for field in range(values.shape[1]):
            blended[point, field] /= total
    return blended


def _merge_hypotheses(at_samples: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """(h, HYPOTHESES): each row holds the chances of hypotheses that agree, and the likeliest row is first."""
    gaps = np.linalg.norm(at_samples[:, None] - at_samples, axis=-1).mean(axis=-1)
    left, rows = np.ones(HYPOTHESES, bool), []
    while left.any():
        groups = (gaps < SAME_HYPOTHESIS) & left & left[:, None]
        group = groups[(groups @ chances).argmax()]
        rows.append(chances * group)
        left &= ~group
    return np.array(rows)


def embed_shape(surface: Surface, sampling: Sampling, weights: dict[str, np.ndarray] | None = None) -> Embedding:
    """Any surface gets an embedding; `known` says whether it means anything."""
    proxy, samples = surface.proxy, sampling.proxy_of_sample[:SAMPLES]
    normals = smooth_normals(proxy, surface.geodesic)
    fields = sampling.fields[:, :SAMPLES] * np.float32(sampling.mean_distance)
    batch = NetworkInput(*(part[None] for part in describe(proxy, normals, samples, fields)))
    output = NetworkOutput(*(part[0] for part in run_network(NUMPY, weights or load_weights(), batch)))

    values = np.column_stack([output.fields, np.exp(output.log_spread)])
    places = np.column_stack([proxy.points / OFFSET_UNIT, normals]).astype(np.float32)
    blended = _interpolate(values, np.ascontiguousarray(output.slopes), places, samples, fields)
    coordinates = blended[:, :-2].reshape(-1, HYPOTHESES, 3).swapaxes(0, 1)
    groups = _merge_hypotheses(coordinates[:, samples], _softmax(output.hypothesis_logits / TEMPERATURE))
    chances, plans = groups.sum(axis=1), _softmax(output.plan_logits)
    coordinates = np.tensordot(groups / chances[:, None], coordinates, 1)
    # A thing unlike all that it was taught fools the classifier, but still leaves the network unsure of every point.
    sure = np.interp(blended[:, -1].mean(), SPREAD_OF_GUESSES, (1, 0.35))
    known = float((1 - plans[-1]) * sure) if len(samples) == SAMPLES else 0.0
    share = float(_sigmoid(output.share_logit))
    return Embedding(coordinates, chances, blended[:, -1], _sigmoid(blended[:, -2]), known, share)
