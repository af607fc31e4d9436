"""`couple`: a transport plan between any two things that can be read as metric spaces."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shapematch.arguments import require, require_count, require_flag, require_positive
from shapematch.errors import InputError
from shapematch.threads import serial_blas
from shapematch.transport import Coupling, Space, methods
from shapematch.transport.loss import squared_gaps
from shapematch.transport.options import DENSE_POINTS
from shapematch.transport.space import checked_features

if TYPE_CHECKING:
    from shapematch.matching.prepare.prepared import Prepared
    from shapematch.matching.prepare.sampling import Sampling

EMBEDDING_SUFFIXES = ".npy", ".vec", ".emb", ".w2v"
FEATURE_WEIGHT = 1.0
LEAST_KNOWN = 0.5  # the chance that a shape is a body, for its embedding to be used
_PART_SIZE, _MOST_REWEIGHTING = 0.12, 10  # the former in canonical coordinates

Features = tuple[np.ndarray, np.ndarray]


@serial_blas
def couple(
    x: object, y: object, method: str = "min-gsgw", seed: int = 0, device: str = "auto", **options: Any
) -> Coupling:
    """The plan between two spaces, (n, d) arrays, embedding tables or shapes, with the method's `options`.

    An array means uniform weights and Euclidean distances. A shape means `samples` farthest points with area weights
    and geodesics of mean 1; between two shapes the plan keeps handedness unless `mirror=True`.
    `features`, a pair of arrays with a row for each point or vertex, make it fused GW; so does `learned=True`, with
    the canonical embedding of two shapes.
    """
    mirror, features = options.pop("mirror", None), options.pop("features", None)
    require_flag(mirror=False if mirror is None else mirror)
    methods.checked_method(method, seed, device, _solver_options(options))
    sides = [_as_space(x) or _prepared(x, "x"), _as_space(y) or _prepared(y, "y")]
    features = None if features is None else _standardise(features, sides)
    source, target = sides
    if not isinstance(source, Space) and not isinstance(target, Space):
        return couple_shapes(source, target, method, features, mirror=bool(mirror), seed=seed, device=device, **options)
    if mirror is not None and not mirror:
        raise InputError(
            "mirror=False: only two shapes have a handedness; leave it out, or use invariant's proper=True"
        )
    if options.get("learned"):
        raise InputError("learned=True: only two shapes have a canonical embedding; give features instead")

    spaces, scale = [], _feature_scale(options)
    vertices: list[np.ndarray | None] = []
    for side, values in zip(sides, features or (None, None), strict=True):
        values = None if values is None else scale * values
        if isinstance(side, Space):
            spaces.append(side if values is None else replace(side, features=values))
            vertices.append(None)
        else:
            sampling = side.sampled(_sample_count(method, options.get("samples")))
            spaces.append(_space_of(side, sampling, values))
            vertices.append(sampling.vertex_of_sample)
    coupling = methods.solve(spaces[0], spaces[1], method, seed=seed, device=device, **_solver_options(options))
    rows = map(_compose, vertices, (coupling.source_samples, coupling.target_samples))
    return replace(coupling, source_samples=next(rows), target_samples=next(rows))


def couple_shapes(
    source: "Prepared",
    target: "Prepared",
    method: str,
    features: Features | None = None,
    *,
    mirror: bool = False,
    seed: int = 0,
    device: str = "auto",
    **options: Any,
) -> Coupling:
    """The method's plan between samples of two shapes. `features` are (proxy, c), of unit spread over both."""
    from shapematch.matching.handedness import handedness, unmirrored

    solver = methods.checked_method(method, seed, device, _solver_options(options))
    learned, scale = options.get("learned", solver.learned and not mirror), _feature_scale(options)
    require_flag(learned=learned)
    embedded = learned_features(source, target) if learned else None
    if options.get("learned") and not embedded:
        warnings.warn("learned=True: the embedding does not know both shapes; solving without it", stacklevel=2)
    count = _sample_count(method, options.pop("samples", None))
    first, second = source.sampled(count), target.sampled(count)
    kinds = [kind for kind in (features, embedded) if kind]
    values = [scale * np.hstack(side) for side in zip(*kinds, strict=True)] or [None, None]
    spaces = _space_of(source, first, values[0]), _space_of(target, second, values[1])
    if embedded:
        spaces = _equalise_parts(spaces, (embedded[0][first.proxy_of_sample], embedded[1][second.proxy_of_sample]))

    def solve(**more: Any) -> Coupling:
        return methods.solve(*spaces, method, seed=seed, device=device, **(_solver_options(options) | more))

    coupling = solve(mirror=mirror) if solver.oriented else solve()
    if not solver.oriented and not mirror and handedness(coupling.plan, first, second) < 0:
        restart = (lambda start: solve(start=start).plan) if solver.restartable else None
        coupling = coupling.with_plan(unmirrored(coupling.plan, first, second, target, restart))
    return replace(coupling, source_samples=first.vertex_of_sample, target_samples=second.vertex_of_sample)


