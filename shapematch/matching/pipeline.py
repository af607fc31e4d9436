"""`match`: prepare both shapes, search for the best registration, and upsample it."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from shapematch.arguments import Progress, as_progress, require_count
from shapematch.errors import InputError
from shapematch.io import as_shape
from shapematch.io.given import numbers
from shapematch.matching.assemble import build_match
from shapematch.matching.hints import checked_hints
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.masks import Mask
from shapematch.matching.prepare.prepared import Prepared, prepare
from shapematch.matching.result import Match
from shapematch.matching.select.search import Search
from shapematch.matching.settings import Choice, MatchSettings
from shapematch.shape import Shape
from shapematch.threads import serial_blas, thread_map

ALTERNATIVES = 3


def _prepare_both(source: object, target: object, masks: tuple[Mask | None, Mask | None]) -> list[Prepared]:
    jobs = (source, "source", masks[0]), (target, "target", masks[1])
    return thread_map(lambda job: prepare(as_shape(job[0], job[1]), job[2]), jobs)


def _runners_up(pair: Pair) -> list[Match]:
    search = Search(pair)
    return thread_map(lambda candidate: build_match(search, candidate), search.runners_up(ALTERNATIVES))


@serial_blas
def find_alternatives(source: Shape, target: Shape, **given: Any) -> list[Match]:
    """Search again, and further. Few alternatives are ever asked for, so a match keeps only what it was given."""
    ours, theirs = _prepare_both(source, target, (given.get("source_mask"), given.get("target_mask")))
    features = (given["source_features"], given["target_features"]) if "source_features" in given else None
    settings = MatchSettings(refine=given["refine"], mirror=given["mirror"], partial=given["partial"])
    return _runners_up(Pair(ours, theirs, checked_hints(ours, theirs, given["pins"], features), settings))


def _to_search_again(pair: Pair, features: Any) -> Callable[[], list[Match]]:
    """With plain values and arrays as its keywords, so that it can be saved."""
    settings = pair.settings
    given = {"refine": settings.refine, "mirror": settings.mirror, "partial": settings.partial}
    arrays = {"pins": pair.hints.pin_points(), "source_mask": pair.source.mask, "target_mask": pair.target.mask}
    if features is not None:
        arrays |= {
            "source_features": numbers(features[0], "features"),
            "target_features": numbers(features[1], "features"),
        }
    kept = {name: array for name, array in arrays.items() if array is not None}
    return functools.partial(find_alternatives, pair.source, pair.target, **given, **kept)


@serial_blas
def match(
    source: object,
    target: object,
    method: str = "auto",
    refine: bool = True,
    pins: object = None,
    mirror: Choice = "auto",
    init: object = None,
    features: object = None,
    source_mask: Mask | None = None,
    target_mask: Mask | None = None,
    seed: int = 0,
    device: str = "auto",
    *,
    partial: Choice = "auto",
    alternative: int = 0,
    progress: Progress | None = None,
    **options: Any,
) -> Match:
    """Say which point of the target each vertex of the source is.

    Args:
        source, target: paths, Shapes, trimesh or Open3D meshes, (vertices, faces) pairs, or what `prepare` returned.
        method: "auto", or a solver of `couple`, which also gets any further options.
        refine: False reads the map straight from the coupling.
        pins: pairs known to correspond, met exactly: (k, 2) vertices or (k, 2, 3) positions.
        mirror: "auto" mirrors only where that is clearly right; True allows it more readily; False never does.
        init: a map to refine (a Match, or a target vertex for each source vertex), or "aligned" where the files
            share a frame.
        features: a pair of per-vertex arrays that should agree as well.
        source_mask, target_mask: the part to match: per-vertex booleans, a file of them, or names of groups,
            materials or parts.
        seed: for the solvers that draw random numbers; the default method draws none.
        device: "auto", "cpu" or "cuda", for the solvers; the default method runs on the CPU.
        partial: "auto" finds out whether the shapes only overlap; True says that they do; False that both are whole.
        alternative: take this runner-up, counted from 1, in place of the best match.
        progress: called with the name of each stage and the fraction done.
    """
    settings, report = MatchSettings(method, refine, mirror, partial, seed, device, options), as_progress(progress)
    require_count(0, ALTERNATIVES, alternative=alternative)
    if init is not None and (method != "auto" or not refine):
        raise InputError("init: is a map to refine, so it goes with neither another method nor refine=False")

    report("preparing the shapes", 0.0)
    ours, theirs = _prepare_both(source, target, (source_mask, target_mask))
    pair = Pair(ours, theirs, checked_hints(ours, theirs, pins, features, init), settings)

    report("searching", 0.3)
    if alternative:
        found = _runners_up(pair)
        if alternative > len(found):
            raise InputError(
                f"alternative={alternative}: these shapes have {len(found)} alternatives; add a pin instead"
            )
        return found[alternative - 1]
    search = Search(pair)
    best = search.best()
    report("upsampling", 0.85)
    result, searched = build_match(search, best), init is None and method == "auto"
    return replace(result, find_alternatives=_to_search_again(pair, features)) if searched else result
