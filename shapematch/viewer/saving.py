"""Everything that the viewer can write. Nothing is ever written over a file that the workspace was read from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.io import WRITE_SUFFIXES, check_shape_output, lost_attributes, save_animation
from shapematch.io.landmarks.files import POINT_SUFFIXES
from shapematch.io.values import VALUE_SUFFIXES, save_values
from shapematch.matching import Match
from shapematch.render import save_image
from shapematch.render.html import save_match_page
from shapematch.shape import Shape
from shapematch.tools.interpolation import Morph
from shapematch.tools.landmarks import snap_to_vertices
from shapematch.tools.transfer import transfer, wrap
from shapematch.viewer.camera import Cameras
from shapematch.viewer.model import SOURCE, TARGET
from shapematch.viewer.scene import Scene
from shapematch.viewer.snapshot import render_snapshot

_VERTEX_LISTS = ".txt", ".idx", ".vts"
LANDMARK_SUFFIXES = (*POINT_SUFFIXES, *_VERTEX_LISTS)
_MESH_SUFFIXES = (".glb", *(suffix for suffix in WRITE_SUFFIXES if suffix != ".glb"))
_MORPH_FRAMES = 25


@dataclass(frozen=True)
class Saver:
    suffixes: tuple[str, ...]  # the first is given to a name that has none
    write: Callable[[Scene, Cameras, Path], str | None]  # it may return something that the user must be told


def with_suffix(what: str, path: Path) -> Path:
    return path if path.suffix else Path(f"{path}{SAVERS[what].suffixes[0]}")


def _require_match(scene: Scene, path: Path) -> Match:
    if scene.work.shown is None or scene.work.stale:
        raise InputError(f"{path}: there is no match with your pins and masks to save it from; press Match first")
    return scene.work.shown.result


def _save_match(scene: Scene, cameras: Cameras, path: Path) -> None:
    _require_match(scene, path).save(path, scene.work.inputs)


def _save_page(scene: Scene, cameras: Cameras, path: Path) -> None:
    save_match_page(path, _require_match(scene, path), scene.work.inputs)


def _save_shape(make: Callable[[Match], Shape], scene: Scene, cameras: Cameras, path: Path) -> str | None:
    check_shape_output(path)
    shape = make(_require_match(scene, path))
    shape.save(path, scene.work.inputs)
    lost = ", ".join(lost_attributes(shape, path))
    return lost and f"Saved {path.name} without what {path.suffix} cannot hold: {lost}."


def _save_morph(scene: Scene, cameras: Cameras, path: Path) -> None:
    """A GLB holds the whole morph; any other format, the shape at the slider."""
    morph = Morph(_require_match(scene, path), align=None)
    if path.suffix.lower() == ".glb":
        frames = [morph.vertices(t) for t in morph.times(_MORPH_FRAMES)]
        save_animation(morph.source, frames, path, inputs=scene.work.inputs)
    else:
        morph.shape(scene.look.morph).save(path, scene.work.inputs)


def _save_landmarks(side: int, scene: Scene, cameras: Cameras, path: Path) -> None:
    if (landmarks := (scene.work.landmarks, scene.work.target_landmarks)[side]) is None:
        raise InputError(f"{path}: there are no landmarks to save; load or place some on the source, and match")
    if path.suffix.lower() in _VERTEX_LISTS:
        landmarks = snap_to_vertices(landmarks, scene.work.shapes[side])
    landmarks.save(path, scene.work.inputs)


def _save_mask(side: int, scene: Scene, cameras: Cameras, path: Path) -> None:
    if (mask := scene.work.masks[side]) is None:
        raise InputError(f"{path}: {scene.work.shapes[side].name} has no mask to save; paint one first")
    save_values(path, mask.astype(np.int64), scene.work.inputs)


def _save_picture(scene: Scene, cameras: Cameras, path: Path) -> None:
    save_image(path, render_snapshot(scene, cameras), scene.work.inputs)


SAVERS = {
    "match": Saver((".npz",), _save_match),
    "transfer": Saver(_MESH_SUFFIXES, partial(_save_shape, transfer)),
    "wrap": Saver(_MESH_SUFFIXES, partial(_save_shape, wrap)),
    "morph": Saver(_MESH_SUFFIXES, _save_morph),
    "picture": Saver((".png", ".jpg"), _save_picture),
    "page": Saver((".html",), _save_page),
    "source landmarks": Saver(LANDMARK_SUFFIXES, partial(_save_landmarks, SOURCE)),
    "target landmarks": Saver(LANDMARK_SUFFIXES, partial(_save_landmarks, TARGET)),
    "source mask": Saver(VALUE_SUFFIXES, partial(_save_mask, SOURCE)),
    "target mask": Saver(VALUE_SUFFIXES, partial(_save_mask, TARGET)),
}