def learned_features(source: "Prepared", target: "Prepared") -> Features | None:
    """(proxy, 3) canonical coordinates of each shape; None unless the network knows both."""
    ours, theirs = source.embedding, target.embedding
    return (ours.coordinates[0], theirs.coordinates[0]) if min(ours.known, theirs.known) > LEAST_KNOWN else None


def _equalise_parts(spaces: tuple[Space, Space], places: Features) -> tuple[Space, Space]:
    """Reweight both to the geometric mean of their densities on the canonical body.

    A plan moves all mass, so by area an elephant's ears would have to be filled from a horse's neck and chest.
    """
    both = np.vstack(places)
    nearness = [np.exp(np.maximum(squared_gaps(both, side) / (-2 * _PART_SIZE**2), -12)) for side in places]
    ours, theirs = (table @ space.weights for table, space in zip(nearness, spaces, strict=True))
    factors = np.split(np.sqrt(theirs / ours).clip(1 / _MOST_REWEIGHTING, _MOST_REWEIGHTING), [len(places[0])])
    source, target = spaces
    return replace(source, weights=source.weights * factors[0]), replace(target, weights=target.weights / factors[1])


def _solver_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in ("learned", "feature_weight")}


def _feature_scale(options: dict[str, Any]) -> float:
    weight = options.get("feature_weight", FEATURE_WEIGHT)
    require_positive(feature_weight=weight)
    return float(weight) ** 0.5


def _standardise(features: Any, sides: "list[Space | Prepared]") -> Features:
    """The caller's features, centred and of unit spread over both sides. A shape's are taken at its proxy."""
    require(
        lambda given: isinstance(given, tuple | list) and len(given) == 2, "give a pair of arrays", features=features
    )
    ours, theirs = (
        checked_features(values, len(side))
        if isinstance(side, Space)
        else side.surface.at_proxy(checked_features(values, len(side.vertices)))
        for values, side in zip(features, sides, strict=True)
    )
    if ours.shape[1] != theirs.shape[1]:
        raise InputError("features: the two arrays differ in their columns; give the same features for both sides")
    both = np.vstack([ours, theirs])
    centre, spread = both.mean(axis=0), np.sqrt(both.var(axis=0).sum()) or 1.0
    return (ours - centre) / spread, (theirs - centre) / spread


def _compose(vertices: np.ndarray | None, rows: np.ndarray | None) -> np.ndarray | None:
    return rows if vertices is None else vertices if rows is None else vertices[rows]


def _sample_count(method: str, samples: int | None) -> int:
    if samples is None:
        return methods.sdp_samples() if method == "sdp" else methods.METHODS[method].shape_samples
    require_count(4, DENSE_POINTS, samples=samples)
    return samples


def _space_of(shape: "Prepared", sampling: "Sampling", features: np.ndarray | None) -> Space:
    values = None if features is None else features[sampling.proxy_of_sample]
    return Space(
        shape.vertices[sampling.vertex_of_sample], sampling.distances, sampling.weights, values, sampling.orientation
    )


def _prepared(given: object, name: str) -> "Prepared":
    from shapematch.io import as_shape
    from shapematch.matching.prepare.prepared import prepare

    return prepare(as_shape(given, name))


def _as_space(given: Any) -> Space | None:
    """None for a shape."""
    if isinstance(given, Space):
        return given
    if isinstance(given, str | PathLike):
        if Path(given).suffix.lower() not in EMBEDDING_SUFFIXES:
            return None
        from shapematch.io.embeddings import load_embeddings

        return Space(load_embeddings(given).vectors)
    if isinstance(given, tuple | list) and len(given) == 2 and np.asarray(given[0], object).ndim == 2:
        return None  # vertices and faces
    return Space(given) if isinstance(given, tuple | list) or hasattr(given, "__array__") else None
