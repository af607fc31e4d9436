"""A finished run, as the statistics need it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.io import Landmarks, load
from shapematch.io.atomic import PathLike
from shapematch.io.manifest import Manifest, Record
from shapematch.shape import Shape
from shapematch.tools.landmarks.folder import LandmarkFolder
from shapematch.tools.study.procrustes import reflect
from shapematch.tools.study.specimen import Specimen
from shapematch.tools.study.splines import warp_points


@dataclass(frozen=True, eq=False)
class StudyRun:
    specimens: Sequence[Specimen]  # those most in need of a look first
    mesh: Shape  # the template, or a collection's mean
    scheme: Landmarks  # the k points on it that every specimen has a counterpart of
    samples: np.ndarray | None = None  # in a collection, their vertices

    def read_surface(self, specimen: Specimen) -> np.ndarray:
        """(n, 3) a collection's mesh on the specimen, with the parts that it lacks warped in from the mean."""
        assert specimen.path
        vertices, matched = _read_mesh(specimen.path, len(self.mesh.vertices))
        if not matched.all():
            mean = reflect(self.mesh.vertices, specimen.mirrored)
            vertices[~matched] = warp_points(mean[self.samples], specimen.observed, mean[~matched])
        return vertices


def read_run(folder: PathLike) -> StudyRun:
    """The last in the folder, with whatever the user has corrected since."""
    manifest = Manifest(folder)
    command = (manifest.get("last-study") or {}).get("command")
    if command == "landmarks":
        output = LandmarkFolder(folder)
        return StudyRun(output.review().specimens, *output.template())
    if not (record := manifest.get("collection")):
        raise InputError(
            f"{manifest.folder}: holds no finished run of `shapematch landmarks` or `shapematch collection`; "
            "give the folder that one of them wrote, or run it again"
        )
    arrays = manifest.arrays("collection")
    mean, samples = Shape(arrays["mean"], arrays["faces"], system=record["system"]), arrays["samples"]
    specimens = [_read_specimen(manifest.folder, facts, len(mean.vertices), samples) for facts in record["specimens"]]
    scheme = Landmarks(mean.vertices[samples], tuple(f"v{vertex}" for vertex in samples))
    return StudyRun(specimens, mean, scheme, samples)


def _read_mesh(path: Path, count: int) -> tuple[np.ndarray, np.ndarray]:
    shape = load(path)
    if len(shape.vertices) != count:
        raise InputError(
            f"{path}: no longer has the template's {count:,} vertices; delete it and run `collection` again"
        )
    return shape.vertices.copy(), shape.scalars.get("matched", np.ones(count)) > 0


def _read_specimen(folder: Path, facts: Record, count: int, samples: np.ndarray) -> Specimen:
    path = folder / f"{facts['name']}.ply"
    if facts["status"] == "failed":
        return Specimen(facts["name"], "failed", problem=facts["problem"])
    try:
        vertices, matched = _read_mesh(path, count)
    except InputError as error:
        return Specimen(facts["name"], "failed", problem=str(error))
    landmarks = Landmarks(np.where(matched[samples, None], vertices[samples], np.nan))
    fields: Record = facts | {"notes": tuple(facts["notes"])}
    return Specimen(**fields, landmarks=landmarks, path=path)
