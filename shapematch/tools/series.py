"""Several meshes under names that we derive, such as frames or poses. None replaces a file that we did not write."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from shapematch.errors import InputError
from shapematch.io import WRITE_SUFFIXES
from shapematch.io.atomic import PathLike, check_output, make_folder
from shapematch.io.files import save_all
from shapematch.io.manifest import Manifest
from shapematch.shape import Shape


def name_series(output: Path, names: Sequence[str], prefix: str = "") -> list[Path]:
    """`walk.obj` stands for walk_NAME.obj and so on; a folder, for PREFIXNAME.ply and so on inside it."""
    if output.suffix and not output.is_dir():
        if output.suffix.lower() not in WRITE_SUFFIXES:
            raise InputError(f"{output}: is not a known output; name a folder, or end in {', '.join(WRITE_SUFFIXES)}")
        paths = [output.with_stem(f"{output.stem}_{name}") for name in names]
        check_output(paths[0])
        return paths
    if output.is_file():
        raise InputError(f"{output}: is a file; name a folder, or add a suffix such as .glb")
    if not output.is_dir():
        check_output(output)
    return [output / f"{prefix}{name}.ply" for name in names]


def check_series(paths: Sequence[Path], inputs: Sequence[PathLike | None]) -> None:
    """Cheap, so call it before long work."""
    if paths[0].parent.is_dir():
        check_output(paths[0], inputs)
        Manifest(paths[0].parent).check(paths, inputs)


def save_series(shapes: Iterable[Shape], paths: Sequence[Path], inputs: Sequence[PathLike | None]) -> None:
    """All or none."""
    with Manifest(make_folder(paths[0].parent)).guard():
        save_all(shapes, paths, inputs)
