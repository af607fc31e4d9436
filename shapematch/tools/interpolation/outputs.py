"""A morph as numbered meshes, an animated GLB or a GIF."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.io import WRITE_SUFFIXES, save_animation
from shapematch.io.atomic import PathLike, check_output
from shapematch.tools.interpolation.morph import Morph

MOST_FRAMES = 2000
MOST_GLB_POSITIONS = 100_000_000  # frames × vertices: 1.2 GB, in a format that ends at 4
FPS = 1.0, 100.0  # a GIF counts in hundredths of a second


def frame_paths(path: Path, count: int) -> list[Path]:
    """`walk.obj` stands for walk_000.obj and so on; a folder, for frame_000.ply and so on inside it."""
    pattern = path / "frame.ply" if path.is_dir() or not path.suffix else path
    digits = max(len(str(count - 1)), 3)
    return [pattern.with_stem(f"{pattern.stem}_{number:0{digits}}") for number in range(count)]


def _kind(path: Path) -> str:
    return "" if path.is_dir() else path.suffix.lower()


def check_morph_output(
    path: PathLike, poses: int, frames: int, vertices: int, fps: float, inputs: Iterable[PathLike | None] = ()
) -> None:
    """Refuse what `save_morph` would refuse. It needs no match, so call it before long work."""
    path, inputs, count = Path(path), list(inputs), (poses - 1) * (frames - 1) + 1
    if frames < 2 or count > MOST_FRAMES:
        raise InputError(
            f"frames: cannot make {frames}; ask for 2 or more between poses, and {MOST_FRAMES} in all at most"
        )
    if not FPS[0] <= fps <= FPS[1]:
        raise InputError(f"fps: cannot play {fps:g} frames a second; ask for {FPS[0]:g} to {FPS[1]:g}")
    if _kind(path) not in ("", ".gif", *WRITE_SUFFIXES):
        raise InputError(f"{path}: is not a known output; name a folder, or end in .gif, {', '.join(WRITE_SUFFIXES)}")
    if _kind(path) == ".glb" and count * vertices > MOST_GLB_POSITIONS:
        raise InputError(f"{path}: {count} frames of {vertices:,} vertices are too many for one GLB; ask for fewer")
    if _kind(path) in (".glb", ".gif") or not (_kind(path) or path.is_dir()):
        check_output(path, inputs)
        if not _kind(path) and path.exists():
            raise InputError(f"{path}: is a file; name a folder, or add a suffix such as .glb")
        return
    paths = [check_output(each, inputs) for each in frame_paths(path, count)]
    numbered = re.compile(re.escape(paths[0].stem.rpartition("_")[0]) + r"_\d{3,}" + re.escape(paths[0].suffix))
    if stale := sorted({each for each in paths[0].parent.iterdir() if numbered.fullmatch(each.name)} - set(paths)):
        raise InputError(f"{stale[0]}: would be left among the new frames; remove the old ones or choose another name")


def save_morph(
    morph: Morph,
    path: PathLike,
    frames: int = 30,
    fps: float = 25.0,
    inputs: Iterable[PathLike | None] = (),
    progress: Callable[[str, float], None] = lambda stage, done: None,
) -> list[Path]:
    """Write `frames` from each pose to the next, both included, and return the files.

    A .glb is one animation and a .gif plays to and fro. A folder, or another mesh format, gets a file a frame.
    """
    path, inputs = Path(path), [*inputs, *morph.paths]
    check_morph_output(path, len(morph.aligned) + 1, frames, len(morph.source.vertices), fps, inputs)
    times = morph.times(frames)

    def vertices(t: float) -> np.ndarray:
        progress("making frames", t / times[-1])
        return morph.vertices(t)

    if _kind(path) == ".glb":
        save_animation(morph.source, [vertices(t) for t in times], path, fps, inputs)
        return [path]
    if _kind(path) == ".gif":
        from shapematch.tools.interpolation.film import save_gif

        save_gif(morph, map(vertices, times), path, fps)
        return [path]
    paths = frame_paths(path, len(times))
    try:
        paths[0].parent.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be created ({error.strerror}); choose another place") from error
    for t, each in zip(times, paths, strict=True):
        morph.source.with_vertices(vertices(t)).save(each, inputs)
    return paths
