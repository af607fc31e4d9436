"""Everything that the viewer can write. Nothing is ever written over a file that the work was read from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from shapematch.errors import InputError
from shapematch.io import WRITE_SUFFIXES, save_animation
from shapematch.io.landmarks.files import POINT_SUFFIXES
from shapematch.matching import Match
from shapematch.render import save_image
from shapematch.tools.interpolation import Morph
from shapematch.tools.landmarks import snap_to_vertices
from shapematch.viewer.camera import Camera
from shapematch.viewer.scene import Look, build_scene
from shapematch.viewer.snapshot import snapshot
from shapematch.viewer.work import SOURCE, TARGET, Work

_VERTEX_LISTS = ".txt", ".idx", ".vts"
LANDMARK_SUFFIXES = (*POINT_SUFFIXES, *_VERTEX_LISTS)
_MORPH_FRAMES = 25


@dataclass(frozen=True)
class Saver:
    suffixes: tuple[str, ...]  # the first is given to a name that has none
    write: Callable[[Work, Look, Camera, Path], None]


def inputs_of(work: Work) -> list[Path]:
    return [*(file for shape in work.shapes for file in shape.files), *work.read]


def with_suffix(what: str, path: Path) -> Path:
    return path if path.suffix else Path(f"{path}{SAVERS[what].suffixes[0]}")


def _result(work: Work, path: Path) -> Match:
    if work.outcome is None:
        raise InputError(f"{path}: there is no match to save it from; press Match first")
    return work.outcome.result


def _save_match(work: Work, look: Look, camera: Camera, path: Path) -> None:
    _result(work, path).save(path, inputs_of(work))


def _save_morph(work: Work, look: Look, camera: Camera, path: Path) -> None:
    """A GLB holds the whole morph; any other format, the shape at the slider."""
    morph = Morph(_result(work, path), align=None)
    if path.suffix.lower() == ".glb":
        frames = [morph.vertices(t) for t in morph.times(_MORPH_FRAMES)]
        save_animation(morph.source, frames, path, inputs=inputs_of(work))
    else:
        morph.shape(look.morph).save(path, inputs_of(work))


def _save_landmarks(side: int, work: Work, look: Look, camera: Camera, path: Path) -> None:
    if (landmarks := (work.landmarks, work.transferred)[side]) is None:
        raise InputError(f"{path}: there are no landmarks to save; load or place some on the source, and match")
    if path.suffix.lower() in _VERTEX_LISTS:
        landmarks = snap_to_vertices(landmarks, work.models[side].shape)
    landmarks.save(path, inputs_of(work))


def _save_picture(work: Work, look: Look, camera: Camera, path: Path) -> None:
    save_image(path, snapshot(build_scene(work, look), camera), inputs_of(work))


SAVERS = {
    "match": Saver((".npz",), _save_match),
    "morph": Saver((".glb", *(suffix for suffix in WRITE_SUFFIXES if suffix != ".glb")), _save_morph),
    "source landmarks": Saver(LANDMARK_SUFFIXES, partial(_save_landmarks, SOURCE)),
    "target landmarks": Saver(LANDMARK_SUFFIXES, partial(_save_landmarks, TARGET)),
    "picture": Saver((".png", ".jpg"), _save_picture),
}
