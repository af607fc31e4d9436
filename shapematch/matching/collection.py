"""Maps among many shapes that agree around cycles, because all pass through one template."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shapematch.arguments import Progress, as_list, as_progress, require, require_count
from shapematch.errors import InputError
from shapematch.geometry.measures import lengths_of
from shapematch.io.atomic import PathLike, check_outputs, make_folder
from shapematch.io.maps import save_map
from shapematch.matching.inversion import size_of
from shapematch.matching.pipeline import match
from shapematch.matching.prepare.prepared import Prepared, prepare
from shapematch.matching.result import Match, landed_on
from shapematch.shape import Shape

AGREEMENT = 0.05  # two routes that end this far apart, over √area, have gone different ways
QUANTILES = np.linspace(0.05, 0.95, 19)


@dataclass(frozen=True, eq=False)
class Collection:
    """`collection[i, j]` is the Match from shape i to shape j. Going on to k gives the same as going straight there."""

    template: int  # the shape that all maps pass through
    matches: list[Match]  # from the template to each shape

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, pair: tuple[int, int]) -> Match:
        require(
            lambda given: isinstance(given, tuple) and len(given) == 2, "give two numbers, as in [0, 1]", index=pair
        )
        source, target = pair
        require_count(0, len(self) - 1, source=source, target=target)
        if source == self.template:
            return self.matches[target]
        return self.matches[source].inverse().then(self.matches[target])

    @property
    def points(self) -> np.ndarray:
        """(shapes, n_template, 3) where each vertex of the template lies on each shape."""
        return np.stack([each.points for each in self.matches])

    def save(self, folder: PathLike) -> None:
        """Write NAME.ply, the template lying on that shape, and NAME.vts, the shape's vertices there, from 1."""
        paths = collection_files([each.target for each in self.matches], folder)
        for each, (mesh, template) in zip(self.matches, paths, strict=True):
            Shape(each.points, each.source.faces, system=each.target.system).save(mesh)
            save_map(template, each.vertex_map + 1)


def collection_files(shapes: list[Shape], folder: PathLike) -> list[tuple[Path, Path]]:
    """Where each shape's mesh and .vts go, once it is sure that they can."""
    folder = make_folder(folder)
    stems = [shape.path.stem if shape.path else f"shape-{number}" for number, shape in enumerate(shapes)]
    paths = [(folder / f"{stem}.ply", folder / f"{stem}.vts") for stem in stems]
    check_outputs([path for pair in paths for path in pair], [file for shape in shapes for file in shape.files])
    return paths


def _unlikeness(shapes: list[Prepared]) -> np.ndarray:
    """(n, n) how their distributions of geodesic distances differ, which no pose changes much."""
    marks = np.array([np.quantile(each.sampling.distances, QUANTILES) * each.sampling.mean_distance for each in shapes])
    return lengths_of(marks[:, None] - marks)


def _agreed(routes: list[Match]) -> Match:
    """At each vertex, the mean of the routes that end where most of them do. The first wins a tie."""
    target, points = routes[0].target, np.stack([route.points for route in routes])
    say = np.stack([route.confidence * route.matched for route in routes]) + 1e-6
    size, vertices = size_of(target), np.arange(points.shape[1])
    support = np.stack([np.exp(-((lengths_of(points - ends) / (AGREEMENT * size)) ** 2)) * say for ends in points])
    winners = support.sum(axis=1).argmax(axis=0)
    weights = support[winners, :, vertices].T
    agreeing = weights.sum(axis=0)
    deformed = np.einsum("rn,rnd->nd", weights / agreeing, [route.deformed for route in routes])
    ends = np.einsum("rn,rnd->nd", weights / agreeing, points)
    starts, matched = (
        np.stack([getattr(route, name) for route in routes])[winners, vertices] for name in ("vertex_map", "matched")
    )
    return replace(
        routes[0],
        matrix=landed_on(target, ends, starts),
        deformed=deformed,
        confidence=np.minimum(agreeing / len(routes), 1) * matched,
        matched=matched,
        mirrored=routes[np.bincount(winners).argmax()].mirrored,
        find_alternatives=list,
    )


def match_collection(
    shapes: Iterable[object],
    template: int | None = None,
    detours: int = 3,
    mirror: bool = False,
    progress: Progress | None = None,
) -> Collection:
    """Match many shapes so that their maps agree around cycles, in time linear in their number.

    The template (by default the most typical shape) is matched to each shape directly, and by way of the `detours`
    shapes most like that one. The routes vote at each vertex, so one that went wrong is outvoted.
    """
    given, progress = as_list(shapes, "shapes"), as_progress(progress)
    if len(given) < 2:
        raise InputError("shapes: give at least two")
    require_count(0, detours=detours)
    require_count(0, len(given) - 1, template=0 if template is None else template)
    prepared = [prepare(shape) for shape in given]
    unlikeness = _unlikeness(prepared)
    template = int(unlikeness.sum(axis=1).argmin() if template is None else template)
    hub, others = prepared[template], [number for number in range(len(given)) if number != template]

    direct, agreed = {}, {template: Match.from_map(hub, hub, np.arange(len(hub.vertices)))}
    for done, number in enumerate(others):
        progress("matching the template", done / len(others) / (1 + detours))
        direct[number] = match(hub, prepared[number], mirror=mirror)
    for done, number in enumerate(others):
        progress("checking by detours", (1 + detours * done / len(others)) / (1 + detours))
        vias = sorted((via for via in others if via != number), key=unlikeness[number].__getitem__)[:detours]
        routes = [direct[via].then(match(prepared[via], prepared[number], mirror=mirror)) for via in vias]
        agreed[number] = _agreed([direct[number], *routes])
    return Collection(template, [agreed[number] for number in range(len(given))])
