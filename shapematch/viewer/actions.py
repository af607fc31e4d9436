"""Each way to start a Work or to change one. Bad input raises InputError."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shapematch import matching
from shapematch.arguments import Progress
from shapematch.errors import InputError
from shapematch.figures import figure, true_map
from shapematch.io import Landmarks, as_shape, load
from shapematch.io.maps import FORWARD, read_map
from shapematch.matching import Match, Prepared
from shapematch.render.layout import following_frame
from shapematch.tools.landmarks import place_landmarks
from shapematch.tools.landmarks.placement import on_surface
from shapematch.transport.options import named_options
from shapematch.viewer.model import Model
from shapematch.viewer.work import SOURCE, TARGET, Outcome, Pin, Work

_SMALL_CORRECTION = 0.25  # of the mean distance between two points of the target


def from_shapes(source: object, target: object) -> Work:
    shapes = as_shape(source, "source"), as_shape(target, "target")
    return Work((Model.of(shapes[SOURCE]), Model.of(shapes[TARGET])), shapes)


def from_match(result: Match) -> Work:
    work = from_shapes(result.source, result.target)
    return replace(_showing(work, result), found=result, pins=tuple(_pin(work, ends) for ends in result.pins))


def from_saved_match(path: Path) -> Work:
    return replace(from_match(matching.load_match(path)), read=(path.absolute(),))


def from_figures() -> Work:
    source, target = figure("horse", 2, vertices=8000), figure("horse", 5, vertices=8000)
    return replace(from_shapes(source.shape, target.shape), truth=true_map(source, target))


def open_file(work: Work, side: int, path: Path) -> Work:
    """A saved match replaces everything. A shape replaces one side, and whatever depended on it."""
    if path.suffix.lower() == ".npz":
        return from_saved_match(path)
    model = Model.of(load(path))
    if side == SOURCE:
        return Work((model, work.models[TARGET]), (model.shape, work.ready[TARGET]))
    kept = replace(work, outcome=None, found=None, choice=0, pins=(), truth=None)
    return replace(kept, models=(work.models[SOURCE], model), ready=(work.ready[SOURCE], model.shape))


def match(work: Work, progress: Progress, method: str, mirror: bool, init: Match | None = None) -> Work:
    vertices = np.array([pin.vertices for pin in work.pins], np.int64).reshape(-1, 2)  # quicker to check than positions
    positions = np.array([pin.points for pin in work.pins]).reshape(-1, 2, 3)
    snapped = np.stack([shape.vertices[vertices[:, side]] for side, shape in enumerate(work.ready)], axis=1)
    pins = vertices if np.array_equal(snapped, positions) else positions
    name, options = named_options(method)
    given: dict[str, Any] = {"source": work.ready[SOURCE], "target": work.ready[TARGET], "method": name}
    given |= {"pins": pins, "mirror": mirror, "init": init, "progress": progress}
    result = matching.match(**given | options)
    return replace(_showing(work, result), ready=(result.source, result.target), found=result, choice=0)


def next_alternative(work: Work) -> Work:
    """After the last comes the best again."""
    if work.found is None or not work.found.alternatives:
        raise InputError("No other match was found. Pin a point to steer this one.")
    choices = [work.found, *work.found.alternatives]
    choice = (work.choice + 1) % len(choices)
    return replace(_showing(work, choices[choice]), choice=choice)


def add_pin(work: Work, progress: Progress, ends: tuple[np.ndarray, np.ndarray], method: str, mirror: bool) -> Work:
    """Pin the vertices nearest to two points, and match again. Pinning a pinned vertex moves that pin."""
    vertices = [model.shape.vertices[model.nearest_vertex(end)] for model, end in zip(work.models, ends, strict=True)]
    pin = _pin(work, np.array(vertices))
    moved = [pin if any(np.equal(pin.vertices, old.vertices)) else old for old in work.pins]
    # A small correction starts from the match on show, which is quick and changes little else. A large one may
    # mean that the whole match is turned round, so it starts afresh.
    shown = work.outcome.result if work.outcome and method == "auto" else None  # no other method refines a map
    init = shown if shown and _is_small_correction(work, shown, pin) else None
    return match(replace(work, pins=tuple(dict.fromkeys([*moved, pin]))), progress, method, mirror, init)


def remove_pin(work: Work, progress: Progress, pin: Pin, method: str, mirror: bool) -> Work:
    return match(replace(work, pins=tuple(old for old in work.pins if old != pin)), progress, method, mirror)


def load_truth(work: Work, path: Path) -> Work:
    """A map from the source. Where it could count from 0 or from 1, the smoother reading is the true one."""
    source, target = work.shapes
    file = read_map(path, len(source.vertices), len(target.vertices))
    readings = [file.vertex_map(FORWARD, base) for base in (0, 1) if (FORWARD, base) in file.readings()]
    if not readings:
        raise file.misfit("a map from the source to the target")
    starts, ends = source.faces.T[:2]

    def roughness(images: np.ndarray) -> float:
        return np.abs(target.vertices[images[starts]] - target.vertices[images[ends]]).sum()

    truth = min(readings, key=roughness)
    return replace(work, truth=truth, read=(*work.read, path.absolute()))


def load_landmarks(work: Work, path: Path) -> Work:
    landmarks = place_landmarks(path, work.models[SOURCE].shape)
    return replace(work, landmarks=landmarks, landmarks_edited=False, read=(*work.read, path.absolute()))


def add_landmark(work: Work, side: int, point: np.ndarray) -> Work:
    """It fills the first missing landmark, or else comes last."""
    if side != SOURCE:
        raise InputError("Landmarks go on the source, on the left. To move one on the target, pin it there.")
    source = work.models[SOURCE].shape
    old = work.landmarks or Landmarks(np.empty((0, 3)), system=source.system, name=source.name)
    points, labels = old.points.copy(), old.labels
    if old.present.all():
        points, labels = np.vstack([points, point]), (*labels, "")
    points[np.argmin([*old.present, False])] = on_surface(source, point[None])[0]
    return replace(work, landmarks=replace(old, points=points, labels=labels, vertices=None), landmarks_edited=True)


def _pin(work: Work, ends: np.ndarray) -> Pin:
    vertices = (model.nearest_vertex(end) for model, end in zip(work.models, ends, strict=True))
    return Pin(tuple(map(tuple, ends.tolist())), tuple(vertices))


def _is_small_correction(work: Work, result: Match, pin: Pin) -> bool:
    target = work.ready[TARGET]
    if not isinstance(target, Prepared):
        return False
    # Two points lie at least as far apart along the surface as their distances to any sample differ.
    vertices = [result.vertex_map[pin.vertices[SOURCE]], pin.vertices[TARGET]]
    now, wanted = target.sampling.fields[target.surface.proxy_of[vertices]]
    return bool(np.abs(now - wanted).max() < _SMALL_CORRECTION)


def _showing(work: Work, result: Match) -> Work:
    """With this match on show, and the target turned to the source's heading."""
    source, target = work.models
    some = np.flatnonzero(result.matched[source.drawn])
    if len(some) > 3:
        target = target.facing(
            following_frame(source.staged[some], result.points[source.drawn[some]], target.own_frame)
        )
    return replace(work, models=(source, target), outcome=Outcome(result, (source, target)))
