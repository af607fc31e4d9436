"""The matches of a collection, as tasks that hold their own data."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from shapematch.matching.loading import unpack_map
from shapematch.matching.pipeline import match
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.saving import Arrays, pack_map
from shapematch.shape import Shape
from shapematch.tools.collection.routes import Route
from shapematch.tools.study.options import prepare_masked
from shapematch.tools.study.refit import refit_match

_QUANTILES = np.linspace(0.05, 0.95, 19)


@dataclass(frozen=True)
class Masked:
    """A shape and its mask. It equals any other of the same digest, so a process prepares it once."""

    key: str
    shape: Shape = field(compare=False)
    mask: object = field(compare=False)


@lru_cache(10)
def prepare_once(given: Masked) -> Prepared:
    return prepare_masked(given.shape, given.mask)


@dataclass(frozen=True, eq=False)
class MapTask:
    """Match the source to the target: afresh, or from the map `start`, or by way of `via`, which `start` leads to."""

    key: str
    number: int  # of the target
    source: Masked
    target: Masked
    options: dict[str, Any]
    start: Arrays | None = None
    via: Masked | None = None
    reliability: float | None = None  # of `start`, as the vote left it


def describe_shape(task: tuple[int, Masked]) -> np.ndarray:
    """Quantiles of its geodesic distances, which no pose changes much."""
    sampling = prepare_once(task[1]).sampling
    return np.quantile(sampling.distances, _QUANTILES) * sampling.mean_distance


def find_route(task: MapTask) -> tuple[Arrays, Route]:
    result = match(prepare_once(task.via or task.source), prepare_once(task.target), **task.options)
    if task.via and task.start:
        result = unpack_map(task.start, task.source.shape, task.via.shape).then(result)
    return pack_map(replace(result, coupling=None)), Route.of(task.key, result)


def refit_route(task: MapTask) -> Arrays:
    """A smooth map at full resolution, started from the route that won."""
    assert task.start and task.reliability is not None
    route = unpack_map(task.start, prepare_once(task.source), prepare_once(task.target))
    start = replace(route, reliability=task.reliability, pins=task.options.get("pins", np.empty((0, 2, 3))))
    return pack_map(replace(refit_match(start, task.source.mask, task.options, is_rough=True), coupling=None))
