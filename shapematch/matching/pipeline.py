"""`match`: prepare both shapes, raise candidates, try each briefly, finish the best."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from shapematch.arguments import Progress, as_progress, require_count, require_flag, require_instance
from shapematch.errors import InputError
from shapematch.io import as_shape
from shapematch.matching.candidates import Pair, from_coupling
from shapematch.matching.choice import ranked, search
from shapematch.matching.finishing import finished
from shapematch.matching.hints import checked_hints
from shapematch.matching.prepare.prepared import prepare
from shapematch.matching.result import Match
from shapematch.matching.resuming import resumed
from shapematch.threads import serial_blas, thread_map
from shapematch.transport.device import choose_device

ALTERNATIVES = 3


def _check_settings(method: str, refine: bool, init: object, options: dict[str, Any]) -> None:
    if method == "auto" and options:
        raise InputError(f"{', '.join(options)}: the default method takes no such option; check the spelling")
    if init is not None and (method != "auto" or not refine):
        raise InputError("init: is a map to refine, so it goes with neither another method nor refine=False")


@serial_blas
def match(
    source: object,
    target: object,
    method: str = "auto",
    refine: bool = True,
    pins: object = None,
    mirror: bool | Literal["auto"] = "auto",
    init: object = None,
    features: object = None,
    source_mask: np.ndarray | None = None,
    target_mask: np.ndarray | None = None,
    seed: int = 0,
    device: str = "auto",
    *,
    partial: bool | Literal["auto"] = "auto",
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
        mirror: allow the target to be the source's mirror image.
        init: a map to refine (a Match, or a target vertex for each source vertex), or "aligned" where the files
            share a frame.
        features: a pair of per-vertex arrays that should agree as well.
        source_mask, target_mask: per-vertex booleans; False vertices take no part in the fit.
        seed: for the solvers that draw random numbers; the default method draws none.
        device: "auto", "cpu" or "cuda", for the transport steps.
        progress: called with the name of each stage and the fraction done.
    """
    require_count(0, seed=seed)
    mirror = False if isinstance(mirror, str) and mirror == "auto" else mirror
    require_flag(refine=refine, mirror=mirror)
    require_instance(str, "the name of one", method=method)
    _check_settings(method, refine, init, options)
    report, where = as_progress(progress), choose_device(device)
    report("preparing the shapes", 0.0)
    jobs = (source, "source", source_mask), (target, "target", target_mask)
    ours, theirs = thread_map(lambda job: prepare(as_shape(job[0], job[1]), job[2]), jobs)
    pair, hands = Pair(ours, theirs, checked_hints(ours, theirs, pins, features)), (False, True) if mirror else (False,)

    report("trying candidates", 0.3)
    if init is not None:
        candidates = ranked(pair, resumed(pair, init, hands))[:1]
    elif method == "auto":
        candidates = search(pair, hands, where)
    else:
        from shapematch.matching.coupled import couple_shapes

        coupling = couple_shapes(ours, theirs, method, mirror=mirror, seed=seed, device=device, **options)
        candidates = ranked(pair, [from_coupling(pair, coupling, hand) for hand in hands])[:1]

    report("fitting the best", 0.75)

    @serial_blas
    def alternatives() -> list[Match]:
        others = candidates[1 : 1 + ALTERNATIVES]
        return thread_map(lambda other: finished(pair, other, method, refine), others)

    best = replace(finished(pair, candidates[0], method, refine), find_alternatives=alternatives)
    return best.alternatives[alternative - 1] if alternative else best
