"""Adding, moving, mirroring and removing pins. Each edit leaves the Workspace stale, to be matched again."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.paths import nearest_sources
from shapematch.io.given import numbers, vertex_numbers
from shapematch.tools.landmarks import landmark_pins
from shapematch.tools.landmarks.placement import on_surface
from shapematch.tools.wrapping.curves import curve_pins
from shapematch.viewer.model import REFLECTION, SOURCE, TARGET, Model
from shapematch.viewer.workspace import Pin, Workspace

# Lengths, in radii of the shape.
_AGREEMENT = 0.35  # a pin that moves its point farther along the target contradicts the match
_TOUCHING = 0.03  # a pin this near agrees, with no need to measure along the surface
_CURVE_SPACING = 0.04
_MIDLINE = 0.03  # a point this near to its mirror image needs no twin
_ROUND_TRIP = 0.1  # mirroring twice must bring a point back within this
_CURVE_POINTS = 3, 16


def add_pin(work: Workspace, on_source: np.ndarray, on_target: np.ndarray, symmetric: bool = False) -> Workspace:
    """Pin two points, or two (k, 3) polylines that run the same way. `symmetric` also pins their mirror images.

    It replaces a pin on the very same point of the source, as when a landmark is dragged twice.
    """
    lines = [np.reshape(points, (-1, 3)) for points in (on_source, on_target)]
    if max(map(len, lines)) > 1:
        length = lengths_of(np.diff(lines[SOURCE], axis=0)).sum() / work.models[SOURCE].radius
        ends = curve_pins(lines[SOURCE], lines[TARGET], int(np.clip(length / _CURVE_SPACING, *_CURVE_POINTS)))
        lines = [on_surface(model.light, ends[:, side]) for side, model in enumerate(work.models)]
    pin = Pin(np.stack(lines, axis=1))
    added = (pin, *_make_twin(work, pin)) if symmetric else (pin,)
    kept = [old for old in work.pins if not np.array_equal(old.ends[:, SOURCE], pin.ends[:, SOURCE])]
    return _with_pins(work, (*kept, *added), added)


def load_pins(work: Workspace, given: Any) -> Workspace:
    """Add (k, 2) vertices, (k, 2, 3) positions, or the landmarks that a pair of files share."""
    if isinstance(given, tuple | list) and len(given) == 2 and all(isinstance(each, str | PathLike) for each in given):
        work = replace(work, read=(*work.read, *(Path(each).absolute() for each in given)))
        given = landmark_pins(*work.shapes, *given)
    ends = numbers(given, "pins", (-1, 2), (-1, 2, 3))
    if ends.ndim == 2:
        sides = [shape.vertices[vertex_numbers(ends[:, side], shape, "pins")] for side, shape in enumerate(work.shapes)]
        ends = np.stack(sides, axis=1)
    if not np.isfinite(ends).all():
        raise InputError("pins: must hold finite numbers only; leave out what is missing")
    return replace(work, pins=(*work.pins, *(Pin(pair[None]) for pair in ends)), stale=True, contradicted=True)


def move_pin(work: Workspace, pin: Pin, row: int, side: int, point: np.ndarray, symmetric: bool = False) -> Workspace:
    """Move one point of a pin. With `symmetric`, its twin follows."""
    if pin not in work.pins:
        return work
    index, pins = work.pins.index(pin), list(work.pins)
    moves = {index: point}
    twin = index - 1 if pin.is_twin else index + 1
    if symmetric and (pin.is_twin or (twin < len(pins) and pins[twin].is_twin)):
        moves[twin] = mirror_points(work.models[side], point[None])[0]
    for at, position in moves.items():
        pins[at] = replace(pins[at], ends=pins[at].ends.copy())
        pins[at].ends[row, side] = position
    return _with_pins(work, tuple(pins), tuple(pins[at] for at in moves))


def remove_pin(work: Workspace, pin: Pin) -> Workspace:
    """The match may rest on this pin alone, so the search starts again."""
    if pin not in work.pins:
        return work
    index = work.pins.index(pin)
    following = [replace(after, is_twin=False) for after in work.pins[index + 1 : index + 2]]
    return replace(work, pins=(*work.pins[:index], *following, *work.pins[index + 2 :]), stale=True, contradicted=True)


def mirror_points(model: Model, points: np.ndarray) -> np.ndarray:
    """(k, 3) the same places on the other side of a bilateral shape, in whatever pose it is."""
    mirrored = model.symmetry.transfer_points(points) * REFLECTION
    returned = model.symmetry.transfer_points(mirrored) * REFLECTION
    if model.symmetry.poor or lengths_of(returned - points).max() > _ROUND_TRIP * model.radius:
        raise InputError(f"{model.shape.name}: has no mirror image of that point; turn Symmetric off, and pin it again")
    return mirrored


def _make_twin(work: Workspace, pin: Pin) -> tuple[Pin, ...]:
    ends = np.stack([mirror_points(model, pin.ends[:, side]) for side, model in enumerate(work.models)], axis=1)
    gap = lengths_of(ends - pin.ends)[:, SOURCE].max() / work.models[SOURCE].radius
    return (Pin(ends, is_twin=True),) if gap > _MIDLINE else ()


def _with_pins(work: Workspace, pins: tuple[Pin, ...], changed: tuple[Pin, ...]) -> Workspace:
    agrees = not work.contradicted and all(_agrees(work, pin) for pin in changed)
    return replace(work, pins=pins, stale=True, contradicted=not agrees)


def _agrees(work: Workspace, pin: Pin) -> bool:
    """Whether the match on show already puts the pin near its place. Along the surface: two hooves may nearly touch."""
    partners = [work.shown.find_partner(SOURCE, point) if work.shown else None for point in pin.ends[:, SOURCE]]
    if any(partner is None for partner in partners):
        return False
    target, now, wanted = work.models[TARGET], np.array(partners), pin.ends[:, TARGET]
    straight = lengths_of(now - wanted) / target.radius
    if not _TOUCHING < straight.max() < _AGREEMENT:
        return bool(straight.max() < _AGREEMENT)
    starts, ends = np.split(target.nearest_drawn(np.concatenate([wanted, now])), 2)
    along = nearest_sources(target.graph, starts)[0][ends]
    return bool(np.where(np.isfinite(along), along, 2 * straight).max() < _AGREEMENT)  # infinite between loose parts
