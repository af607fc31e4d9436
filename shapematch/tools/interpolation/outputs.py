"""A morph as numbered meshes, an animated GLB or a GIF."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from shapematch.arguments import (
    Progress,
    as_path,
    as_progress,
    require_count,
    require_instance,
    require_number,
)
from shapematch.errors import InputError
from shapematch.io import WRITE_SUFFIXES, save_animation
from shapematch.io.atomic import PathLike, check_output
from shapematch.tools.interpolation.morph import Morph
from shapematch.tools.series import check_series, name_series, save_series

MOST_FRAMES = 2000
MOST_GLB_POSITIONS = 100_000_000  # frames × vertices: 1.2 GB, in a format that ends at 4
FPS = 1.0, 100.0  # a GIF counts in hundredths of a second


def _kind(path: Path) -> str:
    """Its suffix, or "" for a folder."""
    return "" if path.is_dir() else path.suffix.lower()


def _frame_paths(path: Path, count: int) -> list[Path]:
    digits = max(len(str(count - 1)), 3)
    return name_series(path, [f"{number:0{digits}}" for number in range(count)], "frame_")


def _check_frame_paths(paths: list[Path], inputs: list[PathLike | None]) -> None:
    check_series(paths, inputs)
    numbered = re.compile(re.escape(paths[0].stem.rpartition("_")[0]) + r"_\d{3,}" + re.escape(paths[0].suffix))
    if stale := sorted({each for each in paths[0].parent.glob("*") if numbered.fullmatch(each.name)} - set(paths)):
        raise InputError(f"{stale[0]}: would be left among the new frames; remove the old ones or choose another name")


def check_morph_output(
    path: PathLike, poses: int, frames: int, vertices: int, fps: float, inputs: Iterable[PathLike | None] = ()
) -> None:
    """Refuse what `save_morph` would refuse. It needs no match, so call it before long work."""
    require_count(2, (MOST_FRAMES - 1) // (poses - 1) + 1, frames=frames)
    require_number(*FPS, fps=fps)
    path, inputs, count = as_path(path), list(inputs), (poses - 1) * (frames - 1) + 1
    if (kind := _kind(path)) not in ("", ".gif", *WRITE_SUFFIXES):
        raise InputError(f"{path}: is not a known output; name a folder, or end in .gif, {', '.join(WRITE_SUFFIXES)}")
    if kind == ".glb" and count * vertices > MOST_GLB_POSITIONS:
        raise InputError(f"{path}: {count} frames of {vertices:,} vertices are too many for one GLB; ask for fewer")
    if kind in (".glb", ".gif"):
        check_output(path, inputs)
    else:
        _check_frame_paths(_frame_paths(path, count), inputs)


def save_morph(
    morph: Morph,
    path: PathLike,
    frames: int = 30,
    fps: float = 25.0,
    inputs: Iterable[PathLike | None] = (),
    progress: Progress | None = None,
) -> list[Path]:
    """Write `frames` from each pose to the next, both included, and return the files.

    A .glb is one animation and a .gif plays to and fro. A folder, or another mesh format, gets a file a frame.
    """
    require_instance(Morph, "a Morph, such as Morph(result)", morph=morph)
    path, inputs, report = as_path(path), [*inputs, *morph.files], as_progress(progress)
    check_morph_output(path, len(morph.aligned) + 1, frames, len(morph.source.vertices), fps, inputs)
    times = morph.times(frames)

    def vertices(t: float) -> np.ndarray:
        report("making frames", t / times[-1])
        return morph.vertices(t)

    if _kind(path) == ".glb":
        save_animation(morph.source, [vertices(t) for t in times], path, fps, inputs)
        return [path]
    if _kind(path) == ".gif":
        from shapematch.tools.interpolation.film import save_gif

        save_gif(morph, map(vertices, times), path, fps)
        return [path]
    paths = _frame_paths(path, len(times))
    save_series((morph.source.with_vertices(vertices(t)) for t in times), paths, inputs)
    return paths
