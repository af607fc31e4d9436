"""`couple`: a transport plan between any two things that can be read as metric spaces."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shapematch.arguments import require_count, require_flag
from shapematch.errors import InputError
from shapematch.threads import serial_blas
from shapematch.transport import Coupling, Space, methods
from shapematch.transport.options import DENSE_POINTS

if TYPE_CHECKING:
    from shapematch.matching.prepare.prepared import Prepared
    from shapematch.matching.prepare.sampling import Sampling

EMBEDDING_SUFFIXES = ".npy", ".vec", ".emb", ".w2v"


@serial_blas
def couple(
    x: object, y: object, method: str = "min-gsgw", seed: int = 0, device: str = "auto", **options: Any
) -> Coupling:
    """The plan between two spaces, (n, d) arrays, embedding tables or shapes, with the method's `options`.

    An array means uniform weights and Euclidean distances. A shape means `samples` farthest points with area weights
    and geodesics of mean 1; between two shapes the plan keeps handedness unless `mirror=True`.
    """
    mirror = options.pop("mirror", None)
    require_flag(mirror=False if mirror is None else mirror)
    methods.checked_method(method, seed, device, options)
    source, target = _as_space(x), _as_space(y)
    if source is None and target is None:
        shapes = _prepared(x, "x"), _prepared(y, "y")
        return couple_shapes(*shapes, method, mirror=bool(mirror), seed=seed, device=device, **options)
    if mirror is not None and not mirror:
        raise InputError(
            "mirror=False: only two shapes have a handedness; leave it out, or use invariant's proper=True"
        )
    if source is not None and target is not None:
        return methods.solve(source, target, method, seed=seed, device=device, **options)

    shape = _prepared(x, "x") if source is None else _prepared(y, "y")
    sampling = shape.sampled(_sample_count(method, options.get("samples")))
    spaces = [_space_of(shape, sampling) if space is None else space for space in (source, target)]
    coupling = methods.solve(spaces[0], spaces[1], method, seed=seed, device=device, **options)
    rows = coupling.source_samples if source is None else coupling.target_samples
    vertices = sampling.vertices if rows is None else sampling.vertices[rows]
    return replace(coupling, source_samples=vertices) if source is None else replace(coupling, target_samples=vertices)


def couple_shapes(
    source: "Prepared",
    target: "Prepared",
    method: str,
    *,
    mirror: bool = False,
    seed: int = 0,
    device: str = "auto",
    **options: Any,
) -> Coupling:
    """The method's plan between samples of two shapes, named by their vertices in the files."""
    from shapematch.matching.handedness import handedness, unmirrored
    from shapematch.transport.min_gsgw.anchors import ANCHORS, best_anchor_plan

    known = methods.checked_method(method, seed, device, options).options
    count = _sample_count(method, options.pop("samples", None))
    first, second = source.sampled(count), target.sampled(count)
    spaces = _space_of(source, first), _space_of(target, second)

    def solved(**more: Any) -> Coupling:
        return methods.solve(*spaces, method, seed=seed, device=device, **(options | more))

    if "proper" in known:
        options.setdefault("proper", not mirror)
    if "orientations" in known and not mirror:
        options.setdefault("orientations", (first.orientation, second.orientation))
    if "anchor_plan" in known and options.get("dependent", True) and not {"anchor_plan", "slicer"} & set(options):
        ours, theirs = source.sampled(min(count, ANCHORS)), target.sampled(min(count, ANCHORS))
        orientations = ours.orientation, theirs.orientation
        options["anchor_plan"] = best_anchor_plan(ours.space(), theirs.space(), orientations, mirror)
    coupling = solved()
    # A proper map's plan is right-handed by construction, however poorly the orientation tables agree under it.
    if not mirror and "proper" not in known and handedness(coupling.plan, first, second) < 0:
        restart = (lambda start: solved(start=start).plan) if "start" in known else None
        coupling = coupling.with_plan(unmirrored(coupling.plan, first, second, target, restart))
    return replace(coupling, source_samples=first.vertices, target_samples=second.vertices)


def _sample_count(method: str, samples: int | None) -> int:
    if samples is None:
        return methods.sdp_samples() if method == "sdp" else methods.METHODS[method].shape_samples
    require_count(4, DENSE_POINTS, samples=samples)
    return samples


def _space_of(shape: "Prepared", sampling: "Sampling") -> Space:
    return Space(shape.vertices[sampling.vertices], sampling.distances, sampling.weights)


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
