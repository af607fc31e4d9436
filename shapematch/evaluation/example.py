"""A small benchmark of our own figures, laid out as the remeshed benchmarks are."""

from pathlib import Path
from tempfile import TemporaryDirectory

from shapematch.arguments import as_path, require_count
from shapematch.errors import InputError
from shapematch.figures import figure, true_map
from shapematch.io.atomic import PathLike, atomic_output, check_output, make_folder
from shapematch.io.maps import save_map


def write_figure_benchmark(folder: PathLike, kind: str = "person", poses: int = 4, vertices: int = 3000) -> Path:
    """Write off/NAME.off and corres/NAME.vts for poses that are each meshed by themselves, and return the folder."""
    require_count(2, poses=poses)
    folder, template = as_path(folder, "folder"), figure(kind, vertices=vertices, meshing=1)
    with TemporaryDirectory() as scratch:
        for pose in range(1, poses + 1):
            posed = figure(kind, pose, vertices=vertices)
            mesh, points = Path(scratch, f"{posed.shape.name}.off"), Path(scratch, f"{posed.shape.name}.vts")
            posed.shape.save(mesh)
            save_map(points, true_map(template, posed) + 1)
            _add(folder / "off" / mesh.name, mesh.read_bytes())
            _add(folder / "corres" / points.name, points.read_bytes())
    return folder


def _add(path: Path, data: bytes) -> None:
    make_folder(path.parent)
    if check_output(path).exists() and path.read_bytes() != data:
        raise InputError(f"{path}: is already there and would be replaced; choose another folder")
    with atomic_output(path) as scratch:
        scratch.write_bytes(data)
