"""Starting a Workspace, matching in it, and its landmarks. Bad input raises InputError."""

from dataclasses import replace
from functools import partial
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
from shapematch.matching.pin_update import slide_to_pins
from shapematch.matching.prepare.prepared import prepare
from shapematch.shape import Shape
from shapematch.tools.landmarks import place_landmarks
from shapematch.tools.landmarks.placement import on_surface
from shapematch.transport.options import named_options
from shapematch.viewer.correspondence import Correspondence
from shapematch.viewer.model import SIDES, SOURCE, TARGET, Model
from shapematch.viewer.workspace import Pin, Workspace


def open_shapes(source: object, target: object) -> Workspace:
    """A prepared shape brings its mask. Its model is of the plain shape, so that the mask can be cleared."""
    ours, theirs = shapes = as_shape(source, "source"), as_shape(target, "target")
    models = Model.of(Shape(**ours.attributes())), Model.of(Shape(**theirs.attributes()))
    one, other = (shape if isinstance(shape, Prepared) else None for shape in shapes)
    return Workspace(models, (one, other), masks=(getattr(one, "mask", None), getattr(other, "mask", None)))


def open_match(result: Match) -> Workspace:
    work, searched = open_shapes(result.source, result.target), getattr(result.find_alternatives, "keywords", {})
    masks = searched.get("source_mask", work.masks[SOURCE]), searched.get("target_mask", work.masks[TARGET])
    return replace(_show(work, result), pins=tuple(Pin(ends[None]) for ends in result.pins), masks=masks)


def open_saved_match(path: Path) -> Workspace:
    return replace(open_match(matching.load_match(path)), read=(path.absolute(),))


def open_figures() -> Workspace:
    source, target = figure("horse", 2, vertices=8000), figure("horse", 5, vertices=8000)
    return replace(open_shapes(source.shape, target.shape), truth=true_map(source, target))


def open_file(work: Workspace, side: int, path: Path) -> Workspace:
    """A saved match replaces everything. A shape replaces one side, and whatever depended on it."""
    if path.suffix.lower() == ".npz":
        return open_saved_match(path)
    model = Model.of(load(path))
    if side == SOURCE:
        return Workspace((model, work.models[TARGET]), (None, work.prepared[TARGET]), masks=(None, work.masks[TARGET]))
    kept = Workspace((work.models[SOURCE], model), (work.prepared[SOURCE], None), masks=(work.masks[SOURCE], None))
    return replace(kept, landmarks=work.landmarks, landmarks_edited=work.landmarks_edited, read=work.read)


def match(work: Workspace, progress: Progress, options: dict[str, Any]) -> Workspace:
    """Match under the pins and masks, with `options` for `matching.match`.

    Pins that agree with the match on show slide its map or, if they are too far for that, start a fit from it.
    """
    method, method_options = named_options(options.get("method", "auto"))
    given: dict[str, Any] = options | method_options | {"method": method, "progress": progress}
    if work.pins:
        given["pins"] = np.concatenate([pin.ends for pin in work.pins])
    for name, prepared, mask, shape in zip(SIDES, work.prepared, work.masks, work.shapes, strict=True):
        given |= {name: shape, f"{name}_mask": mask} if prepared is None else {name: prepared}
    if work.shown and work.stale and not work.contradicted:
        result = _update_match(work.shown.result, given)
    else:
        result = matching.match(**given)
    matched = replace(work, prepared=(result.source, result.target), choices=(), stale=False, contradicted=False)
    return _show(matched, result)


def _update_match(earlier: Match, given: dict[str, Any]) -> Match:
    source, target = (prepare(given.pop(name), given.pop(f"{name}_mask", None)) for name in SIDES)
    earlier, search = replace(earlier, source=source, target=target), earlier.find_alternatives
    if (result := slide_to_pins(earlier, given["pins"])) is None:
        start: dict[str, Any] = {"init": earlier} if given["method"] == "auto" else {}  # no other method refines a map
        result = matching.match(source, target, **given | start)
    # Alternatives must meet the new pins, so they come from the earlier search with those.
    is_search = isinstance(search, partial) and "pins" in search.keywords
    return replace(result, find_alternatives=partial(search, pins=result.pins) if is_search else list)  # type: ignore[call-arg]


def choose_alternative(work: Workspace, choice: int | None) -> Workspace:
    """0 is the best match. None takes the next, and after the last the best again."""
    if work.shown is None:
        raise InputError("There is no match yet. Press Match.")
    choices = work.choices or (work.shown.result, *work.shown.result.alternatives)
    if len(choices) == 1:
        raise InputError("No other match was found. Pin a point to steer this one.")
    choice = (choices.index(work.shown.result) + 1) % len(choices) if choice is None else choice
    if choice >= len(choices):
        raise InputError(f"alternative: there is no number {choice}; this match has {len(choices) - 1}")
    return _show(replace(work, choices=choices), choices[choice])


def load_truth(work: Workspace, path: Path) -> Workspace:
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


def load_landmarks(work: Workspace, path: Path) -> Workspace:
    landmarks = place_landmarks(path, work.shapes[SOURCE])
    return replace(work, landmarks=landmarks, landmarks_edited=False, read=(*work.read, path.absolute()))


def place_landmark(work: Workspace, point: np.ndarray, number: int | None = None) -> Workspace:
    """Move one of the source's landmarks. With no number, fill the first that is missing, or else add one."""
    source = work.shapes[SOURCE]
    old = work.landmarks or Landmarks(np.empty((0, 3)), system=source.system, name=source.name)
    number = int(np.argmin([*old.present, False])) if number is None else number
    count = max(len(old), number + 1)
    points, estimated = np.vstack([old.points, point])[:count], np.append(old.estimated, False)[:count]
    points[number], estimated[number] = on_surface(source, point[None])[0], False
    labels, descriptions = (*old.labels, "")[:count], (*old.descriptions, "")[:count]
    placed = replace(old, points=points, labels=labels, descriptions=descriptions, estimated=estimated, vertices=None)
    return replace(work, landmarks=placed, landmarks_edited=True)


def _show(work: Workspace, result: Match) -> Workspace:
    return replace(work, shown=Correspondence(result, work.models))
