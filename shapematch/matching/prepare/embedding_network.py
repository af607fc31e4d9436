"""The embedding network's forward pass, written once for NumPy (inference) and torch (training).

It is a transformer whose attention is biased by pair features (Ying et al. 2021). Beside its scalars, each sample
carries vectors that turn with the shape (Schütt et al. 2021), so the result needs no frame. Their cross products are
what tells left from right.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from shapematch.matching.prepare.embedding_inputs import NetworkInput

Array = Any  # of NumPy or of torch
HYPOTHESES, PAIR_FEATURES = 4, 8
FIELDS = 3 * HYPOTHESES + 1  # each hypothesis's coordinates, then the log odds of being foreign
PLAN_GROUPS = (("biped", "quadruped", "toy", "bust"), ("bird",), ("fish",), ("insect",), ("aircraft",), ("unknown",))


class Operations(NamedTuple):
    """An array library, and the steps that torch differentiates much faster as single operations."""

    xp: Any
    softmax: Callable[[Array], Array]  # over the last axis
    standardise: Callable[[Array], Array]  # the last axis, to mean 0 and variance 1
    relu: Callable[[Array], Array]


class NetworkOutput(NamedTuple):
    """For a batch of b shapes. Near a sample, fields are linear in a point's offset and in its change of normal."""

    fields: Array  # (b, k, FIELDS)
    slopes: Array  # (b, k, 6, FIELDS)
    log_spread: Array  # (b, k)
    hypothesis_logits: Array  # (b, HYPOTHESES)
    plan_logits: Array  # (b, PLAN_GROUPS)
    share_logit: Array  # (b,)


def _pair_features(xp: Any, points: Array, normals: Array, geodesics: Array) -> Array:
    """(b, PAIR_FEATURES, k·k)."""
    products, heights = points @ points.mT, normals @ points.mT
    squares = (points * points).sum(-1)
    straight = xp.sqrt(abs(squares[:, :, None] + squares[:, None] - 2 * products) + 1e-4)
    elevation = (heights - (normals * points).sum(-1)[..., None]) / straight
    features = [geodesics, 0.02 / (geodesics + 0.05), straight, 0.02 / (straight + 0.05)]
    features += [0.3 * straight / (geodesics + 0.02), 0.2 * normals @ normals.mT, 0.2 * elevation, 0.2 * elevation.mT]
    return xp.stack(features, 1).reshape(len(points), PAIR_FEATURES, -1)


def _unit_scale(vectors: Array) -> Array:
    """(3, b, k, c) vectors, scaled so that each sample's have a mean squared length of 1."""
    return vectors * ((vectors * vectors).sum(0).mean(-1)[..., None] + 1e-3) ** -0.5


def _attend(
    ops: Operations, weights: Mapping[str, Array], scalars: Array, vectors: Array, points: Array, pairs: Array
) -> tuple[Array, Array]:
    """Messages: scalars, and vectors that are the sender's own plus a multiple of the offset between the two."""
    xp, (batch, count, _), heads = ops.xp, scalars.shape, len(weights["bias"])

    def split(rows: Array) -> Array:
        return rows.reshape(batch, count, heads, -1).swapaxes(1, 2)

    def join(rows: Array) -> Array:
        return rows.swapaxes(1, 2).reshape(batch, count, -1)

    seen = ops.standardise(scalars)
    logits = split(seen @ weights["query"]) @ split(seen @ weights["key"]).mT
    # Without the broadcast, torch folds the batch into one tall product, which is several times as slow.
    bias = xp.broadcast_to(10 * weights["bias"], (batch, heads, PAIR_FEATURES)) @ pairs
    attention = ops.softmax(logits + bias.reshape(logits.shape))
    pull, gate = (seen @ weights[name] + 1 for name in ("pull", "gate"))
    sent = gate * (_unit_scale(vectors) @ weights["send"]) + pull * points
    heard = attention @ xp.concat([split(part) for part in (*sent, pull, seen @ weights["value"])], axis=-1)
    width = pull.shape[-1] // heads
    x, y, z, pull = (join(heard[..., part * width : (part + 1) * width]) for part in range(4))
    received = xp.stack([x, y, z]) - pull * points
    return scalars + join(heard[..., 4 * width :]) @ weights["merge"], vectors + received @ weights["receive"]


def _update(ops: Operations, weights: Mapping[str, Array], scalars: Array, vectors: Array) -> tuple[Array, Array]:
    """Within each sample: dot products feed the scalars, which gate new vectors and cross products."""
    seen = _unit_scale(vectors)
    a, b = seen @ weights["first"], seen @ weights["second"]
    (ax, ay, az), (bx, by, bz) = a, b
    hidden = ops.standardise(scalars) @ weights["widen"] + (ax * bx + ay * by + az * bz) @ weights["dots"]
    hidden = ops.relu(hidden + weights["threshold"])
    crosses = ops.xp.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    turned = (hidden @ weights["scale"]) * a + (hidden @ weights["turn"] + 0.3) * crosses
    return scalars + hidden @ weights["narrow"], vectors + turned


def run_layer(
    ops: Operations, weights: Mapping[str, Array], scalars: Array, vectors: Array, points: Array, pairs: Array
) -> tuple[Array, Array]:
    return _update(ops, weights, *_attend(ops, weights, scalars, vectors, points, pairs))


def run_network(
    ops: Operations, weights: Mapping[str, Array], shapes: NetworkInput, layer: Callable[..., Any] = run_layer
) -> NetworkOutput:
    """Weights named "layers.*" are stacked, one for each layer. Training passes a compiled `layer`."""
    xp = ops.xp
    pairs = _pair_features(xp, shapes.points, shapes.vectors[..., 0], shapes.geodesics)
    points = 4 * xp.moveaxis(shapes.points, -1, 0)[..., None]
    scalars = ops.relu(shapes.scalars @ weights["enter"] + weights["enter_threshold"]) @ weights["enter_narrow"]
    vectors = xp.moveaxis(shapes.vectors, -2, 0) @ weights["enter_vectors"]
    stacks = {name.removeprefix("layers."): stack for name, stack in weights.items() if name.startswith("layers.")}
    for matrices in zip(*stacks.values(), strict=True):
        scalars, vectors = layer(ops, dict(zip(stacks, matrices, strict=True)), scalars, vectors, points, pairs)

    seen = ops.standardise(scalars)
    hidden = ops.relu(seen @ weights["leave"] + weights["leave_threshold"])
    local, whole = hidden @ weights["local"], hidden.mean(1) @ weights["whole"]
    slopes = (_unit_scale(vectors) @ weights["slopes"]) * (hidden @ weights["slope_gate"] + 1)
    slopes = 0.1 * xp.moveaxis(xp.concat([slopes[..., :FIELDS], slopes[..., FIELDS:]]), 0, -2)
    hypotheses, plans, share = whole[:, :HYPOTHESES], whole[:, HYPOTHESES:-1], whole[:, -1]
    return NetworkOutput(local[..., :FIELDS], slopes, local[..., FIELDS] - 2, hypotheses, 3 * plans, share)
